/* SPDX-License-Identifier: BSD-2-Clause */

/* The side-band records of a sampler on FreeBSD. */

#ifndef PMCD_SOURCE_RUSAGE_SIDEBAND_H
#define PMCD_SOURCE_RUSAGE_SIDEBAND_H

#include "core/sampler.h"

int rusage_sideband_open(
    struct sampler *, const struct tasks *, struct fault *);

#endif
