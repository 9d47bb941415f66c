/* SPDX-License-Identifier: BSD-2-Clause */

/* Reports errors, allocates or dies, and holds other small utilities. */

#include <sys/stat.h>

#include <errno.h>
#include <locale.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

#include "pmcctl/base/util.h"
#include "proto/clock.h"
#include "proto/text.h"

int failure_status = EXIT_FAILURE;

void
complain(const char *format, ...)
{
	char text[1024], clean[2 * sizeof(text)];
	va_list ap;

	va_start(ap, format);
	vsnprintf(text, sizeof(text), format, ap);
	va_end(ap);
	fprintf(stderr, "pmcctl: %s\n",
	    proto_text_clean(clean, sizeof(clean), text));
	fflush(stderr);
}

void *
must(void *pointer)
{
	if (pointer == NULL)
		die("out of memory");
	return (pointer);
}

void *
grow(void *array, size_t count, size_t size)
{
	/* The capacity is the next power of two, so no one has to store it. */
	if ((count & (count - 1)) == 0)
		array =
		    must(reallocarray(array, count > 0 ? 2 * count : 1, size));
	memset((char *)array + count * size, 0, size);
	return (array);
}

char *
vformatted(const char *format, va_list ap)
{
	char *text;

	return (must(vasprintf(&text, format, ap) != -1 ? text : NULL));
}

char *
formatted(const char *format, ...)
{
	va_list ap;
	char *text;

	va_start(ap, format);
	text = vformatted(format, ap);
	va_end(ap);
	return (text);
}

void
sort(void *array, size_t count, size_t size,
    int (*compare)(const void *, const void *))
{
	if (count > 0)
		qsort(array, count, size, compare);
}

const char *
last_component(const char *path)
{
	const char *slash = strrchr(path, '/');

	return (slash != NULL ? slash + 1 : path);
}

bool
is_pipe(int fd)
{
	struct stat st;

	return (fstat(fd, &st) == 0 && S_ISFIFO(st.st_mode));
}

char *
cleaned(const char *text)
{
	size_t size = strlen(text) * strlen("\\xNN") + 1;

	return (proto_text_clean(must(malloc(size)), size, text));
}

/* Output is UTF-8, whatever the user's locale. */
static int
character_width(const char *text, size_t len)
{
	static locale_t utf8;
	mbstate_t state = { 0 };
	wchar_t character;
	locale_t usual;
	int width = 1;

	if (utf8 == NULL &&
	    (utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL)) == NULL)
		return (1);
	usual = uselocale(utf8);
	if (mbrtowc(&character, text, len, &state) <= len)
		width = wcwidth(character);
	uselocale(usual);
	return (width < 0 ? 1 : width);
}

int
cells_of(const char *text, size_t len)
{
	int width = 0;

	for (size_t i = 0; i < len; i++) {
		if ((text[i] & 0x80) == 0)
			width++;
		else if ((text[i] & 0x40) != 0)
			width += character_width(text + i, len - i);
	}
	return (width);
}

/* The files that results_open() had to create, and the process that did. */
static const char **created;
static size_t ncreated;
static pid_t creator;

static void
remove_empty_results(void)
{
	struct stat st;

	for (size_t i = 0; i < ncreated && getpid() == creator; i++)
		if (lstat(created[i], &st) == 0 && S_ISREG(st.st_mode) &&
		    st.st_size == 0)
			unlink(created[i]);
}

FILE *
results_open(const char *path)
{
	bool is_new = access(path, F_OK) == -1;
	FILE *stream = fopen(path, "ae");

	if (stream != NULL && is_new) {
		if (ncreated == 0)
			atexit(remove_empty_results);
		creator = getpid();
		created = grow(created, ncreated, sizeof(*created));
		created[ncreated++] = path;
	}
	if (stream == NULL)
		die("cannot write to %s: %s", path, strerror(errno));
	return (stream);
}

int
results_begin(FILE *stream, const char *name)
{
	struct stat st;

	if (fstat(fileno(stream), &st) == 0 &&
	    (!S_ISREG(st.st_mode) || ftruncate(fileno(stream), 0) == 0))
		return (0);
	complain("cannot write to %s: %s", name, strerror(errno));
	return (-1);
}

int
check_written(FILE *stream, const char *name)
{
	int result = fflush(stream);

	if (result == 0 && !ferror(stream))
		return (0);
	complain("cannot write to %s: %s", name,
	    result != 0 ? strerror(errno) : "some of the output was lost");
	return (-1);
}

int64_t
timespec_ns(struct timespec ts)
{
	/* Unsigned, as the time of a file can be anything. */
	return ((int64_t)((uint64_t)ts.tv_sec * NS_PER_S + ts.tv_nsec));
}

int64_t
monotonic_ns(void)
{
	return ((int64_t)proto_clock_ns(CLOCK_MONOTONIC));
}

int64_t
realtime_ns(void)
{
	return ((int64_t)proto_clock_ns(CLOCK_REALTIME));
}
