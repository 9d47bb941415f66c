/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Keeps the texts of tracepoints' filters.  An encoding holds no pointers, so
 * it has a filter's number, from 1, in the member "extra" of its code.
 * Only root can add a text, and none is ever removed.
 */

#include <stdlib.h>
#include <string.h>

#include "events/filter.h"

#define FILTERS_MAX 16384

static char *texts[FILTERS_MAX];
static size_t ntexts;

int
filter_set(struct encoding *encoding, const char *text, struct fault *fault)
{
	size_t i = 0;

	while (i < ntexts && strcmp(texts[i], text) != 0)
		i++;
	if (i == FILTERS_MAX)
		return (fail(fault, FAULT_LIMIT,
		    "pmcd has been given %d different filters; restart it to "
		    "use more",
		    FILTERS_MAX));
	if (i == ntexts) {
		if ((texts[i] = strdup(text)) == NULL)
			return (fail_memory(fault));
		ntexts++;
	}
	encoding->codes[0].extra = i + 1;
	return (0);
}

const char *
filter_of(const struct encoding *encoding)
{
	uint64_t number = encoding->codes[0].extra;

	if (encoding->class != EVENT_TRACEPOINT || number == 0 ||
	    number > ntexts)
		return (NULL);
	return (texts[number - 1]);
}
