/* SPDX-License-Identifier: BSD-2-Clause */

/* The counts that FreeBSD's native source derives from resource usage. */

#include "source/rusage/usage.h"
#include "unit.h"

#define CPU_CLOCK 0
#define TASK_CLOCK 1
#define PAGE_FAULTS 2
#define SWITCHES 3
#define MIGRATIONS 4
#define MINOR_FAULTS 5
#define MAJOR_FAULTS 6

#define USED(...) (&(struct usage){ { __VA_ARGS__ } })

static const char *
set_up(struct usage_count *uc, uint64_t number, uint32_t modes, bool on_tasks)
{
	struct encoding encoding = { .class = EVENT_SOFTWARE, .flags = modes };

	encoding.codes[0].config[0] = number;
	return (usage_count_init(uc, &encoding, on_tasks));
}

static void
expect(const struct account *account, uint64_t number, enum count_state state,
    uint64_t value)
{
	struct usage_count uc;

	assert_null(set_up(&uc, number, ENC_MODES, true));
	usage_count_update(&uc, account, true);
	assert_int_equal(count_classify(&uc.count).state, state);
	assert_int_equal(count_classify(&uc.count).value, value);
}

static void
each_event_takes_its_own_figures(void **state)
{
	struct task_usage task = { .last = { { 100, 1, 1, 1 } } };
	struct account account = { 0 };

	(void)state;
	account_update(&account, &task, USED(900, 31, 5, 8));
	account_update(&account, &task, USED(899, 31, 5, 8));
	expect(&account, CPU_CLOCK, COUNT_EXACT, 800);
	expect(&account, TASK_CLOCK, COUNT_EXACT, 800);
	expect(&account, PAGE_FAULTS, COUNT_EXACT, 34);
	expect(&account, MINOR_FAULTS, COUNT_EXACT, 30);
	expect(&account, MAJOR_FAULTS, COUNT_EXACT, 4);
	expect(&account, SWITCHES, COUNT_EXACT, 7);
}

static void
what_usage_lacks_is_refused(void **state)
{
	struct usage_count uc;

	(void)state;
	assert_non_null(set_up(&uc, MIGRATIONS, ENC_MODES, true));
	assert_non_null(set_up(&uc, 11, ENC_MODES, true));
	assert_non_null(set_up(&uc, PAGE_FAULTS, ENC_KERNEL, true));
	assert_non_null(set_up(&uc, PAGE_FAULTS, ENC_USER, true));
	assert_non_null(set_up(&uc, SWITCHES, ENC_USER, true));
	assert_non_null(set_up(&uc, SWITCHES, ENC_MODES, false));
	assert_null(set_up(&uc, CPU_CLOCK, ENC_MODES, false));
	assert_non_null(
	    set_up(&uc, CPU_CLOCK, ENC_MODES | ENC_NOT_IDLE, false));
	assert_non_null(
	    set_up(&uc, TASK_CLOCK, ENC_MODES | ENC_GUEST_ONLY, true));
	assert_non_null(usage_count_init(
	    &uc, &(struct encoding){ .class = EVENT_TRACEPOINT }, true));
}

static void
a_stopped_event_counts_neither_usage_nor_losses(void **state)
{
	struct account account = { .total = { { 10, 3 } } };
	struct usage_count uc;

	(void)state;
	set_up(&uc, MINOR_FAULTS, ENC_USER, true);
	usage_count_update(&uc, &account, true);
	account = (struct account){ .total = { { 50, 20 } }, .losses = 1 };
	usage_count_update(&uc, &account, false);
	account.total = *USED(55, 24);
	usage_count_update(&uc, &account, true);
	assert_int_equal(count_classify(&uc.count).state, COUNT_EXACT);
	assert_int_equal(uc.count.value, 7);
	assert_int_equal(uc.count.enabled_ns, 15);
}

/* make uses 100 ns and 10 faults, a shell 20 and 2, and cc 700 and 70. */
static void
a_zombie_makes_up_for_the_children_that_it_reaped(void **state)
{
	struct task_usage make = { .all_children_tracked = true }, shell = make,
			  cc = make;
	struct account account = { 0 };

	(void)state;
	account_update(&account, &make, USED(40, 4));
	account_update(&account, &cc, USED(300, 30));
	account_task_exit(&account, &cc, &shell, NULL, 0);
	account_task_exit(&account, &shell, &make, NULL, 0);
	expect(&account, MINOR_FAULTS, COUNT_PARTIAL, 34);
	account_task_exit(&account, &make, NULL, USED(820, 82), 720);
	expect(&account, MINOR_FAULTS, COUNT_EXACT, 82);
	expect(&account, TASK_CLOCK, COUNT_EXACT, 820);
}

static void
a_child_that_was_read_is_not_charged_twice(void **state)
{
	struct task_usage parent = { .all_children_tracked = true },
			  child = parent;
	struct account account = { 0 };

	(void)state;
	account_task_exit(&account, &child, &parent, USED(700, 70), 0);
	expect(&account, MINOR_FAULTS, COUNT_EXACT, 70);
	account_task_exit(&account, &parent, NULL, USED(800, 80), 700);
	expect(&account, MINOR_FAULTS, COUNT_EXACT, 80);
}

static void
children_from_outside_the_account_are_not_charged(void **state)
{
	struct task_usage parent = { 0 };
	struct account account = { 0 };

	(void)state;
	account_update(&account, &parent, USED(90, 9));
	account_task_exit(&account, &parent, NULL, USED(5100, 510), 5000);
	expect(&account, MINOR_FAULTS, COUNT_PARTIAL, 9);
}

static void
a_child_that_its_parent_did_not_reap_stays_missed(void **state)
{
	struct task_usage parent = { .all_children_tracked = true },
			  child = parent;
	struct account account = { 0 };

	(void)state;
	account_update(&account, &child, USED(300, 30));
	account_task_exit(&account, &child, &parent, NULL, 0);
	account_task_exit(&account, &parent, NULL, USED(100, 10), 0);
	expect(&account, MINOR_FAULTS, COUNT_PARTIAL, 40);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_event_takes_its_own_figures),
		cmocka_unit_test(what_usage_lacks_is_refused),
		cmocka_unit_test(
		    a_stopped_event_counts_neither_usage_nor_losses),
		cmocka_unit_test(
		    a_zombie_makes_up_for_the_children_that_it_reaped),
		cmocka_unit_test(a_child_that_was_read_is_not_charged_twice),
		cmocka_unit_test(
		    children_from_outside_the_account_are_not_charged),
		cmocka_unit_test(
		    a_child_that_its_parent_did_not_reap_stays_missed),
	};

	return (cmocka_run_group_tests(tests, NULL, NULL));
}
