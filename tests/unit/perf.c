/* SPDX-License-Identifier: BSD-2-Clause */

/* The parts of perf_event_open(2) that a machine with no PMU never shows. */

#include <sys/prctl.h>

#include <linux/filter.h>
#include <linux/seccomp.h>

#include "source/perf_pins.h"
#include "source/perf_record.h"

#include "events.h"

static void
samples_that_pebs_dropped_are_lost(void **state)
{
	const struct {
		struct perf_event_header header;
		uint64_t lost, ids, time, id;
	} dropped = { { PERF_RECORD_LOST_SAMPLES, 0, sizeof(dropped) }, 7, 1, 2,
		3 };
	struct probe probe = { .lost = 10 };
	static struct record record;

	(void)state;
	assert_false(perf_record_decode(
	    &dropped.header, &(struct writer){ .probe = &probe }, &record));
	assert_int_equal(probe.lost, 17);
}

/* A Pentium III has two counters. */
static int
check_three(const char *text)
{
	struct encoding members[3];
	struct counter counter = { .size = 3, .members = members };
	struct fault fault;

	use_pmu("p6");
	for (int i = 0; i < 3; i++)
		members[i] = parse(text)->specs[i].encoding;
	return (perf_pins_check(&(struct lane){ .counter = &counter }, &fault));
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
		cmocka_unit_test(any_member_pins_its_group),
		cmocka_unit_test(a_filter_that_allows_the_call_is_not_blamed),
	};

	return (cmocka_run_group_tests(tests, NULL, NULL));
}
