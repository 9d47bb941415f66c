/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * vm plain|counted INSTRUCTIONS
 *
 * Runs a loop of that length in a guest of KVM, on an AMD model.  A counted
 * guest has a counter of instructions of its own, whose value is printed.
 *
 * The counter's registers are reached through KVM's requests, because the
 * emulator does not intercept a nested guest's wrmsr.
 */

#include <sys/ioctl.h>
#include <sys/mman.h>

#include <err.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PAGE 4096
#define LEAVES_MAX 256
#define MSR_SELECT 0xc0010000
#define MSR_COUNTER 0xc0010004
#define SELECT_INSTRUCTIONS 0x4300c0 /* enabled, in both modes */

#define REQUEST(fd, name, argument) checked(ioctl(fd, name, argument), #name)

static int
checked(int result, const char *what)
{
	if (result == -1)
		err(1, "%s", what);
	return (result);
}

static void *
map_page(int fd)
{
	void *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE,
	    MAP_SHARED | (fd == -1 ? MAP_ANONYMOUS : 0), fd, 0);

	if (page == MAP_FAILED)
		err(1, "mmap");
	return (page);
}

/* Writes the value with KVM_SET_MSRS, or returns what KVM_GET_MSRS reads. */
static uint64_t
access_msr(int cpu, unsigned long request, uint32_t msr, uint64_t value)
{
	struct kvm_msrs *list = map_page(-1);

	list->nmsrs = 1;
	list->entries[0] =
	    (struct kvm_msr_entry){ .index = msr, .data = value };
	if (ioctl(cpu, request, list) != 1)
		errx(1, "KVM refused the register %#x", msr);
	return (list->entries[0].data);
}

/* Returns a virtual CPU that is about to run the loop, in real mode. */
static int
create_guest(unsigned long instructions)
{
	/* 1: dec %ecx; jnz 1b; hlt */
	static const uint8_t code[] = { 0x66, 0x49, 0x75, 0xfc, 0xf4 };
	static char leaves[sizeof(struct kvm_cpuid2) +
	    LEAVES_MAX * sizeof(struct kvm_cpuid_entry2)];
	struct kvm_userspace_memory_region memory = { .memory_size = PAGE,
		.userspace_addr =
		    (uintptr_t)memcpy(map_page(-1), code, sizeof(code)) };
	struct kvm_regs registers = { .rcx = instructions / 2, .rflags = 2 };
	struct kvm_sregs segments;
	int kvm = checked(open("/dev/kvm", O_RDWR), "/dev/kvm");
	int vm = REQUEST(kvm, KVM_CREATE_VM, 0);
	int cpu = REQUEST(vm, KVM_CREATE_VCPU, 0);

	memcpy(leaves, &(struct kvm_cpuid2){ .nent = LEAVES_MAX },
	    sizeof(struct kvm_cpuid2));
	REQUEST(kvm, KVM_GET_SUPPORTED_CPUID, leaves);
	REQUEST(cpu, KVM_SET_CPUID2, leaves);
	REQUEST(vm, KVM_SET_USER_MEMORY_REGION, &memory);
	REQUEST(cpu, KVM_GET_SREGS, &segments);
	segments.cs.base = segments.cs.selector = 0;
	REQUEST(cpu, KVM_SET_SREGS, &segments);
	REQUEST(cpu, KVM_SET_REGS, &registers);
	return (cpu);
}

int
main(int argc, char **argv)
{
	const struct kvm_run *run;
	bool counted;
	int cpu;

	if (argc != 3)
		errx(2, "usage: vm plain|counted instructions");
	counted = strcmp(argv[1], "counted") == 0;
	cpu = create_guest(strtoul(argv[2], NULL, 10));
	run = map_page(cpu);
	if (counted)
		access_msr(cpu, KVM_SET_MSRS, MSR_SELECT, SELECT_INSTRUCTIONS);
	REQUEST(cpu, KVM_RUN, 0);
	if (run->exit_reason != KVM_EXIT_HLT)
		errx(1, "the guest stopped for reason %u", run->exit_reason);
	if (counted)
		printf("%ju\n",
		    (uintmax_t)access_msr(cpu, KVM_GET_MSRS, MSR_COUNTER, 0));
	return (0);
}
