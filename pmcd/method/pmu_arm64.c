/* SPDX-License-Identifier: BSD-2-Clause */

/* Describes arm64's PMUs and event numbers in replies. */

#include <strings.h>

#include "arm64/pmu.h"
#include "core/counter_names.h"
#include "events/arch.h"
#include "method/pmu_arch.h"

/* Whether the last plan has more events than counters. */
static bool crowded;

/* Linux does not say whether there is a hypervisor, or how wide a counter is.
 */
void
pmu_arch_write_description(struct buf *out, bool present)
{
	(void)out, (void)present;
}

void
pmu_arch_write_code(struct buf *out, const struct encoding *encoding, int type)
{
	const struct code *code = &encoding->codes[type];
	bool core = encoding->class == EVENT_CORE;
	char name[COUNTER_NAME_MAX];

	if (core && (code->traits & CODE_UNKNOWN) == 0)
		jw_hex(out, "select", code->select);
	else
		jw_null(out, "select");
	if (core && code->config[1] != 0)
		jw_hex(out, "extra", code->config[1]);
	else
		jw_null(out, "extra");
	jw_array(out, "allowed");
	for (uint64_t set = code->allowed; set != 0; set &= set - 1)
		jw_string(out, NULL, counter_name(__builtin_ctzll(set), name));
	jw_array_end(out);
	if (core && arm64_host()->core_type_count > 1)
		jw_string(out, "core", arch_hybrid_pmu(type));
}

int
pmu_arch_plan(const struct event_list *list, struct fault *fault)
{
	(void)fault;
	crowded = !arch_group_fits(list);
	return (0);
}

void
pmu_arch_write_planned(
    struct buf *out, const struct event_list *list, size_t n, int type)
{
	const struct event_spec *spec = &list->specs[n];
	bool core = spec->encoding.class == EVENT_CORE;

	pmu_arch_write_code(out, &spec->encoding, type);
	jw_null(out, "counter");
	jw_flag(out, "multiplexed",
	    core && crowded && spec->unsupported == NULL &&
		(spec->encoding.flags & ENC_PINNED) == 0);
	jw_string(out, "note",
	    spec->unsupported != NULL ? spec->unsupported :
		core		      ? "the kernel chooses its counter" :
					NEEDS_NO_COUNTER);
}

/* What an Arm core has depends on how it was built, so no table can tell. */
int
pmu_pretend(
    const char *name, int (*work)(void *), void *arg, struct fault *fault)
{
	struct arch_pmu host = arch_host_pmu();

	if (name == NULL || strcasecmp(name, host.name) == 0 ||
	    strcasecmp(name, host.id) == 0)
		return (work(arg));
	return (fail(fault, FAULT_UNSUPPORTED,
	    "on arm64, pmcd knows only this machine's PMU, %s; name no other",
	    host.name));
}
