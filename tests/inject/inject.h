/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A library to preload, which fails the calls that a test chooses and counts
 * what the program holds.  The two share the file that PMCD_INJECT names.
 */

#ifndef TESTS_INJECT_INJECT_H
#define TESTS_INJECT_INJECT_H

#include <stdbool.h>
#include <stdint.h>

#define INJECT_FRAMES 32
#define INJECT_PLACES 65536

/* tests/e2e/support/injector.py has the same layout. */
struct panel {
	/* The test's orders. */
	_Atomic int64_t nth; /* the first call to fail; 0 for none */
	int64_t lasting;     /* so do all later ones with the same error */
	int64_t thorough;    /* beyond this call, each place fails only once */
	int64_t depth;	     /* the program's frames that make a place */
	int64_t leak;	     /* one free() in so many is ignored */

	/* The library's reports.  The test clears the first two. */
	int64_t calls;
	int64_t failures;
	int64_t first; /* the number of the first call that failed */
	_Atomic int64_t blocks, bytes; /* of the heap */
	_Atomic int64_t mappings;
	_Atomic int64_t waiting;       /* in epoll_wait, and not just to look */
	char name[32];		       /* of the first call that failed */
	uint64_t stack[INJECT_FRAMES]; /* from the program's base; 0 ends it */
	uint8_t visited[INJECT_PLACES]; /* by a hash of the place */
};

extern struct panel *inject_panel;

/* Counts a call of the main thread's.  If it is to fail, sets errno. */
bool inject_fails(const char *name, int error);

/* Whether the first call to fail did so with ENOMEM. */
bool inject_lacks_memory(void);

/* The definition that this library hides.  *cache saves the search. */
typedef long (*inject_function)(long, ...);
inject_function inject_next(inject_function *cache, const char *name);

#endif
