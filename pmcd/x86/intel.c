/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The tables of Intel's models, and of how each counts.  Where Intel's event
 * files and Linux disagree on the counters that an event may use, the rules
 * allow only those that both allow.
 */

#include <stddef.h>

#include "x86/model.h"

#define LOW ON(0, 3)

#define ARCHITECTURAL                                                         \
	[CYCLES] = 0x003c, [INSTRUCTIONS] = 0x00c0,                           \
	[CACHE_REFERENCES] = 0x4f2e, [CACHE_MISSES] = 0x412e,                 \
	[BRANCHES] = 0x00c4, [BRANCH_MISSES] = 0x00c5, [BUS_CYCLES] = 0x013c, \
	[REF_CYCLES] = 0x0300

/* clang-format off */
static const uint64_t p6_generics[GENERICS] = {
	[CYCLES] = 0x0079, [INSTRUCTIONS] = 0x00c0,
	[CACHE_REFERENCES] = 0x0f2e, [CACHE_MISSES] = 0x012e,
	[BRANCHES] = 0x00c4, [BRANCH_MISSES] = 0x00c5,
	[BUS_CYCLES] = 0x0062, [STALLS_FRONTEND] = 0x00a2 };
static const uint64_t generics[GENERICS] = { ARCHITECTURAL };
static const uint64_t nhm_generics[GENERICS] = { ARCHITECTURAL,
	[STALLS_FRONTEND] = 0x0180010e, [STALLS_BACKEND] = 0x01803fb1 };
static const uint64_t snb_generics[GENERICS] = { ARCHITECTURAL,
	[STALLS_FRONTEND] = 0x0180010e, [STALLS_BACKEND] = 0x018001b1 };
static const uint64_t ivb_generics[GENERICS] = { ARCHITECTURAL,
	[STALLS_FRONTEND] = 0x0180010e };

#define BRANCH_CACHE { BPU | LOAD, 0x00c4, 0 }, { BPU | LOAD | MISS, 0x00c5, 0 }
#define RETIRED_ACCESSES(load, store) \
	{ L1D | LOAD, load, 0 }, { L1D | STORE, store, 0 }, \
	{ DTLB | LOAD, load, 0 }, { DTLB | STORE, store, 0 }

static const struct x86_cache caches[] = { BRANCH_CACHE, { 0 } };
static const struct x86_cache p6_caches[] = { BRANCH_CACHE,
	{ L1D | LOAD, 0x0043, 0 },	{ L1D | LOAD | MISS, 0x0045, 0 },
	{ L1I | LOAD, 0x0080, 0 },	{ L1I | LOAD | MISS, 0x0f28, 0 },
	{ ITLB | LOAD | MISS, 0x0085, 0 }, { 0 } };
static const struct x86_cache core2_caches[] = { BRANCH_CACHE,
	RETIRED_ACCESSES(0x0f40, 0x0f41),
	{ L1D | LOAD | MISS, 0x0140, 0 },  { L1D | STORE | MISS, 0x0141, 0 },
	{ L1I | LOAD, 0x0080, 0 },	   { L1I | LOAD | MISS, 0x0081, 0 },
	{ LLC | LOAD, 0x4f29, 0 },	   { LLC | LOAD | MISS, 0x4129, 0 },
	{ LLC | STORE, 0x4f2a, 0 },	   { LLC | STORE | MISS, 0x412a, 0 },
	{ DTLB | LOAD | MISS, 0x0208, 0 }, { DTLB | STORE | MISS, 0x0808, 0 },
	{ ITLB | LOAD | MISS, 0x1282, 0 }, { 0 } };
static const struct x86_cache nhm_caches[] = { BRANCH_CACHE,
	RETIRED_ACCESSES(0x010b, 0x020b),
	{ L1D | LOAD | MISS, 0x0151, 0 },  { L1D | STORE | MISS, 0x0251, 0 },
	{ L1I | LOAD, 0x0380, 0 },	   { L1I | LOAD | MISS, 0x0280, 0 },
	{ LLC | LOAD, 0x01b7, 0xf701 },    { LLC | LOAD | MISS, 0x01b7, 0xf001 },
	{ DTLB | LOAD | MISS, 0x0108, 0 }, { ITLB | LOAD | MISS, 0x0185, 0 },
	{ 0 } };
