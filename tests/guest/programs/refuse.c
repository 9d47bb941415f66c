/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Gives /dev/pmcd bad input.  Each request must fail with its errno, while
 * counter 0's select keeps its value and a count that is under way stays exact.
 */

#include <sched.h>

#include "tests/guest/programs/opener.h"

#define REFUSED(error, call) refused(error, call, __LINE__)
#define WITH(type, ...) (&(struct type){ __VA_ARGS__ })

#define NOWHERE 8 /* an address that is not mapped */
#define ABSENT (1ULL << 40)
#define GOOD (INSTRUCTIONS | IN_USER)

static uint32_t select_msr;
static uint64_t select_value;

static int
batch(uint32_t cpu, const struct pmk_op *ops, uint32_t nops, uint64_t results)
{
	return (request(
	    PMK_BATCH, WITH(pmk_batch, cpu, nops, (uintptr_t)ops, results)));
}

static int
read_msr(uint32_t msr, uint64_t *value)
{
	struct pmk_result result = { 0 };
	int error =
	    batch(0, WITH(pmk_op, PMK_OP_READ, msr, 0), 1, (uintptr_t)&result);

	*value = result.value;
	return (error);
}

/* The bad operation comes second, after a good one. */
static int
operate(uint32_t op, uint32_t msr, uint64_t value)
{
	struct pmk_op ops[] = { { PMK_OP_READ, select_msr, 0 },
		{ op, msr, value } };
	struct pmk_result results[2];

	return (batch(0, ops, 2, (uintptr_t)results));
}

static void
refused(int wanted, int error, int line)
{
	uint64_t value;

	if (error != wanted)
		errx(1, "line %d: \"%s\", not \"%s\"", line, strerror(error),
		    strerror(wanted));
	if (read_msr(select_msr, &value) != 0 || value != select_value)
		errx(1, "line %d: the select changed", line);
}

static void
bad_batches(void)
{
	/* TSC, APIC base, SPEC_CTRL, DEBUGCTL, DS_AREA, EFER, LSTAR, HWCR. */
	static const uint32_t foreign[] = { 0, 0x10, 0x1b, 0x48, 0x1d9, 0x600,
		0xc0000080, 0xc0000082, 0xc0010015, 0xffffffff };
	struct pmk_op ops[] = { { PMK_OP_READ, select_msr, 0 },
		{ PMK_OP_READ, select_msr, 0 } };
	struct pmk_result results[2];
	uint64_t out = (uintptr_t)results;

	for (size_t i = 0; i < sizeof(foreign) / sizeof(foreign[0]); i++) {
		REFUSED(EACCES, operate(PMK_OP_READ, foreign[i], 0));
		REFUSED(EACCES, operate(PMK_OP_WRITE, foreign[i], 0));
	}
	REFUSED(EACCES, operate(PMK_OP_READ, select_msr + 12, 0));
	REFUSED(EACCES, operate(PMK_OP_WRITE, 0x1a0, 0));
	REFUSED(EACCES, operate(PMK_OP_WRITE, 0x38f, 0));
	REFUSED(EACCES, operate(PMK_OP_WRITE, select_msr, GOOD));
	REFUSED(EINVAL, operate(0, select_msr, 0));
	REFUSED(ENXIO, batch(40, ops, 2, out));
	REFUSED(ENXIO, batch(~0U, ops, 2, out));
	REFUSED(EINVAL, batch(0, ops, 0, out));
	REFUSED(EINVAL, batch(0, ops, PMK_OPS_MAX + 1, out));
	REFUSED(EFAULT, batch(0, NULL, 2, out));
	REFUSED(EFAULT, batch(0, ops, 2, NOWHERE));
	REFUSED(EFAULT, batch(0, ops, 2, 0xffffffff81000000));

	/* With nothing wrong, the same batch works. */
	REFUSED(0, batch(0, ops, 2, out));
	EXPECT(results[1].value == select_value && !results[1].faulted);
}

