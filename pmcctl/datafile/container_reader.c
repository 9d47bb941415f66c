/* SPDX-License-Identifier: BSD-2-Clause */

/* Reads a pmcd.data file's header and blocks, and checks their checksums. */

#include <sys/param.h>
#include <sys/endian.h>
#include <sys/stat.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "pmcctl/base/util.h"
#include "pmcctl/datafile/container.h"

/* Files that are likely to be given by mistake. */
static const struct {
	const char *magic, *what;
} foreign[] = {
	{ "PERFILE2",
	    "it is perf's, and perf report reads it (Linux's, not pmcctl's link)" },
	{ "\177ELF", "it is a program; pmcctl record makes a profile of it" },
	{ "\037\213", "it is compressed, or it is for pprof" },
	{ "{", "it looks like JSON; pmcctl compare reads that of stat" },
};

/*
 * Copies more of a stream to the file, unless that has enough or it has ended.
 */
static void
spool(struct reader *reader, off_t wanted)
{
	char data[64 * 1024];

	while (reader->stream != -1 && reader->size < wanted) {
		ssize_t n = read(reader->stream, data, sizeof(data));

		if (n == -1)
			die("cannot read %s: %s", reader->name,
			    strerror(errno));
		if (n == 0)
			reader->stream = -1;
		errno = ENOSPC; /* a short write sets none */
		if (write(reader->fd, data, (size_t)n) != n)
			die("cannot copy %s to a temporary file: %s; name a file with -i",
			    reader->name, strerror(errno));
		reader->size += n;
	}
}

/* Returns less than the size only at the end of the file. */
static size_t
take(struct reader *reader, void *data, size_t size)
{
	ssize_t n;

	spool(reader, reader->next_at + (off_t)size);
	n = pread(reader->fd, data,
	    MIN(size, (size_t)(reader->size - reader->next_at)),
	    reader->next_at);

	if (n == -1)
		die("cannot read %s: %s", reader->name, strerror(errno));
	reader->next_at += n;
	return ((size_t)n);
}

static const char *
describe_foreign(const struct file_header *header, size_t size)
{
	for (size_t i = 0; i < nitems(foreign); i++)
		if (strncmp(header->magic, foreign[i].magic,
			strlen(foreign[i].magic)) == 0)
			return (foreign[i].what);
	if (size == 0)
		return ("it is empty");
	return (size < sizeof(*header) ? "it is too short" :
					 "it does not start with " FILE_MAGIC);
}

void
reader_open(struct reader *reader, int fd, int stream, const char *name)
{
	struct file_header header = { 0 };
	struct stat st;
	size_t size;

	if (fstat(fd, &st) == -1 || !S_ISREG(st.st_mode))
		die("%s is not a pmcd profile: it is not a regular file", name);
	*reader = (struct reader){
		.name = name, .fd = fd, .stream = stream, .size = st.st_size
	};
	size = take(reader, &header, sizeof(header));
	if (size < sizeof(header) ||
	    memcmp(header.magic, FILE_MAGIC, sizeof(header.magic)) != 0)
		die("%s is not a pmcd profile: %s", name,
		    describe_foreign(&header, size));
	if (le32toh(header.version) != FILE_VERSION)
		die("%s is a profile of version %u, and this pmcctl reads "
		    "version %d; use the release that wrote it",
		    name, le32toh(header.version), FILE_VERSION);
	reader->kind = le32toh(header.kind);
	if (reader->kind != FILE_SAMPLES && reader->kind != FILE_TRACE)
		die("%s is a profile of kind %u, which this pmcctl does not know; "
		    "use the release that wrote it",
		    name, reader->kind);
}

void
reader_refuse(const struct reader *reader, const char *why)
{
	die("%s is corrupt: the block at byte %jd %s", reader->name,
	    (intmax_t)reader->block_at, why);
}

/*
 * After a power cut, a file can have grown by blocks that were not written.  A
 * stream of zeroes may have no end, so only so many are believed.
 */
static bool
only_zeroes_remain(struct reader *reader)
{
	static const char zeroes[BUFSIZ];
	char data[sizeof(zeroes)];
	size_t size;

	reader->next_at = reader->block_at;
	while ((size = take(reader, data, sizeof(data))) > 0)
		if (memcmp(data, zeroes, size) != 0 ||
		    (reader->stream != -1 &&
			reader->next_at - reader->block_at > BLOCK_SIZE_MAX))
			return (false);
	return (true);
}

static bool
next_block(struct reader *reader)
{
	struct block_header header;
	size_t size, got;

	reader->block_at = reader->next_at;
	if (take(reader, &header, sizeof(header)) < sizeof(header))
		return (false);
	size = le32toh(header.size);
	if (header.size != ~header.not_size || size == 0 ||
	    size > BLOCK_SIZE_MAX) {
		if (only_zeroes_remain(reader))
			return (false);
		reader_refuse(reader, "has a bad size");
	}
	reader->block = must(realloc(reader->block, size));
	got = take(reader, reader->block, size);
	reader->cut = got < size;
	if (!reader->cut &&
	    crc32(0, reader->block, (uInt)size) != le32toh(header.crc))
		reader_refuse(reader, "fails its checksum");
	reader->records =
	    (struct cursor){ reader->block, reader->block + got, false };
	return (got > 0);
}

bool
reader_next(struct reader *reader, uint64_t *type, struct cursor *fields)
{
	if (reader->records.at == reader->records.end && !next_block(reader))
		return (false);
	*type = get_number(&reader->records);
	*fields = get_nested(&reader->records);
	if (fields->failed && !reader->cut)
		reader_refuse(reader, "ends within a record");
	return (!fields->failed);
}

void
reader_rewind(struct reader *reader)
{
	reader->next_at = sizeof(struct file_header);
	reader->records = (struct cursor){ 0 };
}

void
reader_close(struct reader *reader)
{
	free(reader->block);
}
