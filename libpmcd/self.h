/* SPDX-License-Identifier: BSD-2-Clause */

/* A thread's own counts: self.c sets them up, and self_read.c reads them. */

#ifndef LIBPMCD_SELF_H
#define LIBPMCD_SELF_H

#include "libpmcd/connection.h"

/* A layout gives the positions, in 64-bit words, of what read(2) returns. */
struct layout {
	const char *kind;
	unsigned enabled, head; /* the rows come after the head */
	unsigned running;	/* of the first row */
	unsigned step, running_step;
	bool has_end_flag; /* word 1 is set once counting has ended */
};

/* A grant is a set of rows that are read together. */
struct grant {
	const struct layout *layout;
	size_t bytes;
	unsigned nrows;
	const int *fds;
	bool adds_to_earlier; /* it repeats rows, on a hybrid CPU */
	bool mapped;	      /* every row has its page */
	uint8_t rows[PMCD_SELF_MAX];
	const void *pages[PMCD_SELF_MAX];
	struct pmcd_total last[PMCD_SELF_MAX]; /* from each page */
};

struct pmcd_self {
	size_t size;
	unsigned ngrants;
	/* Each of these four has a bit for each row. */
	uint32_t by_socket; /* it is read over the socket */
	uint32_t timed;	    /* it is the time since the opening */
	uint32_t absent;    /* it is not counted */
	uint32_t mapped;    /* rdpmc can read it */
	struct grant grants[PROTO_FDS_MAX];
	uint64_t running_ns[PMCD_SELF_MAX]; /* each mapped row's maximum */
	struct passed_fds passed;
	pid_t pid;
	struct pmcd *pmcd;
	struct pmcd_session *session;
	struct pmcd_reading *opening;
};

#endif
