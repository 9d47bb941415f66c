/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Seals the memory that is shared with clients, and limits how much of it each
 * user holds.
 *
 * Seals belong to the file, so they also hold if it is reopened through /proc.
 * F_SEAL_FUTURE_WRITE leaves the daemon's existing mapping writable.
 *
 * The kernel removes an inotify watch when its file is freed, which is once
 * nobody has it open or mapped.  Those events are never waited for, only read
 * before more memory is shared.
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

/* One request reads at most this many inotify events. */
#define EVENTS_MAX 256

struct shared_file {
	struct shared_file *next;
	int watch;
	uid_t uid;
	enum memory_use use;
	size_t size;
};

static const struct {
	const char *things, *key, *alternative;
} uses[] = {
	[MEMORY_SNAPSHOTS] = { "snapshots", "max-buffered",
	    "subscribe instead" },
	[MEMORY_COPIES] = { "buffers of stack copies", "max-copies",
	    "sample without stack copies" },
};

static struct shared_file *files;
static int notifier = -1;

/* Lost events clear every charge, or else some would remain for ever. */
static void
forget_freed(const struct inotify_event *event)
{
	bool lost = (event->mask & IN_Q_OVERFLOW) != 0;
	struct shared_file **link = &files, *file;

	while ((file = *link) != NULL) {
		if (lost || file->watch == event->wd) {
			*link = file->next;
			free(file);
		} else {
			link = &file->next;
		}
	}
}

static uint64_t
bytes_held(uid_t uid, enum memory_use use)
{
	struct inotify_event event; /* a file's event has no name after it */
	uint64_t sum = 0;

	for (int n = 0; n < EVENTS_MAX &&
	     read(notifier, &event, sizeof(event)) == sizeof(event);
	     n++)
		forget_freed(&event);
	for (const struct shared_file *file = files; file != NULL;
	     file = file->next)
		if (file->uid == uid && file->use == use)
			sum += file->size;
	return (sum);
}

static int
fail_watch(struct fault *fault)
{
	return (fail(fault, FAULT_RESOURCES,
	    "cannot keep track of shared memory: %s; try again later, or "
	    "have root raise the limits in fs.inotify",
	    strerror(errno)));
}

static int
charge(int fd, size_t size, uid_t uid, enum memory_use use, uint64_t limit,
    struct fault *fault)
{
	struct shared_file *file;
	char path[32];
	int watch;

	if (notifier == -1 &&
	    (notifier = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) == -1)
		return (fail_watch(fault));
	if (bytes_held(uid, use) + size > limit)
		return (fail(fault, FAULT_LIMIT,
		    "your %s would take more than %" PRIu64
		    " bytes, with those that have ended but are still mapped "
		    "or open; release some, or have root raise %s",
		    uses[use].things, limit, uses[use].key));
	/* A watch must ask for some event, and this one never happens. */
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if ((watch = inotify_add_watch(notifier, path, IN_MOVE_SELF)) == -1)
		return (fail_watch(fault));
	if ((file = malloc(sizeof(*file))) == NULL)
		return (fail_memory(fault));
	*file = (struct shared_file){ files, watch, uid, use, size };
	files = file;
	return (0);
}

int
memory_share(int fd, size_t size, uid_t uid, enum memory_use use,
    uint64_t limit, struct fault *fault)
{
	if (fcntl(fd, F_ADD_SEALS, SEALS) == -1)
		return (fail(fault, fault_of_errno(FAULT_UNSUPPORTED),
		    "cannot make memory read-only: %s; it takes Linux 5.1, so %s",
		    strerror(errno), uses[use].alternative));
	return (
	    limit == UINT64_MAX ? 0 : charge(fd, size, uid, use, limit, fault));
}
