/* SPDX-License-Identifier: BSD-2-Clause */

#include <math.h>
#include <string.h>

#include "core/schedule.h"
#include "tests/unit/random.h"
#include "unit.h"

#define EVENTS 256
#define TABLES 50
#define FOUR 0xf

static struct {
	struct code codes[EVENTS];
	const struct code *pointers[EVENTS];
	struct sched_group groups[EVENTS], *queue[EVENTS];
	struct sched_request requests[2 * EVENTS];
	struct schedule schedule;
	unsigned nevents;
	double shares[EVENTS]; /* of the slices in which a group was on */
	unsigned longest_wait[EVENTS];
} w;

static int
reset(void **state)
{
	(void)state;
	memset(&w, 0, sizeof(w));
	w.schedule = (struct schedule){ .codes = w.pointers,
		.groups = w.groups,
		.queue = w.queue,
		.requests = w.requests };
	return (0);
}

static void
add_request(uint32_t user, unsigned group)
{
	w.requests[w.schedule.nrequests++] =
	    (struct sched_request){ user, group, 0 };
}

/* Adds groups of new events, which may use those counters. */
static struct sched_group *
want(uint32_t user, unsigned count, unsigned size, uint64_t allowed)
{
	struct sched_group *group = NULL;

	while (count-- > 0) {
		add_request(user, w.schedule.ngroups);
		group = &w.groups[w.schedule.ngroups++];
		while (group->size < size) {
			w.codes[w.nevents].allowed = allowed;
			w.pointers[w.nevents] = &w.codes[w.nevents];
			group->events[group->size++] = w.nevents++;
		}
	}
	return (group);
}

static unsigned
members_on(const struct assignment *assignment, const struct sched_group *group)
{
	unsigned on = 0;

	for (size_t n = 0; n < assignment->placement.count; n++)
		for (unsigned i = 0; i < group->size; i++)
			on += assignment->events[n] == group->events[i];
	return (on);
}

static void
check_slice(const struct assignment *assignment, uint64_t usable)
{
	uint64_t taken = 0;

	for (size_t n = 0; n < assignment->placement.count; n++) {
		uint64_t bit =
		    COUNTER_BIT(place_counter(&assignment->placement, n));

		assert_true(bit & w.codes[assignment->events[n]].allowed &
		    usable & ~taken);
		taken |= bit;
	}
	for (unsigned g = 0; g < w.schedule.ngroups; g++) {
		unsigned on = members_on(assignment, &w.groups[g]);
		struct assignment more = *assignment;

		if (on == w.groups[g].size)
			continue;
		assert_int_equal(on, 0);
		assert_false(assignment_add(&more, w.pointers, &w.groups[g]));
	}
}

static void
begin(uint64_t usable)
{
	struct placement empty;

	place_init(&empty, usable);
	schedule_begin(&w.schedule, &empty);
}

/* Each table gives way to the next before its end, as in the daemon. */
static void
measure(uint64_t usable)
{
	unsigned waits[EVENTS] = { 0 };
	struct assignment assignment;

	for (unsigned n = 0; n < TABLES * SCHEDULE_SLICES; n++) {
		if (n > 0 && n % SCHEDULE_SLICES == 0)
			schedule_resume(&w.schedule, SCHEDULE_PERIOD);
		schedule_next(&w.schedule, &assignment);
		if (n % SCHEDULE_SLICES >= SCHEDULE_PERIOD)
			continue;
		check_slice(&assignment, usable);
		for (unsigned g = 0; g < w.schedule.ngroups; g++) {
			if (members_on(&assignment, &w.groups[g]) > 0) {
				w.shares[g] += 1.0 / TABLES / SCHEDULE_PERIOD;
				waits[g] = 0;
			} else if (++waits[g] > w.longest_wait[g]) {
				w.longest_wait[g] = waits[g];
			}
		}
	}
}

static void
run(uint64_t usable)
{
	begin(usable);
	measure(usable);
}

static void
check_shares(unsigned first, unsigned count, double share)
{
	for (unsigned g = first; g < first + count; g++)
		assert_float_equal(w.shares[g], share, share / 10);
}

static void
what_fits_does_not_rotate(void **state)
{
	(void)state;
	want(1, 3, 1, FOUR);
	want(1, 1, 1, 0x1);
	want(1, 1, 1, FOUR | COUNTER_BIT(COUNTER_FIXED));
	run(FOUR | COUNTER_BIT(COUNTER_FIXED));
	assert_false(w.schedule.rotates);
	for (unsigned g = 0; g < 5; g++)
		assert_int_equal(w.longest_wait[g], 0);
}

static void
turns_stay_even_from_table_to_table(void **state)
{
	(void)state;
	want(1, 24, 1, FOUR);
	run(FOUR);
	assert_true(w.schedule.rotates);
	check_shares(0, 24, 4.0 / 24);
	for (unsigned g = 0; g < 24; g++)
		assert_in_range(w.longest_wait[g], 5, 8);
}

static void
two_hundred_events_do_not_starve_two(void **state)
{
	(void)state;
	want(1, 200, 1, FOUR);
	want(2, 1, 1, FOUR)->noise = 0.01;
	want(2, 1, 1, FOUR)->noise = 1;
	run(FOUR);
	check_shares(0, 200, 0.01);
	assert_int_equal(w.longest_wait[200] + w.longest_wait[201], 0);
}

static void
users_split_a_counter_that_all_need(void **state)
{
	(void)state;
	want(1, 100, 1, 0x1);
	want(2, 2, 1, 0x1);
	run(FOUR);
	check_shares(100, 2, 0.25);
}

