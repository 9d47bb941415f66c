/* SPDX-License-Identifier: BSD-2-Clause */

/* What the module's core asks of a kernel, apart from its tasks. */

#include <sys/eventfd.h>

#include <stdlib.h>
#include <unistd.h>

#include "tests/sim/sim.h"

#define HERE (&sim.cpus[sim.here])
#define PAGE 4096

static void
might_sleep(void)
{
	sim_require(!HERE->interrupts_off && !HERE->in_nmi,
	    "a call that may sleep, with interrupts off");
}

/* Time passes between accesses, so a PMI can land in the middle of them. */
static void
count_access(uint64_t *accesses)
{
	(*accesses)++;
	sim_execute(sim.here, PMU_KERNEL, sim.access_cost);
}

unsigned
pmk_os_cpu(void)
{
	return (sim.here);
}

void
pmk_os_cpuid(uint32_t leaf, uint32_t subleaf, uint32_t regs[4])
{
	memset(regs, 0, 4 * sizeof(*regs));
	pmu_cpuid(sim.pmu, sim.here, leaf, subleaf, regs);
}

bool
pmk_os_try_rdmsr(uint32_t msr, uint64_t *value)
{
	count_access(&sim.reads);
	return (pmu_rdmsr(sim.pmu, sim.here, msr, value));
}

bool
pmk_os_try_wrmsr(uint32_t msr, uint64_t value)
{
	count_access(&sim.writes);
	return (pmu_wrmsr(sim.pmu, sim.here, msr, value));
}

uint64_t
pmk_os_rdpmc(uint32_t index)
{
	uint64_t value;

	count_access(&sim.reads);
	if (!pmu_rdpmc(sim.pmu, sim.here, index, &value))
		sim_panic(pmu_record(sim.pmu)->last);
	return (value);
}

bool
pmk_os_user_rdpmc(void)
{
	return (sim.user_rdpmc);
}

/* Linux survives a fault in these two, and the model records it. */
uint64_t
pmk_os_rdmsr(uint32_t msr)
{
	uint64_t value;

	if (msr == 0xc0000080) /* EFER, with SVM off */
		return (0);
	return (pmk_os_try_rdmsr(msr, &value) ? value : 0);
}

void
pmk_os_wrmsr(uint32_t msr, uint64_t value)
{
	pmk_os_try_wrmsr(msr, value);
}

void
pmk_os_unmask(void)
{
	HERE->lvt_masked = false;
}

void
pmk_os_unmask_ibs(unsigned slot)
{
	sim_require(slot == PMU_IBS_SLOT, "that is not the interrupt of IBS");
}

unsigned
pmk_os_callers(const struct pmk_frame *frame, uint64_t *callers, unsigned most)
{
	unsigned count;

	sim_require(HERE->in_nmi && !frame->user, "no kernel stack to unwind");
	for (count = 0; count < most && count < SIM_KERNEL_CALLERS; count++)
		callers[count] = SIM_KERNEL_ADDRESS + count + 1;
	return (count);
}

/* The outermost frame links to itself, as a corrupt stack might. */
static uint64_t
stack_word(uint64_t address)
{
	uint64_t n = (address - SIM_USER_FRAME) / SIM_FRAME_SIZE + 1;

	if (address < SIM_USER_FRAME || n > SIM_USER_CALLERS)
		return (address);
	if (address % SIM_FRAME_SIZE == sizeof(address))
		return (SIM_USER_ADDRESS + n);
	if (address % SIM_FRAME_SIZE == 0 && n < SIM_USER_CALLERS)
		return (address + SIM_FRAME_SIZE);
	return (address);
}

bool
pmk_os_peek(void *to, uint64_t from, size_t size)
{
	if (from < SIM_USER_SP || from > SIM_STACK_TOP ||
	    size > SIM_STACK_TOP - from)
		return (false);
	for (uint64_t at = from; at < from + size; at++)
		((uint8_t *)to)[at - from] =
		    stack_word(at - at % 8) >> at % 8 * 8;
	sim.now += sim.peek_ns;
	return (true);
}

uint64_t
pmk_os_now(void)
{
	return (sim.now);
}

void
pmk_os_wake(void)
{
	sim.wakes++;
	eventfd_write(sim.wake_fd, 1);
}

void
pmk_os_timer(uint64_t when_ns)
{
	sim_require(HERE->interrupts_off && !HERE->in_nmi,
	    "the timer was set outside the atomic level");
	HERE->timer = when_ns;
}

unsigned long
pmk_os_interrupts_off(void)
{
	bool were_off = HERE->interrupts_off;

	HERE->interrupts_off = true;
	return (were_off);
}

void
pmk_os_interrupts_restore(unsigned long were_off)
{
	HERE->interrupts_off = were_off;
}

void
pmk_os_lock(struct pmk_spin *spin)
{
	sim_require(HERE->interrupts_off && !HERE->in_nmi,
	    "a spin lock was taken outside the atomic level");
	sim_require(spin->word == 0, "deadlock on a spin lock");
	spin->word = 1;
	HERE->locks++;
}

void
pmk_os_unlock(struct pmk_spin *spin)
{
	sim_require(spin->word == 1, "a free spin lock was released");
	spin->word = 0;
	HERE->locks--;
}

