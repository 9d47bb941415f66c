/* SPDX-License-Identifier: BSD-2-Clause */

/* The catalogue of P6's events, from the Pentium Pro to the Pentium III. */

#include <stdio.h>
#include <string.h>

#include "events/x86/catalogue.h"
#include "proto/value.h"
#include "x86/model.h"

struct mask {
	const char *name;
	uint8_t bits;
};

struct masks {
	bool combine;
	uint8_t unnamed; /* the unit mask when none is named */
	struct mask masks[7];
};

/* clang-format off */
static const struct masks none = { false, 0, { { 0 } } },
    mesi = { true, 0x0f, { { "M", 8 }, { "E", 4 }, { "S", 2 }, { "I", 1 } } },
    agent = { false, 0, { { "SELF", 0 }, { "ANY", 0x20 } } },
    hint = { false, 0, { { "NTA", 0 }, { "T1", 1 }, { "T2", 2 },
	{ "WOS", 3 } } },
    mmx = { true, 0x3f, { { "PK_MUL", 0x01 }, { "PK_SHIFT", 0x02 },
	{ "PK_OP", 0x04 }, { "UNPK_OP", 0x08 }, { "PK_LOG", 0x10 },
	{ "PK_ARITH", 0x20 } } },
    way = { false, 0, { { "TO", 0 }, { "FROM", 1 } } },
    segment = { true, 0x0f, { { "ES", 1 }, { "DS", 2 }, { "FS", 4 },
	{ "GS", 8 }, { "ANY", 0x0f } } },
    scalar = { false, 0, { { "SC", 1 } } };

