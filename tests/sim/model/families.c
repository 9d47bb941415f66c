/* SPDX-License-Identifier: BSD-2-Clause */

#include <stddef.h>

#include "family.h"

#define ARCH1 (INTEL | V1)
#define ARCH2 (ARCH1 | V2)
#define ARCH3 (ARCH2 | V3)
#define ARCH4 (ARCH3 | V4)
#define ARCH5 (ARCH4 | V5 | FULL_WIDTH)
#define ARCH6 (ARCH5 | V6 | LEAF_23)
#define LEVEL_2 (METRICS | METRICS_2)
#define K8 (AMD | NB_SHARED)
#define K10 (K8 | LONG_EVENTS)
#define ZEN (AMD | LONG_EVENTS | EXTENDED | PAIRS)

/* clang-format off */
static const struct extra extras_nehalem[] = {
	{ 0x1a6, 0x010b7, 0xffff },
	{ 0x3f6, 0x1000b, 0xffff },
	{ 0 }
};
static const struct extra extras_westmere[] = {
	{ 0x1a6, 0x010b7, 0xffff },
	{ 0x1a7, 0x010bb, 0xffff },
	{ 0x3f6, 0x1000b, 0xffff },
	{ 0 }
};
static const struct extra extras_sandy_bridge[] = {
	{ 0x1a6, 0x010b7, 0x3f807f8fff },
	{ 0x1a7, 0x010bb, 0x3f807f8fff },
	{ 0x3f6, 0x010cd, 0xffff },
	{ 0 }
};
static const struct extra extras_haswell[] = {
	{ 0x1a6, 0x010b7, 0x3fffff8fff },
	{ 0x1a7, 0x010bb, 0x3fffff8fff },
	{ 0x3f6, 0x010cd, 0xffff },
	{ 0 }
};
static const struct extra extras_skylake[] = {
	{ 0x1a6, 0x010b7, 0x3fffff8fff },
	{ 0x1a7, 0x010bb, 0x3fffff8fff },
	{ 0x3f6, 0x010cd, 0xffff },
	{ 0x3f7, 0x010c6, 0x7fff17 },
	{ 0 }
};
static const struct extra extras_ice_lake[] = {
	{ 0x1a6, 0x010b7, 0x3fffffbfff },
	{ 0x1a7, 0x010bb, 0x3fffffbfff },
	{ 0x3f6, 0x010cd, 0xffff },
	{ 0x3f7, 0x010c6, 0x7fff17 },
	{ 0 }
};
static const struct extra extras_sapphire_rapids[] = {
	{ 0x1a6, 0x0102a, 0x3fffffffff },
	{ 0x1a7, 0x0102b, 0x3fffffffff },
	{ 0x3f6, 0x010cd, 0xffff },
	{ 0x3f7, 0x010c6, 0x7fff1f },
	{ 0x3f7, 0x400ad, 0x7fff1f },
	{ 0x3f7, 0x040c2, 0x7fff1f },
	{ 0 }
};
static const struct extra extras_redwood_cove[] = {
	{ 0x1a6, 0x0102a, 0x3fffffffff },
	{ 0x1a7, 0x0102b, 0x3fffffffff },
	{ 0x3f6, 0x010cd, 0xffff },
	{ 0x3f7, 0x020c6, 0x7fff1f },
	{ 0x3f7, 0x030c6, 0x7fff1f },
	{ 0 }
};
static const struct extra extras_lion_cove[] = {
	{ 0x1a6, 0x0102a, 0xfffffffffff },
	{ 0x1a7, 0x0102b, 0xfffffffffff },
	{ 0x3f6, 0x010cd, 0xffff },
	{ 0x3f7, 0x020c6, 0x7fff1f },
	{ 0x3f7, 0x030c6, 0x7fff1f },
	{ 0 }
};
static const struct extra extras_crestmont[] = {
	{ 0x1a6, 0x010b7, 0xff3ffffffffff },
	{ 0x1a7, 0x020b7, 0xff3ffffffffff },
	{ 0x3f6, 0x050d0, 0xffff },
	{ 0 }
};
static const struct extra extras_gracemont[] = {
	{ 0x1a6, 0x010b7, 0xc03fffffffff },
	{ 0x1a7, 0x020b7, 0xc03fffffffff },
	{ 0x3f6, 0x050d0, 0xffff },
	{ 0 }
};

