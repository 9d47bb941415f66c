/* SPDX-License-Identifier: BSD-2-Clause */

/* Encodes AMD's IBS events, and decodes the registers of their samples. */

#include "kmod/abi.h"
#include "proto/value.h"
#include "x86/ibs.h"

#define BIT(n) (UINT64_C(1) << (n))

/* These are bits of ibs_abilities. */
#define COUNTS_OPS BIT(4)
#define HAS_TARGET BIT(5)
#define LONG_PERIODS BIT(6)
#define ZEN_4 BIT(11)
#define FILTERS_LATENCY BIT(12)

#define LATENCY_STEP 128

/* The words of a sample. */
enum {
	CONTROL,
	OP_DATA_1 = 2,
	OP_DATA_2,
	OP_DATA_3,
	DATA_ADDRESS,
	BRANCH_TARGET = 7
};

#define DATA_ADDRESS_VALID BIT(17)
#define DATA_NO_BUFFER BIT(16)
#define DATA_PREFETCH BIT(21)

_Static_assert(IBS_WORDS == PMK_IBS_WORDS &&
	COUNTER_IBS - COUNTER_FIXED == PMK_IBS_FETCH - PMK_FIXED,
    "IBS is laid out as the module has it");

static const struct flag {
	enum ibs_unit unit;
	int word, bit;
	unsigned flag;
} flags[] = {
	{ IBS_FETCH, CONTROL, 50, PROTO_SAMPLE_COMPLETED },
	{ IBS_FETCH, CONTROL, 51, PROTO_SAMPLE_L1_MISS },
	{ IBS_FETCH, CONTROL, 55, PROTO_SAMPLE_L1_TLB_MISS },
	{ IBS_FETCH, CONTROL, 56, PROTO_SAMPLE_L2_TLB_MISS },
	{ IBS_FETCH, CONTROL, 58, PROTO_SAMPLE_L2_MISS },
	{ IBS_FETCH, CONTROL, 61, PROTO_SAMPLE_L3_MISS },
	{ IBS_OP, OP_DATA_1, 34, PROTO_SAMPLE_RETURN },
	{ IBS_OP, OP_DATA_1, 35, PROTO_SAMPLE_TAKEN },
	{ IBS_OP, OP_DATA_1, 36, PROTO_SAMPLE_MISPREDICTED },
	{ IBS_OP, OP_DATA_1, 37, PROTO_SAMPLE_BRANCH },
	{ IBS_OP, OP_DATA_3, 0, PROTO_SAMPLE_LOAD },
	{ IBS_OP, OP_DATA_3, 1, PROTO_SAMPLE_STORE },
	{ IBS_OP, OP_DATA_3, 2, PROTO_SAMPLE_L1_TLB_MISS },
	{ IBS_OP, OP_DATA_3, 3, PROTO_SAMPLE_L2_TLB_MISS },
	{ IBS_OP, OP_DATA_3, 7, PROTO_SAMPLE_L1_MISS },
	{ IBS_OP, OP_DATA_3, 20, PROTO_SAMPLE_L2_MISS },
};

uint64_t
ibs_counters(const struct x86_pmu *pmu)
{
	return ((uint64_t)(pmu->ibs_abilities >> 1 & 0x3) << COUNTER_IBS);
}

/* perf takes the same bits in config, but the latency in config1. */
const char *
ibs_encode(
    const struct x86_pmu *pmu, const struct ibs_event *event, struct code *code)
{
	uint64_t options = event->unit == IBS_FETCH ?
	    (event->randomize ? BIT(57) : 0) |
		(event->l3_misses ? BIT(59) : 0) :
	    (event->count_ops ? BIT(19) : 0) | (event->l3_misses ? BIT(16) : 0);

	*code = (struct code){ .valid = 1,
		.config = { options, event->latency },
		.select = options,
		.allowed = COUNTER_BIT(COUNTER_IBS + event->unit) };
	if (event->latency != 0)
		code->select |=
		    BIT(63) | (event->latency / LATENCY_STEP - 1) << 59;
	if ((ibs_counters(pmu) & code->allowed) == 0)
		return (pmu->vendor == X86_AMD && pmu->guest ?
			"the hypervisor does not offer IBS" :
			"this CPU has no IBS, which is AMD's since family 10h");
	if (event->count_ops && (pmu->ibs_abilities & COUNTS_OPS) == 0)
		return (
		    "this revision of IBS counts only cycles; drop opcount");
	if (event->l3_misses && (pmu->ibs_abilities & ZEN_4) == 0)
		return (
		    "IBS picks out L3 misses only since Zen 4; drop l3miss");
	if (event->latency != 0 && (pmu->ibs_abilities & FILTERS_LATENCY) == 0)
		return (
		    "IBS picks out slow loads only since Zen 5; drop ldlat");
	return (NULL);
}

