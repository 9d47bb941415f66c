/* SPDX-License-Identifier: BSD-2-Clause */

/* Describes an x86 PMU and its register values in replies. */

#include "events/x86/catalogue.h"
#include "events/x86/preview.h"
#include "method/pmu_arch.h"
#include "x86/model.h"
#include "x86/program.h"

/* Where the last plan put each event, on each core type. */
static struct preview_assignment planned[CORE_TYPES_MAX][EVENT_LIST_MAX];

static void
write_counter_numbers(struct buf *out, const struct x86_core_type *type)
{
	jw_number(out, "general",
	    __builtin_popcountll(type->counters & COUNTERS_GENERAL));
	jw_number(out, "width", type->width);
	jw_number(out, "fixed",
	    __builtin_popcountll(type->counters & COUNTERS_FIXED));
	jw_number(out, "fixed_width", type->fixed_width);
}

static void
write_abilities(struct buf *out, const struct x86_pmu *pmu)
{
	jw_number(out, "version", pmu->version);
	jw_number(out, "width", pmu->core_types[0].width);
	jw_number(out, "fixed_width", pmu->core_types[0].fixed_width);
	for (int type = 1; type < pmu->core_type_count; type++) {
		jw_object(out, type == 1 ? "e_cores" : "low_power_cores");
		write_counter_numbers(out, &pmu->core_types[type]);
		jw_object_end(out);
	}
	jw_bool(out, "pebs", pmu->pebs_obstacle == NULL);
	jw_bool(out, "processor_trace", pmu->pt);
	jw_bool(out, "ibs", pmu->ibs);
	jw_bool(out, "tsx", pmu->tsx);
	jw_optional(out, "pebs_reason", pmu->pebs_obstacle);
}

void
pmu_arch_write_description(struct buf *out, bool present)
{
	const struct x86_pmu *pmu = x86_host();

	jw_string(out, "hypervisor", pmu->guest ? pmu->hypervisor : NULL);
	if (present)
		write_abilities(out, pmu);
}

static void
write_counter_name(struct buf *out, const char *key, int counter)
{
	char name[COUNTER_LIST_MAX];

	jw_string(out, key,
	    counter != -1 ? counter_list(COUNTER_BIT(counter), name) : NULL);
}

/* Writes how an event is programmed on one core type. */
static void
write_code(
    struct buf *out, const struct encoding *encoding, int type, int extra)
{
	const struct code *code = &encoding->codes[type];
	const struct x86_pmu *pmu = x86_host();
	bool core = encoding->class == EVENT_CORE;

	if (core && (code->traits & CODE_UNKNOWN) == 0)
		jw_hex(out, "select", x86_select(pmu, type, encoding, extra));
	else
		jw_null(out, "select");
	if (core && code->extra != 0)
		jw_hex(out, "extra", code->extra);
	else
		jw_null(out, "extra");
	jw_array(out, "allowed");
	for (uint64_t set = code->allowed; set != 0; set &= set - 1)
		write_counter_name(out, NULL, __builtin_ctzll(set));
	jw_array_end(out);
	if (core && pmu->core_type_count > 1)
		jw_string(out, "core", pmu->core_types[type].name);
}

void
pmu_arch_write_code(struct buf *out, const struct encoding *encoding, int type)
{
	write_code(out, encoding, type, -1);
}

/* Returns what a reader would not guess from the rest of a row, or NULL. */
static const char *
note(const struct encoding *encoding, int type)
{
	const struct code *code = &encoding->codes[type];

	if (encoding->class != EVENT_CORE)
		return (NEEDS_NO_COUNTER);
	if (code->allowed == 0)
		return (x86_obstacle(x86_host(), encoding));
	if ((code->traits & CODE_PAIR) != 0)
		return ("it takes the next counter too");
	if ((code->traits & CODE_PACKAGE) != 0)
		return ("it counts for the whole package");
	return (NULL);
}

int
pmu_arch_plan(const struct event_list *list, struct fault *fault)
{
	const struct x86_pmu *pmu = x86_host();

	for (int type = 0; type < pmu->core_type_count; type++)
		if (preview_assign(pmu, type, list, planned[type], fault) == -1)
			return (-1);
	return (0);
}

void
pmu_arch_write_planned(
    struct buf *out, const struct event_list *list, size_t n, int type)
{
	const struct preview_assignment *where = &planned[type][n];
	const struct event_spec *spec = &list->specs[n];

	write_code(out, &spec->encoding, type, where->extra);
	write_counter_name(out, "counter", where->counter);
	if (where->extra != -1)
		jw_hex(out, "extra_msr", x86_extra_msr(where->extra));
	jw_flag(out, "multiplexed", where->multiplexed);
	jw_optional(out, "note", note(&spec->encoding, type));
}

int
pmu_pretend(
    const char *name, int (*work)(void *), void *arg, struct fault *fault)
{
	const struct x86_pmu *host = x86_host();
	struct x86_pmu other;
	int result;

	if (name != NULL && x86_describe(&other, name, fault) == -1)
		return (-1);
	if (name != NULL && other.model->family == 0)
		files_describe_core_types(&other);
	/* Nothing else runs before the real host is back. */
	x86_set_host(name != NULL ? &other : host);
	result = work(arg);
	x86_set_host(host);
	return (result);
}
