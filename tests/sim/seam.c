/* SPDX-License-Identifier: BSD-2-Clause */

/* Takes the place of the daemon's os/machine.h and os/device.h at link time. */

#include <fcntl.h>
#include <unistd.h>

#include "os/device.h"
#include "os/machine.h"
#include "tests/inject/inject.h"
#include "tests/sim/control.h"
#include "tests/sim/sim.h"

/* A request is a system call, for a test that preloads the injector. */
#pragma weak inject_fails

static bool device_is_open;

uint64_t
machine_now(void)
{
	loop_catch_up();
	return (sim.now);
}

int
machine_online(struct cpus *set, struct fault *fault)
{
	(void)fault;
	memset(set, 0, sizeof(*set));
	for (int cpu = 0; cpu < sim.ncpus; cpu++)
		if (sim.cpus[cpu].online)
			cpus_add(set, cpu);
	return (0);
}

int
machine_cpu_limit(void)
{
	return (sim.ncpus);
}

/* The model has one package, in which a core's threads are neighbours. */
int
machine_topology(
    const struct cpus *online, struct topology *topology, struct fault *fault)
{
	uint32_t level[4];

	(void)fault;
	machine_cpuid(-1, 0xb, 0, level);
	*topology = (struct topology){ .sockets = 1 };
	CPUS_FOREACH(cpu, online) {
		topology->cpus++;
		topology->cores +=
		    level[1] != 2 || cpu % 2 == 0 || !cpus_has(online, cpu - 1);
	}
	return (0);
}

bool
machine_has_mediated_pmu(void)
{
	return (false);
}

bool
machine_has_watchdog(void)
{
	return (false);
}

int
machine_cpuid(int cpu, uint32_t leaf, uint32_t subleaf, uint32_t regs[4])
{
	bool online;

	memset(regs, 0, 4 * sizeof(*regs));
	if (cpu == -1)
		cpu = sim.here;
	if ((online = cpu < sim.ncpus && sim.cpus[cpu].online))
		pmu_cpuid(sim.pmu, cpu, leaf, subleaf, regs);
	return (online ? 0 : -1);
}

int
device_open(void)
{
	int fd;

	if (!sim.loaded || device_is_open) {
		errno = sim.loaded ? EBUSY : ENOENT;
		return (-1);
	}
	fd = fcntl(sim.wake_fd, F_DUPFD_CLOEXEC, 0);
	device_is_open = fd != -1;
	return (fd);
}

void
device_close(int fd)
{
	loop_catch_up();
	pmk_close();
	device_is_open = false;
	close(fd);
}

int
device_ioctl(int fd, unsigned long request, void *argument)
{
	union pmk_argument copy = { 0 };
	size_t size = _IOC_SIZE(request);
	int error;

	sim_require(device_is_open && size <= sizeof(copy), "a stray ioctl");
	/* Giving things up takes no memory. */
	if (request != PMK_DROP && request != PMK_RELEASE &&
	    inject_fails != NULL && inject_fails("ioctl", ENOMEM))
		return (-1);
	if (_IOC_DIR(request) & _IOC_WRITE)
		memcpy(&copy, argument, size);
	loop_catch_up();
	control_before_request();
	error = pmk_ioctl(request, &copy);
	if (error != 0) {
		errno = error;
		return (-1);
	}
	/* Nothing can read it here, and its last close could not be seen. */
	if (request == PMK_VIEW) {
		sim_close_view(copy.view.fd);
		copy.view.fd = dup(fd); /* in its place */
	}
	if (_IOC_DIR(request) & _IOC_READ)
		memcpy(argument, &copy, size);
	return (0);
}

void *
device_map(int fd, size_t size, off_t offset)
{
	void *memory = pmk_ring_memory(offset, size);

	(void)fd;
	if (memory == NULL)
		errno = EINVAL;
	return (memory);
}

/* A ring is the module's own memory here, and goes when the device closes. */
void
device_unmap(void *memory, size_t size)
{
	(void)memory;
	(void)size;
}
