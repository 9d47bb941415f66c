/* SPDX-License-Identifier: BSD-2-Clause */

/* The tables of AMD's and Hygon's models, and of how each counts. */

#include <stddef.h>

#include "x86/model.h"

/* clang-format off */
#define COMMON [CYCLES] = 0x0076, [INSTRUCTIONS] = 0x00c0, \
	[BRANCHES] = 0x00c2, [BRANCH_MISSES] = 0x00c3
#define ZEN COMMON, [CACHE_REFERENCES] = 0xff60, [CACHE_MISSES] = 0x0964

static const uint64_t k7_generics[GENERICS] = { COMMON,
	[CACHE_REFERENCES] = 0x077d, [CACHE_MISSES] = 0x077e,
	[STALLS_FRONTEND] = 0x00d0, [STALLS_BACKEND] = 0x00d1 };
static const uint64_t zen1_generics[GENERICS] = { ZEN,
	[STALLS_FRONTEND] = 0x0287, [STALLS_BACKEND] = 0x0187 };
static const uint64_t zen2_generics[GENERICS] = { ZEN,
	[STALLS_FRONTEND] = 0x00a9 };
static const uint64_t zen4_generics[GENERICS] = { ZEN,
	[STALLS_FRONTEND] = 0x00a9, [REF_CYCLES] = 0x100000120 };

#define K7_CACHES \
	{ L1D | LOAD, 0x0040, 0 },  { L1D | LOAD | MISS, 0x0141, 0 }, \
	{ L1I | LOAD, 0x0080, 0 },  { L1I | LOAD | MISS, 0x0081, 0 }, \
	{ LLC | LOAD, 0x037d, 0 },  { LLC | LOAD | MISS, 0x037e, 0 }, \
	{ DTLB | LOAD, 0x0040, 0 }, { DTLB | LOAD | MISS, 0x0746, 0 }, \
	{ ITLB | LOAD, 0x0080, 0 }, { ITLB | LOAD | MISS, 0x0385, 0 }, \
	{ BPU | LOAD, 0x00c2, 0 },  { BPU | LOAD | MISS, 0x00c3, 0 }, \
	{ LLC | STORE, 0x017f, 0 }

static const struct x86_cache k7_caches[] = { K7_CACHES, { 0 } };
/* Left to the kernel, these would count the whole node for any user. */
static const struct x86_cache k8_caches[] = { K7_CACHES,
	{ NODE | LOAD, 0xb8e9, 0 }, { NODE | LOAD | MISS, 0x98e9, 0 }, { 0 } };
static const struct x86_cache zen_caches[] = {
	{ L1D | LOAD, 0x0040, 0 },  { L1D | LOAD | MISS, 0xc860, 0 },
	{ L1I | LOAD, 0x0080, 0 },  { L1I | LOAD | MISS, 0x0081, 0 },
	{ DTLB | LOAD, 0xff45, 0 }, { DTLB | LOAD | MISS, 0xf045, 0 },
	{ ITLB | LOAD, 0x0084, 0 }, { ITLB | LOAD | MISS, 0xff85, 0 },
	{ BPU | LOAD, 0x00c2, 0 },  { BPU | LOAD | MISS, 0x00c3, 0 },
	{ L1D | PREFETCH, 0xff5a, 0 }, { 0 } };

/* The start of a rule for one 12-bit event code. */
#define WIDE(event) \
	BITS((event) % 256, AMD_EVENT_HIGH, (uint64_t)((event) / 256) << 32)
#define AT(event, set) { WIDE(event), .counters = (set) }

static const struct x86_rule k7_rules[] = { { 0 } };
static const struct x86_rule k8_rules[] = {
	{ RANGE(0xe0, 0xff), .counters = EVERY, .traits = CODE_PACKAGE },
	{ 0 } };
static const struct x86_rule fam15h_rules[] = {
	/* Event 0 may leave counter 3 if one half of its unit mask is zero. */
	{ BITS(0x00, AMD_EVENT_HIGH | 0x0f00, 0), .counters = ON(3, 5) },
	{ BITS(0x00, AMD_EVENT_HIGH | 0xf000, 0), .counters = ON(3, 5) },
	{ WIDE(0x004), .several = true, .counters = ON(3, 3) },
	{ WIDE(0x031), .several = true,
	    .refusal = "takes one unit mask at a time" },
	AT(0x000, ON(3, 3)), AT(0x003, ON(3, 3)), AT(0x00b, ON(3, 3)),
	AT(0x00d, ON(3, 3)), AT(0x023, ON(0, 2)), AT(0x02d, ON(3, 3)),
	AT(0x02e, ON(0, 0) | ON(3, 3)), AT(0x031, ON(0, 2)),
	AT(0x043, ON(0, 2)), AT(0x045, ON(0, 2)), AT(0x046, ON(0, 2)),
	AT(0x054, ON(0, 2)), AT(0x055, ON(0, 2)), AT(0x1c0, ON(3, 5)),
	AT(0x08f, ON(0, 0)), AT(0x187, ON(0, 0)), AT(0x188, ON(0, 0)),
	AT(0x1d6, EVERY), AT(0x1d8, EVERY),
	{ RANGE(0xdb, 0xdf), .mask = AMD_EVENT_HIGH, .counters = EVERY },
	{ RANGE(0x00, 0x1f), .counters = ON(3, 5) },
	{ RANGE(0x60, 0x9f), .counters = ON(0, 2) },
	{ RANGE(0xd0, 0xdf), .counters = ON(0, 2) },
	{ RANGE(0xa0, 0xbf), .refusal = "exists on no counter" },
	{ RANGE(0xe0, 0xff), .refusal = "belongs on the northbridge's "
	    "counters; write amd_nb/event=N,umask=N/" },
	{ 0 } };
