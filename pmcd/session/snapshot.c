/* SPDX-License-Identifier: BSD-2-Clause */

#include <sys/mman.h>

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "os/machine.h"
#include "os/memory.h"
#include "session/snapshot.h"
#include "session/reading.h"

/* How late a refresh may be before readers are told that it is. */
#define GRACE_NS NS_PER_S

_Static_assert(COUNT_EXACT == 0 && COUNT_UNSUPPORTED == 4,
    "a snapshot's states are numbered as the daemon's are");

static struct snapshot_row
row_of(const struct row *row, const char *waiting, const struct count *tally)
{
	struct count_result verdict = row_classify(row, waiting, tally);
	bool counted = verdict.state <= COUNT_PARTIAL;

	return ((struct snapshot_row){ .state = verdict.state,
	    .value = counted ? verdict.value : SNAPSHOT_NULL,
	    .low = counted ? verdict.low : SNAPSHOT_NULL,
	    .high =
		verdict.state <= COUNT_ESTIMATED ? verdict.high : SNAPSHOT_NULL,
	    .raw = tally->raw,
	    .enabled_ns = tally->enabled_ns,
	    .running_ns = tally->running_ns });
}

static void
publish(struct mirror *mirror, const struct session *session,
    const struct reading *reading)
{
	struct snapshot_head *head = mirror->head;
	uint64_t sequence = ++mirror->sequence;
	struct snapshot_bank *bank = (void *)((char *)head +
	    snapshot_offset(session->nrows, sequence % 2));

	/* Whoever sees this bank change must see that it went out of use. */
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
	    turn_then() + mirror->interval_ns + GRACE_NS, __ATOMIC_RELEASE);
}

/* Out of memory, the old totals stay, and in time are seen to be stale. */
bool
mirror_refresh(struct mirror *mirror, struct client_session *entry)
{
	struct reading *reading = reading_get(entry, mirror->reader, 1);
	bool exited;

	if (reading == NULL)
		return (false);
	publish(mirror, entry->session, reading);
	exited = reading->exited;
	reading_put(entry, reading);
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
map(struct mirror *mirror, int fd, size_t size, struct fault *fault)
{
	struct user *user = mirror->reader->user;
	void *memory;

	if ((errno = posix_fallocate(fd, 0, (off_t)size)) != 0 ||
	    (memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
		 0)) == MAP_FAILED)
		return (fail_share(fault));
	mirror->head = memory;
	mirror->size = size;
	user->used[QUOTA_BUFFERED] += size;
	return (memory_lend(
	    fd, size, user->uid, user_limit(user, QUOTA_BUFFERED), fault));
}

static int
fill(struct mirror *mirror, struct client_session *entry, int fd,
    struct fault *fault)
{
	size_t nrows = entry->session->nrows, page = (size_t)getpagesize();
	size_t size = (snapshot_offset(nrows, 2) + page - 1) / page * page;
	const struct user *user = mirror->reader->user;

	if (user_may_take(user, QUOTA_BUFFERED, size, fault) == -1 ||
	    map(mirror, fd, size, fault) == -1)
		return (-1);
	*mirror->head = (struct snapshot_head){ .version = SNAPSHOT_VERSION,
		.id = mirror->id,
		.nrows = nrows,
		.opened_ns = machine_now() };
	mirror_refresh(mirror, entry);
	if (mirror->sequence == 0)
		return (fail_memory(fault));
	if (parcel_add(&mirror->reader->parcel, &fd, 1) == -1)
		return (fail_share(fault));
	return (0);
}

struct mirror *
mirror_open(struct client_session *entry, struct conn *reader,
    uint64_t interval_ns, struct fault *fault)
{
	struct mirror *mirror = malloc(sizeof(*mirror));
	int fd, result;

	if (mirror == NULL) {
		(void)fail_memory(fault);
		return (NULL);
	}
	*mirror = (struct mirror){ .reader = reader,
		.id = registry_serial(),
		.interval_ns = interval_ns };
	fd = memfd_create("pmcd-snapshot", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	result = fd != -1 ? fill(mirror, entry, fd, fault) : fail_share(fault);
	if (fd != -1)
		close(fd);
	if (result == 0)
		return (mirror);
	mirror_close(mirror, SNAPSHOT_DROPPED);
	return (NULL);
}

void
mirror_close(struct mirror *mirror, enum snapshot_status status)
{
	if (mirror != NULL && mirror->head != NULL) {
		__atomic_store_n(
		    &mirror->head->status, status, __ATOMIC_RELEASE);
		munmap(mirror->head, mirror->size);
		mirror->reader->user->used[QUOTA_BUFFERED] -= mirror->size;
	}
	free(mirror);
}
