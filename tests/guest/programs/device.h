/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The module's requests as functions, for its tests in the guest and over the
 * simulated kernel.  They exit if a request fails.
 */

#ifndef GUEST_DEVICE_H
#define GUEST_DEVICE_H

#include <err.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "kmod/abi.h"

/* Selects that mean the same on Intel and AMD. */
#define IN_USER 0x10000
#define IN_KERNEL 0x20000
#define INSTRUCTIONS 0xc0

#define SLOTS 4 /* that the tests read */

#define MUST(number, argument) must(number, argument, #number)

/* The includer's way to the module.  It returns 0 or an errno. */
static int request(unsigned long number, void *argument);

struct reading {
	uint64_t time_ns, yielded_ns;
	struct pmk_total slots[SLOTS];
	struct pmk_read_context context;
};

static inline void
must(unsigned long number, void *argument, const char *name)
{
	int error = request(number, argument);

	if (error != 0)
		errx(1, "%s: %s", name, strerror(error));
}

static inline void
acquire(void)
{
	MUST(PMK_ACQUIRE, &(uint32_t){ PMK_VERSION });
}

/* PMK_ACQUIRE or PMK_CHECK, with PMK_GIVE_WAY. */
static inline int
ask_politely(unsigned long number)
{
	return (request(number, &(uint32_t){ PMK_VERSION | PMK_GIVE_WAY }));
}

static inline bool
has_yielded(void)
{
	struct pmk_info info;

	MUST(PMK_INFO, &info);
	return (info.acquired == PMK_YIELDED);
}

static inline void
drop(uint32_t id)
{
	MUST(PMK_DROP, &id);
}

static inline struct pmk_cpus
online_cpus(void)
{
	struct pmk_info info;

	MUST(PMK_INFO, &info);
	return (info.online);
}

static inline struct pmk_description
describe(uint32_t cpu)
{
	struct pmk_description description = { .cpu = cpu };

	MUST(PMK_DESCRIBE, &description);
	return (description);
}

/* A slice of 1 ms with one counter in use. */
static inline struct pmk_slice
slice_of(int counter, struct pmk_setting setting)
{
	struct pmk_slice slice = { .duration_ns = 1000000,
		.counters = 1U << counter };

	slice.settings[counter] = setting;
	return (slice);
}

static inline void
slice_add(struct pmk_slice *slice, int counter, struct pmk_setting setting)
{
	slice->counters |= 1U << counter;
	slice->settings[counter] = setting;
}

/* Loads a table, logged if it rotates, and binds it on the online CPUs. */
static inline int
try_program(uint32_t context, const struct pmk_slice *slices, uint32_t nslices)
{
	struct pmk_load load = { .slices = (uintptr_t)slices,
		.nslices = nslices,
		.flags = nslices > 1 ? PMK_LOGGED : 0 };
	int error = request(PMK_LOAD, &load);

	if (error == 0) {
		error = request(PMK_BIND,
		    &(struct pmk_bind){ online_cpus(), context, load.id });
		drop(load.id);
	}
	return (error);
}

static inline void
program(uint32_t context, const struct pmk_slice *slices, uint32_t nslices)
{
	int error = try_program(context, slices, nslices);

	if (error != 0)
		errx(1, "cannot load and bind a table: %s", strerror(error));
}

static inline uint32_t
context_new(uint32_t at_thread, uint32_t at_fork, uint32_t at_exec)
{
	struct pmk_context context = { 0, at_thread, at_fork, at_exec };

	MUST(PMK_CONTEXT, &context);
	return (context.id);
}

static inline struct pmk_move
move_process(uint32_t pid, uint32_t from, uint32_t to)
{
	struct pmk_move move = { pid, PMK_PROCESS, from, to, 0, 0 };

	MUST(PMK_MOVE, &move);
	return (move);
}

static inline struct reading
read_context(uint32_t id)
{
	struct pmk_total totals[SLOTS];
	struct reading reading = { .context = { .totals = (uintptr_t)totals,
				       .nslots = SLOTS,
				       .id = id } };

	MUST(PMK_READ_CONTEXT, &reading.context);
	memcpy(reading.slots, totals, sizeof(totals));
	reading.time_ns = reading.context.time_ns[0] +
	    reading.context.time_ns[1] + reading.context.time_ns[2];
	reading.yielded_ns = reading.context.yielded_ns;
	return (reading);
}

/* The sum over those of the first 64 CPUs that a mask names. */
static inline struct reading
read_cpus(uint64_t mask)
{
	struct {
		uint64_t time_ns, yielded_ns, cpu_and_online;
		struct pmk_total totals[SLOTS];
	} each[64];
	struct reading sum = { 0 };

	MUST(PMK_READ_CPUS,
	    (&(struct pmk_read_cpus){ .cpus = { { mask } },
		.readings = (uintptr_t)each,
		.nslots = SLOTS }));
	for (int i = 0; i < __builtin_popcountll(mask); i++) {
		sum.time_ns += each[i].time_ns;
		sum.yielded_ns += each[i].yielded_ns;
		for (int j = 0; j < SLOTS; j++) {
			sum.slots[j].count += each[i].totals[j].count;
			sum.slots[j].running_ns += each[i].totals[j].running_ns;
			sum.slots[j].overflows += each[i].totals[j].overflows;
		}
	}
	return (sum);
}

/* What the records in some rings add up to. */
struct log {
	uint64_t samples[SLOTS], throttled;
	uint64_t finished, duration_ns, counts[SLOTS];
	struct pmk_sample last; /* without its chain */
};

static inline void
log_record(struct log *log, const struct pmk_record *record)
{
	const struct pmk_segment *segment = (const void *)record;

	if (record->type == PMK_RECORD_SAMPLE) {
		log->last = *(const struct pmk_sample *)record;
		log->samples[log->last.slot]++;
		log->throttled += (record->flags & PMK_THROTTLED) != 0;
	} else if (record->type == PMK_RECORD_SEGMENT) {
		log->finished += (record->flags & PMK_FINISHED) != 0;
		log->duration_ns += segment->duration_ns;
		for (size_t i = 0; i < (record->size - sizeof(*segment)) / 8;
		     i++)
			log->counts[PMK_WORD_SLOT(segment->words[i])] +=
			    PMK_WORD_COUNT(segment->words[i]);
	}
}

static inline void
drain(struct pmk_ring *ring, uint32_t size, struct log *log)
{
	uint64_t head = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE);

	while (ring->tail != head) {
		const struct pmk_record *record =
		    (void *)((char *)ring + PMK_RING_DATA + ring->tail % size);

		log_record(log, record);
		__atomic_store_n(
		    &ring->tail, ring->tail + record->size, __ATOMIC_RELEASE);
	}
}

#endif
