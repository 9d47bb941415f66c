/* SPDX-License-Identifier: BSD-2-Clause */

/* Sessions that share a counter, over a source that counts what it is told. */

#include <string.h>

#include "core/session.h"
#include "unit.h"

#define NCPUS 4

static struct fake_cpu {
	bool open, running, refuses;
	struct count tally;
} fakes[NCPUS];

static int
fake_open(struct instance *instance, struct refusal *refusal)
{
	struct fake_cpu *fake = &fakes[instance->cpu];

	assert_false(fake->open);
	if (fake->refuses) {
		fault_set(&refusal->fault, FAULT_BUSY, "refused");
		return (-1);
	}
	*fake = (struct fake_cpu){ .open = true };
	return (0);
}

static void
fake_close(struct instance *instance)
{
	assert_false(fakes[instance->cpu].running);
	fakes[instance->cpu].open = false;
}

static void
fake_run(struct instance *instance, bool run)
{
	assert_int_not_equal(fakes[instance->cpu].running, run);
	fakes[instance->cpu].running = run;
}

static int
fake_commit(struct fault *fault)
{
	(void)fault;
	return (0);
}

static bool silent; /* the source gives no evidence */

static const struct count *
fake_read(struct instance *instance, unsigned member)
{
	assert_int_equal(member, 0);
	if (!silent)
		coverage_confirm(&instance->coverage);
	return (&fakes[instance->cpu].tally);
}

static const struct source fake_source = { .name = "fake",
	.open = fake_open,
	.close = fake_close,
	.run = fake_run,
	.commit = fake_commit,
	.read = fake_read };

static void
happen(int cpu, uint64_t count)
{
	if (fakes[cpu].running)
		count_add(&fakes[cpu].tally,
		    &(struct count){ .value = count,
			.raw = count,
			.enabled_ns = 1,
			.running_ns = 1 });
}

static struct session *
open_on(const char *cpus, enum session_start start)
{
	char name[] = "page-faults";
	struct event_spec spec = { .name = name,
		.encoding = { .class = EVENT_SOFTWARE } };
	struct event_list events = { .specs = &spec, .count = 1 };
	struct session_request request = { .events = &events,
		.start = start,
		.per_cpu = true,
		.software = &fake_source };
	struct fault fault;

	assert_int_equal(cpus_parse(&request.target.cpus, cpus, &fault), 0);
	return (session_open(&request, 0, &fault));
}

/* Column 0 is the total, and the session's CPUs follow. */
static struct count_result
cell(struct session *session, unsigned column)
{
	struct count line[1 + NCPUS];

	session_read(session, 0, 0, line, session->width);
	return (count_classify(&line[column]));
}

static uint64_t
total(struct session *session)
{
	assert_int_equal(cell(session, 0).state, COUNT_EXACT);
	return (cell(session, 0).value);
}

static int
nothing_is_left(void **state)
{
	(void)state;
	for (int cpu = 0; cpu < NCPUS; cpu++)
		assert_false(fakes[cpu].open);
	assert_null(event_group_next(NULL));
	memset(fakes, 0, sizeof(fakes));
	return (0);
}

static void
each_counts_from_its_own_start(void **state)
{
	struct session *sessions[200];

	(void)state;
	for (size_t i = 0; i < nitems(sessions); i++) {
		sessions[i] = open_on("0-1", START_NOW);
		happen((int)(i % 2), 10);
	}
	assert_null(event_group_next(event_group_next(NULL)));
	for (size_t i = 0; i < nitems(sessions); i++) {
		assert_int_equal(
		    total(sessions[i]), 10 * (nitems(sessions) - i));
		session_close(sessions[i]);
	}
}

static void
a_stop_holds_one_total_and_no_other(void **state)
{
	struct session *a = open_on("0", START_NOW);
	struct session *b = open_on("0", START_MANUAL);
	struct fault fault;

	(void)state;
	happen(0, 1);
	assert_non_null(session_waiting(b));
	assert_int_equal(session_start(b, 0, &fault), 0);
	happen(0, 20);
	session_stop(a, 0);
	session_stop(a, 0);
	happen(0, 300);
	assert_int_equal(total(a), 21);
	session_stop(b, 0);
	assert_false(fakes[0].running);
	assert_int_equal(session_start(a, 0, &fault), 0);
	assert_int_equal(session_start(a, 0, &fault), 0);
	happen(0, 4000);
	assert_int_equal(total(a), 4021);
	assert_int_equal(total(b), 320);
	session_close(a);
	session_close(b);
}

