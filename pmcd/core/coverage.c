/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Decides whether there is evidence that an instance counted without a break.
 */

#include <stddef.h>

#include "core/coverage.h"
#include "core/event_group.h"

static uint64_t runs;

void
coverage_confirm(struct coverage *coverage)
{
	if (coverage->since == 0)
		coverage->since = ++runs;
	coverage->confirmed_in = generation_current();
}

void
coverage_break(struct coverage *coverage, const char *cause)
{
	coverage->since = 0;
	coverage->cause = cause;
}

uint64_t
coverage_now(void)
{
	return (runs);
}

const char *
coverage_doubt(const struct coverage *coverage, uint64_t from)
{
	if (coverage->since != 0 && coverage->since <= from &&
	    coverage->confirmed_in == generation_current())
		return (NULL);
	return (coverage->cause != NULL ?
		coverage->cause :
		"pmcd could not confirm that it was counted all the time");
}
