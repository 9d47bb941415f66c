/* SPDX-License-Identifier: BSD-2-Clause */

/* Parses perf's two formats for the names of code made at run time. */

#include <sys/param.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/symbol/jit_entries.h"

/* A dump is in the byte order of the machine that wrote it. */
#define DUMP_MAGIC 0x4a695444
#define DUMP_OWN_CLOCK 1
#define CODE_LOAD 0
#define CODE_MOVE 1

struct dump_header {
	uint32_t magic, version, size, machine, unused, pid;
	uint64_t time, flags;
};

/* The name and the code follow a load. */
struct dump_record {
	uint32_t type, size;
	uint64_t time;
	uint32_t pid, tid;
	uint64_t mapped_at;
	union {
		struct {
			uint64_t address, size, index;
		} load;
		struct {
			uint64_t from, to, size;
		} move;
	};
};

#define RECORD_HEAD offsetof(struct dump_record, pid)

/* Returns the next bytes of the file, and how many there are. */
static const char *
peek(struct jit_input *in, size_t *count)
{
	uint64_t into = in->offset - in->buffered_at;
	uint64_t left = in->offset < in->size ? in->size - in->offset : 0;

	*count = MIN(left, JIT_ENTRY_MAX - 1);
	if (into > in->buffered || *count > in->buffered - into) {
		ssize_t got = pread(in->fd, in->buffer,
		    MIN(left, sizeof(in->buffer)), (off_t)in->offset);

		in->buffered_at = in->offset;
		in->buffered = got > 0 ? (size_t)got : 0;
		*count = MIN(*count, in->buffered);
		into = 0;
	}
	return (in->buffer + into);
}

static bool
parse_line(struct jit_entry *entry)
{
	char *rest;

	entry->start = strtoull(entry->name, &rest, 16);
	entry->size = strtoull(rest, &rest, 16);
	if (*rest != ' ')
		return (false);
	memmove(entry->name, rest + 1, strlen(rest));
	return (true);
}

/* A NUL ends the map, so that a huge hole in a file is not read. */
static bool
next_line(struct jit_input *in, struct jit_entry *entry)
{
	for (;;) {
		size_t count;
		const char *text = peek(in, &count);
		const char *end = memchr(text, '\n', count);
		size_t len = end != NULL ? (size_t)(end - text) : count;
		bool skip = in->mid_line;

		if (count == 0 || memchr(text, '\0', len) != NULL ||
		    (end == NULL && count < JIT_ENTRY_MAX - 1 && !in->last))
			return (false);
		in->offset += len + (end != NULL);
		in->mid_line = end == NULL;
		memcpy(entry->name, text, len);
		entry->name[len] = '\0';
		if (!skip && parse_line(entry))
			return (true);
	}
}

static bool
read_header(struct jit_input *in)
{
	struct dump_header header;
	size_t count;
	const char *bytes = peek(in, &count);

	if (count < sizeof(header))
		return (false);
	memcpy(&header, bytes, sizeof(header));
	if (header.magic != DUMP_MAGIC || header.size < sizeof(header))
		return (false);
	in->own_clock = (header.flags & DUMP_OWN_CLOCK) != 0;
	in->offset = header.size;
	return (true);
}

static bool
next_record(struct jit_input *in, struct jit_entry *entry)
{
	struct dump_record record;
	const char *bytes;
	size_t count;

	do {
		bytes = peek(in, &count);
		if (count < RECORD_HEAD)
			return (false);
		memcpy(&record, bytes, MIN(count, sizeof(record)));
		if (record.size < RECORD_HEAD ||
		    record.size > in->size - in->offset)
			return (false);
		in->offset += record.size;
		count = MIN(count, record.size);
	} while (record.type > CODE_MOVE || count < sizeof(record));
	if (!in->own_clock && record.time <= INT64_MAX)
		entry->time_ns = (int64_t)record.time;
	if (record.type == CODE_MOVE) {
		entry->moved_from = record.move.from;
		entry->start = record.move.to;
		entry->size = record.move.size;
		return (true);
	}
	entry->start = record.load.address;
	entry->size = record.load.size;
	memcpy(entry->name, bytes + sizeof(record), count - sizeof(record));
	entry->name[count - sizeof(record)] = '\0';
	return (true);
}

bool
jit_next_entry(struct jit_input *in, struct jit_entry *entry)
{
	entry->moved_from = 0;
	entry->time_ns = INT64_MAX;
	*entry->name = '\0';
	if (in->format == JIT_MAP)
		return (next_line(in, entry));
	return ((in->offset > 0 || read_header(in)) && next_record(in, entry));
}
