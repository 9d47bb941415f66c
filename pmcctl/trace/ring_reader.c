/* SPDX-License-Identifier: BSD-2-Clause */

/* Copies the steps from one traced thread's ring to the file. */

#include <sys/param.h>
#include <sys/mman.h>

#include <errno.h>
#include <string.h>

#include "pmcctl/trace/user_trace.h"

#define RUN_MAX 2048	/* steps in a record */
#define RUNS_AT_ONCE 32 /* runs, before the next ring has its turn */
#define NESTING_MAX 16	/* hooks that were interrupted, one within the other */

static const struct ring_step *
step_at(const struct user_trace *user, const struct ring_reader *reader,
    uint64_t position)
{
	const struct trace_shm_settings *settings = &user->settings;
	uint64_t mask = (UINT64_C(1) << settings->ring_shift) - 1;
	const struct ring_step *step = (const void *)(reader->steps +
	    (position & mask) * trace_shm_step_size(settings));

	return (atomic_load_explicit(&step->stamp, memory_order_acquire) ==
		    trace_shm_stamp(position, settings->ring_shift) ?
		step :
		NULL);
}

static void
open_reader(struct user_trace *user, size_t index)
{
	const struct ring *ring = &user->shm->rings[index];
	size_t offset = trace_shm_offset(&user->settings, index);
	struct ring_reader *reader = &user->readers[index];
	char name[sizeof(ring->name) + 1] = "";

	if (reader->steps == NULL &&
	    (reader->steps = mmap(NULL,
		 trace_shm_offset(&user->settings, index + 1) - offset,
		 PROT_READ, MAP_SHARED, user->fd, (off_t)offset)) == MAP_FAILED)
		die("cannot map a thread's buffer: %s; lower --buffer",
		    strerror(errno));
	memcpy(name, ring->name, sizeof(ring->name));
	reader->open = true;
	reader->pid = ring->pid;
	reader->thread =
	    trace_add_thread(user->log, reader->pid, ring->tid, name);
	reader->time_ns = 0;
	reader->counted = false;
}

/* A new frame needs its own record, so the record of steps is ended first. */
static uint32_t
frame_of(struct user_trace *user, const struct ring_reader *reader,
    uint32_t object, uint32_t address)
{
	struct trace_writer *log = user->log;
	uint64_t location = (uint64_t)object << 32 | address;
	size_t slot =
	    (address ^ address >> 12 ^ object << 7) % FRAME_CACHE_SIZE;

	if (user->cache[slot].location != location ||
	    user->cache[slot].frame == 0) {
		steps_end(&log->writer);
		object = user_trace_object(user, object);
		user->cache[slot].location = location;
		user->cache[slot].frame = 1 +
		    trace_add_frame(log, object,
			object != log->objects.unknown ? address : 0);
		steps_begin(&log->writer, reader->thread);
	}
	return (user->cache[slot].frame - 1);
}

/* A difference is of use only if the event was on its counter all the while. */
static void
take_counts(const struct user_trace *user, struct ring_reader *reader,
    const struct ring_step *from, struct step *step)
{
	for (uint32_t i = 0; i < user->settings.ncounters; i++) {
		struct step_count now = from->counts[i];
		struct step_count *then = &reader->counts[i];

		if (reader->counted && now.idle_ns == then->idle_ns &&
		    now.count >= then->count) {
			step->known |= 2U << i;
			step->since[i + 1] = now.count - then->count;
		}
		*then = now;
	}
}

static void
take(struct user_trace *user, struct ring_reader *reader,
    const struct ring_step *from)
{
	unsigned kind = from->kind;
	bool counted = (kind & STEP_COUNTED) != 0;
	uint64_t time_ns = tsc_clock_ns(&user->clock, from->time);
	struct step step;

	if ((step.kind = kind & ~STEP_COUNTED) >= STEP_VOID) {
		user->shm->rings[reader - user->readers].dropped++;
		return;
	}
	step.level = from->level;
	step.known = 1;
	step.since[0] =
	    time_ns > reader->time_ns ? time_ns - reader->time_ns : 0;
	reader->time_ns += step.since[0];
	if (counted)
		take_counts(user, reader, from, &step);
	reader->counted = counted;
	if (step_enters(step.kind)) {
		step.callee =
		    frame_of(user, reader, from->callee_object, from->callee);
		step.caller =
		    frame_of(user, reader, from->caller_object, from->caller);
	}
	user->log->calls += step.kind == STEP_CALL;
	steps_put(&user->log->writer, &step);
}

/* Returns whether there were any steps. */
static bool
take_run(struct user_trace *user, struct ring_reader *reader, struct ring *ring)
{
	const struct ring_step *step = step_at(user, reader, reader->tail);

	if (step == NULL)
		return (false);
	steps_begin(&user->log->writer, reader->thread);
	for (int n = 0; n < RUN_MAX && step != NULL; n++) {
		take(user, reader, step);
		step = step_at(user, reader, ++reader->tail);
	}
	steps_end(&user->log->writer);
	atomic_store_explicit(&ring->tail, reader->tail, memory_order_release);
	return (true);
}

/* A thread that died in a signal handler can leave a step unfinished. */
static bool
skip_hole(struct user_trace *user, struct ring_reader *reader)
{
	for (int n = 1; n <= NESTING_MAX; n++)
		if (step_at(user, reader, reader->tail + n) != NULL) {
			trace_drop(user->log, n);
			reader->tail += n;
			return (true);
		}
	return (false);
}

bool
drain_ring(struct user_trace *user, size_t index, bool ended)
{
	struct ring *ring = &user->shm->rings[index];
	struct ring_reader *reader = &user->readers[index];
	uint64_t end =
	    reader->tail + (UINT64_C(1) << user->settings.ring_shift);
	uint32_t state = ring->state;
	uint64_t dropped;
	int runs = 0;

	if (state != RING_LIVE && state != RING_DONE)
		return (false);
	if (!reader->open)
		open_reader(user, index);
	ended |= state == RING_DONE;
	while ((ended ? reader->tail < end : runs++ < RUNS_AT_ONCE) &&
	    (take_run(user, reader, ring) ||
		(ended && skip_hole(user, reader))))
		continue;
	if ((dropped = ring->dropped) > reader->dropped) {
		trace_drop(user->log, dropped - reader->dropped);
		reader->dropped = dropped;
	}
	if (ended) {
		reader->open = false;
		ring->tail = reader->tail;
		ring->state = RING_FREE;
	}
	return (runs > RUNS_AT_ONCE);
}