static int
try_setting(int counter, uint64_t select, uint64_t period, uint32_t slot,
    uint32_t flags)
{
	struct pmk_slice slice = slice_of(
	    counter, (struct pmk_setting){ select, period, slot, flags, 0 });

	return (try_program(0, &slice, 1));
}

static void
bad_settings(void)
{
	uint64_t allowed = describe(0).select_bits;

	EXPECT(allowed >> 48 == 0 && (allowed & 1 << 19) == 0);
	for (int bit = 0; bit < 64; bit++)
		if ((allowed >> bit & 1) == 0)
			REFUSED(EINVAL,
			    try_setting(0, GOOD | 1ULL << bit, 0, 0, 0));
	REFUSED(EINVAL, try_setting(7, GOOD, 0, 0, 0));
	REFUSED(EINVAL, try_setting(PMK_FIXED, GOOD | 1 << 18, 0, 0, 0));
	REFUSED(EINVAL, try_setting(0, GOOD, 1, 0, 0));
	REFUSED(EINVAL, try_setting(0, GOOD, PMK_PERIOD_MIN - 1, 0, 0));
	REFUSED(EINVAL, try_setting(0, GOOD, PMK_PERIOD_MAX + 1, 0, 0));
	REFUSED(EINVAL, try_setting(0, GOOD, 0, PMK_SLOTS_MAX, 0));
	REFUSED(EINVAL, try_setting(0, GOOD, 0, 0, 0x80));
	REFUSED(EINVAL, try_setting(1, GOOD, 0, 0, PMK_PAIR));
}

static void
bad_tables(struct pmk_slice good)
{
	struct pmk_slice slices[] = { good, good };
	uint64_t at = (uintptr_t)slices;

	slices[1].duration_ns = PMK_SLICE_MIN_NS - 1;
	REFUSED(EINVAL, try_program(0, slices, 2));
	slices[1].duration_ns = PMK_SLICE_MAX_NS + 1;
	REFUSED(EINVAL, try_program(0, slices, 2));
	slices[0].extra[PMK_OFFCORE_0] = 1ULL << 63;
	REFUSED(EINVAL, try_program(0, slices, 1));
	slices[0] = good;
	slices[0].counters |= 1U << 31;
	REFUSED(EINVAL, try_program(0, slices, 1));
	slices[0] = good;
	slice_add(&slices[0], 1, good.settings[0]);
	REFUSED(EINVAL, try_program(0, slices, 1));
	REFUSED(EINVAL, try_program(0, &good, 0));
	REFUSED(EINVAL, try_program(0, &good, PMK_SLICES_MAX + 1));
	REFUSED(EFAULT, try_program(0, NULL, 1));
	REFUSED(ENOENT, try_program(0x7fffffff, &good, 1));
	REFUSED(EINVAL, request(PMK_LOAD, WITH(pmk_load, at, 1, 0x80, 0, 0)));
	REFUSED(
	    ENXIO, request(PMK_BIND, WITH(pmk_bind, { { 1 | ABSENT } }, 0, 0)));
	REFUSED(EACCES, operate(PMK_OP_WRITE, select_msr, 0));
}

