/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/* Holds the state of each CPU, and the operations on sets of CPUs. */

#include "core.h"

struct pmk_cpu *pmk_cpus[PMK_CPUS_MAX];
struct pmk_cpus pmk_online;
bool pmk_acquired, pmk_yielded;

static uint64_t changes;

int
pmk_set_next(const struct pmk_cpus *set, int from)
{
	uint64_t below = PMK_ONES(from % 64);

	for (int i = from / 64; i < PMK_CPUS_MAX / 64; i++, below = 0)
		if ((set->bits[i] & ~below) != 0)
			return (
			    i * 64 + __builtin_ctzll(set->bits[i] & ~below));
	return (-1);
}

struct pmk_cpu *
pmk_cpu_find(uint64_t id)
{
	return (id < PMK_CPUS_MAX ? pmk_cpus[id] : NULL);
}

struct pmk_cpu *
pmk_this_cpu(void)
{
	return (pmk_cpu_find(pmk_os_cpu()));
}

void
pmk_cpus_changed(void)
{
	__atomic_add_fetch(&changes, 1, __ATOMIC_RELEASE);
	pmk_os_wake();
}

int
pmk_cpus_check(const struct pmk_cpus *set, size_t *count)
{
	*count = 0;
	PMK_FOREACH_CPU(id, set) {
		if (pmk_cpus[id] == NULL)
			return (ENXIO);
		pmk_cpus[id]->rank = (*count)++;
	}
	return (*count == 0 ? EINVAL : 0);
}

int
pmk_do_info(union pmk_argument *argument)
{
	argument->info.version = PMK_VERSION;
	argument->info.changes = __atomic_load_n(&changes, __ATOMIC_ACQUIRE);
	argument->info.acquired = pmk_acquired ? PMK_HELD : 0;
	if (pmk_has_yielded())
		argument->info.acquired = PMK_YIELDED;
	argument->info.online = pmk_online;
	return (0);
}
