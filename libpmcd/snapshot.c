/* SPDX-License-Identifier: BSD-2-Clause */

/* Maps and reads a snapshot, whose layout is in proto/snapshot.h. */

#include <sys/mman.h>
#include <sys/stat.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libpmcd/session.h"
#include "proto/clock.h"
#include "proto/snapshot.h"

_Static_assert(PMCD_NULL == SNAPSHOT_NULL, "pmcd.h must match proto/");

struct pmcd_snapshot {
	const struct snapshot_head *head;
	size_t size;
	size_t nrows;
	uint64_t skew_ns; /* added to our clock, it gives the daemon's */
	json_int_t id;
	pid_t pid;
	struct pmcd *pmcd;
	struct pmcd_reading *opening;
};

static int
map(struct pmcd_snapshot *snapshot, const struct passed_fds *passed)
{
	size_t size = snapshot_offset(snapshot->nrows, 2);
	const struct snapshot_head *head;
	struct stat st;

	if (passed->count != 1)
		return (fail(EMFILE, "resources",
		    "the snapshot's descriptor did not arrive; this process may "
		    "have too many open, or a proxy may be in the way"));
	if (fstat(passed->fds[0], &st) == -1)
		return (fail_memory());
	if (st.st_size < (off_t)size)
		return (fail(EPROTO, "protocol", "the snapshot is too short"));
	head = mmap(NULL, size, PROT_READ, MAP_SHARED, passed->fds[0], 0);
	if (head == MAP_FAILED)
		return (fail(errno, "resources", "cannot map the snapshot: %s",
		    strerror(errno)));
	snapshot->head = head;
	snapshot->size = size;
	if (head->version != SNAPSHOT_VERSION ||
	    head->id != (uint64_t)snapshot->id ||
	    head->nrows != snapshot->nrows)
		return (fail(EPROTO, "protocol",
		    "the snapshot is not the one that was asked for"));
	return (0);
}

static int
take_reply(struct pmcd_snapshot *snapshot, const struct pmcd_message *reply,
    const struct passed_fds *passed, uint64_t asked_at)
{
	uint64_t answered_at = proto_clock_ns(CLOCK_MONOTONIC), opened_at;

	snapshot->id =
	    json_integer_value(json_object_get(reply->body, "snapshot"));
	if ((snapshot->opening = pmcd_message_reading(reply)) == NULL)
		return (-1);
	while (pmcd_snapshot_event(snapshot, snapshot->nrows) != NULL)
		snapshot->nrows++;
	if (map(snapshot, passed) == -1)
		return (-1);
	/* In another time namespace, the daemon's clock is not ours. */
	opened_at = snapshot->head->opened_ns;
	if (opened_at < asked_at || opened_at > answered_at)
		snapshot->skew_ns = opened_at - answered_at;
	return (0);
}

struct pmcd_snapshot *
pmcd_snapshot_open(struct pmcd_session *session, unsigned ms)
{
	struct pmcd_snapshot *snapshot = calloc(1, sizeof(*snapshot));
	uint64_t asked_at = proto_clock_ns(CLOCK_MONOTONIC);
	struct pmcd_message *reply;
	struct passed_fds passed;
	struct error cause;
	int result;

	if (snapshot == NULL) {
		(void)fail_memory();
		return (NULL);
	}
	snapshot->pmcd = session->pmcd;
	snapshot->pid = getpid();
	reply = libpmcd_fetch(session->pmcd, "snapshot.open",
	    json_pack("{s:O, s:I}", "session", session->key, "interval_ms",
		(json_int_t)ms),
	    &passed);
	result =
	    reply != NULL ? take_reply(snapshot, reply, &passed, asked_at) : -1;
	pmcd_message_free(reply);
	libpmcd_passed_fds_close(&passed);
	if (result == 0)
		return (snapshot);
	cause = *libpmcd_error();
	pmcd_snapshot_close(snapshot);
	libpmcd_error_raise(&cause);
	return (NULL);
}

/* A forked child has the mapping, but must not use the connection. */
void
pmcd_snapshot_close(struct pmcd_snapshot *snapshot)
{
	if (snapshot == NULL)
		return;
	if (snapshot->head != NULL)
		munmap((void *)snapshot->head, snapshot->size);
	if (snapshot->id != 0 && snapshot->pid == getpid())
		libpmcd_post(snapshot->pmcd, "snapshot.close",
		    json_pack("{s:I}", "snapshot", snapshot->id));
	pmcd_reading_free(snapshot->opening);
	free(snapshot);
}

size_t
pmcd_snapshot_size(const struct pmcd_snapshot *snapshot)
{
	return (snapshot->nrows);
}

const struct pmcd_count *
pmcd_snapshot_event(const struct pmcd_snapshot *snapshot, size_t index)
{
	return (pmcd_reading_count(snapshot->opening, index));
}

static void
copy(const struct snapshot_bank *bank, size_t nrows, struct pmcd_moment *moment,
    struct pmcd_value *values)
{
	*moment = (struct pmcd_moment){ .time_ns = bank->moment.time_ns,
		.epoch = bank->moment.epoch,
		.elapsed_ns = bank->moment.elapsed_ns,
		.gap_ns = bank->moment.gap_ns,
		.running = bank->moment.running != 0 };
	for (size_t r = 0; r < nrows; r++) {
		const struct snapshot_row *row = &bank->rows[r];
		uint64_t state = row->state;

		values[r] = (struct pmcd_value){ .value = row->value,
			.low = row->low,
			.high = row->high,
			.raw = row->raw,
			.enabled_ns = row->enabled_ns,
			.running_ns = row->running_ns,
			.state = state <= PMCD_UNSUPPORTED ?
			    (enum pmcd_state)state :
			    PMCD_PARTIAL };
	}
}

/*
 * The coarse clock needs no system call whatever the machine's clock source.
 * It is read first, so that a reader's own delay is not blamed on the daemon.
 */
enum pmcd_status
pmcd_snapshot_read(const struct pmcd_snapshot *snapshot,
    struct pmcd_moment *moment, struct pmcd_value *values)
{
	const struct snapshot_head *head = snapshot->head;
	uint64_t time =
	    proto_clock_ns(CLOCK_MONOTONIC_COARSE) + snapshot->skew_ns;
	uint64_t status, due, sequence;

	do {
		status = __atomic_load_n(&head->status, __ATOMIC_ACQUIRE);
		due = __atomic_load_n(&head->due_ns, __ATOMIC_ACQUIRE);
		sequence = __atomic_load_n(&head->sequence, __ATOMIC_ACQUIRE);
		copy((const void *)((const char *)head +
			 snapshot_offset(snapshot->nrows, sequence % 2)),
		    snapshot->nrows, moment, values);
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
	} while (
	    __atomic_load_n(&head->sequence, __ATOMIC_RELAXED) != sequence);
	switch (status) {
	case SNAPSHOT_LIVE:
		return ((int64_t)(time - due) > 0 ? PMCD_STATUS_STALE :
						    PMCD_STATUS_LIVE);
	case SNAPSHOT_EXITED:
		return (PMCD_STATUS_EXITED);
	case SNAPSHOT_CLOSED:
		return (PMCD_STATUS_CLOSED);
	default:
		return (PMCD_STATUS_DROPPED);
	}
}
