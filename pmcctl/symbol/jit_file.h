/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A file in which a JIT compiler names its code, read while it grows.  It may
 * be anyone's, and hold anything.  Times are those of CLOCK_MONOTONIC.
 */

#ifndef PMCCTL_SYMBOL_JIT_FILE_H
#define PMCCTL_SYMBOL_JIT_FILE_H

#include <sys/stat.h>
#include <sys/tree.h>

#include "pmcctl/profile/profile.h"

enum jit_format {
	JIT_DUMP, /* perf's binary format, which has times */
	JIT_MAP,  /* lines of "START SIZE name", in hex */
	JIT_FORMATS
};

struct jit_code {
	RB_ENTRY(jit_code) node;
	uint64_t start, end;
	const char *text; /* for the user's own copy of the name; starts NULL */
	char name[];
};

/* Takes the descriptor. */
struct jit_file *jit_open(int fd, enum jit_format);
void jit_close(struct jit_file *);

/* Looks for what has been written since.  "last" says that no more will be. */
void jit_poll(struct jit_file *, bool last);

/* The file's status, and the time of its last change, at the last poll. */
const struct stat *jit_status(const struct jit_file *);
int64_t jit_written_ns(const struct jit_file *);

/*
 * Returns the code that was at an address at a time, or NULL.  The file does
 * not go back to an earlier time, and the result lasts until the next call.
 */
struct jit_code *jit_find(struct jit_file *, uint64_t address, int64_t time_ns);

/* Returns why a file cannot be of the object's process, or NULL. */
const char *jit_distrust(const struct object *, const struct stat *);

/* Returns the problem of a map that cannot be opened. */
const char *jit_unreadable(struct profile *, int error);

#endif
