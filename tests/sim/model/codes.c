/* SPDX-License-Identifier: BSD-2-Clause */

/* Each family's event codes for the signals. */

#include "family.h"

/* clang-format off */
const struct code codes_p6[] = {
	{ 0x000c0, PMU_INSTRUCTIONS },      { 0x00079, PMU_CYCLES },
	{ 0x00062, PMU_BUS_CYCLES },        { 0x000c4, PMU_BRANCHES },
	{ 0x000c5, PMU_BRANCH_MISSES },     { 0x0f02e, PMU_CACHE_REFERENCES },
	{ 0x0102e, PMU_CACHE_MISSES },      { 0x00043, PMU_LOADS },
	{ 0x00045, PMU_L1D_MISSES },        { 0x00081, PMU_L1I_MISSES },
	{ 0x00085, PMU_ITLB_MISSES },       { 0x00012, PMU_MULTIPLIES },
	{ 0x00013, PMU_DIVIDES },           { 0x000c1, PMU_FLOPS },
	{ 0x000c2, PMU_UOPS },              { 0x000a2, PMU_FRONTEND_STALLS },
	{ 0 }
};

const struct code codes_architectural[] = {
	{ 0x000c0, PMU_INSTRUCTIONS },      { 0x0003c, PMU_CYCLES },
	{ 0x0103c, PMU_BUS_CYCLES },        { 0x000c4, PMU_BRANCHES },
	{ 0x000c5, PMU_BRANCH_MISSES },     { 0x4f02e, PMU_CACHE_REFERENCES },
	{ 0x4102e, PMU_CACHE_MISSES },      { 0x010a4, PMU_SLOTS },
	{ 0 }
};

const struct code codes_core2[] = {
	{ 0x0008b, PMU_CONDITIONALS },      { 0x00092, PMU_CALLS },
	{ 0x0008f, PMU_RETURNS },           { 0x0f040, PMU_LOADS },
	{ 0x0f041, PMU_STORES },            { 0x01040, PMU_L1D_MISSES },
	{ 0x00081, PMU_L1I_MISSES },        { 0x02008, PMU_DTLB_MISSES },
	{ 0x12082, PMU_ITLB_MISSES },       { 0x00012, PMU_MULTIPLIES },
	{ 0x00013, PMU_DIVIDES },           { 0x00010, PMU_FLOPS },
	{ 0x0f0c2, PMU_UOPS },              { 0 }
};

const struct code codes_nehalem[] = {
	{ 0x010c0, PMU_INSTRUCTIONS },      { 0x040c4, PMU_BRANCHES },
	{ 0x7f089, PMU_BRANCH_MISSES },     { 0x010c4, PMU_CONDITIONALS },
	{ 0x020c4, PMU_CALLS },             { 0x0100b, PMU_LOADS },
	{ 0x0200b, PMU_STORES },            { 0x01051, PMU_L1D_MISSES },
	{ 0x02080, PMU_L1I_MISSES },        { 0x01008, PMU_DTLB_MISSES },
	{ 0x01085, PMU_ITLB_MISSES },       { 0x200c8, PMU_ITLB_MISSES },
	{ 0x02014, PMU_MULTIPLIES },        { 0x01014, PMU_DIVIDES },
	{ 0x04010, PMU_FLOPS },             { 0x010c2, PMU_UOPS },
	{ 0x0100e, PMU_UOPS_ISSUED },       { 0 }
};

const struct code codes_sandy_bridge[] = {
	{ 0x040c4, PMU_BRANCHES },          { 0x040c5, PMU_BRANCH_MISSES },
	{ 0x010c0, PMU_INSTRUCTIONS },      { 0x010c4, PMU_CONDITIONALS },
	{ 0x020c4, PMU_CALLS },             { 0x080c4, PMU_RETURNS },
	{ 0x810d0, PMU_LOADS },             { 0x820d0, PMU_STORES },
	{ 0x01051, PMU_L1D_MISSES },        { 0x02080, PMU_L1I_MISSES },
	{ 0x01008, PMU_DTLB_MISSES },       { 0x81008, PMU_DTLB_MISSES },
	{ 0x01085, PMU_ITLB_MISSES },       { 0x01014, PMU_DIVIDES },
	{ 0x020c2, PMU_UOPS },              { 0x010c2, PMU_UOPS },
	{ 0x0100e, PMU_UOPS_ISSUED },       { 0x0109c, PMU_FRONTEND_SLOTS },
	{ 0x0300d, PMU_RECOVERY_CYCLES },   { 0 }
};

const struct code codes_skylake[] = {
	{ 0x010c0, PMU_INSTRUCTIONS },      { 0x010c4, PMU_CONDITIONALS },
	{ 0x020c4, PMU_CALLS },             { 0x080c4, PMU_RETURNS },
	{ 0x810d0, PMU_LOADS },             { 0x820d0, PMU_STORES },
	{ 0x01051, PMU_L1D_MISSES },        { 0x02083, PMU_L1I_MISSES },
	{ 0x0e008, PMU_DTLB_MISSES },       { 0x0e085, PMU_ITLB_MISSES },
	{ 0x01014, PMU_DIVIDES },           { 0x010c7, PMU_FLOPS },
	{ 0x020c2, PMU_UOPS },              { 0x0100e, PMU_UOPS_ISSUED },
	{ 0x0109c, PMU_FRONTEND_SLOTS },    { 0x020a4, PMU_BACKEND_SLOTS },
	{ 0x0100d, PMU_RECOVERY_CYCLES },   { 0 }
};

