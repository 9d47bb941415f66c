/* SPDX-License-Identifier: BSD-2-Clause */

/* Names the cores that servers, clouds and boards have, by their MIDR. */

#include <strings.h>

#include "arm64/pmu.h"
#include "proto/value.h"

#define PART(implementer, number) \
	((uint32_t)(implementer) << 24 | (number) << 4)
#define ARM 0x41

static const struct arm64_part unknown = { 0, "arm_generic", "Arm" };

static const struct arm64_part parts[] = {
	{ PART(ARM, 0xd03), "arm_ac53", "Cortex-A53" },
	{ PART(ARM, 0xd05), "arm_ac55", "Cortex-A55" },
	{ PART(ARM, 0xd07), "arm_ac57", "Cortex-A57" },
	{ PART(ARM, 0xd08), "arm_ac72", "Cortex-A72" },
	{ PART(ARM, 0xd0b), "arm_ac76", "Cortex-A76" },
	{ PART(ARM, 0xd0c), "arm_n1", "Neoverse N1" },
	{ PART(ARM, 0xd40), "arm_v1", "Neoverse V1" },
	{ PART(ARM, 0xd49), "arm_n2", "Neoverse N2" },
	{ PART(ARM, 0xd4f), "arm_v2", "Neoverse V2" },
	{ PART(ARM, 0xd84), "arm_v3", "Neoverse V3" },
	{ PART(ARM, 0xd8e), "arm_n3", "Neoverse N3" },
	{ PART(0x43, 0x0af), "arm_thunderx2", "ThunderX2" },
	{ PART(0x46, 0x001), "arm_a64fx", "A64FX" },
	{ PART(0x48, 0xd01), "arm_kunpeng", "Kunpeng 920" },
	{ PART(0x50, 0x000), "arm_xgene", "X-Gene" },
	{ PART(0x6d, 0xd49), "arm_n2", "Cobalt 100" },
	{ PART(0xc0, 0xac3), "arm_ampereone", "AmpereOne" },
};

const struct arm64_part *
arm64_find_part(uint32_t midr)
{
	for (size_t i = 0; i < nitems(parts); i++)
		if (parts[i].midr == (midr & PART(0xff, 0xfff)))
			return (&parts[i]);
	return (&unknown);
}

const struct arm64_part *
arm64_part_named(const char *name)
{
	for (size_t i = 0; i < nitems(parts); i++)
		if (strcasecmp(parts[i].name, name) == 0)
			return (&parts[i]);
	return (strcasecmp(unknown.name, name) == 0 ? &unknown : NULL);
}
