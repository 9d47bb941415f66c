/* SPDX-License-Identifier: BSD-2-Clause */

/* Checks an event against a PMU, and finds the registers that it may use. */

#include <assert.h>
#include <inttypes.h>

#include "proto/value.h"
#include "x86/model.h"

#define UNCORE_BITS (SELECT_CODE | SELECT_EDGE | SELECT_INVERT | SELECT_CMASK)
#define METRICS_FIRST 0x8000 /* Linux's codes for PERF_METRICS start here */

/*
 * For each fixed counter, the general event that counts the same.  Where there
 * is none, or only on some CPUs, the counter is reached by its pseudo code
 * alone: event 0, with its number plus one for the unit mask.
 */
static const uint16_t equivalents[] = { 0x00c0, 0x003c, 0, 0, 0x0073, 0x019c,
	0x02c2 };

/* The bit by which CPUID says that a generic event is missing. */
static const uint8_t missing_bits[GENERICS] = { [CYCLES] = 1 << 0,
	[INSTRUCTIONS] = 1 << 1,
	[BUS_CYCLES] = 1 << 2,
	[CACHE_REFERENCES] = 1 << 3,
	[CACHE_MISSES] = 1 << 4,
	[BRANCHES] = 1 << 5,
	[BRANCH_MISSES] = 1 << 6 };

/* These explain the select bits that a PMU lacks. */
static const struct {
	enum x86_vendor vendor;
	uint64_t bits;
	const char *lack;
} lacks[] = {
	{ X86_INTEL, SELECT_ANYTHREAD, "has no AnyThread bit" },
	{ X86_INTEL, INTEL_IN_TX | INTEL_IN_TX_CP, "has no TSX filters" },
	{ X86_INTEL, INTEL_EQ, "has no eq bit" },
	{ X86_INTEL, INTEL_UMASK2, "has unit masks of 8 bits; it is too wide" },
	{ X86_AMD, SELECT_ANYTHREAD, "has no AnyThread bit" },
	{ X86_AMD, AMD_EVENT_HIGH,
	    "has event codes of 8 bits; it is too wide" },
	{ X86_AMD, SELECT_CMASK, "has a cmask of 0 to 3; it is too wide" },
	{ X86_AMD, AMD_GUEST | AMD_HOST, "cannot tell guest from host" },
};

static bool
generic_hardware(
    const struct x86_core_type *core, uint64_t config, struct x86_event *event)
{
	if (config >= GENERICS)
		return (false);
	event->select = core->uarch->generics[config];
	if (event->select == 0x0300 &&
	    (core->counters & COUNTER_BIT(COUNTER_FIXED + 2)) == 0)
		return (false);
	if ((core->missing & missing_bits[config]) == 0)
		return (event->select != 0);
	event->select = 0x7f89;
	return (config == BRANCH_MISSES &&
	    (core->uarch->quirks & QUIRK_BRANCH_MISSES) != 0);
}

bool
x86_generic(const struct x86_pmu *pmu, int core_type, bool cache,
    uint64_t config, struct x86_event *event)
{
	const struct x86_core_type *core = &pmu->core_types[core_type];

	*event = (struct x86_event){ 0 };
	if (pmu->vendor == X86_OTHER)
		return (false);
	if (!cache)
		return (generic_hardware(core, config, event));
	for (const struct x86_cache *row = core->uarch->caches;
	     row->select != 0; row++)
		if (row->config == config) {
			event->select = row->select;
			event->extra = row->extra;
			return (true);
		}
	return (false);
}

bool
x86_has_uncore(const struct x86_pmu *pmu)
{
	return ((pmu->core_types[0].counters & COUNTERS_UNCORE) != 0);
}

static int
check_bits(const struct x86_pmu *pmu, uint64_t select, uint64_t valid,
    struct fault *fault)
{
	uint64_t wrong = select & ~valid;

	if ((select & SELECT_PIN) != 0)
		return (fail(fault, FAULT_BAD_EVENT,
		    "bit 19, pin control, is never allowed; clear it"));
	for (size_t i = 0; i < nitems(lacks); i++)
		if (lacks[i].vendor == pmu->vendor &&
		    (wrong & lacks[i].bits) != 0)
			return (fail(fault, FAULT_BAD_EVENT, "%s %s",
			    pmu->title, lacks[i].lack));
	if (wrong != 0)
		return (fail(fault, FAULT_BAD_EVENT,
		    "the bits %#" PRIx64 " are reserved on %s; clear them",
		    wrong, pmu->title));
	if (pmu->vendor == X86_INTEL && (select & SELECT_ANYTHREAD) != 0 &&
	    (select & (INTEL_IN_TX | INTEL_IN_TX_CP)) != 0)
		return (fail(fault, FAULT_BAD_EVENT,
		    "the TSX filters do not combine with AnyThread; drop one"));
	return (0);
}