static const struct x86_cache snb_caches[] = { BRANCH_CACHE,
	RETIRED_ACCESSES(0x81d0, 0x82d0),
	{ L1D | LOAD | MISS, 0x0151, 0 },  { L1I | LOAD | MISS, 0x0280, 0 },
	{ DTLB | LOAD | MISS, 0x0108, 0 }, { DTLB | STORE | MISS, 0x0149, 0 },
	{ ITLB | LOAD | MISS, 0x0185, 0 }, { 0 } };
static const struct x86_cache ivb_caches[] = { BRANCH_CACHE,
	RETIRED_ACCESSES(0x81d0, 0x82d0),
	{ L1D | LOAD | MISS, 0x0151, 0 },  { L1I | LOAD | MISS, 0x0280, 0 },
	{ DTLB | LOAD | MISS, 0x8108, 0 }, { DTLB | STORE | MISS, 0x0149, 0 },
	{ ITLB | LOAD | MISS, 0x0185, 0 }, { 0 } };
static const struct x86_cache hsw_caches[] = { BRANCH_CACHE,
	RETIRED_ACCESSES(0x81d0, 0x82d0),
	{ L1D | LOAD | MISS, 0x0151, 0 },  { L1I | LOAD | MISS, 0x0280, 0 },
	{ LLC | LOAD, 0x01b7, 0x10001 },
	{ LLC | LOAD | MISS, 0x01b7, 0x3fffc00001 },
	{ DTLB | LOAD | MISS, 0x0108, 0 }, { DTLB | STORE | MISS, 0x0149, 0 },
	{ ITLB | LOAD, 0x6085, 0 },	   { ITLB | LOAD | MISS, 0x0185, 0 },
	{ 0 } };
#define SKYLAKE_CACHE(l3_miss) BRANCH_CACHE, \
	RETIRED_ACCESSES(0x81d0, 0x82d0), \
	{ L1D | LOAD | MISS, 0x0151, 0 },  { L1I | LOAD | MISS, 0x0283, 0 }, \
	{ LLC | LOAD, 0x01b7, 0x10001 }, { LLC | LOAD | MISS, 0x01b7, l3_miss }, \
	{ DTLB | LOAD | MISS, 0x0e08, 0 }, { DTLB | STORE | MISS, 0x0e49, 0 }, \
	{ ITLB | LOAD, 0x2085, 0 },	   { ITLB | LOAD | MISS, 0x0e85, 0 }
#define P_CORE_CACHE(l3_miss) BRANCH_CACHE, \
	RETIRED_ACCESSES(0x81d0, 0x82d0), \
	{ L1D | LOAD | MISS, 0xe124, 0 },  { L1I | LOAD | MISS, 0xe424, 0 }, \
	{ LLC | LOAD, 0x012a, 0x10001 }, { LLC | LOAD | MISS, 0x012a, l3_miss }, \
	{ DTLB | LOAD | MISS, 0x0e12, 0 }, { DTLB | STORE | MISS, 0x0e13, 0 }, \
	{ ITLB | LOAD | MISS, 0x0e11, 0 }
#define E_CORE_CACHE BRANCH_CACHE, RETIRED_ACCESSES(0x81d0, 0x82d0), \
	{ L1D | LOAD | MISS, NO_EVENT, 0 }, { L1I | LOAD | MISS, 0x0280, 0 }, \
	{ LLC | LOAD, 0x01b7, 0x10001 }, \
	{ DTLB | LOAD | MISS, 0x0e08, 0 }, { DTLB | STORE | MISS, 0x0e49, 0 }, \
	{ ITLB | LOAD | MISS, 0x0e85, 0 }
#define E_CORE_L3_MISS(value) { LLC | LOAD | MISS, 0x01b7, value }
#define CACHES static const struct x86_cache

