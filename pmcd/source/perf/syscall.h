/* SPDX-License-Identifier: BSD-2-Clause */

/* The simulator and the fuzz targets still include the header by this name. */

#include "os/linux/perf_call.h"
