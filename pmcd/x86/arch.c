/* SPDX-License-Identifier: BSD-2-Clause */

/* Implements arch/pmu.h for x86-64. */

#include <string.h>

#include "arch/pmu.h"
#include "os/machine.h"
#include "proto/value.h"
#include "x86/encode.h"
#include "x86/ibs.h"
#include "x86/user_registers.h"

static struct x86_pmu detected;

static void
detect(const struct cpus *online)
{
	x86_detect(&detected, machine_cpuid, online);
	x86_set_host(&detected);
}

void
x86_refine_detected(uint64_t misc_enable)
{
	x86_refine(&detected, misc_enable);
}

static int
core_type_count(void)
{
	return (x86_host()->core_type_count);
}

static struct core_type
core_type(int n)
{
	const struct x86_core_type *type = &x86_host()->core_types[n];

	return ((struct core_type){
	    type->name, &type->cpus, type->counters, type->unsafe });
}

static bool
is_core_pmu(const char *name)
{
	return (strcmp(name, "cpu") == 0 || strncmp(name, "cpu_", 4) == 0);
}

/* Whether the kernel takes a CPU for a hybrid one depends on its version. */
static const char *
kernel_pmu(size_t n)
{
	static const char *const names[] = { "cpu", "cpu_core" };

	return (n < nitems(names) ? names[n] : NULL);
}

/* The slots must lead a group of their own, and IBS is another PMU. */
static bool
stands_alone(const struct code *code)
{
	return (code->select == SELECT_SLOTS || code_is_ibs(code));
}

/* A share of the slots does not open alone, so its leader is tried. */
static uint64_t
make_trial(struct code *code)
{
	if ((code->traits & CODE_SHARE) != 0)
		code->config[0] = SELECT_SLOTS;
	return (
	    code_is_ibs(code) ? ibs_periods(x86_host(), IBS_FETCH).usual : 0);
}

/* The data holds the IBS capabilities, and then the unit's registers. */
static bool
decode_raw(const void *data, size_t size, struct record *record)
{
	uint64_t words[IBS_WORDS] = { 0 };

	size -= sizeof(uint32_t);
	memcpy(words, (const uint32_t *)data + 1,
	    size < sizeof(words) ? size : sizeof(words));
	return (ibs_decode_sample(x86_host(), words, record));
}

const struct arch arch = {
	.detect = detect,
	.core_type_count = core_type_count,
	.core_type = core_type,
	.is_core_pmu = is_core_pmu,
	.kernel_pmu = kernel_pmu,
	.stands_alone = stands_alone,
	.make_trial = make_trial,
	.user_registers = X86_PERF_USER_REGISTERS,
	.stack_pointer = X86_PERF_STACK_POINTER,
	.decode_registers = x86_decode_registers,
	.decode_raw = decode_raw,
};
