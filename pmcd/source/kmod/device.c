/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Opens the module's device, holds the PMU, records which counters each CPU
 * has, and maps the rings in which the module logs.
 */

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/config.h"
#include "base/log.h"
#include "os/device.h"
#include "os/machine.h"
#include "os/system.h"
#include "source/kmod/device.h"
#include "x86/program.h"

_Static_assert(CPUS_MAX == PMK_CPUS_MAX, "sets of CPUs are copied whole");

static int device = -1;
static bool acquired; /* rather than only inspected */
static uint64_t changes, slice_ns;
static struct cpus known;
static struct kmod_capabilities *capabilities; /* by CPU */
static uint64_t extra_bits[CORE_TYPES_MAX][PMK_EXTRAS];

/* These are indexed by the number that PMK_RING takes. */
static struct reader {
	STAILQ_ENTRY(reader) link;
	struct pmk_ring *ring; /* NULL unless it is mapped */
	uint32_t size;
	uint64_t tail;
} readers[PMK_COPY_RING(CPUS_MAX)];
static STAILQ_HEAD(, reader) mapped = STAILQ_HEAD_INITIALIZER(mapped);

static int
explain_open(struct fault *fault)
{
	switch (errno) {
	case ENOENT:
	case ENODEV:
	case ENXIO:
		return (fail(
		    fault, FAULT_UNSUPPORTED, "the pmcd module is not loaded"));
	case EBUSY:
		return (fail(fault, FAULT_BUSY,
		    "another pmcd is using the module; use that daemon, or stop "
		    "it"));
	case EACCES:
	case EPERM:
		return (fail(fault, FAULT_DENIED,
		    "the module refuses this pmcd; it must run as root, with %s",
		    os_system.module_needs));
	default:
		return (fail(fault, FAULT_RESOURCES, "cannot open %s: %s",
		    PMK_DEVICE, strerror(errno)));
	}
}

static int
explain_acquire(bool give_way, struct fault *fault)
{
	switch (errno) {
	case ENOMEM:
		return (fail_memory(fault));
	case EBUSY:
		return (fail(fault, FAULT_BUSY,
		    "perf or the NMI watchdog holds the PMU; for the module to "
		    "have it, end the perf sessions and run \"sysctl "
		    "kernel.nmi_watchdog=0\""));
	case EIO:
		return (fail(fault, FAULT_UNSUPPORTED,
		    "the counters refuse the module's writes, or do not keep "
		    "them; the hypervisor or firmware may be withholding the PMU"));
	case EOPNOTSUPP:
		return (fail(fault, FAULT_UNSUPPORTED, "%s",
		    give_way ?
			"on this kernel the module could not give way to perf, "
			"which takes ftrace-based kprobes, no PREEMPT_RT, and no "
			"KVM guests with a mediated PMU; "
			"root can choose it all the same with \"backend kmod\"" :
			"on this CPU the module needs kprobes to keep perf off "
			"its counters, and the kernel has none or has them "
			"switched off; use \"backend perf\""));
	case ENOTTY:
	case EPROTO:
		return (fail(fault, FAULT_UNSUPPORTED,
		    "the loaded module belongs to another version of pmcd; "
		    "reload it"));
	default:
		return (fail(fault, FAULT_RESOURCES,
		    "the module cannot take the PMU: %s", strerror(errno)));
	}
}

/* Returns false if the CPU has not been online since the module loaded. */
static bool
describe(int cpu, struct cpus *stolen_cpus)
{
	struct pmk_description found = { .cpu = (uint32_t)cpu };
	struct kmod_capabilities *caps = &capabilities[cpu];
	char names[COUNTER_LIST_MAX];
	uint64_t lost;

	if (device_ioctl(device, PMK_DESCRIBE, &found) == -1)
		return (false);
	lost = x86_from_module(found.stolen) & ~caps->stolen;
	if (lost != 0) {
		cpus_add(stolen_cpus, cpu);
		log_warn("another agent has reprogrammed counter %s of CPU %d; "
			 "leaving it alone",
		    counter_list(lost, names), cpu);
	}
	caps->kind =
	    (int)found.kind < x86_host()->core_type_count ? (int)found.kind : 0;
	caps->counters = x86_from_module(
	    found.counters | (uint32_t)found.ibs << PMK_IBS_FETCH);
	caps->held = x86_from_module(found.held);
	caps->stolen = x86_from_module(found.stolen);
	memcpy(
	    extra_bits[caps->kind], found.extra_bits, sizeof(found.extra_bits));
	cpus_add(&known, cpu);
	return (true);
}

