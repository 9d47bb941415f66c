/* SPDX-License-Identifier: BSD-2-Clause */

/* Tells the rest of the daemon what the module can count, and what it sees. */

#include "source/kmod/device.h"
#include "source/kmod/kmod.h"
#include "x86/model.h"
#include "x86/program.h"

const char *
kmod_obstacle(const struct encoding *encoding)
{
	return (x86_obstacle(x86_host(), encoding));
}

const char *
kmod_sampling_obstacle(const struct encoding *encoding)
{
	if ((encoding->flags & ENC_PRECISE) != 0)
		return ("only perf takes precise samples");
	if ((encoding->flags & ENC_SAMPLED) != 0 &&
	    x86_host()->vendor == X86_INTEL &&
	    (encoding->codes[0].select & INTEL_IN_TX_CP) != 0)
		return ("only perf samples with in_tx_cp");
	return (NULL);
}

bool
kmod_is_uncharted(void)
{
	return (
	    (x86_host()->core_types[0].uarch->quirks & QUIRK_UNCHARTED) != 0);
}

/* Returns 0 for a register that cannot be read. */
static uint64_t
read_msr(int cpu, uint32_t address)
{
	struct pmk_op op = { .op = PMK_OP_READ, .address = address };
	struct pmk_result result = { 0 };

	return (module_batch(cpu, &op, 1, &result) == 0 ? result.value : 0);
}

void
kmod_examine(void)
{
	int cpu = cpus_next(&x86_host()->core_types[0].cpus, 0);

	if (x86_host()->vendor == X86_INTEL && cpu != -1)
		x86_refine_detected(read_msr(cpu, X86_MSR_MISC_ENABLE));
}

uint64_t
kmod_read_select(int cpu, int counter)
{
	struct x86_counter where;

	x86_counter(x86_host(), kmod_capabilities(cpu).kind, counter, &where);
	return (read_msr(cpu, where.control_msr) & where.control_mask);
}
