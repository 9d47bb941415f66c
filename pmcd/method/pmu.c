/* SPDX-License-Identifier: BSD-2-Clause */

/* Writes the parts of replies about the PMU that every architecture has. */

#include "arch/pmu.h"
#include "events/arch.h"
#include "method/pmu.h"
#include "method/pmu_arch.h"
#include "source/backend.h"

static void
write_counter_numbers(struct buf *out, int core_type)
{
	uint64_t counters = arch.core_type(core_type).counters;

	jw_number(
	    out, "general", __builtin_popcountll(counters & COUNTERS_GENERAL));
	jw_number(
	    out, "fixed", __builtin_popcountll(counters & COUNTERS_FIXED));
}

static void
write_core_types(struct buf *out)
{
	char cpus[CPUS_TEXT_MAX];

	jw_array(out, "core_types");
	for (int n = 0; n < arch.core_type_count(); n++) {
		struct core_type type = arch.core_type(n);

		jw_object(out, NULL);
		jw_string(out, "name", type.name);
		jw_string(out, "cpus", cpus_format(type.cpus, cpus));
		write_counter_numbers(out, n);
		jw_object_end(out);
	}
	jw_array_end(out);
}

void
pmu_write_description(struct buf *out)
{
	const char *missing = backend_examine_pmu();
	struct arch_pmu pmu = arch_host_pmu();

	jw_object(out, "pmu");
	jw_bool(out, "present", missing == NULL);
	jw_string(out, "name", pmu.name);
	jw_string(out, "title", pmu.title);
	jw_string(out, "cpu", pmu.id);
	pmu_arch_write_description(out, missing == NULL);
	if (missing != NULL) {
		jw_string(out, "reason", missing);
	} else {
		write_counter_numbers(out, 0);
		write_core_types(out);
	}
	jw_object_end(out);
}

void
pmu_write_codes(struct buf *out, const struct encoding *encoding)
{
	bool any = false;

	for (int type = 0; type < CORE_TYPES_MAX; type++) {
		const struct code *code = &encoding->codes[type];

		if (encoding->class != EVENT_CORE || code->valid == 0 ||
		    (code->traits & CODE_UNKNOWN) != 0)
			continue;
		if (!any)
			jw_array(out, "codes");
		any = true;
		jw_object(out, NULL);
		pmu_arch_write_code(out, encoding, type);
		jw_object_end(out);
	}
	if (any)
		jw_array_end(out);
}

int
pmu_write_plan(
    struct buf *out, const struct event_list *list, struct fault *fault)
{
	struct arch_pmu pmu = arch_host_pmu();

	if (pmu_arch_plan(list, fault) == -1)
		return (-1);
	jw_array(out, "events");
	for (size_t i = 0; i < list->count; i++)
		for (int type = 0; type < arch.core_type_count(); type++) {
			const struct event_spec *spec = &list->specs[i];

			if (spec->encoding.class == EVENT_CORE ?
				spec->encoding.codes[type].valid == 0 :
				type != 0)
				continue;
			jw_object(out, NULL);
			jw_string(out, "event", spec->name);
			pmu_arch_write_planned(out, list, i, type);
			jw_object_end(out);
		}
	jw_array_end(out);
	jw_object(out, "pmu");
	jw_string(out, "name", pmu.name);
	jw_string(out, "title", pmu.title);
	jw_string(out, "id", pmu.id);
	jw_object_end(out);
	return (0);
}
