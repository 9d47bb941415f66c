/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/* Dispatches the device's requests, and serves those that concern CPUs. */

#include "core.h"

static int
do_describe(union pmk_argument *argument)
{
	const struct pmk_cpu *cpu = pmk_cpu_find(argument->description.cpu);

	if (cpu == NULL)
		return (ENXIO);
	argument->description = cpu->hw.pmu.desc;
	return (0);
}

struct readings {
	char *memory;
	size_t size; /* of each */
	uint32_t nslots;
};

static void
read_cpu(struct pmk_cpu *cpu, void *argument)
{
	const struct readings *readings = argument;
	struct pmk_cpu_reading *reading =
	    (void *)(readings->memory + cpu->rank * readings->size);

	pmk_switch_sync(cpu, NULL);
	reading->time_ns = cpu->time_ns;
	reading->yielded_ns = cpu->yielded_ns;
	reading->cpu = cpu->id;
	reading->online = cpu->online;
	for (size_t i = 0; i < readings->nslots; i++)
		reading->totals[i] = cpu->totals[i];
}

static int
do_read_cpus(union pmk_argument *argument)
{
	const struct pmk_read_cpus *request = &argument->read_cpus;
	struct readings readings;
	size_t count;
	int error;

	if (request->nslots > PMK_SLOTS_MAX || request->unused != 0)
		return (EINVAL);
	if ((error = pmk_cpus_check(&request->cpus, &count)) != 0)
		return (error);
	readings.nslots = request->nslots;
	readings.size = sizeof(struct pmk_cpu_reading) +
	    request->nslots * sizeof(struct pmk_total);
	if ((readings.memory = pmk_os_alloc(count * readings.size)) == NULL)
		return (ENOMEM);
	pmk_cpus_call(&request->cpus, read_cpu, &readings);
	error = pmk_os_copyout(
	    request->readings, readings.memory, count * readings.size);
	pmk_os_free(readings.memory);
	return (error);
}

static void
bind_cpu(struct pmk_cpu *cpu, void *table)
{
	cpu->retired = cpu->own.table;
	cpu->own = (struct pmk_cursor){ .table = table };
	if (cpu->active.saved == &cpu->own)
		cpu->active.saved = NULL;
	pmk_switch_audit(cpu, NULL);
}

static int
do_bind(union pmk_argument *argument)
{
	const struct pmk_bind *request = &argument->bind;
	struct pmk_table *table =
	    pmk_object_find(request->table, PMK_TYPE_TABLE);
	struct pmk_ctx *context =
	    pmk_object_find(request->context, PMK_TYPE_CONTEXT);
	size_t count;
	int error;

	if ((request->table != 0 && table == NULL) ||
	    (request->context != 0 && context == NULL))
		return (ENOENT);
	if ((error = pmk_cpus_check(&request->cpus, &count)) != 0)
		return (error);
	PMK_FOREACH_CPU(id, &request->cpus)
		if (table != NULL &&
		    !pmk_table_suits(table, &pmk_cpus[id]->hw.pmu))
			return (EINVAL);
	if (context != NULL)
		return (pmk_context_bind(context, table, &request->cpus));
	if (table != NULL)
		table->references += count;
	pmk_cpus_call(&request->cpus, bind_cpu, table);
	PMK_FOREACH_CPU(id, &request->cpus)
		pmk_table_release(pmk_cpus[id]->retired);
	return (0);
}

static struct pmk_writer *
find_writer(uint64_t number)
{
	bool copies = number >= PMK_COPY_RING(0);
	struct pmk_cpu *cpu =
	    pmk_cpu_find(number - (copies ? PMK_COPY_RING(0) : 0));

	if (cpu == NULL)
		return (NULL);
	return (copies ? &cpu->copy_writer : &cpu->writer);
}

static int
do_ring(union pmk_argument *argument)
{
	struct pmk_writer *writer = find_writer(argument->ring.cpu);

	if (writer == NULL)
		return (ENXIO);
	return (pmk_ring_make(writer, argument->ring.size));
}

void *
pmk_ring_memory(uint64_t offset, uint64_t length)
{
	const struct pmk_writer *writer =
	    find_writer(offset / PMK_RING_OFFSET(1));
	void *ring;

	if (writer == NULL || offset % PMK_RING_OFFSET(1) != 0)
		return (NULL);
	ring = __atomic_load_n(&writer->ring, __ATOMIC_ACQUIRE);
	if (ring == NULL || length != PMK_RING_DATA + writer->size)
		return (NULL);
	return (ring);
}

static int
do_release(union pmk_argument *unused __attribute__((unused)))
{
	pmk_cpus_release();
	return (0);
}

static const struct request {
	unsigned long number;
	int (*run)(union pmk_argument *);
	bool needs_pmu;
} requests[] = {
	{ PMK_READ_CPUS, do_read_cpus, true },
	{ PMK_READ_CONTEXT, pmk_do_read_context, true },
	{ PMK_INFO, pmk_do_info, false },
	{ PMK_DESCRIBE, do_describe, false },
	{ PMK_ACQUIRE, pmk_do_acquire, false },
	{ PMK_CHECK, pmk_do_check, false },
	{ PMK_RELEASE, do_release, true },
	{ PMK_BATCH, pmk_do_batch, false },
	{ PMK_LOAD, pmk_do_load, true },
	{ PMK_BIND, do_bind, true },
	{ PMK_DROP, pmk_do_drop, true },
	{ PMK_CONTEXT, pmk_do_context, true },
	{ PMK_MOVE, pmk_do_move, true },
	{ PMK_RING, do_ring, false },
	{ PMK_VIEW, pmk_do_view, true },
};

/* Only a request can watch a first thread, so this cannot race with one. */
static void
stop_idle_hooks(void)
{
	if (__atomic_load_n(&pmk_nthreads, __ATOMIC_RELAXED) == 0)
		pmk_os_hooks(false);
}

int
pmk_ioctl(unsigned long number, void *argument)
{
	const struct request *request = requests;
	int error;

	while (request->number != number)
		if (++request == requests + PMK_NITEMS(requests))
			return (ENOTTY);
	if (request->needs_pmu && !pmk_acquired)
		return (EPERM);
	if (number == PMK_MOVE && (error = pmk_os_hooks(true)) != 0)
		return (error);
	pmk_os_hold_cpus();
	error = request->run(argument);
	pmk_os_free_cpus();
	stop_idle_hooks();
	return (error);
}

void
pmk_close(void)
{
	pmk_os_hold_cpus();
	if (pmk_acquired)
		pmk_cpus_release();
	for (int id = 0; id < PMK_CPUS_MAX; id++)
		if (pmk_cpus[id] != NULL) {
			pmk_ring_free(&pmk_cpus[id]->writer);
			pmk_ring_free(&pmk_cpus[id]->copy_writer);
		}
	pmk_os_free_cpus();
	stop_idle_hooks();
}