static void
bad_requests(void)
{
	uint32_t id = context_new(0, 0, 0), unknown = id + 1000;
	struct pmk_cpus one = { { 1 } };
	uint64_t word;

	REFUSED(ENOTTY, request(_IO(0xbc, 99), NULL));
	REFUSED(ENOTTY, request(_IOW(0xbc, 6, uint64_t), &word));
	REFUSED(ENOTTY, request(_IOW(0xbc, 6, char[4096]), &word));
	REFUSED(EFAULT, request(PMK_BIND, NULL));
	REFUSED(EALREADY, request(PMK_ACQUIRE, &(uint32_t){ PMK_VERSION }));
	REFUSED(
	    ENXIO, request(PMK_DESCRIBE, WITH(pmk_description, .cpu = ~0U)));
	REFUSED(ENOENT, request(PMK_BIND, WITH(pmk_bind, one, 0, id)));
	REFUSED(ENOENT, request(PMK_DROP, &unknown));
	REFUSED(
	    ENOENT, request(PMK_CONTEXT, WITH(pmk_context, 0, unknown, 0, 0)));
	REFUSED(ESRCH, request(PMK_MOVE, WITH(pmk_move, .pid = ~0U, .to = id)));
	REFUSED(EINVAL, request(PMK_MOVE, WITH(pmk_move, .to = id)));
	REFUSED(EFAULT,
	    request(PMK_READ_CPUS, WITH(pmk_read_cpus, one, NOWHERE, 1, 0)));
	REFUSED(EINVAL,
	    request(PMK_READ_CPUS, WITH(pmk_read_cpus, one, NOWHERE, ~0U, 0)));
	REFUSED(EFAULT,
	    request(PMK_READ_CONTEXT,
		WITH(pmk_read_context, .nslots = 1, .id = id)));
	REFUSED(
	    ESRCH, request(PMK_VIEW, WITH(pmk_view, .tid = 1, .nslots = 1)));
	REFUSED(
	    EINVAL, request(PMK_VIEW, WITH(pmk_view, .tid = 1, .nslots = ~0U)));
	REFUSED(EINVAL, request(PMK_RING, WITH(pmk_make_ring, 0, 5000)));
	REFUSED(ENXIO, request(PMK_RING, WITH(pmk_make_ring, 40, 4096)));
	EXPECT(open(PMK_DEVICE, O_RDWR) == -1 && errno == EBUSY);
}

/* With nonsense in the header, samples are lost; mended, they flow again. */
static void
corrupt_ring(struct pmk_slice slice)
{
	static const uint64_t tails[] = { 1, 1ULL << 63, -4096ULL - 8,
		1 << 20 };
	struct pmk_ring *ring = map_ring(0, 4096);
	struct log log = { 0 };

	REFUSED(EEXIST, request(PMK_RING, WITH(pmk_make_ring, 0, 4096)));
	EXPECT(mmap(NULL, PMK_RING_DATA + 8192, PROT_READ, MAP_SHARED, device,
		   0) == MAP_FAILED);
	ring->tail = tails[0];
	slice.settings[0].period = 100000;
	program(0, &slice, 1);
	for (size_t i = 0; i < sizeof(tails) / sizeof(tails[0]); i++) {
		uint64_t lost = __atomic_load_n(&ring->lost, __ATOMIC_RELAXED);

		ring->head = ring->tail = tails[i];
		__atomic_thread_fence(__ATOMIC_SEQ_CST);
		spin(1000000);
		EXPECT(__atomic_load_n(&ring->lost, __ATOMIC_RELAXED) > lost);
	}
	__atomic_store_n(&ring->tail, 0, __ATOMIC_SEQ_CST);
	spin(1000000);
	drain(ring, 4096, &log);
	EXPECT(log.samples[0] > 0);
}

int
main(int argc, char **argv)
{
	struct pmk_slice good =
	    slice_of(0, (struct pmk_setting){ .select = GOOD });
	struct reading from, to;
	cpu_set_t first = { { 1 } };

	if (argc != 2)
		errx(2, "give the address of select 0");
	select_msr = strtoul(argv[1], NULL, 0);
	EXPECT(sched_setaffinity(0, sizeof(first), &first) == 0);
	open_device();
	EXPECT(read_msr(select_msr, &select_value) == 0);
	REFUSED(EPERM, try_program(0, &good, 1));
	REFUSED(EPROTO, request(PMK_ACQUIRE, &(uint32_t){ PMK_VERSION + 1 }));

	acquire();
	select_value = 0;
	bad_batches();

	program(0, &good, 1);
	select_value = GOOD | 0x500000;
	from = read_cpus(1);
	bad_settings();
	bad_tables(good);
	bad_requests();
	to = read_cpus(1);
	EXPECT(to.slots[0].running_ns - from.slots[0].running_ns ==
	    to.time_ns - from.time_ns);
	corrupt_ring(good);
	return (0);
}