static void
a_reset_clears_one_total_and_no_other(void **state)
{
	struct session *a = open_on("0", START_NOW);
	struct session *b = open_on("0", START_NOW);

	(void)state;
	happen(0, 1);
	session_reset(a, 0);
	happen(0, 20);
	assert_int_equal(total(a), 20);
	session_stop(a, 0);
	session_reset(a, 0);
	happen(0, 300);
	assert_int_equal(total(a), 0);
	assert_int_equal(total(b), 321);
	assert_int_equal(a->epoch, 3);
	assert_int_equal(b->epoch, 1);
	session_close(a);
	session_close(b);
}

static void
overlapping_cpus_are_shared_one_by_one(void **state)
{
	struct session *a = open_on("0-1", START_NOW), *b;

	(void)state;
	happen(1, 1);
	b = open_on("1,3", START_NOW);
	happen(0, 20);
	happen(1, 300);
	happen(3, 4000);
	assert_int_equal(total(a), 321);
	assert_int_equal(cell(a, 1).value, 20);
	assert_int_equal(cell(a, 2).value, 301);
	session_close(a);
	assert_false(fakes[0].open);
	happen(1, 50000);
	assert_int_equal(total(b), 54300);
	assert_int_equal(cell(b, 1).value, 50300);
	assert_int_equal(cell(b, 2).value, 4000);
	session_close(b);
}

static void
a_gap_marks_only_those_who_were_counting(void **state)
{
	struct session *a = open_on("0-1", START_NOW), *late;

	(void)state;
	count_gap(&fakes[1].tally, "lost");
	late = open_on("0-1", START_NOW);
	happen(1, 5);
	assert_int_equal(cell(a, 0).state, COUNT_PARTIAL);
	assert_int_equal(cell(a, 1).state, COUNT_EXACT);
	assert_string_equal(cell(a, 2).reason, "lost");
	assert_int_equal(total(late), 5);
	session_reset(a, 0);
	assert_int_equal(total(a), 0);
	session_close(a);
	session_close(late);
}

static void
a_refused_join_leaves_the_rest_alone(void **state)
{
	struct session *a = open_on("1", START_NOW);

	(void)state;
	fakes[2].refuses = true;
	assert_null(open_on("0-3", START_NOW));
	assert_false(fakes[0].open);
	happen(1, 7);
	assert_int_equal(total(a), 7);
	session_close(a);
}

static void
a_source_without_evidence_is_not_exact(void **state)
{
	struct session *a = open_on("0", START_NOW);

	(void)state;
	happen(0, 3);
	assert_int_equal(total(a), 3);
	silent = true;
	generation_advance();
	assert_int_equal(cell(a, 0).state, COUNT_PARTIAL);
	silent = false;
	assert_int_equal(cell(a, 0).state, COUNT_PARTIAL);
	session_reset(a, 0);
	assert_int_equal(total(a), 0);
	session_close(a);
}

static void
a_new_cpu_counts_from_when_it_is_added(void **state)
{
	struct session *a = open_on("0,2", START_NOW);
	struct session *other = open_on("1", START_NOW);
	struct fault fault;

	(void)state;
	happen(1, 100);
	happen(2, 2);
	assert_int_equal(session_add_cpu(a, 1, &fault), 0);
	happen(1, 1);
	assert_int_equal(cell(a, 0).state, COUNT_PARTIAL);
	assert_int_equal(cell(a, 0).value, 3);
	assert_int_equal(cell(a, 2).value, 1);
	assert_int_equal(cell(a, 3).value, 2);
	assert_int_equal(cell(a, 3).state, COUNT_EXACT);
	assert_int_equal(total(other), 101);
	session_close(a);
	session_close(other);
}

#define TEST(name) cmocka_unit_test_teardown(name, nothing_is_left)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(each_counts_from_its_own_start),
		TEST(a_stop_holds_one_total_and_no_other),
		TEST(a_reset_clears_one_total_and_no_other),
		TEST(overlapping_cpus_are_shared_one_by_one),
		TEST(a_gap_marks_only_those_who_were_counting),
		TEST(a_refused_join_leaves_the_rest_alone),
		TEST(a_source_without_evidence_is_not_exact),
		TEST(a_new_cpu_counts_from_when_it_is_added),
	};

	return (cmocka_run_group_tests(tests, NULL, NULL));
}
