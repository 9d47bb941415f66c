/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Follows which code a JIT compiler has at each address.  A compiler uses its
 * memory again, so an entry that replaces other code takes effect only at its
 * time.  A map has no times, and there the file's last change stands in.
 */

#include <sys/param.h>

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/os_files.h"
#include "pmcctl/symbol/jit_entries.h"
#include "pmcctl/symbol/search.h"

/* File times and process start times are both rounded to clock ticks. */
#define CLOCK_SLACK_NS (50 * NS_PER_MS)

#define MEMORY_MAX ((size_t)256 * 1024 * 1024) /* for the names of one file */
#define TAIL_SIZE 256

struct jit_file {
	RB_HEAD(jit_codes, jit_code) codes;
	size_t memory;
	struct stat st;
	int64_t written_ns;
	char tail[TAIL_SIZE]; /* a map's last bytes at the last poll */
	bool waiting;	      /* the entry has been read, and is not yet due */
	bool exhausted;	      /* until the next poll */
	struct jit_entry entry;
	struct jit_input input;
};

/* Ranges in the tree never overlap, so one that does is found as equal. */
static int
compare(const struct jit_code *a, const struct jit_code *b)
{
	return ((a->start >= b->end) - (a->end <= b->start));
}

RB_PROTOTYPE(jit_codes, jit_code, node, compare)
RB_GENERATE(jit_codes, jit_code, node, compare)

static struct jit_code *
overlap(struct jit_file *file, uint64_t start, uint64_t size)
{
	struct jit_code key = { .start = start, .end = start + size };

	return (
	    key.end > start ? RB_FIND(jit_codes, &file->codes, &key) : NULL);
}

static void
drop(struct jit_file *file, struct jit_code *code)
{
	RB_REMOVE(jit_codes, &file->codes, code);
	file->memory -= sizeof(*code) + strlen(code->name);
	free(code);
}

static void
apply(struct jit_file *file, struct jit_entry *entry)
{
	struct jit_code *code;
	size_t len;

	if (entry->moved_from != 0 &&
	    (code = overlap(file, entry->moved_from, 1)) != NULL) {
		strlcpy(entry->name, code->name, sizeof(entry->name));
		drop(file, code);
	}
	while ((code = overlap(file, entry->start, entry->size)) != NULL)
		drop(file, code);
	if ((len = strlen(entry->name)) == 0 ||
	    entry->start + entry->size <= entry->start ||
	    file->memory > MEMORY_MAX)
		return;
	code = must(calloc(1, sizeof(*code) + len + 1));
	code->start = entry->start;
	code->end = entry->start + entry->size;
	memcpy(code->name, entry->name, len + 1);
	file->memory += sizeof(*code) + len;
	RB_INSERT(jit_codes, &file->codes, code);
}

static void
advance(struct jit_file *file, int64_t time_ns)
{
	struct jit_entry *entry = &file->entry;

	while (!file->exhausted) {
		if (!file->waiting) {
			file->exhausted = !jit_next_entry(&file->input, entry);
			if (file->exhausted)
				break;
			if (entry->time_ns - CLOCK_SLACK_NS > file->written_ns)
				entry->time_ns = file->written_ns;
		}
		file->waiting = entry->time_ns > time_ns &&
		    (entry->moved_from != 0 ||
			overlap(file, entry->start, entry->size) != NULL);
		if (file->waiting)
			break;
		apply(file, entry);
	}
}

struct jit_code *
jit_find(struct jit_file *file, uint64_t address, int64_t time_ns)
{
	advance(file, time_ns);
	return (overlap(file, address, 1));
}

/* Returns whether the bytes before an offset differ from the last ones read. */
static bool
read_tail(struct jit_file *file, off_t end)
{
	char tail[TAIL_SIZE] = "";
	size_t size = MIN((size_t)end, sizeof(tail));
	bool differs =
	    pread(file->input.fd, tail, size, end - (off_t)size) == -1 ||
	    memcmp(tail, file->tail, sizeof(tail)) != 0;

	memcpy(file->tail, tail, sizeof(tail));
	return (differs);
}

void
jit_poll(struct jit_file *file, bool last)
{
	struct jit_input *input = &file->input;
	struct stat before = file->st;

	if (fstat(input->fd, &file->st) == -1)
		return;
	/* Some compilers write their whole map afresh from time to time. */
	if (input->format == JIT_MAP &&
	    (file->st.st_size != before.st_size ||
		timespec_ns(file->st.st_mtim) != timespec_ns(before.st_mtim))) {
		if (file->st.st_size <= before.st_size ||
		    read_tail(file, before.st_size)) {
			input->offset = 0;
			input->mid_line = false;
		}
		read_tail(file, file->st.st_size);
	}
	file->written_ns = monotonic_ns() -
	    MAX(realtime_ns() - MAX(timespec_ns(file->st.st_mtim), 0), 0);
	file->exhausted = false;
	input->size = (uint64_t)file->st.st_size;
	input->buffered = 0;
	input->last = last;
}

const struct stat *
jit_status(const struct jit_file *file)
{
	return (&file->st);
}

int64_t
jit_written_ns(const struct jit_file *file)
{
	return (file->written_ns);
}

struct jit_file *
jit_open(int fd, enum jit_format format)
{
	struct jit_file *file = must(calloc(1, sizeof(*file)));

	file->input.fd = fd;
	file->input.format = format;
	jit_poll(file, false);
	return (file);
}

void
jit_close(struct jit_file *file)
{
	struct jit_code *code, *next;

	if (file == NULL)
		return;
	RB_FOREACH_SAFE(code, jit_codes, &file->codes, next)
		drop(file, code);
	close(file->input.fd);
	free(file);
}

/* A map is in /tmp, where anyone can put one, and it outlasts its process. */
const char *
jit_distrust(const struct object *object, const struct stat *st)
{
	if (st->st_uid != object->uid && st->st_uid != 0)
		return ("does not belong to the owner of that process");
	if ((uint64_t)timespec_ns(st->st_mtim) + CLOCK_SLACK_NS <
	    object->time_ns)
		return ("is older than that process");
	return (NULL);
}

const char *
jit_unreadable(struct profile *profile, int error)
{
	return (profile_format(profile,
	    "(the map of a JIT compiler's code) cannot be read (%s)",
	    strerror(error)));
}

/* This is for a recording that was cut short.  The last entries win. */
const char *
search_jit(struct search *search)
{
	struct stat st;
	int fd =
	    os_open_regular(AT_FDCWD, search->object->path, O_NOFOLLOW, &st);
	const char *problem;
	struct jit_file *file;

	if (fd == -1)
		return (jit_unreadable(search->profile, errno));
	problem = jit_distrust(search->object, &st);
	file = jit_open(fd, JIT_MAP);
	jit_poll(file, true);
	for (size_t i = 0; i < search->count && problem == NULL; i++) {
		struct frame *frame = search->frames[i];
		const struct jit_code *code =
		    jit_find(file, frame->address, INT64_MAX);

		if (code != NULL)
			frame_set_function(frame,
			    (struct names){
				profile_text(search->profile, code->name),
				NULL },
			    code->start, code->end - code->start);
	}
	jit_close(file);
	return (problem);
}
