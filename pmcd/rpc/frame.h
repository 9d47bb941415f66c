/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Cuts a stream into lines.  A line that would be costly to parse is refused as
 * soon as that is known, without waiting for its end.
 */

#ifndef PMCD_RPC_FRAME_H
#define PMCD_RPC_FRAME_H

#include "base/fault.h"
#include "rpc/buf.h"

/* Starts zeroed. */
struct frame {
	size_t scanned;
	unsigned depth;
	unsigned values;
	bool in_string;
	bool escaped;
	bool skipping; /* the rest of a refused line */
};

/*
 * Returns the length of the line at the start of the buffer, newline included,
 * which the caller then consumes; 0 if it is not whole yet; or -1 if it is
 * refused.  At the end of the stream, what is left counts as a line.
 */
ssize_t frame_next(struct frame *, struct buf *, bool at_end, struct fault *);

/* Drops the line that is coming in. */
void frame_skip(struct frame *, struct buf *);

#endif