static const char *
extra_term(uint32_t extras)
{
	if ((extras & EXTRA_OFFCORE) != 0)
		return ("offcore_rsp");
	return (extras == EXTRA_LATENCY ? "ldlat" : "frontend");
}

/* Handles an extra value for a code that the table does not list. */
static int
encode_unlisted_extra(const struct x86_pmu *pmu, const struct x86_uarch *uarch,
    const struct x86_event *event, struct code *code, struct fault *fault)
{
	if (event->from_file && event->extras != 0)
		code->extras = event->extras & -event->extras;
	else if ((uarch->quirks & QUIRK_UNKNOWN_EXTRAS) == 0)
		return (fail(fault, FAULT_BAD_EVENT,
		    "on %s the code %#06" PRIx64 " takes no %s; remove it",
		    pmu->title, event->select & SELECT_CODE,
		    event->extras != 0 ? extra_term(event->extras) :
					 "config1"));
	return (0);
}

static int
encode_extra(const struct x86_pmu *pmu, const struct x86_uarch *uarch,
    const struct x86_event *event, struct code *code, struct fault *fault)
{
	const struct x86_extra *row = uarch->extras;
	uint64_t valid;

	code->extra = event->extra;
	while (row->code != 0 && row->code != (code->select & SELECT_CODE))
		row++;
	if (row->code == 0 ||
	    (event->extras != 0 && (event->extras & row->extra) == 0))
		return (code->extra == 0 ?
			0 :
			encode_unlisted_extra(pmu, uarch, event, code, fault));
	/* The two off-core events are one; placement chooses between them. */
	if (row->extra == EXTRA_OFFCORE_1)
		code->select = (code->select & ~SELECT_CODE) | (--row)->code;
	code->extras = row->extra | (row[1].extra & EXTRA_OFFCORE_1);
	if (event->from_file && event->extras != 0)
		code->extras &= event->extras;
	if (code->extra == 0 && (code->extra = row->implied) == 0)
		return (fail(fault, FAULT_BAD_EVENT,
		    "this event counts nothing without a value for %s; give "
		    "one, or choose unit masks",
		    extra_term(row->extra)));
	valid = row->bits != 0 ? row->bits : pmu->model->offcore;
	if ((code->extra & ~valid) != 0)
		return (fail(fault, FAULT_BAD_EVENT,
		    "%s=%#" PRIx64 " is too wide for its register, which on %s "
		    "has only the bits %#" PRIx64,
		    extra_term(row->extra), code->extra, pmu->title, valid));
	return (0);
}

static bool
matches(const struct x86_rule *rule, uint64_t select)
{
	return ((select & SELECT_EVENT) >= rule->first &&
	    (select & SELECT_EVENT) <= rule->last &&
	    (select & rule->mask) == rule->value &&
	    (!rule->several || __builtin_popcount(select & SELECT_UMASK) > 1));
}

static int
allow_general(const struct x86_pmu *pmu, const struct x86_core_type *core,
    struct code *code, struct fault *fault)
{
	const struct x86_rule *rule = core->uarch->rules;

	code->allowed = COUNTERS_GENERAL;
	for (; rule->counters != 0 || rule->refusal != NULL; rule++) {
		if (!matches(rule, code->select))
			continue;
		if (rule->refusal != NULL)
			return (fail(fault, FAULT_BAD_EVENT,
			    "on %s this event %s", pmu->title, rule->refusal));
		if ((core->uarch->quirks & QUIRK_SIX_COUNTERS) != 0 &&
		    pmu->stride == 1)
			break;
		code->allowed = rule->counters;
		code->traits = rule->traits;
		break;
	}
	if (pmu->vendor != X86_INTEL)
		return (0);
	if ((code->select & INTEL_IN_TX_CP) != 0)
		code->allowed &= COUNTER_BIT(2);
	for (size_t n = 0; n < nitems(equivalents); n++)
		if (code->select == equivalents[n])
			code->allowed |= COUNTER_BIT(COUNTER_FIXED + n);
	return (0);
}

static int
allow_fixed(struct code *code, struct fault *fault)
{
	size_t n = (code->select & SELECT_UMASK) / 256 - 1;

	if ((code->select & ~(SELECT_CODE | SELECT_ANYTHREAD)) != 0)
		return (fail(fault, FAULT_BAD_EVENT,
		    "this event is a fixed counter's, and those have no edge, "
		    "inv, cmask or TSX filter; use a general counter's event"));
	if (n < COUNTER_UNCORE - COUNTER_FIXED)
		code->allowed = COUNTER_BIT(COUNTER_FIXED + n);
	if ((code->select & SELECT_UMASK) >= METRICS_FIRST)
		code->traits = CODE_SHARE;
	/* Not every kernel knows the pseudo codes that have an equivalent. */
	if (n < nitems(equivalents) && equivalents[n] != 0)
		code->config[0] =
		    equivalents[n] | (code->select & SELECT_ANYTHREAD);
	return (0);
}