bool
module_refresh(struct cpus *stolen_cpus)
{
	struct pmk_info info = { 0 };
	struct cpus online;

	if (module_call(PMK_INFO, &info, NULL) == -1 ||
	    (info.changes == changes && cpus_next(&known, 0) != -1))
		return (false);
	changes = info.changes;
	memcpy(online.bits, info.online.bits, sizeof(online.bits));
	/* An offline CPU gets tables too, so that it counts as it returns. */
	for (int cpu = 0; cpu < CPUS_MAX; cpu++) {
		if (describe(cpu, stolen_cpus))
			continue;
		if (fault_is_shortage(errno)) {
			fault_note_errno();
			changes--; /* so that the next call tries again */
		}
		if (cpus_next(&online, cpu) == -1)
			break;
	}
	return (true);
}

/* The request is PMK_ACQUIRE or PMK_CHECK. */
static int
open_with(unsigned long request, bool give_way, struct fault *fault)
{
	unsigned shortages = fault_shortages();
	uint32_t number = PMK_VERSION | (give_way ? PMK_GIVE_WAY : 0);
	struct cpus stolen_cpus = { 0 };

	assert(device == -1);
	if ((device = device_open()) == -1)
		return (explain_open(fault));
	acquired = request == PMK_ACQUIRE;
	if (give_way && machine_has_mediated_pmu()) {
		acquired = false;
		fault_set(fault, FAULT_UNSUPPORTED,
		    "KVM has enable_mediated_pmu set, and its guests would take "
		    "the counters from the module unannounced");
	} else if (device_ioctl(device, request, &number) == -1) {
		explain_acquire(give_way, fault);
	} else if ((capabilities = calloc(CPUS_MAX, sizeof(*capabilities))) ==
	    NULL) {
		(void)fail_memory(fault);
	} else {
		slice_ns = config.slice_ms * NS_PER_MS;
		module_refresh(&stolen_cpus);
		if (fault_since(shortages, fault) == 0)
			return (0);
	}
	module_release();
	return (-1);
}

int
module_acquire(bool give_way, struct fault *fault)
{
	return (open_with(PMK_ACQUIRE, give_way, fault));
}

int
module_inspect(bool give_way, struct fault *fault)
{
	return (open_with(PMK_CHECK, give_way, fault));
}

bool
module_yielded(void)
{
	struct pmk_info info = { 0 };

	return (acquired && module_call(PMK_INFO, &info, NULL) == 0 &&
	    info.acquired == PMK_YIELDED);
}

void
module_release(void)
{
	struct reader *reader;

	STAILQ_FOREACH(reader, &mapped, link) {
		device_unmap(reader->ring, PMK_RING_DATA + reader->size);
		reader->ring = NULL;
	}
	STAILQ_INIT(&mapped);
	/* Closing would release it too, but perhaps only after returning. */
	if (acquired)
		device_ioctl(device, PMK_RELEASE, NULL);
	acquired = false;
	device_close(device);
	device = -1;
	free(capabilities);
	capabilities = NULL;
	memset(&known, 0, sizeof(known));
}

int
module_fd(void)
{
	return (acquired ? device : -1);
}

uint64_t
module_slice_ns(void)
{
	return (slice_ns);
}

int
module_call(unsigned long request, void *arg, struct fault *fault)
{
	struct fault own;
	int error;

	if (device_ioctl(device, request, arg) == 0)
		return (0);
	error = errno;
	if (fault == NULL)
		fault = &own;
	fault_set(fault, error == ENOMEM ? FAULT_RESOURCES : FAULT_INTERNAL,
	    "the module refused request %lu: %s", request & 0xff,
	    strerror(error));
	if (error != ESRCH)
		log_warn("%s", fault->message);
	errno = error;
	return (-1);
}

int
module_bind(uint32_t context, const struct cpus *cpus, uint32_t table,
    struct fault *fault)
{
	struct pmk_bind bind = { .context = context, .table = table };

	memcpy(bind.cpus.bits, cpus->bits, sizeof(cpus->bits));
	return (module_call(PMK_BIND, &bind, fault));
}

void
module_drop(uint32_t id)
{
	module_call(PMK_DROP, &id, NULL);
}

int
module_batch(int cpu, const struct pmk_op *ops, unsigned count,
    struct pmk_result *results)
{
	struct pmk_batch batch = { (uint32_t)cpu, count, (uintptr_t)ops,
		(uintptr_t)results };

	if (device_ioctl(device, PMK_BATCH, &batch) == -1)
		return (-1);
	errno = EIO;
	for (unsigned i = 0; i < count; i++)
		if (results[i].faulted)
			return (-1);
	return (0);
}

