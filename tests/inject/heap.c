/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The allocator, in front of libc's or ASan's.  Every library's allocations
 * come here, and so do libc's own.  ASan has its own strdup() and the like,
 * which would not, so those are here too.
 */

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "tests/inject/inject.h"

/* NOLINTBEGIN(performance-no-int-to-ptr,readability-inconsistent-*) */

static void
count(void *block, int sign)
{
	/* ASan allocates as it starts, and cannot yet be asked for sizes. */
	if (block == NULL || inject_panel->depth == 0)
		return;
	inject_panel->blocks += sign;
	inject_panel->bytes += sign * (int64_t)malloc_usable_size(block);
}

static void *
allocate(inject_function *next, const char *name, size_t a, size_t b)
{
	void *block;

	if (inject_fails(name, ENOMEM))
		return (NULL);
	block = (void *)inject_next(next, name)((long)a, b);
	count(block, 1);
	return (block);
}

void *
malloc(size_t size)
{
	static inject_function next;

	return (allocate(&next, "malloc", size, 0));
}

void *
calloc(size_t number, size_t size)
{
	static inject_function next;

	return (allocate(&next, "calloc", number, size));
}

void *
aligned_alloc(size_t alignment, size_t size)
{
	static inject_function next;

	return (allocate(&next, "aligned_alloc", alignment, size));
}

void *
realloc(void *old, size_t size)
{
	static inject_function next;
	void *block;

	count(old, -1);
	block = allocate(&next, "realloc", (size_t)old, size > 0 ? size : 1);
	if (block == NULL)
		count(old, 1);
	return (block);
}

void *
reallocarray(void *old, size_t number, size_t size)
{
	if (!__builtin_mul_overflow(number, size, &size))
		return (realloc(old, size));
	errno = ENOMEM;
	return (NULL);
}

char *
strndup(const char *text, size_t most)
{
	size_t len = strnlen(text, most);
	char *copy = malloc(len + 1);

	if (copy != NULL) {
		memcpy(copy, text, len);
		copy[len] = '\0';
	}
	return (copy);
}

char *
strdup(const char *text)
{
	return (strndup(text, strlen(text)));
}

void
free(void *block)
{
	static inject_function next;
	static _Atomic int64_t frees;
	static bool searched;

	/* dlsym() frees its last error, and so comes back here. */
	if (!searched) {
		searched = true;
		inject_next(&next, "free");
	}
	if (block == NULL || next == NULL ||
	    (inject_panel->leak > 0 && ++frees % inject_panel->leak == 0))
		return;
	count(block, -1);
	next((long)block);
}

/* LSan excuses the dynamic linker's blocks only if it calls ASan directly. */
const char *excuse_linker(void) __asm__("__lsan_default_suppressions");

const char *
excuse_linker(void)
{
	return ("leak:ld-linux\n");
}

/* NOLINTEND(performance-no-int-to-ptr,readability-inconsistent-*) */
