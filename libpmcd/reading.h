/* SPDX-License-Identifier: BSD-2-Clause */

/* Readings and their rows, decoded once and never changed. */

#ifndef LIBPMCD_READING_H
#define LIBPMCD_READING_H

#include <jansson.h>

#include "pmcd.h"

/* Takes a reference to the JSON, and a copy of its text. */
struct pmcd_reading *libpmcd_reading_new(json_t *, const char *text);

#endif
