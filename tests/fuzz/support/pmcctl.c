/* SPDX-License-Identifier: BSD-2-Clause */

#include <jansson.h>
#include <sanitizer/allocator_interface.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl.h"
#include "pmcctl/base/util.h"

#define BLOCKS_MAX 65536
#define FILES_MAX 8

WRAP(exit);
WRAP(fclose);
WRAP(fopen);

static bool running;
static jmp_buf death;

/* What the running command holds. */
static const volatile void *blocks[BLOCKS_MAX];
static volatile size_t nblocks; /* which malloc() and free() change */
static FILE *files[FILES_MAX];

__attribute__((no_sanitize("coverage"))) static void
on_malloc(const volatile void *block, size_t size)
{
	(void)size;
	if (running && nblocks < BLOCKS_MAX)
		blocks[nblocks++] = block;
}

__attribute__((no_sanitize("coverage"))) static void
on_free(const volatile void *block)
{
	for (size_t i = nblocks; i-- > 0;)
		if (blocks[i] == block) {
			blocks[i] = blocks[--nblocks];
			return;
		}
}

static void
swap_file(FILE *old, FILE *new)
{
	for (size_t i = 0; i < FILES_MAX; i++)
		if (files[i] == old) {
			files[i] = new;
			return;
		}
}

FILE *
wrap_fopen(const char *restrict path, const char *restrict mode)
{
	FILE *file = real_fopen(path, mode);

	if (running)
		swap_file(NULL, file);
	return (file);
}

int
wrap_fclose(FILE *file)
{
	swap_file(file, NULL);
	return (real_fclose(file));
}

void
wrap_exit(int status)
{
	if (!running)
		real_exit(status);
	require(status != 0);
	longjmp(death, 1);
}

/* What libc and pmcctl keep from their first use must not count as held. */
void
fuzz_setup(void)
{
	static char buffer[BUFSIZ];

	require(freopen("output", "w+", stdout) != NULL);
	setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));
	tzset();
	__sanitizer_install_malloc_and_free_hooks(on_malloc, on_free);
}

bool
fuzz_run(int (*command)(const struct options *), const struct options *options)
{
	rewind(stdout);
	if (setjmp(death) == 0) {
		running = true;
		command(options);
		running = false;
		nblocks = 0;
		return (true);
	}
	running = false;
	for (size_t i = 0; i < FILES_MAX; i++)
		if (files[i] != NULL)
			wrap_fclose(files[i]);
	while (nblocks > 0)
		free((void *)blocks[--nblocks]);
	return (false);
}

void
fuzz_check_output(bool json)
{
	size_t size = (size_t)ftell(stdout);
	char *text = must(calloc(1, size + 1)), *rest = text, *word;
	json_error_t error;

	rewind(stdout);
	require(fread(text, 1, size, stdout) == size && strlen(text) == size);
	for (size_t at = 0; json && at + strspn(text + at, "\n") < size;
	     at += error.position) {
		json_t *value = json_loads(text + at,
		    JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL, &error);

		require(value != NULL);
		json_decref(value);
	}
	while (!json && (word = strsep(&rest, "\t\r\n")) != NULL)
		require(fuzz_is_clean(word));
	free(text);
}
