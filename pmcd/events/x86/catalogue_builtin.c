/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The catalogue of names that need no file and no library: Intel's
 * architectural events, some that libpfm4 lacks or spells differently from the
 * manuals, and the commonest of Zen's under the names in AMD's manuals.
 */

#include <string.h>

#include "events/x86/catalogue.h"
#include "proto/value.h"
#include "x86/model.h"

#define SLOTS 0x0400 /* only some cores have its counter */

#define NHM "nhm nhm_ex"
#define NHM_WSM NHM " wsm wsm_dp"
#define SNB_SKL "snb snb_ep ivb ivb_ep hsw hsw_ep bdw bdw_ep skl skx clx"
#define SNB_SPR SNB_SKL " icl icx spr"
#define ZEN2_3 "amd64_fam17h_zen2 amd64_fam19h_zen3"
#define ZEN4_5 "amd64_fam19h_zen4 amd64_fam1ah_zen5"
#define ZEN6 "amd64_fam1ah_zen6"
#define ZEN3_5 "amd64_fam19h_zen3 " ZEN4_5
#define ZEN1_3 "amd64_fam17h_zen1 " ZEN2_3
#define ZEN4_6 ZEN4_5 " " ZEN6
#define ZEN3_6 ZEN3_5 " " ZEN6
#define ZEN ZEN1_3 " " ZEN4_6 " amd64_zen"

#define ALL_FLOPS "SSE and AVX floating-point operations retired"