static int
encode_uncore(
    const struct x86_event *event, struct code *code, struct fault *fault)
{
	if ((event->select & ~UNCORE_BITS) != 0 || event->extra != 0)
		return (fail(fault, FAULT_BAD_EVENT,
		    "the uncore takes only event, umask, edge, inv and cmask"));
	code->config[0] = code->select;
	code->allowed = (event->select == UNCORE_CLOCK ? 0x100 : UINT64_C(0xff))
	    << COUNTER_UNCORE;
	code->traits = CODE_PACKAGE;
	return (0);
}

/* Whether neither the tables nor a file say which counters count the event. */
static bool
is_uncharted(const struct x86_pmu *pmu, const struct x86_uarch *uarch,
    const struct x86_event *event)
{
	uint64_t code = event->select &
	    (SELECT_CODE |
		(pmu->vendor == X86_AMD ? AMD_EVENT_HIGH : INTEL_UMASK2));

	if ((uarch->quirks & QUIRK_UNCHARTED) == 0 || event->limit != 0 ||
	    (pmu->vendor == X86_INTEL && (code & SELECT_EVENT) == 0))
		return (false);
	for (int i = 0; i < GENERICS; i++)
		if (code != 0 && uarch->generics[i] == code)
			return (false);
	return (true);
}

/* Whether only perf, and not the module, can count the event. */
static bool
needs_perf(const struct x86_pmu *pmu, const struct code *code, uint32_t flags)
{
	if ((code->traits & (CODE_UNCHARTED | CODE_SHARE)) != 0)
		return (true);
	if (pmu->vendor != X86_INTEL)
		return (false);
	return ((flags & ENC_SIDES) != 0 ||
	    (code->extra != 0 && code->extras == 0));
}

int
x86_encode(const struct x86_pmu *pmu, int core_type,
    const struct x86_event *event, uint32_t flags, struct code *code,
    struct fault *fault)
{
	const struct x86_core_type *core = &pmu->core_types[core_type];
	uint64_t select = event->select;

	assert(core_type >= 0 && core_type < pmu->core_type_count);
	*code = (struct code){ .valid = 1, .select = select };
	if (event->uncore)
		return (encode_uncore(event, code, fault));
	if (pmu->vendor == X86_AMD)
		select |= ((flags & ENC_GUEST_ONLY) != 0 ? AMD_GUEST : 0) |
		    ((flags & ENC_HOST_ONLY) != 0 ? AMD_HOST : 0);
	if (check_bits(pmu, select,
		core->counters != 0 ? core->select_bits : UINT64_MAX,
		fault) == -1 ||
	    encode_extra(pmu, core->uarch, event, code, fault) == -1)
		return (-1);
	code->config[0] = code->select;
	code->config[1] = code->extra;
	code->select |= select & ~event->select;
	if (pmu->vendor == X86_INTEL && (select & SELECT_EVENT) == 0 ?
		allow_fixed(code, fault) == -1 :
		allow_general(pmu, core, code, fault) == -1)
		return (-1);
	if (is_uncharted(pmu, core->uarch, event))
		code->traits |= CODE_UNCHARTED;
	/* An event file's list of general counters omits the fixed ones. */
	if (event->limit != 0)
		code->allowed &= event->limit | COUNTERS_FIXED;
	code->allowed &= core->counters & ~core->unsafe;
	if (core->counters == 0 || needs_perf(pmu, code, flags))
		code->allowed = 0;
	else if (code->allowed == 0)
		return (fail(fault, FAULT_BAD_EVENT,
		    "no counter that this %s has can count it", pmu->title));
	return (0);
}

const char *
x86_obstacle(const struct x86_pmu *pmu, const struct encoding *encoding)
{
	if (pmu->core_types[0].counters == 0)
		return ("CPUID shows no performance counters");
	for (int core_type = 0; core_type < pmu->core_type_count; core_type++) {
		const struct code *code = &encoding->codes[core_type];

		if (code->valid == 0 || code->allowed != 0)
			continue;
		if ((code->traits & CODE_UNKNOWN) != 0)
			return ("pmcd knows no code for it on this CPU");
		if ((code->traits & CODE_UNCHARTED) != 0)
			return (
			    "pmcd does not know which of this CPU's counters "
			    "can count it, so only perf can place it");
		if ((encoding->flags & ENC_SIDES) != 0)
			return ("only perf can tell guest from host on Intel");
		return ("it needs a register that only perf drives");
	}
	return (NULL);
}
