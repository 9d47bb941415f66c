/* SPDX-License-Identifier: BSD-2-Clause */

/* How users share the daemon's time, on a clock that only their jobs move. */

#include <event2/event.h>

#include "os/machine.h"
#include "rpc/fair_queue.h"
#include "rpc/read_time.h"
#include "unit.h"

/* A user who always has another request. */
struct client {
	struct user user;
	struct job job;
	uint64_t cost_ns;
	unsigned served;
};

static uint64_t clock_ns;
static struct event_base *base;

uint64_t
machine_now(void)
{
	return (clock_ns);
}

static void
work(void *arg)
{
	struct client *user = arg;

	clock_ns += user->cost_ns;
	user->served++;
	job_queue(&user->job, &user->user);
}

static void
arrive(struct client *user, uid_t uid, unsigned cost_ms)
{
	*user = (struct client){ .user = { .uid = uid },
		.job = { .run = work, .arg = user },
		.cost_ns = cost_ms * NS_PER_MS };
	TAILQ_INIT(&user->user.jobs);
	job_queue(&user->job, &user->user);
}

static int
set_up(void **state)
{
	(void)state;
	return ((base = event_base_new()) == NULL ? -1 : fair_queue_init(base));
}

static int
tear_down(void **state)
{
	(void)state;
	fair_queue_fini();
	event_base_free(base);
	return (0);
}

static void
run_rounds(unsigned count)
{
	while (count-- > 0)
		assert_true(fair_queue_run());
}

static void
a_long_turn_is_followed_by_a_rest(void **state)
{
	struct client heavy, light;

	(void)state;
	arrive(&heavy, 1, 50);
	arrive(&light, 2, 1);
	run_rounds(10);
	assert_int_equal(heavy.served, 1);
	assert_int_equal(light.served, 10);
	job_cancel(&light.job);
	assert_false(fair_queue_run());
	assert_int_equal(event_base_loop(base, EVLOOP_ONCE), 0);
	fair_queue_run();
	assert_int_equal(heavy.served, 2);
	job_cancel(&heavy.job);
}

static void
root_does_not_rest(void **state)
{
	struct client root, light;

	(void)state;
	arrive(&root, 0, 50);
	arrive(&light, 3, 1);
	run_rounds(10);
	assert_int_equal(root.served, 10);
	assert_int_equal(light.served, 10);
	job_cancel(&root.job);
	job_cancel(&light.job);
}

static void
a_user_who_is_alone_does_not_rest(void **state)
{
	struct client alone;

	(void)state;
	arrive(&alone, 4, 1);
	run_rounds(1000);
	alone.cost_ns = 50 * NS_PER_MS;
	run_rounds(10);
	assert_int_equal(alone.served, 1010);
	job_cancel(&alone.job);
}

/* What a job was told as it began, and after its work. */
struct reader {
	struct job job;
	uint64_t cost_ns;
	bool reads_late;
	uint64_t first, last;
};

static void
take_reading(void *arg)
{
	struct reader *reader = arg;

	reader->first = read_time_cached();
	clock_ns += reader->cost_ns;
	reader->last = reader->reads_late ? read_time_now() : reader->first;
}

/* How much later a reading is than that of a long job that waited with it. */
static uint64_t
lag_behind(bool reads_late)
{
	struct reader readers[] = {
		{ .cost_ns = NS_PER_MS, .reads_late = reads_late },
		{ .cost_ns = 0 },
	};
	struct user user = { .uid = 0 };

	TAILQ_INIT(&user.jobs);
	for (struct reader *r = readers; r < readers + 2; r++) {
		r->job = (struct job){ .run = take_reading, .arg = r };
		job_queue(&r->job, &user);
	}
	while (fair_queue_run())
		continue;
	assert_int_equal(readers[0].last, readers[0].first);
	return (readers[1].first - readers[0].first);
}

static void
counts_that_were_read_late_are_not_shared(void **state)
{
	(void)state;
	assert_int_equal(lag_behind(false), 0);
	assert_int_equal(lag_behind(true), NS_PER_MS);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_long_turn_is_followed_by_a_rest),
		TEST(root_does_not_rest),
		TEST(a_user_who_is_alone_does_not_rest),
		TEST(counts_that_were_read_late_are_not_shared),
	};

	return (cmocka_run_group_tests(tests, NULL, NULL));
}