/* The first row that matches both the name and the model is used. */
static const struct row {
	const char *models; /* NULL for Intel's from Core Duo on */
	const char *name;
	uint64_t select, extra;
	const char *description;
} rows[] = {
	/* clang-format off */
	{ NHM, "INST_RETIRED.ANY_P", 0x01c0, 0, "Instructions retired" },
	{ NHM, "BR_INST_RETIRED.ALL_BRANCHES", 0x04c4, 0, "Branches retired" },
	{ NHM, "MACRO_INSTS.FUSIONS_DECODED", 0x01a6, 0,
	    "Instructions fused in the decoder" },
	{ NHM, "UOPS_EXECUTED.CORE_STALL_CYCLES", 0x1a03fb1, 0,
	    "Cycles in which neither thread executed a micro-op" },
	{ NHM, "UOPS_EXECUTED.CORE_STALL_COUNT", 0x1a43fb1, 0,
	    "Times that both threads stopped executing micro-ops" },
	{ SNB_SKL, "OFFCORE_RESPONSE.DEMAND_DATA_RD.ANY_RESPONSE", 0x01b7,
	    0x10001, "Demand data reads that left the core" },
	{ SNB_SKL, "OFFCORE_RESPONSE.DEMAND_RFO.ANY_RESPONSE", 0x01b7, 0x10002,
	    "Demand reads for ownership that left the core" },
	{ SNB_SKL, "OFFCORE_RESPONSE.DEMAND_CODE_RD.ANY_RESPONSE", 0x01b7,
	    0x10004, "Demand instruction fetches that left the core" },
	{ "hsw", "OFFCORE_RESPONSE.DEMAND_DATA_RD.L3_MISS.LOCAL_DRAM", 0x01b7,
	    0x100400001, "Demand data reads that local memory served" },
	{ "hsw hsw_ep bdw bdw_ep", "UOPS_RETIRED.TOTAL_CYCLES", 0x108001c2, 0,
	    "Cycles, counted by the event for micro-ops retired" },
	{ "skl skx clx", "UOPS_RETIRED.TOTAL_CYCLES", 0x108002c2, 0,
	    "Cycles, counted by the event for micro-ops retired" },
	{ "skl skx clx", "UOPS_RETIRED.STALL_CYCLES", 0x018002c2, 0,
	    "Cycles in which no micro-op retired" },

	{ NULL, "INST_RETIRED.ANY", 0x0100, 0,
	    "Instructions retired, on the fixed counter" },
	{ NULL, "INST_RETIRED.ANY_P", 0x00c0, 0, "Instructions retired" },
	{ NULL, "CPU_CLK_UNHALTED.THREAD", 0x0200, 0,
	    "Core clock cycles, on the fixed counter" },
	{ NULL, "CPU_CLK_UNHALTED.THREAD_P", 0x003c, 0, "Core clock cycles" },
	{ NULL, "CPU_CLK_UNHALTED.THREAD_P_ANY", 0x20003c, 0,
	    "Cycles in which either of the core's threads ran" },
	{ NULL, "CPU_CLK_UNHALTED.REF_TSC", 0x0300, 0,
	    "Unhalted cycles at the rate of the TSC" },
	{ NULL, "LONGEST_LAT_CACHE.REFERENCE", 0x4f2e, 0,
	    "Accesses to the last-level cache" },
	{ NULL, "LONGEST_LAT_CACHE.MISS", 0x412e, 0,
	    "Misses in the last-level cache" },
	{ NULL, "BR_INST_RETIRED.ALL_BRANCHES", 0x00c4, 0, "Branches retired" },
	{ NULL, "BR_MISP_RETIRED.ALL_BRANCHES", 0x00c5, 0,
	    "Mispredicted branches retired" },
	{ NULL, "UNHALTED_REFERENCE_CYCLES", 0x0300, 0,
	    "Unhalted cycles at the rate of the TSC" },
	{ NULL, "INSTRUCTION_RETIRED", 0x00c0, 0, "Instructions retired" },
	{ NULL, "INSTRUCTIONS_RETIRED", 0x00c0, 0, "Instructions retired" },
	{ NULL, "LLC_REFERENCES", 0x4f2e, 0,
	    "Accesses to the last-level cache" },
	{ NULL, "BRANCH_INSTRUCTIONS_RETIRED", 0x00c4, 0, "Branches retired" },
	{ NULL, "MISPREDICTED_BRANCH_RETIRED", 0x00c5, 0,
	    "Mispredicted branches retired" },
	{ NULL, "TOPDOWN.SLOTS", SLOTS, 0,
	    "Pipeline slots, on the fixed counter" },
	{ NULL, "slots", SLOTS, 0, "Pipeline slots, on the fixed counter" },

	{ ZEN, "ls_not_halted_cyc", 0x0076, 0, "Core clock cycles" },
	{ ZEN, "ex_ret_instr", 0x00c0, 0, "Instructions retired" },
	{ ZEN1_3, "ex_ret_cops", 0x00c1, 0, "Macro-ops retired" },
	{ ZEN3_6, "ex_ret_ops", 0x00c1, 0, "Macro-ops retired" },
	{ ZEN, "ex_ret_brn", 0x00c2, 0, "Branches retired" },
	{ ZEN, "ex_ret_brn_misp", 0x00c3, 0, "Mispredicted branches retired" },
	{ ZEN, "ex_ret_brn_tkn", 0x00c4, 0, "Taken branches retired" },
	{ ZEN, "ex_ret_brn_tkn_misp", 0x00c5, 0,
	    "Mispredicted taken branches retired" },
	{ ZEN, "ex_ret_near_ret", 0x00c8, 0, "Near returns retired" },
	{ ZEN, "ex_ret_near_ret_mispred", 0x00c9, 0,
	    "Mispredicted near returns retired" },
	{ ZEN, "ex_ret_cond", 0x00d1, 0, "Conditional branches retired" },
	{ ZEN, "ex_div_busy", 0x00d3, 0, "Cycles in which the divider worked" },
	{ ZEN, "ex_div_count", 0x00d4, 0, "Divisions executed" },
	{ ZEN1_3, "ex_ret_fus_brnch_inst", 0x1000000d0, 0,
	    "Fused branch instructions retired" },
	{ ZEN1_3, "ex_tagged_ibs_ops.ibs_count_rollover", 0x1000004cf, 0,
	    "Times that IBS could not tag an op, as the last had not retired" },
	{ ZEN, "ls_dispatch.ld_dispatch", 0x0129, 0, "Loads dispatched" },
	{ ZEN, "ls_dispatch.store_dispatch", 0x0229, 0, "Stores dispatched" },
	{ ZEN, "ls_l1_d_tlb_miss.all", 0xff45, 0, "Misses in the L1 data TLB" },
	{ ZEN, "ls_l1_d_tlb_miss.tlb_reload_1g_l2_miss", 0x8045, 0,
	    "Misses in both data TLBs for a 1 GiB page" },
	{ ZEN, "l2_request_g1.rd_blk_l", 0x8060, 0,
	    "Reads that the data cache sent to the L2" },
	{ ZEN, "l2_cache_req_stat.ic_dc_miss_in_l2", 0x0964, 0,
	    "Demand requests that missed the L2" },
	{ ZEN1_3, "fp_ret_sse_avx_ops.all", 0xff03, 0, ALL_FLOPS },
	{ "amd64_fam19h_zen4", "fp_ret_sse_avx_ops.all", 0x1f03, 0, ALL_FLOPS },
	/* From Zen 5 on, the top three bits choose one type of operand. */
	{ ZEN, "fp_ret_sse_avx_ops.all", 0x0f03, 0, ALL_FLOPS },
	{ ZEN2_3 " " ZEN4_6, "fp_ret_sse_avx_ops.add_sub_flops", 0x0103, 0,
	    "SSE and AVX additions and subtractions retired" },
	{ ZEN2_3, "de_dis_uop_queue_empty_di0", 0x00a9, 0,
	    "Cycles in which the op queue was empty" },
	{ ZEN3_5, "op_cache_hit_miss.op_cache_hit", 0x20000038f, 0,
	    "Hits in the op cache" },
	{ ZEN3_5, "ic_tag_hit_miss.instruction_cache_hit", 0x10000078e, 0,
	    "Hits in the instruction cache" },
	{ ZEN4_6, "de_no_dispatch_per_slot.no_ops_from_frontend", 0x1000001a0,
	    0, "Dispatch slots that the front end left empty" },
	{ ZEN4_6, "de_no_dispatch_per_slot.backend_stalls", 0x100001ea0, 0,
	    "Dispatch slots lost to a stalled back end" },
	{ ZEN4_6, "de_no_dispatch_per_slot.smt_contention", 0x1000060a0, 0,
	    "Dispatch slots that went to the other thread" },
	{ ZEN4_6, "de_src_op_disp.all", 0x07aa, 0, "Ops dispatched" },
	{ ZEN6, "ex_ret_brn_cond", 0x00d1, 0, "Conditional branches retired" },
	{ ZEN6, "ls_dispatch.pure_ld", 0x0129, 0, "Loads dispatched" },
	{ ZEN6, "ls_dispatch.pure_st", 0x0229, 0, "Stores dispatched" },
	{ ZEN6, "op_cache_hit_miss.hit", 0x20000038f, 0,
	    "Hits in the op cache" },
	/* clang-format on */
};

