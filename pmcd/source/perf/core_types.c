/* SPDX-License-Identifier: BSD-2-Clause */

/* Chooses the core types for which a group of events is opened. */

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "arch/pmu.h"
#include "os/linux/procfs.h"
#include "source/perf/core_types.h"

#define PMUS "/sys/bus/event_source/devices/"

static bool
is_hybrid(const struct encoding *members)
{
	return (members[0].class == EVENT_CORE && arch.core_type_count() > 1);
}

static unsigned
all_types(void)
{
	return ((1U << arch.core_type_count()) - 1);
}

static bool
kernel_has_one_pmu(void)
{
	static int found = -1; /* The kernel decides only at boot. */

	if (found == -1)
		found = access(PMUS "cpu", F_OK) == 0;
	return (found);
}

/* The kernel refuses the events of a PMU that has no CPU online. */
static bool
is_online(struct core_type core)
{
	char path[128], cpus[8];

	if (kernel_has_one_pmu())
		return (cpus_next(core.cpus, 0) != -1);
	snprintf(path, sizeof(path), PMUS "%s/cpus", core.name);
	if (procfs_read(AT_FDCWD, path, cpus, sizeof(cpus)) == -1)
		return (errno != ENOENT);
	return (isdigit((unsigned char)cpus[0]));
}

static unsigned
online_types(void)
{
	unsigned types = 0;

	for (int type = 0; type < arch.core_type_count(); type++)
		types |= (unsigned)is_online(arch.core_type(type)) << type;
	return (types != 0 ? types : all_types());
}

unsigned
perf_core_types(const struct encoding *members, unsigned size)
{
	unsigned types = all_types();

	for (unsigned i = 0; i < size; i++)
		types &= encoding_core_types(&members[i]);
	return (types);
}

/* Whether the first type's codes will do for all. */
static bool
is_uniform(const struct encoding *members, unsigned size)
{
	if (perf_core_types(members, size) != all_types())
		return (false);
	for (unsigned i = 0; i < size; i++)
		for (int type = 1; type < arch.core_type_count(); type++) {
			const struct code *codes = members[i].codes;

			if (codes[type].type != codes[0].type ||
			    memcmp(codes[type].config, codes[0].config,
				sizeof(codes[0].config)) != 0)
				return (false);
		}
	return (true);
}

unsigned
perf_core_types_on_cpu(const struct encoding *members, unsigned size, int cpu)
{
	unsigned types = perf_core_types(members, size);

	if (!is_hybrid(members))
		return (types);
	for (int type = 0; type < arch.core_type_count(); type++)
		if (cpus_has(arch.core_type(type).cpus, cpu))
			return (types & 1U << type);
	/* This CPU was offline when the daemon started. */
	return (!kernel_has_one_pmu() || is_uniform(members, size) ? types : 0);
}

unsigned
perf_core_types_on_thread(const struct encoding *members, unsigned size)
{
	unsigned types = perf_core_types(members, size), online;

	if (!is_hybrid(members))
		return (types);
	if (kernel_has_one_pmu())
		return (is_uniform(members, size) ? 1 : 0);
	online = types & online_types();
	return (online != 0 ? online : types);
}

bool
perf_covers_core_types(const struct encoding *members, unsigned size)
{
	unsigned lacking = all_types() & ~perf_core_types(members, size);

	return (!is_hybrid(members) || lacking == 0 ||
	    (lacking & online_types()) == 0);
}