void
pmk_os_hold_cpus(void)
{
	might_sleep();
	sim.holds++;
}

void
pmk_os_free_cpus(void)
{
	sim_require(sim.holds-- > 0, "the CPUs were freed but not held");
}

void
pmk_os_call(
    const struct pmk_cpus *set, void (*function)(void *), void *argument)
{
	might_sleep();
	sim_require(sim.holds > 0, "a cross call without the CPUs held");
	for (int cpu = 0; cpu < sim.ncpus; cpu++) {
		if (sim.cpus[cpu].online &&
		    (set->bits[cpu / 64] >> cpu % 64 & 1) != 0) {
			if (sim.perf_before_call > 0 &&
			    --sim.perf_before_call == 0)
				sim_perf_open();
			sim.calls++;
			sim_interrupt(cpu, function, argument);
		}
	}
}

void
pmk_os_visit(
    const struct pmk_cpus *set, void (*function)(void *), void *argument)
{
	pmk_os_call(set, function, argument);
}

void
pmk_os_broadcast(void (*function)(void *), void *argument)
{
	sim_require(!HERE->interrupts_off, "a broadcast with interrupts off");
	for (int cpu = 0; cpu < sim.ncpus; cpu++)
		if (sim.cpus[cpu].online)
			sim_interrupt(cpu, function, argument);
}

enum pmk_watch
pmk_os_watch(void)
{
	might_sleep();
	sim_require(sim.holds > 0 && sim.reservations == 0,
	    "the profiler was asked about at the wrong time");
	return (sim.watch);
}

bool
pmk_os_profiling(void)
{
	sim_require(sim.watch != PMK_BLIND, "the profiler cannot be watched");
	return (sim.perf_has_pmu);
}

bool
sim_perf_open(void)
{
	sim.perf_has_pmu = true;
	if (sim.loaded && sim.watch == PMK_CAN_YIELD)
		pmk_yield(false);
	return (sim.reservations == 0);
}

bool
pmk_os_reserve(uint32_t select, uint32_t counter)
{
	sim_require(HERE->interrupts_off, "a reservation with interrupts on");
	sim_require(select != counter && counter - 0x4c1 >= 16,
	    "an alias reserves nothing");
	sim.reservations += !sim.perf_has_pmu;
	return (!sim.perf_has_pmu);
}

void
pmk_os_unreserve(uint32_t select, uint32_t counter)
{
	sim_require(select != counter && sim.reservations-- > 0,
	    "a counter was given back but not reserved");
}

void *
pmk_os_alloc_atomic(size_t size)
{
	void *memory;

	sim_require(!HERE->in_nmi, "an allocation in an NMI");
	if (sim.failing_allocation > 0 && --sim.failing_allocation == 0)
		return (NULL);
	memory = calloc(1, size);
	sim.allocations += memory != NULL;
	return (memory);
}

void
pmk_os_free_atomic(void *memory, size_t size)
{
	(void)size;
	sim.allocations -= memory != NULL;
	free(memory);
}

void *
pmk_os_alloc(size_t size)
{
	might_sleep();
	return (pmk_os_alloc_atomic(size));
}

void
pmk_os_free(void *memory)
{
	might_sleep();
	pmk_os_free_atomic(memory, 0);
}

void *
pmk_os_ring_alloc(size_t size)
{
	return (pmk_os_alloc(size));
}

void
pmk_os_ring_free(void *memory, size_t size)
{
	(void)size;
	pmk_os_free(memory);
}

/* Only the first page, and the kernel's half, are bad addresses. */
static int
copy(void *to, const void *from, size_t size, uint64_t user)
{
	might_sleep();
	if (size == 0)
		return (0);
	if (user < PAGE || user >> 63 != 0)
		return (EFAULT);
	memcpy(to, from, size);
	return (0);
}

int
pmk_os_copyin(void *to, uint64_t from, size_t size)
{
	return (copy(to, (const void *)(uintptr_t)from, size, from));
}

int
pmk_os_copyout(uint64_t to, const void *from, size_t size)
{
	return (copy((void *)(uintptr_t)to, from, size, to));
}

int
pmk_os_hooks(bool on)
{
	might_sleep();
	sim_require(sim.holds == 0, "the hooks changed with the CPUs held");
	sim.hooks = on;
	return (0);
}

/* The descriptor is only a name for the view: it cannot be read. */
int
pmk_os_view(struct pmk_viewer *viewer, int32_t *fd)
{
	for (int i = 0; i < SIM_VIEWS; i++) {
		if (sim.views[i].viewer != NULL)
			continue;
		if ((*fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) == -1)
			return (errno);
		sim.views[i].viewer = viewer;
		sim.views[i].fd = *fd;
		return (0);
	}
	return (EMFILE);
}

static struct pmk_viewer **
view_of(int fd)
{
	int i = 0;

	while (sim.views[i].viewer == NULL || sim.views[i].fd != fd)
		sim_require(++i < SIM_VIEWS, "the descriptor is not a view");
	return (&sim.views[i].viewer);
}

struct pmk_viewer *
sim_viewer(int fd)
{
	return (*view_of(fd));
}

void
sim_close_view(int fd)
{
	struct pmk_viewer **viewer = view_of(fd);

	pmk_view_close(*viewer);
	*viewer = NULL;
	close(fd);
}
