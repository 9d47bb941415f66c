/* SPDX-License-Identifier: BSD-2-Clause */

/* Ties a journal to its state-dir, and replays it after a kill. */

#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "os/system.h"
#include "session/registry.h"
#include "session/state_file.h"
#include "session/state_journal.h"
#include "session/state_recovery.h"

#define PREFIX "journal-"
#define TOKEN_DIGITS 16

static char marker[sizeof(PREFIX) + TOKEN_DIGITS];
static bool marked;
static struct stat folder;

/*
 * The marker's token is random, so nobody can take the name first, and a folder
 * that is made again has another.  The folder's identity keeps a copy of it
 * from sharing the journal.
 */
static const char *
journal_name(const char *its_marker, char name[JOURNAL_NAME_SIZE])
{
	snprintf(name, JOURNAL_NAME_SIZE, "/pmcd-%jx-%jx-%.*s",
	    (uintmax_t)folder.st_dev, (uintmax_t)folder.st_ino, TOKEN_DIGITS,
	    its_marker + strlen(PREFIX));
	return (name);
}

static int
apply(struct state_image *image)
{
	if (image->bytes == NULL)
		return (state_unlink(image->file.id));
	return (state_write(image) == 0 ? 0 : state_discard(image->file.id));
}

/* Each step can be repeated, in case this daemon is killed too. */
static int
recover(const char *entry, void *arg)
{
	char name[JOURNAL_NAME_SIZE];
	int complete, renewed = 0;
	struct stat st;

	(void)arg;
	if (strncmp(entry, PREFIX, strlen(PREFIX)) != 0 ||
	    strlen(entry) != sizeof(marker) - 1)
		return (0);
	if (fstatat(state_folder(), entry, &st, AT_SYMLINK_NOFOLLOW) == -1)
		return (-1);
	if (!S_ISREG(st.st_mode) || st.st_uid != geteuid())
		return (0);
	if ((complete = journal_replay(journal_name(entry, name), apply)) ==
		-1 ||
	    (!complete &&
		(renewed = state_renew_epochs(registry_serial())) == -1) ||
	    unlinkat(state_folder(), entry, 0) == -1)
		return (-1);
	if (renewed > 0)
		log_warn(
		    "pmcd did not stop cleanly, and shared memory does not "
		    "have its last totals; the sessions in %s go on in a "
		    "new epoch",
		    state_path());
	shm_unlink(name);
	return (0);
}

int
state_mark(void)
{
	int fd;

	if (marked)
		return (0);
	fd = openat(state_folder(), marker,
	    O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd == -1)
		return (-1);
	close(fd);
	marked = true;
	return (0);
}

int
state_open(const char *path, struct fault *fault)
{
	char name[JOURNAL_NAME_SIZE];
	uint64_t token;

	if (state_lock(path, fault) == -1)
		return (-1);
	if (fstat(state_folder(), &folder) == -1 ||
	    state_list(recover, NULL) == -1) {
		fault_set(fault, FAULT_DENIED,
		    "cannot bring state-dir %s up to date: %s", path,
		    strerror(errno));
		state_unlock();
		return (-1);
	}
	/* Early in a boot there may be no random numbers yet. */
	if (getrandom(&token, sizeof(token), GRND_NONBLOCK) != sizeof(token))
		token = registry_serial();
	snprintf(
	    marker, sizeof(marker), PREFIX "%0*" PRIx64, TOKEN_DIGITS, token);
	if (journal_create(journal_name(marker, name)) == -1)
		log_warn(
		    "cannot have shared memory: %s; if pmcd is killed, its "
		    "sessions will go on in a new epoch; %s and restart pmcd",
		    strerror(errno), os_system.free_shared_memory);
	/*
	 * Without a marker the files must stay the last word on their epochs.
	 */
	if (state_mark() == -1) {
		log_warn("cannot write to %s: %s; its sessions go on in a new "
			 "epoch",
		    path, strerror(errno));
		state_override_epoch(registry_serial());
	}
	return (0);
}

void
state_finish(bool complete)
{
	struct stat st;

	if (complete)
		unlinkat(state_folder(), marker, 0);
	/* Nobody could find a journal whose marker is gone. */
	journal_close(
	    fstatat(state_folder(), marker, &st, AT_SYMLINK_NOFOLLOW) == -1 &&
	    errno == ENOENT);
	marked = false;
	state_unlock();
}
