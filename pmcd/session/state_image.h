/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * An image is the bytes of a state file.  It holds a description, which never
 * changes, and records of totals, which are overwritten in place.
 * pmcd.session(5) has the format.
 */

#ifndef PMCD_SESSION_STATE_IMAGE_H
#define PMCD_SESSION_STATE_IMAGE_H

#include <jansson.h>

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
	size_t header_size;
	uint64_t serials[2]; /* of the newest totals, and values by CPU */
};

/* The contents of a file.  Whoever receives it must free the pointers. */
struct state {
	struct state_file file;
	json_t *description;
	struct state_status status;
	struct count *counts;
};

struct state_image {
	struct state_file file;
	char *bytes;
	size_t size;
};

/* The place of a record in an image. */
struct image_span {
	size_t offset, size;
};

#define IMAGE_RECORDS_MAX 4

/* Allocates the bytes, given the file's rows and width.  -1 if it cannot. */
int image_make(struct state_image *, const char *description,
    const struct state_status *, const struct count *);

/*
 * Stores new totals, and the values by CPU too if the width is the file's.
 * Returns how many records changed.  If those are copied in the order given, a
 * kill at any point leaves the copy with these totals or the last.
 */
unsigned image_update(struct state_image *, const struct state_status *,
    const struct count *, unsigned width, struct image_span[IMAGE_RECORDS_MAX]);

/*
 * Finds the layout of bytes that were read, which must end in an added NUL.
 * This and image_parse() return what is wrong with them, or NULL.
 */
const char *image_check(struct state_image *);

/* The rest need an image that was made or checked. */
const char *image_parse(struct state_image *, struct state *);
unsigned image_records(
    const struct state_image *, struct image_span[IMAGE_RECORDS_MAX]);
void image_set_epoch(struct state_image *, uint64_t epoch);

#endif
