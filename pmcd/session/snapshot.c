/* SPDX-License-Identifier: BSD-2-Clause */

/* Creates a snapshot's shared memory, and writes readings into it. */

#include <sys/mman.h>

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "os/machine.h"
#include "os/memory.h"
#include "rpc/read_time.h"
#include "session/reading.h"
#include "session/snapshot.h"

/* How late a refresh may be before readers are told that it is. */
#define GRACE_NS NS_PER_S

_Static_assert(COUNT_EXACT == 0 && COUNT_UNSUPPORTED == 4,
    "a snapshot's states are numbered as the daemon's are");

static struct snapshot_row
row_of(const struct row *row, const char *waiting, const struct count *count)
{
	struct count_result result = row_classify(row, waiting, count);
	bool counted = result.state <= COUNT_PARTIAL;

	return ((struct snapshot_row){ .state = result.state,
	    .value = counted ? result.value : SNAPSHOT_NULL,
	    .low = counted ? result.low : SNAPSHOT_NULL,
	    .high =
		result.state <= COUNT_ESTIMATED ? result.high : SNAPSHOT_NULL,
	    .raw = count->raw,
	    .enabled_ns = count->enabled_ns,
	    .running_ns = count->running_ns });
}

static void
publish(struct snapshot *snapshot, const struct session *session,
    const struct reading *reading)
{
	struct snapshot_head *head = snapshot->head;
	uint64_t sequence = ++snapshot->sequence;
	struct snapshot_bank *bank = (void *)((char *)head +
	    snapshot_offset(session->nrows, sequence % 2));

	/*
	 * A reader that sees this bank change must see the last sequence too.
	 */
	__atomic_thread_fence(__ATOMIC_RELEASE);
	bank->moment = (struct snapshot_moment){ .time_ns = reading->time_ns,
		.epoch = reading->epoch,
		.elapsed_ns = reading->elapsed_ns,
		.gap_ns = reading->gap_ns,
		.running = reading->running };
	for (unsigned r = 0; r < session->nrows; r++)
		bank->rows[r] = row_of(&session->rows[r], reading->waiting,
		    &reading->counts[r * reading->width]);
	__atomic_store_n(&head->sequence, sequence, __ATOMIC_RELEASE);
	__atomic_store_n(&head->due_ns,
	    read_time_cached() + snapshot->interval_ns + GRACE_NS,
	    __ATOMIC_RELEASE);
}

/* If memory runs out the old totals stay, and readers later find them stale. */
bool
snapshot_refresh(struct snapshot *snapshot, struct client_session *cs)
{
	struct reading *reading = reading_get(cs, snapshot->reader, 1);
	bool exited;

	if (reading == NULL)
		return (false);
	publish(snapshot, cs->session, reading);
	exited = reading->exited;
	reading_put(cs, reading);
	return (exited);
}

static int
fail_share(struct fault *fault)
{
	return (fail(fault, FAULT_RESOURCES,
	    "cannot make memory to share: %s; try again later",
	    strerror(errno)));
}

/* The pages are allocated now, as a store that found none would be fatal. */
static int
map(struct snapshot *snapshot, int fd, size_t size, struct fault *fault)
{
	struct user *user = snapshot->reader->user;
	void *memory;

	if ((errno = posix_fallocate(fd, 0, (off_t)size)) != 0 ||
	    (memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
		 0)) == MAP_FAILED)
		return (fail_share(fault));
	snapshot->head = memory;
	snapshot->size = size;
	quota_charge(user, QUOTA_BUFFERED, size);
	return (memory_share(fd, size, user->uid, MEMORY_SNAPSHOTS,
	    quota_limit(user, QUOTA_BUFFERED), fault));
}

static int
fill(struct snapshot *snapshot, struct client_session *cs, int fd,
    struct fault *fault)
{
	size_t nrows = cs->session->nrows, page = (size_t)getpagesize();
	size_t size = (snapshot_offset(nrows, 2) + page - 1) / page * page;
	const struct user *user = snapshot->reader->user;

	if (quota_check(user, QUOTA_BUFFERED, size, fault) == -1 ||
	    map(snapshot, fd, size, fault) == -1)
		return (-1);
	*snapshot->head = (struct snapshot_head){ .version = SNAPSHOT_VERSION,
		.id = snapshot->id,
		.nrows = nrows,
		.opened_ns = machine_now() };
	snapshot_refresh(snapshot, cs);
	if (snapshot->sequence == 0)
		return (fail_memory(fault));
	if (fd_list_add(&snapshot->reader->outgoing_fds, &fd, 1) == -1)
		return (fail_share(fault));
	return (0);
}

struct snapshot *
snapshot_open(struct client_session *cs, struct conn *reader,
    uint64_t interval_ns, struct fault *fault)
{
	struct snapshot *snapshot = malloc(sizeof(*snapshot));
	int fd, result;

	if (snapshot == NULL) {
		(void)fail_memory(fault);
		return (NULL);
	}
	*snapshot = (struct snapshot){ .reader = reader,
		.id = registry_serial(),
		.interval_ns = interval_ns };
	fd = memfd_create("pmcd-snapshot", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	result = fd != -1 ? fill(snapshot, cs, fd, fault) : fail_share(fault);
	if (fd != -1)
		close(fd);
	if (result == 0)
		return (snapshot);
	snapshot_close(snapshot, SNAPSHOT_DROPPED);
	return (NULL);
}

void
snapshot_close(struct snapshot *snapshot, enum snapshot_status status)
{
	if (snapshot != NULL && snapshot->head != NULL) {
		__atomic_store_n(
		    &snapshot->head->status, status, __ATOMIC_RELEASE);
		munmap(snapshot->head, snapshot->size);
		quota_refund(
		    snapshot->reader->user, QUOTA_BUFFERED, snapshot->size);
	}
	free(snapshot);
}
