/* SPDX-License-Identifier: BSD-2-Clause */

#include <sys/stat.h>

#include <fcntl.h>
#include <ftw.h>
#include <jansson.h>
#include <limits.h>
#include <sanitizer/common_interface_defs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fuzz.h"
#include "proto/text.h"

int LLVMFuzzerInitialize(int *, char ***);

static char folder[PATH_MAX];

static int
remove_one(const char *path, const struct stat *st, int kind, struct FTW *at)
{
	(void)st, (void)kind, (void)at;
	return (remove(path));
}

static void
remove_folder(void)
{
	nftw(folder, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

int
LLVMFuzzerInitialize(int *argc, char ***argv)
{
	const char *parent = getenv("TMPDIR");

	(void)argc, (void)argv;
	snprintf(folder, sizeof(folder), "%s/pmcd-fuzz.XXXXXX",
	    parent != NULL ? parent : "/tmp");
	require(mkdtemp(folder) != NULL && chdir(folder) == 0);
	require(atexit(remove_folder) == 0);
	json_object_seed(1);
	fuzz_setup();
	return (0);
}

/* The sanitizers' output is still open where the target's has been closed. */
void
fuzz_fail(const char *file, int line, const char *property)
{
	char text[1024];

	snprintf(text, sizeof(text), "%s:%d: failed: %s", file, line, property);
	__sanitizer_report_error_summary(text);
	abort();
}

bool
fuzz_is_clean(const char *text)
{
	size_t len;

	while ((len = proto_text_printable(text)) > 0)
		text += len;
	return (*text == '\0');
}

bool
fuzz_is_clear(const char *message)
{
	return (message != NULL && strchr(message, ' ') != NULL &&
	    fuzz_is_clean(message));
}

void
fuzz_take(struct fuzz_input *input, void *to, size_t size)
{
	size_t have = size < input->size ? size : input->size;

	memset(to, 0, size);
	memcpy(to, input->data, have);
	input->data += have;
	input->size -= have;
}

uint64_t
fuzz_number(struct fuzz_input *input, size_t bytes)
{
	uint64_t number = 0;

	fuzz_take(input, &number, bytes);
	return (number);
}

struct fuzz_input
fuzz_part(struct fuzz_input *input)
{
	const uint8_t *end = memchr(input->data, '\f', input->size);
	struct fuzz_input part = { input->data,
		end != NULL ? (size_t)(end - input->data) : input->size };

	input->data += part.size + (end != NULL);
	input->size -= part.size + (end != NULL);
	return (part);
}

char *
fuzz_string(struct fuzz_input input)
{
	char *text = strndup((const char *)input.data, input.size);

	require(text != NULL);
	return (text);
}

/* On some families, these options make CPUID disagree with the registers. */
char *
fuzz_model(struct fuzz_input *input)
{
	char *model = fuzz_string(fuzz_part(input));

	if ((strstr(model, "version=") != NULL ||
		strstr(model, "counters=") != NULL) &&
	    strncmp(model, "skx,", 4) != 0 && strncmp(model, "snb,", 4) != 0)
		*model = '\0';
	return (model);
}

void
fuzz_write(const char *path, struct fuzz_input input)
{
	char *copy = strdup(path);
	int fd;

	require(copy != NULL);
	for (char *p = copy; (p = strchr(p, '/')) != NULL; *p++ = '/') {
		*p = '\0';
		mkdir(copy, 0700);
	}
	free(copy);
	/* Some file systems write a file out if it is emptied and refilled. */
	require((fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600)) != -1);
	require(write(fd, input.data, input.size) == (ssize_t)input.size);
	require(ftruncate(fd, (off_t)input.size) == 0 && close(fd) == 0);
}

void
fuzz_write_text(const char *path, const char *text)
{
	fuzz_write(
	    path, (struct fuzz_input){ (const uint8_t *)text, strlen(text) });
}