/* What counts as a miss in the L3 depends on the chip around the core. */
CACHES skl_caches[] = { SKYLAKE_CACHE(0x3fbc000001), { 0 } };
CACHES icx_caches[] = { SKYLAKE_CACHE(0x3fbfc00001), { 0 } };
CACHES spr_caches[] = { P_CORE_CACHE(0x3fbfc00001), { 0 } };
CACHES lnl_caches[] = { P_CORE_CACHE(0x9e7fa000001), { 0 } };
CACHES arl_caches[] = { P_CORE_CACHE(0xfe7f8000001), { 0 } };
CACHES e_core_caches[] = { E_CORE_CACHE, { 0 } };
CACHES grt_caches[] = { E_CORE_CACHE, E_CORE_L3_MISS(0x3f84400001), { 0 } };
CACHES srf_caches[] = { E_CORE_CACHE, E_CORE_L3_MISS(0x3fbfc00001), { 0 } };
CACHES skt_caches[] = { E_CORE_CACHE, E_CORE_L3_MISS(0x13fbfc00001), { 0 } };

#define ONLY(match, set) { match, .counters = (set) }
#define LEAKING { RANGE(0xd0, 0xd3), .counters = LOW, .traits = CODE_LEAKS }
#define INVERTED(code) BITS((code) % 256, SELECT_CODE | SELECT_INVERT, \
	(code) | SELECT_INVERT)

static const struct x86_rule no_rules[] = { { 0 } };
static const struct x86_rule p6_rules[] = {
	ONLY(EVENT(0x10), 1), ONLY(EVENT(0x14), 1), ONLY(EVENT(0xc1), 1),
	ONLY(RANGE(0x11, 0x13), 2), { 0 } };
static const struct x86_rule duo_rules[] = {
	ONLY(EVENT(0x14), 1), ONLY(EVENT(0xc1), 1),
	ONLY(RANGE(0x11, 0x13), 2), ONLY(EVENT(0x19), 2), { 0 } };
static const struct x86_rule core2_rules[] = {
	ONLY(EVENT(0x10), 1), ONLY(EVENT(0x14), 1), ONLY(EVENT(0x18), 1),
	ONLY(EVENT(0xa1), 1), ONLY(EVENT(0xc9), 1), ONLY(EVENT(0xcb), 1),
	ONLY(RANGE(0x11, 0x13), 2), ONLY(EVENT(0x19), 2), { 0 } };
static const struct x86_rule nhm_rules[] = {
	ONLY(RANGE(0x40, 0x43), ON(0, 1)), ONLY(EVENT(0x48), ON(0, 1)),
	ONLY(EVENT(0x4e), ON(0, 1)), ONLY(EVENT(0x51), ON(0, 1)),
	ONLY(EVENT(0x63), ON(0, 1)), ONLY(CODE(0x014c), ON(0, 1)),
	ONLY(CODE(0x0152), ON(0, 1)), ONLY(CODE(0x0153), ON(0, 1)),
	ONLY(CODE(0x01b7), ON(2, 2)), ONLY(CODE(0x100b), ON(3, 3)), { 0 } };
static const struct x86_rule wsm_rules[] = {
	ONLY(EVENT(0x60), 1), ONLY(EVENT(0xb3), 1),
	ONLY(EVENT(0x51), ON(0, 1)), ONLY(EVENT(0x63), ON(0, 1)), { 0 } };
static const struct x86_rule snb_rules[] = { LEAKING,
	ONLY(CODE(0x01c0), ON(1, 1)), ONLY(EVENT(0x48), ON(2, 2)),
	ONLY(CODE(0x02a3), ON(2, 2)), ONLY(CODE(0x06a3), ON(2, 2)),
	ONLY(EVENT(0xcd), ON(3, 3)), ONLY(CODE(0x04a3), LOW),
	ONLY(CODE(0x05a3), LOW), ONLY(CODE(0x019c), LOW),
	ONLY(CODE(0x01b7), LOW), { 0 } };
static const struct x86_rule ivb_rules[] = { LEAKING,
	ONLY(CODE(0x01c0), ON(1, 1)), ONLY(CODE(0x0148), ON(2, 2)),
	ONLY(CODE(0x08a3), ON(2, 2)), ONLY(CODE(0x0ca3), ON(2, 2)),
	ONLY(CODE(0x0279), LOW), ONLY(CODE(0x019c), LOW),
	ONLY(CODE(0x02a3), LOW), ONLY(CODE(0x04a3), LOW),
	ONLY(CODE(0x05a3), LOW), ONLY(CODE(0x06a3), LOW), { 0 } };