#define CODES(own) .codes = { own, codes_architectural }
#define AMD_CODES(own) .codes = { own, codes_amd }

#define P_CORE(limits, extras) CODES(codes_sapphire_rapids), limits, extras
#define E_TABLES(extras) CODES(codes_e_core), limits_e_core, extras

/* These take their model number and version from the P-cores beside them. */
static const struct family gracemont = { .counters = 6, 3, 48, E_CORE,
	E_TABLES(extras_gracemont), .native = 1 };
static const struct family crestmont = { .counters = 8, 3, 48, E_CORE,
	E_TABLES(extras_crestmont), .native = 2 };
static const struct family skymont = { .counters = 8, 3, 48, E_CORE,
	E_TABLES(extras_crestmont), .native = 3 };

/* Name; family, model, stepping; general, fixed, width; traits. */
const struct family families[] = {
	{ "p6", 6, 0x08, 3, 2, 0, 40, INTEL,
	    .codes = { codes_p6 }, limits_p6 },
	{ "coreduo", 6, 0x0e, 8, 2, 0, 40, ARCH1,
	    CODES(codes_core2), limits_core_duo },
	{ "core2", 6, 0x17, 6, 2, 3, 40, ARCH2,
	    CODES(codes_core2), limits_core2 },
	{ "nhm", 6, 0x1a, 5, 4, 3, 48, ARCH3 | UNCORE | SMT_EXTRAS,
	    CODES(codes_nehalem), limits_nehalem, extras_nehalem, 32 },
	{ "wsm", 6, 0x2c, 2, 4, 3, 48, ARCH3 | UNCORE | SMT_EXTRAS,
	    CODES(codes_nehalem), limits_westmere, extras_westmere },
	{ "snb", 6, 0x2a, 7, 4, 3, 48, ARCH3 | FULL_WIDTH | SMT_LEAKS,
	    CODES(codes_sandy_bridge), limits_sandy_bridge,
	    extras_sandy_bridge },
	{ "ivb", 6, 0x3a, 9, 4, 3, 48, ARCH3 | FULL_WIDTH | SMT_LEAKS,
	    CODES(codes_sandy_bridge), limits_ivy_bridge, extras_sandy_bridge },
	{ "hsw", 6, 0x3c, 3, 4, 3, 48, ARCH3 | FULL_WIDTH | SMT_LEAKS | TSX,
	    CODES(codes_sandy_bridge), limits_haswell, extras_haswell, 32 },
	{ "bdw", 6, 0x3d, 4, 4, 3, 48, ARCH3 | FULL_WIDTH | TSX,
	    CODES(codes_sandy_bridge), limits_broadwell, extras_haswell },
	{ "skx", 6, 0x55, 4, 4, 3, 48, ARCH4 | FULL_WIDTH,
	    CODES(codes_skylake), limits_skylake, extras_skylake },
	{ "icx", 6, 0x6a, 6, 8, 4, 48, ARCH5 | METRICS,
	    CODES(codes_skylake), limits_ice_lake, extras_ice_lake },
	{ "spr", 6, 0x8f, 8, 8, 4, 48, ARCH5 | LEVEL_2 | TSX,
	    P_CORE(limits_sapphire_rapids, extras_sapphire_rapids) },
	{ "gnr", 6, 0xad, 1, 8, 4, 48, ARCH5 | LEAF_23 | LEVEL_2 | TSX,
	    P_CORE(limits_sapphire_rapids, extras_redwood_cove) },
	{ "srf", 6, 0xaf, 3, 8, 3, 48, ARCH5 | LEAF_23,
	    E_TABLES(extras_crestmont) },
	{ "adl", 6, 0x97, 2, 8, 4, 48, ARCH5 | LEVEL_2 | HYBRID,
	    P_CORE(limits_sapphire_rapids, extras_sapphire_rapids),
	    .e_core = &gracemont, .native = 1 },
	{ "mtl", 6, 0xaa, 4, 8, 4, 48, ARCH5 | LEAF_23 | LEVEL_2 | HYBRID,
	    P_CORE(limits_sapphire_rapids, extras_redwood_cove),
	    .e_core = &crestmont, .native = 2 },
	{ "lnl", 6, 0xbd, 1, 10, 4, 48, ARCH6 | LEVEL_2 | HYBRID,
	    P_CORE(limits_lion_cove, extras_lion_cove),
	    .e_core = &skymont, .native = 3 },
	{ "arl_h", 6, 0xc5, 2, 10, 4, 48, ARCH5 | LEAF_23 | LEVEL_2 | HYBRID,
	    P_CORE(limits_lion_cove, extras_lion_cove),
	    .e_core = &skymont, &crestmont, .native = 3 },
	/* A model that no table knows, and whose counters differ. */
	{ "future", 6, 0xfe, 0, 8, 4, 48, ARCH5,
	    .codes = { codes_architectural }, limits_lion_cove,
	    extras_sapphire_rapids },

	{ "k7", 0x06, 0x08, 1, 4, 0, 48, AMD, AMD_CODES(codes_k7) },
	{ "k8b", 0x0f, 0x04, 0, 4, 0, 48, K8, AMD_CODES(codes_k7) },
	{ "k8c", 0x0f, 0x04, 8, 4, 0, 48, K8, AMD_CODES(codes_k7) },
	{ "k8d", 0x0f, 0x1f, 0, 4, 0, 48, K8, AMD_CODES(codes_k7) },
	{ "k8e", 0x0f, 0x23, 2, 4, 0, 48, K8, AMD_CODES(codes_k7) },
	{ "k8f", 0x0f, 0x43, 2, 4, 0, 48, K8, AMD_CODES(codes_k7) },
	{ "k8g", 0x0f, 0x6b, 1, 4, 0, 48, K8, AMD_CODES(codes_k7) },
	{ "k10b", 0x10, 0x02, 3, 4, 0, 48, K10, AMD_CODES(codes_k7) },
	{ "k10c", 0x10, 0x04, 2, 4, 0, 48, K10, AMD_CODES(codes_k7) },
	{ "k10d", 0x10, 0x08, 0, 4, 0, 48, K10, AMD_CODES(codes_k7) },
	{ "k10e", 0x10, 0x0a, 0, 4, 0, 48, K10, AMD_CODES(codes_k7) },
	{ "fam15h", 0x15, 0x01, 2, 6, 0, 48,
	    AMD | LONG_EVENTS | EXTENDED | NB_OWN,
	    AMD_CODES(codes_k7), limits_15h },
	{ "zen1", 0x17, 0x01, 2, 6, 0, 48, ZEN,
	    AMD_CODES(codes_zen1), limits_zen },
	{ "zen2", 0x17, 0x31, 0, 6, 0, 48, ZEN,
	    AMD_CODES(codes_zen2), limits_zen },
	{ "zen3", 0x19, 0x01, 1, 6, 0, 48, ZEN,
	    AMD_CODES(codes_zen2), limits_zen },
	{ "zen4", 0x19, 0x11, 1, 6, 0, 48, ZEN | PERFMON_V2,
	    AMD_CODES(codes_zen2), limits_zen },
	{ "zen5", 0x1a, 0x02, 1, 6, 0, 48, ZEN | PERFMON_V2,
	    AMD_CODES(codes_zen2), limits_zen },
	{ "zen6", 0x1a, 0x50, 0, 6, 0, 48, ZEN | PERFMON_V2,
	    AMD_CODES(codes_zen2), limits_zen },
	{ 0 }
};
/* clang-format on */