static void
a_group_pays_for_each_counter_and_spare_time_goes_round(void **state)
{
	(void)state;
	want(1, 1, 1, 0x7f);
	want(2, 4, 3, 0x7f);
	want(3, 12, 1, 0x7f);
	run(0x7f);
	check_shares(0, 1, 1);
	check_shares(1, 16, 0.25);
}

static void
a_shared_event_has_time_from_each_user(void **state)
{
	(void)state;
	want(1, 8, 1, FOUR);
	want(2, 7, 1, FOUR);
	add_request(2, 0);
	run(FOUR);
	check_shares(0, 1, 0.5);
	check_shares(1, 14, 0.25);
}

static void
noise_wins_time_only_from_its_own_user(void **state)
{
	(void)state;
	want(1, 8, 1, FOUR);
	want(2, 8, 1, FOUR);
	for (unsigned g = 0; g < 16; g++)
		w.groups[g].noise = g == 0 ? 1 : 0.1;
	run(FOUR);
	assert_true(w.shares[0] > 3 * w.shares[1] && w.shares[1] > 0.1);
	check_shares(8, 8, 0.25);
}

static void
focus_wins_time_only_from_its_own_user_and_starves_nothing(void **state)
{
	(void)state;
	want(1, 16, 1, FOUR);
	want(2, 8, 1, FOUR);
	w.requests[0].focus = w.requests[1].focus = 1;
	run(FOUR);
	check_shares(0, 2, 0.75 + 0.25 / 8);
	check_shares(2, 14, 0.25 / 8);
	check_shares(16, 8, 0.25);
	for (unsigned g = 2; g < 16; g++)
		assert_true(w.longest_wait[g] < SCHEDULE_PERIOD);
}

/* Group 0 is noisy for a long time, and then as calm as the others. */
static void
calm_down_and_measure(void)
{
	struct assignment assignment;

	for (unsigned g = 0; g < w.schedule.ngroups; g++)
		w.groups[g].noise = g == 0 ? 1 : 0.01;
	begin(FOUR);
	for (unsigned table = 0; table < 40 * TABLES; table++) {
		for (unsigned n = 0; n < SCHEDULE_PERIOD; n++)
			schedule_next(&w.schedule, &assignment);
		schedule_resume(&w.schedule, SCHEDULE_PERIOD);
	}
	w.groups[0].noise = 0.01;
	schedule_resume(&w.schedule, 0);
	measure(FOUR);
}

static void
a_group_that_was_always_on_has_saved_no_turns(void **state)
{
	(void)state;
	want(1, 8, 1, FOUR);
	want(2, 8, 1, FOUR);
	calm_down_and_measure();
	check_shares(0, 16, 0.25);
}

static void
a_group_that_was_crowded_has_saved_no_turns(void **state)
{
	(void)state;
	want(1, 2, 1, 0x1);
	want(1, 14, 1, FOUR);
	calm_down_and_measure();
	check_shares(0, 16, 0.25);
}

static void
pinned_groups_never_leave_and_may_shut_others_out(void **state)
{
	(void)state;
	want(1, 1, 3, FOUR);
	want(1, 6, 1, FOUR);
	want(2, 1, 2, FOUR)->pinned = true;
	run(FOUR);
	assert_true(w.groups[0].starved && w.shares[0] == 0);
	check_shares(1, 6, 2.0 / 6);
	assert_int_equal(w.longest_wait[7], 0);
}

static void
values_take_turns_in_a_shared_register(void **state)
{
	(void)state;
	want(1, 3, 1, FOUR);
	for (unsigned i = 0; i < 3; i++) {
		w.codes[i].extra = i + 1;
		w.codes[i].extras = 0x1;
	}
	run(FOUR);
	check_shares(0, 3, 1.0 / 3);
}

static void
random_demands_fill_the_counters_and_starve_nobody(void **state)
{
	for (uint64_t n = 0; n < 40; n++) {
		uint64_t seed = n;

		reset(state);
		w.schedule.seed = n;
		for (uint32_t user = 0; user <= n % 4; user++)
			for (unsigned i = random_below(&seed, 10); i < 10; i++)
				want(user, 1, 1 + random_below(&seed, 3),
				    1 + random_below(&seed, 63))
				    ->noise = random_unit(&seed);
		run(0x3d);
		for (unsigned g = 0; g < w.schedule.ngroups; g++)
			assert_true(
			    w.groups[g].starved || w.longest_wait[g] < 250);
	}
}

int
main(void)
{
#define TEST(name) cmocka_unit_test_setup(name, reset)
	const struct CMUnitTest tests[] = {
		TEST(what_fits_does_not_rotate),
		TEST(turns_stay_even_from_table_to_table),
		TEST(two_hundred_events_do_not_starve_two),
		TEST(users_split_a_counter_that_all_need),
		TEST(a_group_pays_for_each_counter_and_spare_time_goes_round),
		TEST(a_shared_event_has_time_from_each_user),
		TEST(noise_wins_time_only_from_its_own_user),
		TEST(
		    focus_wins_time_only_from_its_own_user_and_starves_nothing),
		TEST(a_group_that_was_always_on_has_saved_no_turns),
		TEST(a_group_that_was_crowded_has_saved_no_turns),
		TEST(pinned_groups_never_leave_and_may_shut_others_out),
		TEST(values_take_turns_in_a_shared_register),
		TEST(random_demands_fill_the_counters_and_starve_nobody),
	};

	return (cmocka_run_group_tests(tests, NULL, NULL));
}