#define HASWELL_RULES ONLY(CODE(0x01c0), ON(1, 1)), \
	ONLY(CODE(0x0148), ON(2, 2)), ONLY(EVENT(0xcd), ON(3, 3)), \
	ONLY(INVERTED(0x010e), LOW), ONLY(INVERTED(0x01c2), LOW), \
	ONLY(CODE(0x0279), LOW), ONLY(CODE(0x019c), LOW), \
	ONLY(CODE(0x01b1), LOW), ONLY(CODE(0x01b7), LOW), \
	ONLY(EVENT(0xbc), LOW), ONLY(CODE(0x04c4), LOW), \
	ONLY(CODE(0x04c5), LOW), ONLY(EVENT(0xc9), LOW), ONLY(CODE(0x1eca), LOW)
static const struct x86_rule hsw_rules[] = { LEAKING, HASWELL_RULES,
	ONLY(CODE(0x08a3), ON(2, 2)), ONLY(CODE(0x0ca3), ON(2, 2)),
	ONLY(CODE(0x02a3), LOW), ONLY(CODE(0x04a3), LOW),
	ONLY(CODE(0x05a3), LOW), ONLY(CODE(0x06a3), LOW), { 0 } };
static const struct x86_rule bdw_rules[] = { HASWELL_RULES,
	ONLY(BITS(0xa3, 0x800, 0x800), ON(2, 2)), ONLY(EVENT(0xa3), LOW),
	{ EVENT(0xc7), .several = true, .counters = LOW },
	ONLY(RANGE(0xd0, 0xd3), LOW), { 0 } };
static const struct x86_rule skl_rules[] = {
	ONLY(INVERTED(0x01c0), ON(0, 0) | ON(2, 3)),
	ONLY(CODE(0x01c0), ON(1, 1)), ONLY(CODE(0x14a3), LOW),
	ONLY(CODE(0x01b7), LOW), ONLY(CODE(0x04c4), LOW),
	ONLY(CODE(0x04c5), LOW), ONLY(EVENT(0xc6), LOW),
	ONLY(EVENT(0xcd), LOW), ONLY(RANGE(0xd0, 0xd4), LOW), { 0 } };
static const struct x86_rule icl_rules[] = {
	ONLY(CODE(0x04a3), EVERY), ONLY(CODE(0x10a3), EVERY),
	ONLY(CODE(0x14a3), EVERY), ONLY(EVENT(0xa3), LOW),
	ONLY(RANGE(0x03, 0x0a), LOW), ONLY(RANGE(0x1f, 0x28), LOW),
	ONLY(EVENT(0x32), LOW), ONLY(RANGE(0x48, 0x56), LOW),
	ONLY(RANGE(0x60, 0x8b), LOW), ONLY(RANGE(0xa8, 0xb0), LOW),
	ONLY(RANGE(0xb7, 0xbd), LOW), ONLY(RANGE(0xd0, 0xe6), LOW),
	ONLY(RANGE(0xef, 0xf4), LOW), { 0 } };
static const struct x86_rule spr_rules[] = {
	ONLY(CODE(0x04a4), 1), ONLY(CODE(0x08a4), 1), ONLY(CODE(0x02cd), 1),
	ONLY(EVENT(0xce), 1), ONLY(CODE(0x01cd), ON(1, 7)),
	ONLY(EVENT(0x2e), EVERY), ONLY(EVENT(0x3c), EVERY),
	ONLY(RANGE(0x01, 0x8f), LOW), ONLY(CODE(0x01a3), LOW),
	ONLY(CODE(0x02a3), LOW), ONLY(CODE(0x05a3), LOW),
	ONLY(CODE(0x06a3), LOW), ONLY(CODE(0x08a3), LOW),
	ONLY(CODE(0x0ca3), LOW), ONLY(RANGE(0xd0, 0xdf), LOW), { 0 } };