/* These names are followed by a latency threshold, as in ..._GT_32. */
static const struct row thresholds[] = {
	{ NHM_WSM, "MEM_INST_RETIRED.LATENCY_ABOVE_THRESHOLD", 0x100b, 0,
	    NULL },
	{ SNB_SPR, "MEM_TRANS_RETIRED.LOAD_LATENCY_GT", 0x01cd, 0, NULL },
};

static bool
applies(const struct row *row, const struct lookup *lookup)
{
	const struct x86_pmu *pmu = lookup->pmu;

	if (row->select == SLOTS &&
	    (pmu->core_types[lookup->core_type].counters &
		COUNTER_BIT(COUNTER_FIXED + 3)) == 0)
		return (false);
	if (row->models != NULL)
		return (syntax_has_word(row->models, pmu->name));
	return (
	    pmu->vendor == X86_INTEL && (pmu->model->flags & MODEL_P6) == 0);
}

static const struct row *
find_row(const struct lookup *lookup)
{
	for (size_t i = 0; i < nitems(rows); i++)
		if (syntax_same(rows[i].name, lookup->name) &&
		    applies(&rows[i], lookup))
			return (&rows[i]);
	return (NULL);
}

/* CPUID may mark an architectural event absent, or an erratum replace it. */
static int
check_architectural(
    const struct lookup *lookup, struct x86_event *event, struct fault *fault)
{
	for (int i = 0; i < BUS_CYCLES; i++)
		if (x86_architectural.generics[i] == event->select &&
		    !x86_generic(
			lookup->pmu, lookup->core_type, false, i, event))
			return (fail(fault, FAULT_BAD_EVENT,
			    "CPUID says that this CPU lacks the event"));
	return (1);
}

int
builtin_find(
    const struct lookup *lookup, struct x86_event *event, struct fault *fault)
{
	const struct row *row = find_row(lookup);
	const char *rest;

	if (row != NULL) {
		event->select = row->select;
		event->extra = row->extra;
		return (row->models == NULL ?
			check_architectural(lookup, event, fault) :
			1);
	}
	for (row = thresholds; row < thresholds + nitems(thresholds); row++)
		if ((rest = syntax_after(lookup->name, row->name)) != NULL &&
		    applies(row, lookup) &&
		    syntax_number(rest, &event->extra)) {
			event->select = row->select;
			return (1);
		}
	return (0);
}

bool
builtin_list(const struct lookup *lookup, size_t n, catalogue_visitor *visit,
    void *argument)
{
	struct lookup named = *lookup;

	if (n >= nitems(rows))
		return (false);
	named.name = rows[n].name;
	if (applies(&rows[n], lookup) && find_row(&named) == &rows[n])
		visit(rows[n].name, rows[n].description, argument);
	return (true);
}
