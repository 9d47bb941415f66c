/* SPDX-License-Identifier: BSD-2-Clause */

/* Parses the entries of a JIT compiler's map or dump, one at a time. */

#ifndef PMCCTL_SYMBOL_JIT_ENTRIES_H
#define PMCCTL_SYMBOL_JIT_ENTRIES_H

#include "pmcctl/symbol/jit_file.h"

#define JIT_ENTRY_MAX 4096 /* what is read of one; a longer name is cut */

struct jit_entry {
	uint64_t start, size;
	uint64_t
	    moved_from;	 /* if this is not 0, the name is of the code there */
	int64_t time_ns; /* INT64_MAX if the file does not say */
	char name[JIT_ENTRY_MAX];
};

/* Starts zeroed but for the descriptor and the format. */
struct jit_input {
	int fd;
	enum jit_format format;
	uint64_t offset; /* of the next entry */
	uint64_t size;	 /* of the file */
	bool last;	 /* the file will not grow */
	bool mid_line;	 /* the rest of a long line is to be skipped */
	bool own_clock;	 /* the dump's times are not CLOCK_MONOTONIC's */

	/* The bytes from "buffered_at", which may be dropped by zeroing the
	 * count. */
	uint64_t buffered_at;
	size_t buffered;
	char buffer[4 * JIT_ENTRY_MAX];
};

/* Returns false if no whole entry is left. */
bool jit_next_entry(struct jit_input *, struct jit_entry *);

#endif
