/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * There is one file in state-dir for each named session.  All that reads or
 * writes one may wait for the disk, so once the daemon serves clients only the
 * writer (state_writer.h) does so.
 */

#ifndef PMCD_SESSION_STATE_FILE_H
#define PMCD_SESSION_STATE_FILE_H

#include "base/fault.h"
#include "session/state_image.h"

/* Makes the folder if need be, and locks it against other daemons. */
int state_lock(const char *path, struct fault *);
void state_unlock(void);
bool state_is_open(void);
const char *state_path(void);
int state_folder(void);

/* Visits the name of each entry.  It stops with -1 if a visit returns that. */
int state_list(int (*visit)(const char *name, void *), void *arg);

/* Files that cannot be used are set aside under another name, and logged. */
void state_load_all(void (*receive)(struct state *));

/* Makes state_load_all() report this epoch in place of the saved ones. */
void state_override_epoch(uint64_t epoch);

/* False if a session is newer than all whose files were found at start-up. */
bool state_may_exist(uint64_t id);

/* For a file whose description makes no sense to the receiver. */
void state_set_aside(const struct state_file *, const char *why);

/* These return -1 with errno.  A kill during a write leaves a usable file. */
int state_write(const struct state_image *);
int state_unlink(uint64_t id);

/* Logs why a file could not be written, and removes it as it is out of date. */
int state_discard(uint64_t id);

/* Gives every usable file this epoch, and returns how many there were. */
int state_renew_epochs(uint64_t epoch);

#endif
