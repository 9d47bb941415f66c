/* SPDX-License-Identifier: BSD-2-Clause */

/* Finds a time on each CPU at which no event is halfway through being sampled.
 */

#include <sys/param.h>

#include "pmcctl/base/os.h"
#include "pmcctl/base/util.h"
#include "pmcctl/record/boundary.h"

uint64_t
boundary_on(const struct boundary *boundary, int cpu)
{
	if (cpu < 0 || cpu >= BOUNDARY_CPUS)
		return (boundary->time_ns);
	return (MAX(boundary->time_ns, boundary->cpu_ns[cpu]));
}

void
boundary_visit_cpus(struct boundary *boundary, int64_t deadline_ns)
{
	int cpus[BOUNDARY_CPUS];
	size_t count = os_allowed_cpus(cpus, nitems(cpus));

	for (size_t i = 0; i < count && monotonic_ns() < deadline_ns; i++)
		if (cpus[i] < BOUNDARY_CPUS && os_run_on(cpus[i]) == 0)
			boundary->cpu_ns[cpus[i]] = (uint64_t)monotonic_ns();
	if (count > 0)
		(void)os_run_on_any(cpus, count);
}
