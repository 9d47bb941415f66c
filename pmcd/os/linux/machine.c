/* SPDX-License-Identifier: BSD-2-Clause */

/* Reads the clock, the online CPUs and their topology on Linux. */

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/linux/procfs.h"
#include "os/machine.h"
#include "proto/clock.h"

#define ONLINE "/sys/devices/system/cpu/online"
#define POSSIBLE "/sys/devices/system/cpu/possible"
#define MEDIATED(module) "/sys/module/" module "/parameters/enable_mediated_pmu"

uint64_t
machine_now(void)
{
	return (proto_clock_ns(CLOCK_MONOTONIC));
}

/* The file stays open, so that this works when descriptors have run out. */
int
machine_online(struct cpus *cpus, struct fault *fault)
{
	static int fd = -1;
	char text[CPUS_TEXT_MAX];
	ssize_t len;

	if ((fd == -1 && (fd = open(ONLINE, O_RDONLY | O_CLOEXEC)) == -1) ||
	    (len = pread(fd, text, sizeof(text) - 1, 0)) == -1)
		return (fail(fault, FAULT_RESOURCES, "cannot read %s: %s",
		    ONLINE, strerror(errno)));
	text[len] = '\0';
	return (cpus_parse(cpus, text, fault));
}

int
machine_cpu_limit(void)
{
	static int limit;
	char text[CPUS_TEXT_MAX];
	struct fault ignored;
	struct cpus possible;

	if (limit == 0 &&
	    procfs_read(AT_FDCWD, POSSIBLE, text, sizeof(text)) != -1 &&
	    cpus_parse(&possible, text, &ignored) == 0)
		CPUS_FOREACH(cpu, &possible)
			limit = cpu + 1;
	return (limit != 0 ? limit : CPUS_MAX);
}

/* Returns 1 if a CPU is the first of its core or package, 0 if not, or -1. */
static int
is_first(int cpu, const char *siblings, struct fault *fault)
{
	char path[96], text[16];

	snprintf(path, sizeof(path),
	    "/sys/devices/system/cpu/cpu%d/topology/%s_siblings_list", cpu,
	    siblings);
	if (procfs_read(AT_FDCWD, path, text, sizeof(text)) != -1)
		return (strtol(text, NULL, 10) == cpu);
	return (fault_is_shortage(errno) ?
		fail(fault, FAULT_RESOURCES, "cannot read %s: %s", path,
		    strerror(errno)) :
		0);
}

/* Where sysfs hides the topology, each CPU is taken for a core. */
int
machine_topology(
    const struct cpus *online, struct topology *topology, struct fault *fault)
{
	int core, socket;

	*topology = (struct topology){ .cpus = (unsigned)cpus_count(online) };
	CPUS_FOREACH(cpu, online) {
		if ((core = is_first(cpu, "thread", fault)) == -1 ||
		    (socket = is_first(cpu, "core", fault)) == -1)
			return (-1);
		topology->cores += (unsigned)core;
		topology->sockets += (unsigned)socket;
	}
	if (topology->cores == 0)
		topology->cores = topology->cpus;
	return (0);
}

static bool
is_set(const char *parameter)
{
	char text[4];

	return (procfs_read(AT_FDCWD, parameter, text, sizeof(text)) != -1 &&
	    text[0] == 'Y');
}

bool
machine_has_mediated_pmu(void)
{
	return (is_set(MEDIATED("kvm_intel")) || is_set(MEDIATED("kvm_amd")));
}

bool
machine_has_watchdog(void)
{
	return (procfs_number("/proc/sys/kernel/nmi_watchdog", 0) > 0);
}
