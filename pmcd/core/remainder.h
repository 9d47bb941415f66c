/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * What is left of a count once its parts are taken away.  The whole and the
 * parts cannot be read at one instant, so the whole is read before and after
 * them.  The first difference is a lower bound, and the second an upper one.
 * The remainder follows the lower, so it never has to fall.
 */

#ifndef PMCD_CORE_REMAINDER_H
#define PMCD_CORE_REMAINDER_H

#include "core/count.h"

struct remainder {
	struct count left;  /* the result, as of the last update */
	struct count taken; /* by the parts, together */
	uint64_t value_before,
	    enabled_before; /* the whole's, at the first read */
	uint64_t waited_ns; /* off a counter, of the whole and the parts */
};

/* Starts with no parts, so that all of the whole is left. */
void remainder_init(struct remainder *, const struct count *whole);

/* An update is one call of begin, one of take for each part, and one of end. */
void remainder_begin(struct remainder *, const struct count *whole);
void remainder_take(
    struct remainder *, const struct count *was, const struct count *is);
void remainder_end(struct remainder *, const struct count *whole);

/* Gives back some of what a part has taken, as of the next update. */
void remainder_return(struct remainder *, uint64_t value);

#endif
