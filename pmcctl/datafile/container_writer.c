/* SPDX-License-Identifier: BSD-2-Clause */

/* Writes a pmcd.data file's header and blocks, and puts it in place. */

#include <sys/endian.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "pmcctl/base/util.h"
#include "pmcctl/datafile/container.h"

#define BLOCK_SIZE_USUAL (64 * 1024)

static char *temporary; /* the file's name until it is published */
static char *partial;	/* its name from then on, if that is not the last */
static int standard_output = -1;

static void
remove_temporary(void)
{
	if (temporary != NULL)
		unlink(temporary);
}

static void
fail(struct writer *writer)
{
	complain("cannot write to %s: %s", writer->path, strerror(errno));
	writer->failed = true;
}

static void
append(struct writer *writer, const void *data, size_t size)
{
	for (size_t done = 0; done < size && !writer->failed;) {
		ssize_t n =
		    write(writer->fd, (const char *)data + done, size - done);

		if (n == -1) {
			fail(writer);
			return;
		}
		done += (size_t)n;
		writer->written += (size_t)n;
	}
}

static int
create(const char *path)
{
	struct stat st;

	if (stat(path, &st) == 0 && S_ISCHR(st.st_mode))
		return (open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC));
	if (lstat(path, &st) == 0 && !S_ISREG(st.st_mode))
		die("%s is not a regular file; name another with -o", path);
	temporary = formatted("%s.XXXXXX", path);
	return (mkostemp(temporary, O_APPEND | O_CLOEXEC));
}

void
writer_adopt(
    struct writer *writer, int fd, const char *name, enum file_kind kind)
{
	struct file_header header = { .version = htole32(FILE_VERSION),
		.kind = htole32(kind) };

	*writer = (struct writer){ .path = name, .fd = fd };
	memcpy(header.magic, FILE_MAGIC, sizeof(header.magic));
	append(writer, &header, sizeof(header));
	if (writer->failed)
		exit(failure_status);
}

void
writer_reserve_stdout(void)
{
	if (isatty(STDOUT_FILENO))
		die_usage("a profile is not text; name a file with -o, or send "
			  "standard output to a pipe");
	if ((standard_output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)) ==
		-1 ||
	    dup2(STDERR_FILENO, STDOUT_FILENO) == -1)
		die("cannot use standard output: %s", strerror(errno));
}

void
writer_open(struct writer *writer, const char *path, enum file_kind kind)
{
	int fd;

	assert(temporary == NULL);
	if (standard_output != -1) {
		writer_adopt(writer, standard_output, "standard output", kind);
		return;
	}
	if ((fd = create(path)) == -1)
		die("cannot create %s: %s; name another file with -o", path,
		    strerror(errno));
	atexit(remove_temporary);
	writer_adopt(writer, fd, path, kind);
}

/* Whether another pmcctl is still writing to a file. */
static bool
is_in_use(const char *path)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	bool locked = fd != -1 && flock(fd, LOCK_SH | LOCK_NB) == -1 &&
	    errno == EWOULDBLOCK;

	if (fd != -1)
		close(fd);
	return (locked);
}

void
writer_publish(struct writer *writer)
{
	struct stat st;

	if (temporary == NULL)
		return;
	flock(writer->fd, LOCK_EX | LOCK_NB);
	if (lstat(writer->path, &st) == 0 ||
	    rename(temporary, writer->path) == -1) {
		partial = formatted("%s.partial", writer->path);
		if (is_in_use(partial) || rename(temporary, partial) == -1) {
			free(partial);
			partial = formatted("%s", temporary);
		}
		writer->replaces = writer->path;
		writer->path = partial;
	}
	free(temporary);
	temporary = NULL;
}

static void
replace_earlier(struct writer *writer)
{
	char *old = formatted("%s.old", writer->replaces);

	if ((rename(writer->replaces, old) == -1 && errno != ENOENT) ||
	    rename(writer->path, writer->replaces) == -1)
		complain("cannot replace %s: %s; the profile is in %s instead",
		    writer->replaces, strerror(errno), writer->path);
	else
		writer->path = writer->replaces;
	free(old);
}

void
writer_add(struct writer *writer, enum record_type type)
{
	put_number(&writer->block, type);
	put_nested(&writer->block, &writer->fields);
	if (writer->block.size >= BLOCK_SIZE_USUAL)
		writer_flush(writer);
}

void
writer_flush(struct writer *writer)
{
	uint32_t size = (uint32_t)writer->block.size;
	struct block_header header = { htole32(size), htole32(~size), 0 };

	if (size == 0)
		return;
	header.crc = htole32((uint32_t)crc32(0, writer->block.data, size));
	append(writer, &header, sizeof(header));
	append(writer, writer->block.data, size);
	writer->block.size = 0;
}

int
writer_close(struct writer *writer)
{
	writer_flush(writer);
	if (close(writer->fd) == -1 && !writer->failed)
		fail(writer);
	if (writer->replaces != NULL && (writer->failed || writer->abandoned))
		complain("this run failed, so %s is left as it was",
		    writer->replaces);
	else if (writer->replaces != NULL)
		replace_earlier(writer);
	free(writer->fields.data);
	free(writer->block.data);
	return (writer->failed ? -1 : 0);
}
