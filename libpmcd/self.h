/* SPDX-License-Identifier: BSD-2-Clause */

/* A thread's own counters: self.c sets them up, and self_read.c reads them. */

#ifndef LIBPMCD_SELF_H
#define LIBPMCD_SELF_H

#include "libpmcd/connection.h"

/* Where the figures are in what read(2) gives, in 64-bit words. */
struct layout {
	const char *kind;
	unsigned enabled, head; /* the rows come after the head */
	unsigned running;	/* of the first row */
	unsigned step, running_step;
	bool ends; /* word 1 says that the thread is watched no more */
};

/* Rows that are read together. */
struct grant {
	const struct layout *layout;
	size_t bytes;
	unsigned nrows;
	const int *fds;
	bool adds;   /* to an earlier grant's rows, on a hybrid CPU */
	bool mapped; /* every row has its page */
	uint8_t rows[PMCD_SELF_MAX];
	const void *pages[PMCD_SELF_MAX];
	struct pmcd_total last[PMCD_SELF_MAX]; /* from each page */
};

struct pmcd_self {
	size_t size;
	unsigned ngrants;
	uint32_t asked;	 /* a bit for each row that is read over the socket, */
	uint32_t timed;	 /* that is the time since the opening, */
	uint32_t absent; /* that is not counted, */
	uint32_t mapped; /* and that rdpmc can read */
	struct grant grants[PROTO_FDS_MAX];
	uint64_t running_ns[PMCD_SELF_MAX]; /* a mapped row's most so far */
	struct parcel parcel;
	pid_t pid;
	struct pmcd *pmcd;
	struct pmcd_session *session;
	struct pmcd_reading *opening;
};

#endif
