/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The module's requests, over the PMU model.  An input chooses a machine, and
 * then a series of steps: requests, and things that happen meanwhile.  The
 * model faults on a register that it lacks and on a reserved bit, and the
 * module must never make it do so.
 */

#include <stdlib.h>

#include "support/fuzz.h"
#include "tests/sim/sim.h"

#define CPUS 2
#define TASKS 4
#define SLICES 3
#define OPS 4
#define BAD_POINTER 8

static struct fuzz_input input;

/* Ids count on from one input to the next, so an input names them by age. */
static uint32_t ids[8];
static unsigned nids;
static uint32_t last_tid;
static uint32_t ring_sizes[CPUS];

/* What a request points to, which is of exactly the size that it says. */
static void *buffers[2];

void
fuzz_setup(void)
{
}

static unsigned
below(unsigned limit)
{
	return (fuzz_number(&input, 1) % limit);
}

/* Mostly a small number, and sometimes one bit or any number at all. */
static uint64_t
number(void)
{
	unsigned first = below(256);

	if (first >= 0xf0)
		return (fuzz_number(&input, 1 + first % 8));
	return (first >= 0xb0 ? UINT64_C(1) << (first - 0xb0) : first);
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

	b->cpus = cpus();
	b->nops = number();
	b->unused = number();
	b->ops = pointer(0, b->nops * sizeof(*ops), b->nops <= PMK_OPS_MAX);
	b->results = pointer(1,
	    sizeof(struct pmk_result) * b->nops *
		__builtin_popcountll(b->cpus.bits[0]),
	    b->nops <= PMK_OPS_MAX);
	for (uint32_t i = 0; (ops = buffers[0]) != NULL && i < b->nops; i++) {
		ops[i].op = i < OPS ? below(5) : PMK_OP_CPUID;
		if (i >= OPS)
			continue;
		ops[i].address = bases[below(nitems(bases))];
		ops[i].address += below(256);
		ops[i].value = number();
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

		slice->counters |= 1U << unit;
		s->select = number();
		s->select ^= number();
		s->period = number();
		s->slot = number();
		s->flags = number();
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
} requests[] = {
	{ PMK_INFO, make_number, 0 },
	{ PMK_DESCRIBE, make_number, 0 },
	{ PMK_ACQUIRE, make_number, 0 },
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

/* A request that is refused writes no register, but to try the PMU out. */
static void
make_request(const struct request *request)
{
	union pmk_argument a;
	uint64_t writes = sim.writes;
	int error;

	memset(&a, 0, sizeof(a));
	request->make(&a);
	error = pmk_ioctl(request->number, &a);
	require(error >= 0 && sim.holds == 0);
	require(error == 0 || error == EFAULT || sim.writes == writes ||
	    request->number == PMK_ACQUIRE);
	if (error == 0 && request->id_offset > 0)
		memcpy(&ids[nids++ % nitems(ids)],
		    (char *)&a + request->id_offset - 1, sizeof(ids[0]));
	if (error == 0 && request->number == PMK_RING)
		ring_sizes[a.ring.cpu] = a.ring.size;
	for (size_t i = 0; i < nitems(buffers); i++) {
		free(buffers[i]);
		buffers[i] = NULL;
	}
}

static void
pass_time(void)
{
	sim_advance((uint64_t)below(256) * 20 * SIM_STEP_NS);
}

static void
disturb_task(void)
{
	struct sim_task *task = sim_find(1 + below(last_tid));
	unsigned what = below(8);

	if (task->exiting)
		return;
	if (what < CPUS && sim.cpus[what].online)
		sim_switch((int)what, task);
	else if (what == 2 || what == 3)
		sim_fork(task, ++last_tid, what == 2);
	else if (what == 4 || what == 5)
		sim_exec(task, what == 4);
	else if (what == 6)
		sim_exit(task);
}

static void
toggle_cpu(void)
{
	(sim.cpus[1].online ? sim_offline : sim_online)(1);
}

static void
fail_allocation(void)
{
	sim.failing_allocation = (int)below(4);
}

static void
scribble_on_ring(void)
{
	unsigned cpu = below(CPUS);
	struct pmk_ring *ring = pmk_ring_memory(
	    PMK_RING_OFFSET(cpu), PMK_RING_DATA + ring_sizes[cpu]);

	if (ring != NULL) {
		ring->tail = ring->head - number();
		ring->head ^= number();
	}
}

static void
use_view(void)
{
	unsigned i = below(PMK_VIEWS_MAX);
	struct pmk_view_reading reading;
	size_t size = number();

	if (sim.views[i].viewer != NULL && size == 0)
		sim_close_view(sim.views[i].fd);
	else if (sim.views[i].viewer != NULL &&
	    pmk_view_read(sim.views[i].viewer, &reading, &size) == 0)
		require(size <= sizeof(reading));
}

static void
take_step(void)
{
	static void (*const happenings[])(void) = { pass_time, disturb_task,
		toggle_cpu, fail_allocation, scribble_on_ring, use_view,
		pmk_close };
	unsigned step = below(nitems(requests) + nitems(happenings));

	if (step < nitems(requests)) {
		make_request(&requests[step]);
		return;
	}
	/* The simulator takes a CPU that cannot come up for a bug. */
	sim.failing_allocation = 0;
	happenings[step - nitems(requests)]();
}

static bool
boot(void)
{
	char *model = fuzz_string(fuzz_part(&input));
	bool known = sim_boot(model, CPUS);

	free(model);
	if (!known)
		return (false);
	for (int cpu = 0; cpu < CPUS; cpu++)
		for (int signal = 0; signal < PMU_SIGNALS; signal++)
			sim.cpus[cpu].rates[cpu][signal] = 8;
	for (last_tid = 0; last_tid < TASKS; last_tid++)
		sim_spawn(1 + last_tid / 2 * 2, 1 + last_tid);
	nids = 0;
	memset(ids, 0, sizeof(ids));
	return (true);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	input = (struct fuzz_input){ data, size };
	if (!boot())
		return (0);
	if (sim_load() == 0) {
		while (input.size > 0)
			take_step();
		sim_unload();
	}
	require(pmu_record(sim.pmu)->faults == 0);
	sim_shutdown();
	return (0);
}
