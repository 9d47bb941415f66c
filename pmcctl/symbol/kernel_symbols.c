/* SPDX-License-Identifier: BSD-2-Clause */

/* Names kernel frames.  A symbol has no size, so it ends at the next. */

#include <stdlib.h>
#include <string.h>

#include "pmcctl/base/os.h"
#include "pmcctl/symbol/search.h"

/* Beyond this, an address is in code that has no symbol or is gone. */
#define FUNCTION_SIZE_MAX (128 * 1024)

#define NAME_SIZE 512

/* The last symbol between one frame and the frame before. */
struct nearest {
	uint64_t address;
	char name[NAME_SIZE];
};

struct scan {
	const struct search *search;
	struct nearest *nearest;
};

static void
consider(void *arg, uint64_t address, const char *name)
{
	struct scan *scan = arg;
	size_t i = search_from(scan->search, address);
	struct nearest *nearest = &scan->nearest[i];

	if (i == scan->search->count || address < nearest->address)
		return;
	/* Markers of sections, which share an address, start with "_". */
	if (address == nearest->address && *nearest->name != '\0' &&
	    (name == NULL || strspn(name, "_") > strspn(nearest->name, "_")))
		return;
	nearest->address = address;
	strlcpy(nearest->name, name != NULL ? name : "", NAME_SIZE);
}

const char *
search_kernel(struct search *search)
{
	struct scan scan = { search,
		must(calloc(search->count, sizeof(*scan.nearest))) };
	const struct nearest *last = scan.nearest;
	int result = os_kernel_symbols(
	    search->frames[search->count - 1]->address, consider, &scan);

	for (size_t i = 0; i < search->count; i++) {
		struct frame *frame = search->frames[i];

		if (scan.nearest[i].address != 0)
			last = &scan.nearest[i];
		if (*last->name != '\0' &&
		    frame->address - last->address < FUNCTION_SIZE_MAX)
			frame_set_function(frame,
			    search_names(search, demangle(last->name)),
			    last->address, frame->address - last->address + 1);
	}
	/* A function is known to reach as far as the last of its frames. */
	for (size_t i = search->count - 1; i > 0; i--)
		if (search->frames[i - 1]->start == search->frames[i]->start)
			search->frames[i - 1]->size = search->frames[i]->size;
	free(scan.nearest);
	return (result == -1 ?
		"hides its symbols from this user (see kernel.kptr_restrict)" :
		NULL);
}