static const struct x86_rule lnc_rules[] = {
	ONLY(CODE(0x04a4), 1), ONLY(CODE(0x08a4), 1),
	ONLY(EVENT(0x48), ON(2, 2)), ONLY(EVENT(0x75), ON(2, 2)),
	ONLY(CODE(0x08a3), ON(2, 2)), ONLY(CODE(0x0ca3), ON(2, 2)),
	ONLY(CODE(0x10a4), ON(3, 3)), ONLY(CODE(0x01b1), ON(3, 3)),
	ONLY(CODE(0x01cd), ON(2, 9)), ONLY(CODE(0x02cd), ON(0, 1)),
	ONLY(CODE(0x87d0), EVERY), ONLY(RANGE(0xd0, 0xdf), LOW),
	ONLY(EVENT(0x20), LOW), ONLY(CODE(0x00e0), LOW), { 0 } };
static const struct x86_rule grt_rules[] = {
	ONLY(CODE(0x05d0), ON(0, 1)), { 0 } };

#define OFFCORE_BITS(first, second, bits) \
	{ first, EXTRA_OFFCORE_0, bits, 0 }, { second, EXTRA_OFFCORE_1, bits, 0 }
#define OFFCORE(first, second) OFFCORE_BITS(first, second, 0)
#define LATENCY(code) { code, EXTRA_LATENCY, 0xffff, 0 }

static const struct x86_extra no_extras[] = { { 0 } };
static const struct x86_extra nhm_extras[] = {
	{ 0x01b7, EXTRA_OFFCORE_0, 0, 0 }, LATENCY(0x100b), { 0 } };
static const struct x86_extra wsm_extras[] = {
	OFFCORE(0x01b7, 0x01bb), LATENCY(0x100b), { 0 } };
static const struct x86_extra snb_extras[] = {
	OFFCORE(0x01b7, 0x01bb), LATENCY(0x01cd), { 0 } };
static const struct x86_extra skl_extras[] = {
	OFFCORE(0x01b7, 0x01bb), LATENCY(0x01cd),
	{ 0x01c6, EXTRA_FRONTEND, 0x7fff17, 0 }, { 0 } };
static const struct x86_extra spr_extras[] = {
	OFFCORE(0x012a, 0x012b), LATENCY(0x01cd),
	{ 0x01c6, EXTRA_FRONTEND, 0x7fff1f, 0 },
	{ 0x40ad, EXTRA_FRONTEND, 0x7fff1f, 0x7 },
	{ 0x04c2, EXTRA_FRONTEND, 0x7fff1f, 0x8 }, { 0 } };
static const struct x86_extra rwc_extras[] = {
	OFFCORE(0x012a, 0x012b), LATENCY(0x01cd),
	{ 0x02c6, EXTRA_FRONTEND, 0x7fff1f, 0x9 },
	{ 0x03c6, EXTRA_FRONTEND, 0x7fff1f, 0 },
	{ 0x40ad, EXTRA_FRONTEND, 0x7fff1f, 0x7 },
	{ 0x04c2, EXTRA_FRONTEND, 0x7fff1f, 0x8 }, { 0 } };
static const struct x86_extra grt_extras[] = {
	OFFCORE_BITS(0x01b7, 0x02b7, 0xc03fffffffff), LATENCY(0x05d0), { 0 } };
static const struct x86_extra cmt_extras[] = {
	OFFCORE_BITS(0x01b7, 0x02b7, 0xff3ffffffffff), LATENCY(0x05d0), { 0 } };

#define NEHALEM (QUIRK_SHARED_EXTRAS | QUIRK_BRANCH_MISSES)
#define UARCH static const struct x86_uarch
#define BASIC generics, caches, no_rules, no_extras, QUIRK_UNKNOWN_EXTRAS
#define P_CORE(caches, rules) generics, caches, rules, rwc_extras, 0
/* Linux alone drives these cores' registers for snoop responses. */
#define E_CORE(caches, rules) \
	generics, caches, rules, cmt_extras, QUIRK_UNKNOWN_EXTRAS

UARCH p6 = { p6_generics, p6_caches, p6_rules, no_extras, 0, 0, 2, 0, 32 };
UARCH duo = { generics, caches, duo_rules, no_extras, 0, 1, 2, 0, 40 };
UARCH core2 = { generics, core2_caches, core2_rules, no_extras, 0,
	2, 2, 0x7, 40 };
