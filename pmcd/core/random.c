/* SPDX-License-Identifier: BSD-2-Clause */

/* Generates repeatable pseudo-random numbers. */

#include "core/random.h"

/* SplitMix64, whose streams differ at once even from neighbouring seeds. */
double
random_unit(uint64_t *seed)
{
	uint64_t z = *seed += UINT64_C(0x9e3779b97f4a7c15);

	z = (z ^ z >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	z = (z ^ z >> 27) * UINT64_C(0x94d049bb133111eb);
	return ((double)((z ^ z >> 31) >> 11) * 0x1p-53);
}
