/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * How a program in the guest reaches behind the model, on the CPU that it runs
 * on and without privilege: CPUID with one of these in EAX, an argument in ECX
 * and a value in EDX:EBX.  A value comes back there, and EAX is 1 on success.
 */

#ifndef GUEST_BACKDOOR_H
#define GUEST_BACKDOOR_H

#include <err.h>
#include <stdint.h>

enum backdoor {
	BACKDOOR_TRUTH = 0x504d4300, /* of signal + bank * PMU_SIGNALS */
	BACKDOOR_EVENT_BITS,	     /* of a signal */
	BACKDOOR_SELECT_MSR,	     /* of a counter */
	BACKDOOR_PEEK,
	BACKDOOR_POKE,
	BACKDOOR_PROGRAMMED,
	BACKDOOR_WRITES,   /* sets an enum pmu_writes */
	BACKDOOR_ACCESSES, /* rdmsr, wrmsr and rdpmc of the PMU, since boot */
	BACKDOOR_FAULTS,
	BACKDOOR_MISUSES,
	BACKDOOR_RAISE, /* of signal + rate * PMU_SIGNALS; the value is a select
			 */
	BACKDOOR_COMPLAINT /* eight bytes of the last one, from an offset */
};

/*
 * True counts are kept apart for the workloads, which are linked at their own
 * address, so that whatever else runs does not blur them.
 */
enum bank {
	BANK_KERNEL,
	BANK_USER,
	BANK_WORKLOAD,
	BANK_NESTED /* a guest of KVM */
};

#define GUEST_CPUS 16
#define WORKLOAD_BASE 0x70000000
#define WORKLOAD_SIZE 0x01000000

static inline uint64_t
knock(enum backdoor door, uint32_t argument, uint64_t value)
{
	uint32_t eax = door, low = value, high = value >> 32;

	__asm__ volatile("cpuid"
			 : "+a"(eax), "+b"(low), "+c"(argument), "+d"(high));
	if (eax != 1)
		errx(1, "no such register, or no PMU model");
	return ((uint64_t)high << 32 | low);
}

#endif