/* The alias is the spelling in Intel's manual, where that differs. */
static const struct row {
	uint8_t event;
	const char *name, *alias;
	const struct masks *masks;
	const char *description;
} rows[] = {
	{ 0x03, "LD_BLOCKS", NULL, &none, "Loads blocked by earlier stores" },
	{ 0x04, "SB_DRAINS", NULL, &none, "Cycles draining the store buffer" },
	{ 0x05, "MISALIGN_MEM_REF", NULL, &none, "Misaligned data accesses" },
	{ 0x06, "SEGMENT_REG_LOADS", NULL, &none, "Segment register loads" },
	{ 0x07, "EMON_KNI_PREF_DISPATCHED", NULL, &hint,
	    "SSE prefetches and weakly ordered stores dispatched" },
	{ 0x10, "FP_COMP_OPS_EXE", NULL, &none,
	    "Floating-point computations executed" },
	{ 0x11, "FP_ASSIST", NULL, &none,
	    "Floating-point cases left to microcode" },
	{ 0x12, "MUL", NULL, &none, "Multiplications" },
	{ 0x13, "DIV", NULL, &none, "Divisions" },
	{ 0x14, "CYCLES_DIV_BUSY", NULL, &none, "Cycles of a busy divider" },
	{ 0x21, "L2_ADS", NULL, &none, "L2 address strobes" },
	{ 0x22, "L2_DBUS_BUSY", NULL, &none, "Cycles of a busy L2 data bus" },
	{ 0x23, "L2_DBUS_BUSY_RD", NULL, &none,
	    "Cycles of the L2 data bus carrying reads" },
	{ 0x24, "L2_LINES_IN", NULL, &none, "Lines brought into the L2" },
	{ 0x25, "L2_LINES_INM", "L2_M_LINES_INM", &none,
	    "Modified lines brought into the L2" },
	{ 0x26, "L2_LINES_OUT", NULL, &none, "Lines that left the L2" },
	{ 0x27, "L2_LINES_OUTM", "L2_M_LINES_OUTM", &none,
	    "Modified lines that left the L2" },
	{ 0x28, "L2_IFETCH", NULL, &mesi, "L2 instruction fetches" },
	{ 0x29, "L2_LD", NULL, &mesi, "L2 data loads" },
	{ 0x2a, "L2_ST", NULL, &mesi, "L2 data stores" },
	{ 0x2e, "L2_RQSTS", NULL, &mesi, "L2 requests" },
	{ 0x43, "DATA_MEM_REFS", NULL, &none, "Loads and stores" },
	{ 0x45, "DCU_LINES_IN", NULL, &none,
	    "Lines brought into the data cache" },
	{ 0x46, "DCU_M_LINES_IN", NULL, &none,
	    "Modified lines brought into the data cache" },
	{ 0x47, "DCU_M_LINES_OUT", NULL, &none,
	    "Modified lines that left the data cache" },
	{ 0x48, "DCU_MISS_OUTSTANDING", NULL, &none,
	    "Open data cache misses, summed over cycles" },
	{ 0x4b, "EMON_KNI_PREF_MISS", NULL, &hint,
	    "SSE prefetches and weakly ordered stores that missed all caches" },
	{ 0x60, "BUS_REQ_OUTSTANDING", NULL, &none,
	    "Open bus requests, summed over cycles" },
	{ 0x61, "BUS_BNR_DRV", NULL, &none, "Bus cycles driving BNR" },
	{ 0x62, "BUSDRDY_CLOCKS", "BUS_DRDY_CLOCKS", &agent,
	    "Bus cycles with DRDY asserted" },
	{ 0x63, "BUS_LOCK_CLOCKS", NULL, &agent,
	    "Bus cycles with LOCK asserted" },
	{ 0x64, "BUS_TRAN_RCV", "BUS_DATA_RCV", &none,
	    "Bus cycles receiving data" },
	{ 0x65, "BUS_TRAN_BRD", NULL, &agent, "Burst reads on the bus" },
	{ 0x66, "BUS_TRAN_RFO", "BUS_TRANS_RFO", &agent,
	    "Reads for ownership on the bus" },
	{ 0x67, "BUS_TRAN_WB", "BUS_TRANS_WB", &agent,
	    "Write-backs on the bus" },
	{ 0x68, "BUS_TRAN_IFETCH", NULL, &agent,
	    "Instruction fetches on the bus" },
	{ 0x69, "BUS_TRAN_INVAL", NULL, &agent, "Invalidations on the bus" },
	{ 0x6a, "BUS_TRAN_PWR", NULL, &agent, "Partial writes on the bus" },
	{ 0x6b, "BUS_TRAN_P", "BUS_TRANS_P", &agent,
	    "Partial transactions on the bus" },
	{ 0x6c, "BUS_TRAN_IO", "BUS_TRANS_IO", &agent,
	    "I/O transactions on the bus" },
	{ 0x6d, "BUS_TRAN_DEF", NULL, &agent,
	    "Deferred transactions on the bus" },
	{ 0x6e, "BUS_TRAN_BURST", NULL, &agent,
	    "Burst transactions on the bus" },
	{ 0x6f, "BUS_TRAN_MEM", NULL, &agent,
	    "Memory transactions on the bus" },
	{ 0x70, "BUS_TRAN_ANY", NULL, &agent, "All transactions on the bus" },
	{ 0x79, "CPU_CLK_UNHALTED", NULL, &none, "Core clock cycles" },
	{ 0x7a, "BUS_HIT_DRV", NULL, &none, "Bus cycles driving HIT" },
	{ 0x7b, "BUS_HITM_DRV", NULL, &none, "Bus cycles driving HITM" },
	{ 0x7e, "BUS_SNOOP_STALL", NULL, &none, "Cycles of a snoop stall" },
	{ 0x80, "IFU_IFETCH", NULL, &none, "Instruction fetches" },
	{ 0x81, "IFU_IFETCH_MISS", NULL, &none,
	    "Instruction fetches that missed" },
	{ 0x85, "ITLB_MISS", NULL, &none, "Misses in the instruction TLB" },
	{ 0x86, "IFU_MEM_STALL", NULL, &none,
	    "Cycles of a stalled instruction fetch" },
	{ 0x87, "ILD_STALL", NULL, &none,
	    "Cycles of a stalled length decoder" },
	{ 0xa2, "RESOURCE_STALLS", NULL, &none,
	    "Cycles stalled for want of a resource" },
	{ 0xb0, "MMX_INSTR_EXEC", NULL, &none, "MMX instructions executed" },
	{ 0xb1, "MMX_SAT_INSTR_EXEC", NULL, &none,
	    "Saturating MMX instructions executed" },
	{ 0xb2, "MMX_UOPS_EXEC", NULL, &none, "MMX micro-ops executed" },
	{ 0xb3, "MMX_INSTR_TYPE_EXEC", NULL, &mmx,
	    "MMX instructions executed, by type" },
	{ 0xc0, "INST_RETIRED", NULL, &none, "Instructions retired" },
	{ 0xc1, "FLOPS", NULL, &none, "Floating-point computations retired" },
	{ 0xc2, "UOPS_RETIRED", NULL, &none, "Micro-ops retired" },
	{ 0xc4, "BR_INST_RETIRED", NULL, &none, "Branches retired" },
	{ 0xc5, "BR_MISS_PRED_RETIRED", NULL, &none,
	    "Mispredicted branches retired" },
	{ 0xc6, "CYCLES_INT_MASKED", NULL, &none,
	    "Cycles with interrupts masked" },
	{ 0xc7, "CYCLES_INT_PENDING_AND_MASKED", NULL, &none,
	    "Cycles with an interrupt pending but masked" },
	{ 0xc8, "HW_INT_RX", "interrupts", &none, "Hardware interrupts" },
	{ 0xc9, "BR_TAKEN_RETIRED", NULL, &none, "Taken branches retired" },
	{ 0xca, "BR_MISS_PRED_TAKEN_RET", NULL, &none,
	    "Mispredicted taken branches retired" },
	{ 0xcc, "FP_MMX_TRANS", NULL, &way,
	    "Transitions to and from floating point, out of and into MMX" },
	{ 0xcd, "FP_MMX_ASSIST", "MMX_ASSIST", &none, "MMX assists" },
	{ 0xce, "FP_MMX_INSTR_RET", "MMX_INSTR_RET", &none,
	    "MMX instructions retired" },
	{ 0xd0, "INST_DECODED", NULL, &none, "Instructions decoded" },
	{ 0xd2, "PARTIAL_RAT_CLEARS", "PARTIAL_RAT_STALLS", &none,
	    "Stalls for a partial register or flags" },
	{ 0xd4, "SEG_RENAME_STALLS", NULL, &segment,
	    "Stalls in renaming a segment register" },
	{ 0xd5, "SEG_RENAMES", "SEG_REG_RENAMES", &segment,
	    "Segment registers renamed" },
	{ 0xd6, "RET_SEG_RENAMES", NULL, &none,
	    "Segment register renames retired" },
	{ 0xd8, "EMON_KNI_INST_RETIRED", NULL, &scalar,
	    "SSE instructions retired (SC: only scalar ones)" },
	{ 0xd9, "EMON_KNI_COMP_INST_RETIRED", "EMON_KNI_COMP_INST_RET", &scalar,
	    "SSE computations retired (SC: only scalar ones)" },
	{ 0xe0, "BR_INST_DECODED", NULL, &none, "Branches decoded" },
	{ 0xe2, "BTB_MISSES", NULL, &none,
	    "Branches that missed the target buffer" },
	{ 0xe4, "BR_BOGUS", NULL, &none,
	    "Predictions for what was not a branch" },
	{ 0xe6, "BACLEARS", NULL, &none,
	    "Times that the decoder had to predict a branch" },
};
/* clang-format on */