static const struct x86_rule zen_rules[] = {
	{ WIDE(0x003), .counters = 0x55555555, .traits = CODE_PAIR },
	{ WIDE(0xfff), .refusal = "only joins two counters into a pair, which "
	    "pmcd does by itself" },
	{ 0 } };

static const struct x86_extra none[] = { { 0 } };

#define UARCH static const struct x86_uarch

UARCH k7 = { k7_generics, k7_caches, k7_rules, none, QUIRK_LEGACY_AMD,
	0, 4, 0, 48 };
UARCH k8 = { k7_generics, k8_caches, k8_rules, none,
	QUIRK_LEGACY_AMD | QUIRK_NORTHBRIDGE, 0, 4, 0, 48 };
UARCH fam10h = { k7_generics, k8_caches, k8_rules, none, QUIRK_NORTHBRIDGE,
	0, 4, 0, 48 };
UARCH fam15h = { k7_generics, k7_caches, fam15h_rules, none, QUIRK_SIX_COUNTERS,
	0, 6, 0, 48 };
UARCH zen1 = { zen1_generics, zen_caches, zen_rules, none, QUIRK_SIX_COUNTERS,
	0, 6, 0, 48 };
UARCH zen2 = { zen2_generics, zen_caches, zen_rules, none, QUIRK_SIX_COUNTERS,
	0, 6, 0, 48 };
UARCH zen4 = { zen4_generics, zen_caches, zen_rules, none, QUIRK_SIX_COUNTERS,
	2, 6, 0, 48 };
UARCH later = { zen4_generics, zen_caches, zen_rules, none,
	QUIRK_SIX_COUNTERS | QUIRK_UNCHARTED, 2, 6, 0, 48 };

#define IBS MODEL_IBS
#define MORE MODEL_REVISED
#define MODEL(n, t, fam, m, d, f) { .name = "amd64_" n, .title = (t), \
	.family = (fam), .numbers = (m), .uarch = &(d), .flags = (f) }

const struct x86_model x86_amd_models[] = {
	MODEL("k7", "K7", 0x06, NULL, k7, 0),
	MODEL("k8_revb", "K8 revision B", 0x0f, "04/0 05/0-1", k8, MORE),
	MODEL("k8_revc", "K8 revision C", 0x0f, "07 00-0f", k8, MORE),
	MODEL("k8_revd", "K8 revision D", 0x0f, "10-1f", k8, MORE),
	MODEL("k8_reve", "K8 revision E", 0x0f, "20-3f", k8, MORE),
	MODEL("k8_revf", "K8 revision F", 0x0f, "40-5f c0-cf", k8, MORE),
	MODEL("k8_revg", "K8 revision G", 0x0f, "60-8f", k8, 0),
	MODEL("k8_revb", "K8", 0x0f, NULL, k8, 0),
	MODEL("fam10h_barcelona", "family 10h revision B", 0x10,
	    "02 00-03 07 0b-ff", fam10h, IBS | MORE),
	MODEL("fam10h_shanghai", "family 10h revision C", 0x10, "04-06", fam10h,
	    IBS | MORE),
	MODEL("fam10h_istanbul", "family 10h revision D", 0x10, "08-09", fam10h,
	    IBS),
	MODEL("fam10h_istanbul", "family 10h revision E", 0x10, "0a", fam10h,
	    IBS),
	MODEL("fam11h_turion", "family 11h", 0x11, NULL, fam10h, 0),
	MODEL("fam12h_llano", "family 12h", 0x12, NULL, fam10h, IBS),
	MODEL("fam14h_bobcat", "family 14h", 0x14, NULL, fam10h, IBS),
	MODEL("fam15h_interlagos", "family 15h", 0x15, NULL, fam15h, IBS),
	MODEL("fam16h", "family 16h", 0x16, NULL, fam10h, IBS),
	MODEL("fam17h_zen1", "Zen 1", 0x17, "00-2f 50-5f", zen1, IBS),
	MODEL("fam17h_zen2", "Zen 2", 0x17, "31 30-ff", zen2, IBS),
	MODEL("fam17h_zen1", "Hygon Dhyana", 0x18, NULL, zen1, IBS),
	MODEL("fam19h_zen3", "Zen 3", 0x19, "00-0f 20-5f", zen2, IBS),
	MODEL("fam19h_zen4", "Zen 4", 0x19, "11 10-ff", zen4, IBS),
	MODEL("fam1ah_zen5", "Zen 5", 0x1a, "00-2f 40-4f 60-7f d0-d7", zen4,
	    IBS),
	MODEL("fam1ah_zen6", "Zen 6", 0x1a, "50 00-ff", zen4, IBS),
	MODEL("zen", "a later Zen", 0, NULL, later, IBS),
	{ .name = NULL }
};
/* clang-format on */
