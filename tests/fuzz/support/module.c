/* SPDX-License-Identifier: BSD-2-Clause */

#include <stdlib.h>

#include "module.h"
#include "tests/sim/sim.h"

#define SLICES 3
#define OPS 4
#define BAD_POINTER 8
#define ONE_BIT 0xb0 /* the first of 64 bytes that stand for one */

static struct fuzz_input *input;

/* Ids count on from one input to the next, so an input names them by age. */
static uint32_t ids[8];
static unsigned nids;
static uint32_t ring_sizes[PMK_CPUS_MAX];

/* What a request points to, which is of exactly the size that it says. */
static void *buffers[2];

void
module_begin(struct fuzz_input *from)
{
	input = from;
	nids = 0;
	memset(ids, 0, sizeof(ids));
}

unsigned
below(unsigned limit)
{
	return (fuzz_number(input, 1) % limit);
}

uint64_t
number(void)
{
	unsigned first = below(256);

	if (first >= ONE_BIT + 64)
		return (fuzz_number(input, 1 + first % 8));
	return (first >= ONE_BIT ? UINT64_C(1) << (first - ONE_BIT) : first);
}

/* The likeliest mistake is a check that overlooks one bit of a good request. */
size_t
LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
	for (int tries = rand_r(&seed) % 2 * 8; size > 0 && tries > 0;
	     tries--) {
		uint8_t *byte = &data[(size_t)rand_r(&seed) % size];

		if (*byte == 0) {
			*byte = ONE_BIT + rand_r(&seed) % 64;
			return (size);
		}
	}
	return (LLVMFuzzerMutate(data, size, room));
}

static uint32_t
id(void)
{
	uint64_t n = number();

	return (n > 0 && n <= nitems(ids) ? ids[n - 1] : (uint32_t)-n);
}

static struct pmk_cpus
cpus(void)
{
	uint64_t n = number();
	struct pmk_cpus set = { 0 };

	set.bits[(n >> 8) % nitems(set.bits)] = n & 0xff;
	return (set);
}

/* A count that is too large must be refused before any memory is touched. */
static uint64_t
pointer(int which, size_t size, bool within_limits)
{
	if (!within_limits || below(256) == 0xff)
		return (BAD_POINTER);
	require((buffers[which] = calloc(1, size > 0 ? size : 1)) != NULL);
	return ((uintptr_t)buffers[which]);
}

static void
make_number(union pmk_argument *a)
{
	a->number = number();
}

/* An input's 1 stands for the current version, so that seeds stay valid. */
static void
make_version(union pmk_argument *a)
{
	a->number = number() + PMK_VERSION - 1;
}

static void
make_id(union pmk_argument *a)
{
	a->number = id();
}

static void
make_batch(union pmk_argument *a)
{
	static const uint32_t bases[] = { 0, 0x180, 0x300, 0x400, 0x1900,
		0xc0010000, 0xc0010200, 0xc0000300, 0xc0011000 };
	struct pmk_batch *b = &a->batch;
	struct pmk_op *ops;

	b->cpu = number();
	b->nops = number();
	b->ops = pointer(0, b->nops * sizeof(*ops), b->nops <= PMK_OPS_MAX);
	b->results = pointer(
	    1, sizeof(struct pmk_result) * b->nops, b->nops <= PMK_OPS_MAX);
	for (uint32_t i = 0; (ops = buffers[0]) != NULL && i < b->nops; i++) {
		if (i >= OPS) {
			ops[i] = ops[0];
			continue;
		}
		ops[i].op = below(5);
		ops[i].address = bases[below(nitems(bases))];
		ops[i].address += below(256);
		ops[i].value = number();
		ops[i].value ^= number();
	}
}

static void
make_slice(struct pmk_slice *slice)
{
	slice->duration_ns = number();
	for (unsigned n = below(PMK_EXTRAS + 1); n > 0; n--) {
		uint64_t *extra = &slice->extra[below(PMK_EXTRAS)];

		*extra = number();
	}
	for (unsigned n = below(8); n > 0; n--) {
		unsigned unit = below(32);
		struct pmk_setting *s = &slice->settings[unit % PMK_UNITS];
		uint64_t flags;

		slice->counters |= 1U << unit;
		s->select = number();
		s->select ^= number();
		s->period = number();
		s->slot = number();
		flags = number();
		s->flags = flags;
		s->stack_bytes = flags >> 16;
	}
}

static void
make_load(union pmk_argument *a)
{
	struct pmk_load *l = &a->load;

	l->nslices = number();
	l->flags = number();
	l->unused = number();
	l->slices = pointer(
	    0, l->nslices * sizeof(struct pmk_slice), l->nslices <= SLICES);
	for (uint32_t i = 0; buffers[0] != NULL && i < l->nslices; i++)
		make_slice((struct pmk_slice *)buffers[0] + i);
}

static void
make_bind(union pmk_argument *a)
{
	a->bind.cpus = cpus();
	a->bind.context = id();
	a->bind.table = id();
}

