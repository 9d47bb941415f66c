/* SPDX-License-Identifier: BSD-2-Clause */

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "events.h"
#include "events/search.h"
#include "events/sysfs.h"
#include "x86/encode.h"

WRAP(search_unknown_event);

/* Most names are unknown here, and a search for the nearest is slow. */
int
wrap_search_unknown_event(const char *name, bool tracing, struct fault *fault)
{
	unsigned sum = 0;

	for (const char *p = name; *p != '\0'; p++)
		sum += (unsigned char)*p;
	if (sum % 32 == 0)
		return (real_search_unknown_event(name, tracing, fault));
	return (fail(fault, FAULT_UNKNOWN_EVENT, "unknown event"));
}

void
fuzz_make_sysfs(void)
{
	static const char *const files[][2] = {
		{ "pmus/breakpoint/type", "5\n" },
		{ "pmus/cpu/type", "4\n" },
		{ "pmus/msr/events/tsc", "event=0x00\n" },
		{ "pmus/msr/format/event", "config:0-63\n" },
		{ "pmus/msr/type", "9\n" },
		{ "pmus/power/cpumask", "0\n" },
		{ "pmus/power/events/energy", "event=0x02\n" },
		{ "pmus/power/events/energy.scale", "2.5e-10\n" },
		{ "pmus/power/events/energy.unit", "Joules\n" },
		{ "pmus/power/format/event", "config:0-3,32-35\n" },
		{ "pmus/power/type", "10\n" },
		{ "pmus/uncore_imc_0/type", "12\n" },
		{ "pmus/uncore_imc_1/type", "13\n" },
		{ "trace/sched/sched_switch/id", "316\n" },
		{ "trace/sched/sched_wakeup/id", "318\n" },
	};

	for (size_t i = 0; i < nitems(files); i++)
		fuzz_write_text(files[i][0], files[i][1]);
	sysfs_set_root(SYSFS_PMUS, "pmus");
	sysfs_set_root(SYSFS_TRACEPOINTS, "trace");
}

bool
fuzz_use_pmu(struct fuzz_input part)
{
	static struct x86_pmu pmu;
	struct fault fault = { 0 };
	char *name = fuzz_string(part);
	bool known = x86_describe(&pmu, name, &fault) == 0;

	require(known || fuzz_is_clear(fault.message));
	x86_set_host(known ? &pmu : NULL);
	free(name);
	return (known);
}

static void
check_code(const struct code *code, const struct x86_core_type *core)
{
	const uint64_t not_its_own = SELECT_USER | SELECT_KERNEL | SELECT_PIN |
	    SELECT_INTERRUPT | SELECT_ENABLE;

	if (!code->valid || (code->allowed & COUNTERS_GENERAL) == 0)
		return;
	require((code->allowed & COUNTERS_GENERAL & ~core->counters) == 0);
	require((code->select & not_its_own) == 0);
	require((code->select & ~core->select_bits) == 0);
}

void
fuzz_check_events(const struct event_list *list)
{
	const struct x86_pmu *pmu = x86_host();

	require(list->count <= EVENT_LIST_MAX);
	for (unsigned i = 0; i < list->count; i++) {
		const struct event_spec *spec = &list->specs[i];
		unsigned members = 0;

		require(spec->name[0] != '\0' && fuzz_is_clean(spec->name));
		require(fuzz_is_clean(spec->unit) && isfinite(spec->scale));
		for (unsigned m = i; m < list->count;
		     m = event_next_member(list, m))
			require(++members <= GROUP_MAX);
		if (spec->unsupported != NULL)
			require(fuzz_is_clear(spec->unsupported));
		else if (spec->encoding.class == EVENT_CORE)
			for (int k = 0; k < pmu->core_type_count; k++)
				check_code(&spec->encoding.codes[k],
				    &pmu->core_types[k]);
	}
}