UARCH nhm = { nhm_generics, nhm_caches, nhm_rules, nhm_extras, NEHALEM,
	3, 4, 0x7, 48 };
UARCH wsm = { nhm_generics, nhm_caches, wsm_rules, wsm_extras,
	QUIRK_SHARED_EXTRAS, 3, 4, 0x7, 48 };
UARCH snb = { snb_generics, snb_caches, snb_rules, snb_extras, QUIRK_LEAKS,
	3, 8, 0x7, 48 };
UARCH ivb = { ivb_generics, ivb_caches, ivb_rules, snb_extras, QUIRK_LEAKS,
	3, 8, 0x7, 48 };
UARCH hsw = { generics, hsw_caches, hsw_rules, snb_extras, QUIRK_LEAKS,
	3, 8, 0x7, 48 };
UARCH bdw = { generics, hsw_caches, bdw_rules, snb_extras, 0, 3, 8, 0x7, 48 };
UARCH skl = { generics, skl_caches, skl_rules, skl_extras, QUIRK_FORCE_ABORT,
	4, 8, 0x7, 48 };
UARCH icl = { generics, skl_caches, icl_rules, skl_extras, 0, 5, 8, 0xf, 48 };
UARCH icx = { generics, icx_caches, icl_rules, skl_extras, 0, 5, 8, 0xf, 48 };
UARCH spr = { generics, spr_caches, spr_rules, spr_extras, 0, 5, 8, 0xf, 48 };
UARCH redwood_cove = { P_CORE(spr_caches, spr_rules), 5, 8, 0xf, 48 };
UARCH lion_cove = { P_CORE(lnl_caches, lnc_rules), 6, 10, 0xf, 48 };
UARCH arl_lion_cove = { P_CORE(arl_caches, lnc_rules), 6, 10, 0xf, 48 };
UARCH old_atom = { BASIC, 3, 2, 0x7, 40 };
UARCH atom = { BASIC, 4, 4, 0x7, 48 };
UARCH gracemont = { generics, grt_caches, grt_rules, grt_extras, 0,
	5, 6, 0x7, 48 };
UARCH crestmont = { E_CORE(e_core_caches, grt_rules), 5, 8, 0x7, 48 };
UARCH srf = { E_CORE(srf_caches, grt_rules), 5, 8, 0x7, 48 };
UARCH skymont = { E_CORE(skt_caches, grt_rules), 6, 8, 0x77, 48 };
UARCH arl_skymont = { E_CORE(e_core_caches, grt_rules), 6, 8, 0x77, 48 };
UARCH darkmont = { E_CORE(skt_caches, no_rules), 6, 8, 0x77, 48 };
const struct x86_uarch x86_architectural = { BASIC | QUIRK_UNCHARTED,
	5, 8, 0xf, 48 };

#define TSX MODEL_TSX
#define CLIENT 0x3f807f8fff
#define SERVER 0x3fffff8fff
#define MODEL(n, t, m, d, f) \
	.name = (n), .title = (t), .family = 6, .numbers = (m), .uarch = &(d), \
	.flags = (f)

