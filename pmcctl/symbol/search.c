/* SPDX-License-Identifier: BSD-2-Clause */

/* Finds a search's frames by address, and demangles the names for them. */

#include <stdlib.h>
#include <string.h>

#include "pmcctl/symbol/search.h"

/* The C++ run time has this, but declares it only for C++. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
char *__cxa_demangle(const char *, char *, size_t *, int *);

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

const char *
search_name(const struct search *search, const char *symbol)
{
	char *bare = must(strndup(symbol, 1 + strcspn(symbol + 1, "@")));
	char *demangled = NULL;
	const char *name;
	int status;

	/* The demangler would take a C function called "f" for a float. */
	if (strncmp(bare, "_Z", 2) == 0)
		demangled = __cxa_demangle(bare, NULL, NULL, &status);
	name =
	    profile_text(search->profile, demangled != NULL ? demangled : bare);
	free(demangled);
	free(bare);
	return (name);
}
