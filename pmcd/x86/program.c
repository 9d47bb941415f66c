/* SPDX-License-Identifier: BSD-2-Clause */

/* Checks that groups fit, and gives the register values for placed events. */

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "x86/ibs.h"
#include "x86/model.h"
#include "x86/program.h"

#define UNCORE_GENERAL (UNCORE_COUNTERS - 1)
#define UNCORE_GLOBAL_MSR 0x391

_Static_assert(EXTRA_OFFCORE_0 == 1 << PMK_OFFCORE_0 &&
	EXTRA_OFFCORE_1 == 1 << PMK_OFFCORE_1 &&
	EXTRA_LATENCY == 1 << PMK_LATENCY &&
	EXTRA_FRONTEND == 1 << PMK_FRONTEND && EXTRAS_MAX == PMK_EXTRAS,
    "the extra registers are numbered as the module has them");

_Static_assert(CORE_TYPES_MAX == PMK_KINDS, "so are the core types");

uint64_t
x86_from_module(uint32_t set)
{
	return ((set & (COUNTER_BIT(PMK_FIXED) - 1)) |
	    (uint64_t)(set >> PMK_FIXED) << COUNTER_FIXED);
}

static uint64_t
safe_counters(const struct x86_pmu *pmu, int core_type)
{
	return ((pmu->core_types[core_type].counters | ibs_counters(pmu)) &
	    ~pmu->core_types[core_type].unsafe);
}

void
x86_empty_placement(const struct x86_pmu *pmu, int core_type, bool sibling,
    uint64_t held, const struct encoding *const *live, size_t count,
    struct placement *p)
{
	const struct x86_core_type *core = &pmu->core_types[core_type];

	place_init(p, safe_counters(pmu, core_type) & ~held);
	if (cpus_next(&pmu->siblings, 0) == -1)
		return;
	for (size_t i = 0; i < count; i++) {
		const struct code *code = &live[i]->codes[core_type];

		if ((code->traits & CODE_LEAKS) != 0) {
			p->leaky = COUNTER_BIT(sibling);
			p->usable &= ~COUNTER_BIT(!sibling);
		}
		if ((core->uarch->quirks & QUIRK_SHARED_EXTRAS) != 0)
			(void)place_reserve(p, code);
	}
}

static int
never_fits(const struct x86_pmu *pmu, uint64_t usable,
    const struct code *const *codes, size_t count, struct fault *fault)
{
	char list[COUNTER_LIST_MAX];
	struct placement p;
	uint64_t wanted = 0;

	place_init(&p, usable);
	for (size_t i = 0; i < count; i++) {
		wanted |= codes[i]->allowed;
		if (!place_reserve(&p, codes[i]))
			return (fail(fault, FAULT_BAD_EVENT,
			    "the group can never fit on %s: its events need "
			    "more different values than there are extra "
			    "registers; split it",
			    pmu->title));
	}
	return (fail(fault, FAULT_BAD_EVENT,
	    "the group can never fit on %s: its %zu events cannot each have "
	    "one of the counters %s that may count them; split it, or add :W",
	    pmu->title, count, counter_list(wanted & usable, list)));
}

int
x86_check_group(const struct x86_pmu *pmu, int core_type,
    const struct placement *empty, const struct code *const *codes,
    size_t count, struct fault *fault)
{
	uint64_t all = safe_counters(pmu, core_type), held = 0;
	char list[COUNTER_LIST_MAX];
	struct placement p = *empty;

	for (size_t i = 1; i < count; i++)
		if (((codes[i]->allowed & COUNTERS_UNCORE) != 0) !=
		    ((codes[0]->allowed & COUNTERS_UNCORE) != 0))
			return (fail(fault, FAULT_BAD_EVENT,
			    "the uncore shares no group with the core's "
			    "events; split the group"));
	if (place_add(&p, codes, count))
		return (0);
	place_init(&p, all);
	if (!place_add(&p, codes, count))
		return (never_fits(pmu, all, codes, count, fault));
	for (size_t i = 0; i < count; i++) {
		held |= codes[i]->allowed;
		if ((codes[i]->traits & CODE_PAIR) != 0)
			held |= codes[i]->allowed << 1;
	}
	held &= all & ~empty->usable;
	if (held == 0 || empty->leaky != UINT64_MAX)
		return (fail(fault, FAULT_BUSY,
		    "it does not fit beside the live events, as on %s a core's "
		    "two threads share registers; split the group, or turn "
		    "Hyper-Threading off",
		    pmu->title));
	return (fail(fault, FAULT_BUSY,
	    "it does not fit while firmware or another agent holds counter "
	    "%s; split the group, or free the counter",
	    counter_list(held, list)));
}

