/* SPDX-License-Identifier: BSD-2-Clause */

/* Finds a search's frames by address, and gives them the names found. */

#include "pmcctl/symbol/search.h"

size_t
search_from(const struct search *search, uint64_t address)
{
	size_t low = 0, high = search->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (search->frames[middle]->address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return (low);
}

bool
search_lacks_names(const struct search *search)
{
	for (size_t i = 0; i < search->count; i++)
		if (search->frames[i]->function == NULL)
			return (true);
	return (false);
}

bool
search_lacks_lines(const struct search *search)
{
	for (size_t i = 0; i < search->count; i++)
		if (search->frames[i]->source == NULL)
			return (true);
	return (false);
}

struct names
search_names(const struct search *search, struct demangled demangled)
{
	struct names names = { profile_text(search->profile, demangled.brief),
		profile_text(search->profile, demangled.full) };

	if (*names.function == '\0')
		names.function = names.full_name;
	if (names.full_name == names.function)
		names.full_name = NULL;
	demangled_free(&demangled);
	return (names);
}

void
frame_set_function(
    struct frame *frame, struct names names, uint64_t start, uint64_t size)
{
	bool bounded = frame->address - start < size && size <= UINT32_MAX &&
	    start <= frame->address;

	frame->function = names.function;
	frame->full_name = names.full_name;
	frame->start = bounded ? start : 0;
	frame->size = bounded ? (uint32_t)size : 0;
}

void
search_note_debug(struct search *search, const char *why)
{
	if (search->object->debug_problem == NULL)
		search->object->debug_problem =
		    profile_text(search->profile, why);
}
