/* SPDX-License-Identifier: BSD-2-Clause */

/* A repeatable stream of numbers, for jitter.  Any seed will do. */

#ifndef PMCD_CORE_RANDOM_H
#define PMCD_CORE_RANDOM_H

#include <stdint.h>

/* From 0 up to but not including 1. */
double random_unit(uint64_t *seed);

#endif
