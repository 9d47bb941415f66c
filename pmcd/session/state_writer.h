/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Saves sessions without waiting for the disk.  A change is in the journal when
 * its function returns, and a thread writes it to state-dir soon afterwards.
 */

#ifndef PMCD_SESSION_STATE_WRITER_H
#define PMCD_SESSION_STATE_WRITER_H

#include "session/state_file.h"

/* What is to be in one session's file. */
struct state_entry;

/* Returns NULL if memory ran out. */
struct state_entry *state_entry_open(uint64_t id);

/* Takes over the image's bytes.  With NULL, there is to be no file for now. */
void state_entry_replace(struct state_entry *, const struct state_image *);

/* As image_update().  The entry must have an image. */
void state_entry_update(struct state_entry *, const struct state_status *,
    const struct count *, unsigned width);

void state_entry_close(struct state_entry *, bool remove);

/* Removes the file of a session that has no entry. */
void state_remove(struct state_file *);

/* How many open entries have no image, or failed their last write. */
unsigned state_unsaved(void);

/*
 * Once all entries are closed, completes state-dir and lets go of it.  If the
 * disk takes too long, the rest is left in the journal for the next daemon.
 */
void state_close(void);

#endif