const struct x86_model x86_intel_models[] = {
	{ MODEL("p6", "P6", "08 01 03 05-0b 0d", p6, MODEL_P6) },
	{ MODEL("coreduo", "Core Duo", "0e", duo, 0) },
	{ MODEL("core", "Core 2", "17 16 1d", core2, 0) },
	{ MODEL("core", "Core 2", "0f", core2, MODEL_NO_PEBS) },
	{ MODEL("nhm", "Nehalem", "1a 1e 1f", nhm, 0), 0xffff, "nhm_unc" },
	{ MODEL("nhm_ex", "Nehalem-EX", "2e", nhm, 0), 0xffff },
	{ MODEL("wsm", "Westmere", "25", wsm, 0), 0xffff, "wsm_unc" },
	{ MODEL("wsm_dp", "Westmere-EP", "2c", wsm, 0), 0xffff, "wsm_unc" },
	{ MODEL("wsm_dp", "Westmere-EX", "2f", wsm, 0), 0xffff },
	{ MODEL("snb", "Sandy Bridge", "2a", snb, 0), CLIENT },
	{ MODEL("snb_ep", "Sandy Bridge-EP", "2d", snb, 0), SERVER },
	{ MODEL("ivb", "Ivy Bridge", "3a", ivb, 0), CLIENT },
	{ MODEL("ivb_ep", "Ivy Bridge-EP", "3e", ivb, 0), SERVER },
	{ MODEL("hsw", "Haswell", "3c 45 46", hsw, TSX), SERVER },
	{ MODEL("hsw_ep", "Haswell-EP", "3f", hsw, TSX), SERVER },
	{ MODEL("bdw", "Broadwell", "3d 47", bdw, TSX), SERVER },
	{ MODEL("bdw_ep", "Broadwell-EP", "4f 56", bdw, TSX), SERVER },
	{ MODEL("skl", "Skylake", "5e 4e 8e 9e a5 a6", skl, TSX), SERVER },
	{ MODEL("skx", "Skylake-X", "55/4 55/0-3", skl, TSX), SERVER },
	{ MODEL("clx", "Cascade Lake", "55/5-f", skl, TSX), SERVER },
	{ MODEL("icl", "Ice Lake", "7e 7d 8c 8d a7", icl, TSX), 0x3fffffbfff },
	{ MODEL("icx", "Ice Lake-X", "6a 6c", icx, TSX), 0x3fffffbfff },
	{ MODEL("spr", "Sapphire Rapids", "8f", spr, TSX), 0x3fffffffff },
	{ MODEL("spr", "Emerald Rapids", "cf", spr, TSX), 0x3fffffffff },
	{ MODEL("gnr", "Granite Rapids", "ad ae", redwood_cove, TSX),
	    0x3fffffffff },
	{ MODEL("adl", "Alder or Raptor Lake", "97 9a b7 ba bf", spr,
	    MODEL_E_COUNTS), 0x3fffffffff, .e_core = &gracemont, .native = 1 },
	{ MODEL("mtl", "Meteor Lake", "aa ac b5", redwood_cove, 0),
	    0x3fffffffff, .e_core = &crestmont, .native = 2 },
	{ MODEL("lnl", "Lunar Lake", "bd", lion_cove, 0),
	    0xfffffffffff, .e_core = &skymont, .native = 3 },
	{ MODEL("arl", "Arrow Lake", "c6", arl_lion_cove, 0),
	    0xfffffffffff, .e_core = &arl_skymont, .native = 3 },
	{ MODEL("arl_h", "Arrow Lake-H", "c5", arl_lion_cove, 0),
	    0xfffffffffff, .e_core = &arl_skymont, .native = 3,
	    .low_power = &crestmont },
	{ MODEL("ptl", "Panther Lake", "cc e5", lion_cove, 0),
	    0xfffffffffff, .e_core = &darkmont, .native = 4 },
	{ MODEL("ptl", "Wildcat Lake", "d5", lion_cove, 0),
	    0xfffffffffff, .e_core = &darkmont, .native = 4 },
	{ MODEL("adl_n", "Alder Lake-N", "be", gracemont, 0) },
	{ MODEL("srf", "Sierra Forest", "af", srf, 0) },
	{ MODEL("grr", "Grand Ridge", "b6", crestmont, 0) },
	{ MODEL("atom", "Atom", "1c 26 27 35 36", old_atom, 0) },
	{ MODEL("slm", "Silvermont", "37 4a 4c 4d 5a", old_atom, 0) },
	{ MODEL("knl", "Knights Landing", "57", old_atom, 0) },
	{ MODEL("knm", "Knights Mill", "85", old_atom, 0) },
	{ MODEL("glm", "Goldmont", "5c 5f", atom, 0) },
	{ MODEL("tmt", "Tremont", "86 96 9c", atom, 0) },
	{ .name = "ix86arch", .title = "Intel architectural",
	    .uarch = &x86_architectural },
	{ .name = NULL }
};

const struct x86_model x86_unknown_model = {
	.name = "unknown", .title = "unknown CPU", .uarch = &x86_architectural
};
/* clang-format on */