static int
take_masks(const struct row *row, const char *text, struct x86_event *event,
    struct fault *fault)
{
	uint64_t bits = *text == '\0' ? row->masks->unnamed : 0;

	if (strncasecmp(text, "0x", 2) == 0 && syntax_number(text, &bits)) {
		if (bits > 0xff)
			return (fail(fault, FAULT_BAD_EVENT,
			    "the unit mask is too wide for its 8-bit field"));
		text = "";
	}
	for (int taken = 0; *text != '\0'; taken++) {
		const struct mask *mask = row->masks->masks;

		while (mask->name != NULL &&
		    syntax_after(text, mask->name) == NULL)
			mask++;
		if (mask->name == NULL)
			return (fail(fault, FAULT_UNKNOWN_EVENT,
			    "%s has no unit mask \"%.40s\"", row->name, text));
		if (taken > 0 && !row->masks->combine)
			return (fail(fault, FAULT_BAD_EVENT,
			    "the unit masks of %s do not combine; count each "
			    "as an event of its own",
			    row->name));
		bits |= mask->bits;
		text = syntax_after(text, mask->name);
	}
	event->select = bits << 8 | row->event;
	return (1);
}

int
p6_find(
    const struct lookup *lookup, struct x86_event *event, struct fault *fault)
{
	const struct row *best = NULL;
	const char *masks = NULL;

	if ((lookup->pmu->model->flags & MODEL_P6) == 0)
		return (0);
	/* One name may begin with another, so the longest wins. */
	for (size_t i = 0; i < nitems(rows) * 2; i++) {
		const struct row *row = &rows[i / 2];
		const char *name = i % 2 == 0 ? row->name : row->alias;
		const char *rest =
		    name != NULL ? syntax_after(lookup->name, name) : NULL;

		if (rest != NULL && (best == NULL || rest > masks)) {
			best = row;
			masks = rest;
		}
	}
	return (best != NULL ? take_masks(best, masks, event, fault) : 0);
}

bool
p6_list(const struct lookup *lookup, size_t n, catalogue_visitor *visit,
    void *argument)
{
	char name[64];

	if ((lookup->pmu->model->flags & MODEL_P6) == 0)
		return (false);
	for (const struct row *row = rows; row < rows + nitems(rows); row++) {
		if (n-- == 0) {
			visit(row->name, row->description, argument);
			return (true);
		}
		for (const struct mask *mask = row->masks->masks;
		     mask->name != NULL; mask++) {
			if (n-- > 0)
				continue;
			snprintf(
			    name, sizeof(name), "%s.%s", row->name, mask->name);
			visit(name, row->description, argument);
			return (true);
		}
	}
	return (false);
}