/* The minimum prevents interrupt storms; the hardware allows less. */
struct periods
ibs_periods(const struct x86_pmu *pmu, enum ibs_unit unit)
{
	bool longer =
	    unit == IBS_OP && (pmu->ibs_abilities & LONG_PERIODS) != 0;

	return ((struct periods){
	    1000016, 1024, longer ? 0x7fffff0 : 0xffff0, 16 });
}

static void
set_detail(struct details *details, enum proto_detail detail, uint64_t value)
{
	details->given |= 1U << detail;
	details->values[detail] = value;
}

/* Returns the flags that this CPU reserves, or that errata make unreliable. */
static unsigned
invalid_flags(
    const struct x86_pmu *pmu, enum ibs_unit unit, const uint64_t *words)
{
	bool erratum_1293 = pmu->family == 0x19 && pmu->model_number < 0x10 &&
	    unit == IBS_OP &&
	    (words[OP_DATA_3] & (DATA_NO_BUFFER | DATA_PREFETCH)) != 0;

	return (
	    (pmu->family < 0x17 || erratum_1293 ? PROTO_SAMPLE_L2_MISS : 0) |
	    ((pmu->ibs_abilities & ZEN_4) == 0 ? PROTO_SAMPLE_L3_MISS : 0));
}

static void
decode(const struct x86_pmu *pmu, enum ibs_unit unit,
    const uint64_t words[IBS_WORDS], struct details *details)
{
	const unsigned missed_load = PROTO_SAMPLE_LOAD | PROTO_SAMPLE_L1_MISS;
	unsigned set = 0;

	for (const struct flag *f = flags; f < flags + nitems(flags); f++)
		if (f->unit == unit && (words[f->word] & BIT(f->bit)) != 0)
			set |= f->flag;
	details->given = 0;
	set_detail(details, PROTO_DETAIL_FLAGS,
	    set & ~invalid_flags(pmu, unit, words));
	set_detail(details, PROTO_DETAIL_LATENCY,
	    (unit == IBS_FETCH ? words[CONTROL] >> 32 :
				 words[OP_DATA_1] >> 16) &
		0xffff);
	if (unit == IBS_FETCH)
		return;
	if ((set & missed_load) == missed_load)
		set_detail(details, PROTO_DETAIL_MISS_LATENCY,
		    words[OP_DATA_3] >> 32 & 0xffff);
	if ((words[OP_DATA_3] & DATA_ADDRESS_VALID) != 0)
		set_detail(
		    details, PROTO_DETAIL_DATA_ADDRESS, words[DATA_ADDRESS]);
	if ((set & PROTO_SAMPLE_BRANCH) != 0 &&
	    (pmu->ibs_abilities & HAS_TARGET) != 0 && words[BRANCH_TARGET] != 0)
		set_detail(
		    details, PROTO_DETAIL_BRANCH_TARGET, words[BRANCH_TARGET]);
}

bool
ibs_decode_sample(const struct x86_pmu *pmu, const uint64_t words[IBS_WORDS],
    struct record *record)
{
	const struct encoding *encoding = &record->sample_event->encoding;

	decode(
	    pmu, code_ibs_unit(&encoding->codes[0]), words, &record->details);
	return ((encoding->flags &
		    (record->mode == PROTO_MODE_USER ? ENC_USER :
						       ENC_KERNEL)) != 0);
}