static void
make_context(union pmk_argument *a)
{
	a->context.id = id();
	a->context.at_thread = id();
	a->context.at_fork = below(2) ? PMK_SAME : id();
	a->context.at_exec = id();
}

static void
make_move(union pmk_argument *a)
{
	a->move.pid = number();
	a->move.flags = number();
	a->move.from = id();
	a->move.to = id();
}

static void
make_read_cpus(union pmk_argument *a)
{
	struct pmk_read_cpus *r = &a->read_cpus;

	r->cpus = cpus();
	r->nslots = number();
	r->unused = number();
	r->readings = pointer(0,
	    __builtin_popcountll(r->cpus.bits[0]) *
		(sizeof(struct pmk_cpu_reading) +
		    r->nslots * sizeof(struct pmk_total)),
	    r->nslots <= PMK_SLOTS_MAX);
}

static void
make_read_context(union pmk_argument *a)
{
	struct pmk_read_context *r = &a->read_context;

	r->id = id();
	r->nslots = number();
	r->totals = pointer(0, r->nslots * sizeof(struct pmk_total),
	    r->nslots <= PMK_SLOTS_MAX);
}

static void
make_ring(union pmk_argument *a)
{
	a->ring.cpu = number();
	a->ring.size = number() & ~UINT64_C(0x1ff0000); /* which are slow */
}

static void
make_view(union pmk_argument *a)
{
	a->view.tid = number();
	a->view.nslots = number();
	for (uint32_t i = 0; i < a->view.nslots && i < PMK_VIEW_SLOTS; i++)
		a->view.slots[i] = number();
}

static const struct request {
	unsigned long number;
	void (*make)(union pmk_argument *);
	size_t id_offset; /* of the id that it gives, plus 1 */
} requests[MODULE_REQUESTS] = {
	{ PMK_INFO, make_number, 0 },
	{ PMK_DESCRIBE, make_number, 0 },
	{ PMK_ACQUIRE, make_version, 0 },
	{ PMK_RELEASE, make_number, 0 },
	{ PMK_BATCH, make_batch, 0 },
	{ PMK_LOAD, make_load, 1 + offsetof(struct pmk_load, id) },
	{ PMK_BIND, make_bind, 0 },
	{ PMK_DROP, make_id, 0 },
	{ PMK_CONTEXT, make_context, 1 + offsetof(struct pmk_context, id) },
	{ PMK_MOVE, make_move, 0 },
	{ PMK_READ_CPUS, make_read_cpus, 0 },
	{ PMK_READ_CONTEXT, make_read_context, 0 },
	{ PMK_RING, make_ring, 0 },
	{ PMK_VIEW, make_view, 1 + offsetof(struct pmk_view, id) },
	{ PMK_VIEW + 1, make_number, 0 },
};

/* A batch may write only Nehalem's uncore, and enable no interrupt there. */
static bool
may_write(const struct pmk_op *op)
{
	const uint64_t interrupt = 1 << 20;
	uint32_t msr = op->address;

	if (msr >= 0x3c0 && msr <= 0x3c7)
		return ((op->value & interrupt) == 0);
	return (msr == 0x391 || msr == 0x394 || msr == 0x395 ||
	    (msr >= 0x3b0 && msr <= 0x3b7));
}

static void
check_batch(const struct pmk_op *ops, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		require(ops[i].op != PMK_OP_WRITE || may_write(&ops[i]));
}

/*
 * A request that is refused writes no register, unless it is trying the PMU out
 * or has brought totals up to date and cannot deliver them.
 */
/* With both rings made at once, one more bit makes a sample take a copy. */
static void
add_copy_ring(union pmk_argument *a)
{
	if (a->ring.cpu >= PMK_COPY_RING(0))
		return;
	ring_sizes[a->ring.cpu] = a->ring.size;
	a->ring.cpu = PMK_COPY_RING(a->ring.cpu);
	pmk_ioctl(PMK_RING, a);
}

void
module_request(unsigned kind)
{
	const struct request *request = &requests[kind];
	union pmk_argument a;
	uint64_t writes = sim.writes;
	int error;

	memset(&a, 0, sizeof(a));
	request->make(&a);
	error = pmk_ioctl(request->number, &a);
	require(error >= 0 && sim.holds == 0);
	require(error == 0 || sim.writes == writes ||
	    request->number == PMK_ACQUIRE ||
	    (error == EFAULT && request->number != PMK_BATCH));
	if (error == 0 && request->id_offset > 0)
		memcpy(&ids[nids++ % nitems(ids)],
		    (char *)&a + request->id_offset - 1, sizeof(ids[0]));
	if (error == 0 && request->number == PMK_BATCH)
		check_batch(buffers[0], a.batch.nops);
	if (error == 0 && request->number == PMK_RING)
		add_copy_ring(&a);
	for (size_t i = 0; i < nitems(buffers); i++) {
		free(buffers[i]);
		buffers[i] = NULL;
	}
}

struct pmk_ring *
module_ring(unsigned cpu)
{
	return (pmk_ring_memory(PMK_RING_OFFSET(cpu),
	    PMK_RING_DATA + ring_sizes[cpu % PMK_CPUS_MAX]));
}