static size_t
reading_size(unsigned nslots)
{
	return (
	    sizeof(struct pmk_cpu_reading) + nslots * sizeof(struct pmk_total));
}

struct pmk_cpu_reading *
module_read_cpus(const struct cpus *cpus, unsigned nslots, struct fault *fault)
{
	void *readings = calloc(cpus_count(cpus), reading_size(nslots));
	struct pmk_read_cpus request = { .readings = (uintptr_t)readings,
		.nslots = nslots };

	memcpy(request.cpus.bits, cpus->bits, sizeof(cpus->bits));
	if (readings == NULL)
		(void)fail_memory(fault);
	else if (module_call(PMK_READ_CPUS, &request, fault) == 0)
		return (readings);
	free(readings);
	return (NULL);
}

const struct pmk_cpu_reading *
module_next_reading(const struct pmk_cpu_reading *reading, unsigned nslots)
{
	return ((const void *)((const char *)reading + reading_size(nslots)));
}

const struct cpus *
module_known(void)
{
	return (&known);
}

bool
module_takes_extra(int kind, const struct code *code)
{
	for (int i = 0; i < PMK_EXTRAS; i++)
		if ((code->extras >> i & 1) != 0 &&
		    (code->extra & ~extra_bits[kind][i]) != 0)
			return (false);
	return (true);
}

struct kmod_capabilities
kmod_capabilities(int cpu)
{
	return (cpus_has(&known, cpu) ? capabilities[cpu] :
					(struct kmod_capabilities){ 0 });
}

static int
open_ring(uint32_t number, uint32_t size, struct fault *fault)
{
	struct pmk_make_ring request = { number, size };
	struct reader *reader = &readers[number];

	if (reader->ring != NULL)
		return (0);
	/* It exists already if only the mapping failed last time. */
	if (module_call(PMK_RING, &request, fault) == 0)
		reader->size = size;
	else if (errno != EEXIST)
		return (-1);
	reader->ring = device_map(device, PMK_RING_DATA + reader->size,
	    (off_t)PMK_RING_OFFSET(number));
	if (reader->ring == NULL)
		return (fail(fault, FAULT_RESOURCES,
		    "cannot map the module's log: %s; try again later",
		    strerror(errno)));
	reader->tail = 0;
	STAILQ_INSERT_TAIL(&mapped, reader, link);
	return (0);
}

int
ring_open_all(uint32_t size, struct fault *fault)
{
	CPUS_FOREACH(cpu, module_known())
		if (open_ring(cpu, size, fault) == -1)
			return (-1);
	return (0);
}

int
ring_open_all_for_copies(struct fault *fault)
{
	size_t size = sampler_copy_ring_max(cpus_count(module_known()));

	CPUS_FOREACH(cpu, module_known())
		if (open_ring(PMK_COPY_RING(cpu), size, fault) == -1)
			return (-1);
	return (0);
}

/* Acquire order: the records before the head are complete. */
static uint64_t
head_of(const struct reader *reader)
{
	return (__atomic_load_n(&reader->ring->head, __ATOMIC_ACQUIRE));
}

/* The module wakes the daemon at each quarter; much less can wait for that. */
bool
ring_is_urgent(void)
{
	const struct reader *reader;

	STAILQ_FOREACH(reader, &mapped, link)
		if (head_of(reader) - reader->tail >= reader->size / 5)
			return (true);
	return (false);
}

uint64_t
ring_losses(void)
{
	const struct reader *reader;
	uint64_t sum = 0;

	STAILQ_FOREACH(reader, &mapped, link)
		sum += __atomic_load_n(&reader->ring->lost, __ATOMIC_RELAXED);
	return (sum);
}

void
ring_read(void (*visit)(int, const struct pmk_record *, void *), void *arg)
{
	struct reader *reader;

	STAILQ_FOREACH(reader, &mapped, link) {
		const char *data = (const char *)reader->ring + PMK_RING_DATA;
		int cpu = (int)((reader - readers) % CPUS_MAX);

		for (uint64_t head = head_of(reader); reader->tail < head;) {
			const struct pmk_record *record =
			    (const void *)(data + reader->tail % reader->size);

			reader->tail += record->size;
			visit(cpu, record, arg);
		}
	}
}

/* Release order: the records are read before the module may reuse them. */
void
ring_release(void)
{
	const struct reader *reader;

	STAILQ_FOREACH(reader, &mapped, link)
		__atomic_store_n(
		    &reader->ring->tail, reader->tail, __ATOMIC_RELEASE);
}
