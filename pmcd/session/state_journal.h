/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The journal holds the changes that state-dir has yet to get.  It is POSIX
 * shared memory, so it outlives a killed daemon and never waits for a disk.
 * Callers take turns: it has no lock of its own.
 */

#ifndef PMCD_SESSION_STATE_JOURNAL_H
#define PMCD_SESSION_STATE_JOURNAL_H

#include "session/state_image.h"

#define JOURNAL_NAME_SIZE 96

/* The room that one session has in the journal. */
struct journal_block;

/* If this fails, with errno, so does every later attempt to store a change. */
int journal_create(const char *name);
void journal_close(bool remove);

/*
 * Replaces a session's block, which may be NULL, with one that holds the image.
 * An image without bytes records a removal.  On failure the old block stays.
 */
int journal_put(struct journal_block **, const struct state_image *);

/* Copies the records that have changed in the image that a block holds. */
int journal_update(struct journal_block *, const struct state_image *,
    const struct image_span *, unsigned n);

/* Says that the disk has caught up with a block.  Both of these accept NULL. */
void journal_settle(struct journal_block *);
void journal_free(struct journal_block *);

/* Records whether some change is in neither the journal nor state-dir. */
void journal_set_incomplete(bool);

/*
 * Applies the changes in the journal of an earlier daemon, oldest first.
 * Returns 1 if those were all, 0 if it is incomplete or missing or cannot be
 * trusted, and -1 with errno if it could not be read or applied.
 */
int journal_replay(const char *name, int (*apply)(struct state_image *));

#endif
