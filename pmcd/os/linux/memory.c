/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Seals belong to the file, so they hold for one that is opened anew through
 * /proc.  F_SEAL_FUTURE_WRITE spares the mapping that the daemon already has.
 *
 * The kernel withdraws an inotify watch when its file is freed, which is once
 * nobody has it open or mapped.  The notices are never waited for, only
 * collected before the next loan.
 */

#include <sys/inotify.h>

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/memory.h"

#define SEALS (F_SEAL_FUTURE_WRITE | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)

/* The work that one request may be given, in notices. */
#define COLLECTED_MAX 256

struct loan {
	struct loan *next;
	int watch;
	uid_t uid;
	size_t size;
};

static struct loan *loans;
static int notifier = -1;

/* If notices were lost, all is forgiven, or some would be owed for ever. */
static void
settle(const struct inotify_event *notice)
{
	bool lost = (notice->mask & IN_Q_OVERFLOW) != 0;
	struct loan **link = &loans, *loan;

	while ((loan = *link) != NULL) {
		if (lost || loan->watch == notice->wd) {
			*link = loan->next;
			free(loan);
		} else {
			link = &loan->next;
		}
	}
}

static uint64_t
owed_by(uid_t uid)
{
	struct inotify_event notice; /* a file's own has no name after it */
	uint64_t sum = 0;

	for (int n = 0; n < COLLECTED_MAX &&
	     read(notifier, &notice, sizeof(notice)) == sizeof(notice);
	     n++)
		settle(&notice);
	for (const struct loan *loan = loans; loan != NULL; loan = loan->next)
		if (loan->uid == uid)
			sum += loan->size;
	return (sum);
}

static int
fail_watch(struct fault *fault)
{
	return (fail(fault, FAULT_RESOURCES,
	    "cannot keep track of a snapshot's memory: %s; try again later, or "
	    "have root raise the limits in fs.inotify",
	    strerror(errno)));
}

static int
charge(int fd, size_t size, uid_t uid, uint64_t limit, struct fault *fault)
{
	struct loan *loan;
	char path[32];
	int watch;

	if (notifier == -1 &&
	    (notifier = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) == -1)
		return (fail_watch(fault));
	if (owed_by(uid) + size > limit)
		return (fail(fault, FAULT_LIMIT,
		    "your snapshots would take more than %" PRIu64
		    " bytes, with those that have ended but are still mapped "
		    "or open; release some, or have root raise max-buffered",
		    limit));
	/* A watch must ask for something, and this never happens. */
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if ((watch = inotify_add_watch(notifier, path, IN_MOVE_SELF)) == -1)
		return (fail_watch(fault));
	if ((loan = malloc(sizeof(*loan))) == NULL)
		return (fail_memory(fault));
	*loan = (struct loan){ loans, watch, uid, size };
	loans = loan;
	return (0);
}

int
memory_lend(int fd, size_t size, uid_t uid, uint64_t limit, struct fault *fault)
{
	if (fcntl(fd, F_ADD_SEALS, SEALS) == -1)
		return (fail(fault, fault_of_errno(FAULT_UNSUPPORTED),
		    "cannot make memory read-only: %s; it takes Linux 5.1, so "
		    "subscribe instead",
		    strerror(errno)));
	return (limit == UINT64_MAX ? 0 : charge(fd, size, uid, limit, fault));
}
