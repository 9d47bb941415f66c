/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * There is one file in state-dir for each named session.  It holds a
 * description, which never changes, and totals, which are overwritten in place.
 * pmcd.session(5) has the format.
 */

#ifndef PMCD_SESSION_STATE_FILE_H
#define PMCD_SESSION_STATE_FILE_H

#include <jansson.h>

#include "base/fault.h"
#include "core/count.h"

#define STATE_VERSION 1

#define STATE_RUNNING 0x1
#define STATE_BEGUN 0x2
#define STATE_EXITED 0x4
#define STATE_IDLE 0x8

/* All that is saved with a set of totals. */
struct state_status {
	uint64_t time_ns;
	uint64_t epoch;
	uint64_t elapsed_ns;
	uint64_t gap_ns;
	uint64_t read_at;
	uint64_t flags;
};

/* Counts are in a session's order: each row's total, and then its CPUs. */
struct state_file {
	uint64_t id;
	unsigned rows, width;
	size_t header_size;  /* 0 until the file exists */
	uint64_t serials[2]; /* of the newest totals, and values by CPU */
};

/* The contents of a file.  Whoever receives it must free the pointers. */
struct state {
	struct state_file file;
	json_t *description;
	struct state_status status;
	struct count *counts;
};

/* Makes the folder if need be, and locks it against other daemons. */
int state_open(const char *path, struct fault *);
void state_close(void);
bool state_is_open(void);
const char *state_path(void);

/* Files that cannot be used are set aside under another name, and logged. */
void state_load_all(void (*receive)(struct state *));

/* For a file whose description makes no sense to the receiver. */
void state_set_aside(const struct state_file *, const char *why);

/* These return -1 with errno.  Either the whole file appears, or none. */
int state_create(struct state_file *, const char *description,
    const struct state_status *, const struct count *);

/* The width is 1 or the file's.  A kill leaves these totals or the last. */
int state_save(struct state_file *, const struct state_status *,
    const struct count *, unsigned width);

void state_remove(struct state_file *);

#endif