uint64_t
x86_select(const struct x86_pmu *pmu, int core_type,
    const struct encoding *encoding, int extra)
{
	const struct x86_extra *row = pmu->core_types[core_type].uarch->extras;
	uint64_t select = encoding->codes[core_type].select | SELECT_ENABLE;

	if (code_is_ibs(&encoding->codes[core_type]))
		return (encoding->codes[core_type].select);
	if ((encoding->codes[core_type].allowed & COUNTERS_UNCORE) != 0)
		return (select);
	/* Each off-core register has an event code of its own. */
	for (; extra == PMK_OFFCORE_1 && row->code != 0; row++)
		if (row->extra == EXTRA_OFFCORE_1)
			select = (select & ~SELECT_CODE) | row->code;
	return (select | ((encoding->flags & ENC_USER) != 0 ? SELECT_USER : 0) |
	    ((encoding->flags & ENC_KERNEL) != 0 ? SELECT_KERNEL : 0));
}

struct pmk_setting *
x86_setting(const struct x86_pmu *pmu, int core_type, const struct placement *p,
    size_t n, const struct encoding *encoding, struct pmk_slice *slice)
{
	int counter = place_counter(p, n), extra = place_extra(p, n);
	const struct code *code = &encoding->codes[core_type];
	struct pmk_setting *setting;

	if (counter >= COUNTER_UNCORE)
		return (NULL);
	if (counter >= COUNTER_FIXED)
		counter += PMK_FIXED - COUNTER_FIXED;
	assert((slice->counters & 1U << counter) == 0);
	slice->counters |= 1U << counter;
	if (extra != -1)
		slice->extra[extra] = code->extra;
	setting = &slice->settings[counter];
	setting->select = x86_select(pmu, core_type, encoding, extra);
	setting->flags = (code->traits & CODE_PAIR) != 0 ? PMK_PAIR : 0;
	return (setting);
}

static struct x86_counter
uncore_counter(int n)
{
	bool fixed = n == UNCORE_GENERAL;

	return ((struct x86_counter){ .control_msr = fixed ? 0x395 : 0x3c0 + n,
	    .control_mask = UINT64_MAX,
	    .running_mask = fixed ? 1 : SELECT_ENABLE,
	    .counter_msr = fixed ? 0x394 : 0x3b0 + n,
	    .width = 48 });
}

uint64_t
x86_uncore_control(const struct code *code)
{
	return (
	    code->select == UNCORE_CLOCK ? 1 : code->select | SELECT_ENABLE);
}

struct pmk_op
x86_uncore_enable(uint64_t counters)
{
	uint64_t own = counters >> COUNTER_UNCORE;

	return ((struct pmk_op){ PMK_OP_WRITE, UNCORE_GLOBAL_MSR,
	    (own & 0xff) | own >> UNCORE_GENERAL << 32 });
}

void
x86_counter(const struct x86_pmu *pmu, int core_type, int counter,
    struct x86_counter *out)
{
	int fixed = counter - COUNTER_FIXED;

	if (counter >= COUNTER_UNCORE)
		*out = uncore_counter(counter - COUNTER_UNCORE);
	else if (fixed >= 0)
		*out = (struct x86_counter){ .control_msr = 0x38d,
			.control_mask = UINT64_C(0xf) << 4 * fixed,
			.running_mask = UINT64_C(0x3) << 4 * fixed,
			.counter_msr = pmu->version >= 6 ? 0x1980 + 4 * fixed :
							   0x309 + fixed,
			.width = pmu->core_types[core_type].fixed_width };
	else
		*out = (struct x86_counter){ .control_msr = pmu->select_msr +
			    counter * pmu->stride,
			.control_mask = UINT64_MAX,
			.running_mask = SELECT_ENABLE,
			.counter_msr = pmu->counter_msr + counter * pmu->stride,
			.width = pmu->core_types[core_type].width };
	/* P6's counters share an enable bit, so only the ring bits show use. */
	if ((pmu->model->flags & MODEL_P6) != 0 && pmu->version == 0)
		out->running_mask = SELECT_USER | SELECT_KERNEL;
	counter_name(counter, out->name);
}

uint32_t
x86_extra_msr(int extra)
{
	static const uint32_t addresses[EXTRAS_MAX] = { 0x1a6, 0x1a7, 0x3f6,
		0x3f7 };

	assert(extra >= 0 && extra < EXTRAS_MAX);
	return (addresses[extra]);
}
