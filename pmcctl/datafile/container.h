/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The profile file as a container: a header, then checksummed blocks of
 * records.  pmcd.data(5) is the specification.
 */

#ifndef PMCCTL_DATAFILE_CONTAINER_H
#define PMCCTL_DATAFILE_CONTAINER_H

#include <sys/types.h>

#include "pmcctl/base/bytes.h"

#define FILE_DEFAULT "pmcd.data"
#define FILE_DEFAULT_AS_PERF "perf.data"
#define FILE_MAGIC "PMCDPROF"
#define FILE_VERSION 1
#define BLOCK_SIZE_MAX (16 * 1024 * 1024)

/* The numbers of a header are little-endian. */
struct file_header {
	char magic[8];
	uint32_t version, kind;
};

struct block_header {
	uint32_t size, not_size, crc;
};

enum file_kind {
	FILE_SAMPLES = 1,
	FILE_TRACE
};

enum record_type {
	RECORD_INFO = 1,
	RECORD_EVENT,
	RECORD_OBJECT,
	RECORD_FRAME,
	RECORD_TASK,
	RECORD_TEXT,
	RECORD_NAME,
	RECORD_NAMED,
	RECORD_NOTE,
	RECORD_END,
	RECORD_CHAIN,
	RECORD_SAMPLE,
	RECORD_LOSS,
	RECORD_THREAD,
	RECORD_STEPS,
	RECORD_DROPPED,
	RECORD_INLINED
};

struct writer {
	const char *path; /* the name that the file has, or is about to */
	const char
	    *replaces; /* the earlier file, until it is replaced; or NULL */
	int fd;
	bool abandoned; /* the owner sets it if the measurement has failed */
	bool failed;	/* which has been reported; nothing more is written */
	uint64_t written;
	struct bytes fields; /* of the next record, for the caller to fill */
	struct bytes block;
};

/*
 * Starts a file that only its owner can read, or dies.  Until writer_publish()
 * it has another name, and is removed at exit.  One writer at a time.
 */
void writer_open(struct writer *, const char *path, enum file_kind);

/*
 * Makes writer_open() use standard output, whatever its path.  Anything else
 * that is written there, as by a wrapped command, goes to standard error.
 */
void writer_reserve_stdout(void);

/* Starts a file in a descriptor, which it takes.  The name is for messages. */
void writer_adopt(struct writer *, int fd, const char *name, enum file_kind);

/*
 * Gives the file its name, so that it outlasts a crash.  If another file has
 * that name, this one has ".partial" added until writer_close().
 */
void writer_publish(struct writer *);

/* Makes a record of the fields. */
void writer_add(struct writer *, enum record_type);
void writer_flush(struct writer *);

/*
 * Unless the writer has failed or is abandoned, the file now takes the place of
 * an earlier one, which is kept with ".old".  Returns -1 if data was lost.
 */
int writer_close(struct writer *);

struct reader {
	const char *name;
	int fd;
	int stream; /* from which the rest of the file is to come, or -1 */
	uint32_t kind;
	off_t size; /* when it was opened, as it may still be growing */
	off_t block_at, next_at;
	bool cut; /* it ends within a block */
	unsigned char *block;
	struct cursor records;
};

/*
 * These die if the file is foreign or corrupt.  The descriptors are borrowed.
 * If there is a stream, the file starts empty, and the stream is copied to it
 * only as it is read, so that junk is refused early.
 */
void reader_open(struct reader *, int fd, int stream, const char *name);
bool reader_next(struct reader *, uint64_t *type, struct cursor *fields);
_Noreturn void reader_refuse(const struct reader *, const char *why);

void reader_rewind(struct reader *);
void reader_close(struct reader *);

#endif
