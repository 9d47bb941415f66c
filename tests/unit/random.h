/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCD_TESTS_UNIT_RANDOM_H
#define PMCD_TESTS_UNIT_RANDOM_H

#include "core/random.h"

/* From 0 to limit - 1. */
static inline unsigned
random_below(uint64_t *seed, unsigned limit)
{
	return ((unsigned)(random_unit(seed) * limit));
}

#endif
