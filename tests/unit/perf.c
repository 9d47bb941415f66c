/* SPDX-License-Identifier: BSD-2-Clause */

/* The parts of perf_event_open(2) that a machine with no PMU never shows. */

#include <sys/mman.h>
#include <sys/prctl.h>

#include <linux/filter.h>
#include <linux/seccomp.h>

#include <event2/event.h>
#include <malloc.h>
#include <sched.h>
#include <unistd.h>

#include "os/machine.h"
#include "source/perf/pinned.h"
#include "source/perf/record.h"
#include "source/perf/sampling.h"

#include "events.h"

static void
samples_that_pebs_dropped_are_lost(void **state)
{
	const struct {
		struct perf_event_header header;
		uint64_t lost, ids, time, id;
	} dropped = { { PERF_RECORD_LOST_SAMPLES, 0, sizeof(dropped) }, 7, 1, 2,
		3 };
	struct sample_event sample_event = { .lost = 10 };
	static struct record record;

	(void)state;
	assert_false(perf_record_decode(&dropped.header,
	    &(struct producer){ .sample_event = &sample_event }, &record));
	assert_int_equal(sample_event.lost, 17);
}

/* Code without frame pointers can leave any word for a return address. */
static void
a_users_stack_cannot_pass_for_the_kernels(void **state)
{
	const uint64_t kernel = UINT64_C(0xffffffff81000000);
	const struct {
		struct perf_event_header header;
		uint64_t id, address, ids, time, count, chain[7];
	} sample = { { PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL,
			 sizeof(sample) },
		1, kernel, 2, 3, 7,
		{ PERF_CONTEXT_KERNEL, kernel, kernel + 8, PERF_CONTEXT_USER,
		    0x401000, UINT64_MAX, 0x402000 } };
	struct sample_event sample_event = { .sampler = &(struct sampler){
						 .callers = true } };
	static struct record record;

	(void)state;
	assert_true(perf_record_decode(&sample.header,
	    &(struct producer){ .sample_event = &sample_event, .period = 1 },
	    &record));
	assert_int_equal(record.kernel_depth, 2);
	assert_int_equal(record.depth, 3);
	assert_int_equal(record.stack[2], 0x401000);
}

static void
take_a_fault(void)
{
	volatile char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE,
	    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_true(page != MAP_FAILED);
	*page = 1;
	munmap((void *)page, 1);
}

static void
count_record(struct record *record, void *count)
{
	*(unsigned *)count += record->kind == PROTO_RECORD_SAMPLE;
}

/* Each iteration replaces the event, as a change of period does. */
static void
a_ring_that_is_never_empty_forgets_closed_events(void **state)
{
	enum {
		REPLACEMENTS = 1000
	};
	struct sampler sampler = { .sample_bytes = 64 << 10 };
	struct sample_event sample_event = { .sampler = &sampler,
		.rate.period = 1 };
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_PAGE_FAULTS,
		.exclude_kernel = 1 };
	struct event_base *base;
	int cpu = sched_getcpu();
	unsigned samples = 0;
	size_t heap = 0;
	cpu_set_t here;

	(void)state;
	CPU_ZERO(&here);
	CPU_SET(cpu, &here);
	if (!perf_call_allowed(0, -1, false) ||
	    sched_setaffinity(0, sizeof(here), &here) == -1) {
		print_message("needs perf_event_open\n");
		skip();
	}
	assert_non_null(base = event_base_new());
	perf_sampling_init(base);
	perf_record_request_samples(&attr, &sample_event);
	for (int i = 0; i < REPLACEMENTS; i++) {
		uint64_t until = machine_now();
		int fd = perf_call_open(&attr, 0, cpu, -1, 0);

		assert_int_equal(perf_sampling_add(&sample_event, fd, cpu), 0);
		take_a_fault();
		perf_sampling_remove(&sample_event, fd);
		close(fd);
		sampler_begin(&sampler, true);
		sampler_drain(
		    &sampler, until, SIZE_MAX, count_record, &samples);
		if (i == 0)
			heap = mallinfo2().uordblks;
	}
	assert_true(samples >= REPLACEMENTS - 1);
	assert_true(mallinfo2().uordblks <
	    heap + REPLACEMENTS / 4 * sizeof(struct producer));
	sampler_clear(&sampler);
	event_base_free(base);
}

/* A Pentium III has two counters. */
static int
check_three(const char *text)
{
	struct encoding members[3];
	struct event_group group = { .size = 3, .members = members };
	struct fault fault;

	use_pmu("p6");
	for (int i = 0; i < 3; i++)
		members[i] = parse(text)->specs[i].encoding;
	return (
	    perf_pinned_check(&(struct instance){ .group = &group }, &fault));
}

static void
any_member_pins_its_group(void **state)
{
	(void)state;
	assert_int_equal(check_three("cycles,instructions,branches"), 0);
	assert_int_equal(check_three("cycles:D,instructions,branches"), -1);
	assert_int_equal(check_three("cycles,instructions,branches:D"), -1);
}

static void
a_filter_that_allows_the_call_is_not_blamed(void **state)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	struct fault fault;

	(void)state;
	if (!perf_call_allowed(0, -1, false) ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == -1 ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		&(struct sock_fprog){ 1, &allow }) == -1) {
		print_message("needs perf_event_open and seccomp\n");
		skip();
	}
	perf_call_explain(&fault, EPERM);
	assert_int_equal(fault.kind, FAULT_DENIED);
	assert_null(strstr(fault.message, "seccomp"));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(samples_that_pebs_dropped_are_lost),
		cmocka_unit_test(a_users_stack_cannot_pass_for_the_kernels),
		cmocka_unit_test(
		    a_ring_that_is_never_empty_forgets_closed_events),
		cmocka_unit_test(any_member_pins_its_group),
		cmocka_unit_test(a_filter_that_allows_the_call_is_not_blamed),
	};

	return (cmocka_run_group_tests(tests, NULL, NULL));
}