const struct code codes_sapphire_rapids[] = {
	{ 0x0103c, PMU_REF_CYCLES },        { 0x110c4, PMU_CONDITIONALS },
	{ 0x020c4, PMU_CALLS },             { 0x080c4, PMU_RETURNS },
	{ 0x810d0, PMU_LOADS },             { 0x820d0, PMU_STORES },
	{ 0x01051, PMU_L1D_MISSES },        { 0xe1024, PMU_L1D_MISSES },
	{ 0xe4024, PMU_L1I_MISSES },        { 0x0e012, PMU_DTLB_MISSES },
	{ 0x0e011, PMU_ITLB_MISSES },       { 0x090b0, PMU_DIVIDES },
	{ 0x010c7, PMU_FLOPS },             { 0x020c2, PMU_UOPS },
	{ 0x010ae, PMU_UOPS_ISSUED },       { 0x0109c, PMU_FRONTEND_SLOTS },
	{ 0x020a4, PMU_BACKEND_SLOTS },     { 0x010ad, PMU_RECOVERY_CYCLES },
	{ 0 }
};

const struct code codes_e_core[] = {
	{ 0x0103c, PMU_REF_CYCLES },        { 0x7e0c4, PMU_CONDITIONALS },
	{ 0xf90c4, PMU_CALLS },             { 0xf70c4, PMU_RETURNS },
	{ 0x810d0, PMU_LOADS },             { 0x820d0, PMU_STORES },
	{ 0x02080, PMU_L1I_MISSES },        { 0x0e008, PMU_DTLB_MISSES },
	{ 0x04081, PMU_ITLB_MISSES },       { 0x100c2, PMU_DIVIDES },
	{ 0x000c2, PMU_UOPS },              { 0x00071, PMU_FRONTEND_SLOTS },
	{ 0x00074, PMU_BACKEND_SLOTS },     { 0x00072, PMU_UOPS },
	{ 0 }
};

const struct code codes_amd[] = {
	{ 0x000c0, PMU_INSTRUCTIONS },      { 0x00076, PMU_CYCLES },
	{ 0x000c2, PMU_BRANCHES },          { 0x000c3, PMU_BRANCH_MISSES },
	{ 0x000c8, PMU_RETURNS },           { 0x00040, PMU_LOADS },
	{ 0x00081, PMU_L1I_MISSES },        { 0x000c1, PMU_UOPS },
	{ 0 }
};

const struct code codes_k7[] = {
	{ 0x0707d, PMU_CACHE_REFERENCES },  { 0x0707e, PMU_CACHE_MISSES },
	{ 0x01041, PMU_L1D_MISSES },        { 0x00041, PMU_L1D_MISSES },
	{ 0x07046, PMU_DTLB_MISSES },       { 0x00046, PMU_DTLB_MISSES },
	{ 0x03085, PMU_ITLB_MISSES },       { 0x00085, PMU_ITLB_MISSES },
	{ 0x01000, PMU_FLOPS },             { 0x02000, PMU_MULTIPLIES },
	{ 0x000d0, PMU_FRONTEND_STALLS },   { 0x000d1, PMU_BACKEND_STALLS },
	{ 0x010e0, PMU_MEMORY_READS },      { 0 }
};

const struct code codes_zen1[] = {
	{ 0xff060, PMU_CACHE_REFERENCES },  { 0x09064, PMU_CACHE_MISSES },
	{ 0x000d1, PMU_CONDITIONALS },      { 0x02029, PMU_STORES },
	{ 0xc8060, PMU_L1D_MISSES },        { 0xf0045, PMU_DTLB_MISSES },
	{ 0xff085, PMU_ITLB_MISSES },       { 0x000d4, PMU_DIVIDES },
	{ 0xff003, PMU_FLOPS },             { 0x02087, PMU_FRONTEND_STALLS },
	{ 0x01087, PMU_BACKEND_STALLS },    { 0 }
};

const struct code codes_zen2[] = {
	{ 0xff060, PMU_CACHE_REFERENCES },  { 0x09064, PMU_CACHE_MISSES },
	{ 0x000d1, PMU_CONDITIONALS },      { 0x02029, PMU_STORES },
	{ 0xc8060, PMU_L1D_MISSES },        { 0xf0045, PMU_DTLB_MISSES },
	{ 0xff085, PMU_ITLB_MISSES },       { 0x000d4, PMU_DIVIDES },
	{ 0xff003, PMU_FLOPS },             { 0x000a9, PMU_FRONTEND_STALLS },
	{ 0x01120, PMU_REF_CYCLES },        { 0x070aa, PMU_UOPS_ISSUED },
	{ 0x011a0, PMU_FRONTEND_SLOTS },    { 0x1e1a0, PMU_BACKEND_SLOTS },
	{ 0 }
};

/* Nehalem's uncore, and family 15h's northbridge. */
const struct code codes_package[] = {
	{ 0x0f02c, PMU_MEMORY_READS },      { 0x0f02f, PMU_MEMORY_WRITES },
	{ 0x0f00a, PMU_CACHE_MISSES },      { 0x010e0, PMU_MEMORY_READS },
	{ 0 }
};
/* clang-format on */
