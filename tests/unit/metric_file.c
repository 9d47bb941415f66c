/* SPDX-License-Identifier: BSD-2-Clause */

#include <string.h>

#include "base/log.h"
#include "metrics/metric.h"
#include "unit.h"
#include "x86/pmu.h"

#define HEAD "pmcd-metrics 1\n"
#define GOOD "metric good\nvalue 1\n"

static void
load(const char *text)
{
	FILE *file = fmemopen((char *)text, strlen(text), "r");

	assert_non_null(file);
	definitions_free();
	definitions_read(file, "f", AUTHOR_USER);
	fclose(file);
}

static void
assert_problem(const char *start)
{
	assert_non_null(definitions_problem(0));
	if (strncmp(definitions_problem(0), start, strlen(start)) != 0)
		fail_msg("%s is not %s", definitions_problem(0), start);
	assert_null(definitions_problem(1));
}

static void
a_file_may_be_saved_in_any_way(void **state)
{
	const struct definition *found;

	(void)state;
	load("\xef\xbb\xbf# Ours.\r\n\r\nPMCD-metrics\t1 \r\nMetric a-b\r"
	     " alias c, d\r\n\tunit \xc2\xb5s # time\r\nvalue 1\n" HEAD
	     "term t\nvalue\xc2\xa0$A_B");
	assert_null(definitions_problem(0));
	assert_non_null(found = definition_find("D"));
	assert_string_equal(found->unit, "\xc2\xb5s");
	assert_string_equal(found->origin, "f:4");
	assert_null(definition_find("t"));
	assert_non_null(definition_find_own("t", true));
}

static void
a_mistake_disables_only_its_own_definition(void **state)
{
	static const char *const cases[][2] = { { "metric m\nvalue 1 +\nvalue",
						    "f:3: expected a number" },
		{ "metric m\nvlaue 1", "f:3: unknown key \"vlaue\"" },
		{ "metric m\nunit x", "f:2: m needs a \"value\"" },
		{ "metric m\nvalue 1\npmu skx", "f:2: m needs a \"value\"" },
		{ "metric m\nvalue 1\nvalue 2", "f:4: m already has a value" },
		{ "metric m\nunit a\nunit b", "f:4: m already has a unit" },
		{ "metric m\nvalue $m", "f:3: no metric or term called m" },
		{ "metric m\npmu skylake\nvalue 1", "f:3: unknown PMU" },
		{ "metric m\npmu ppro\nvalue 1", "f:3: write the PMU" },
		{ "metric m\nalias 9", "f:3: \"9\" is not a name" },
		{ "metric a b\nvalue 1", "f:2: \"a b\" is not a name" },
		{ "metric m\nshare maybe", "f:3: \"share\" takes yes" },
		{ "metric m\nparent m", "f:3: no node of the top-down tree" },
		{ "metric m\nthreshold m > 1", "f:3: a threshold compares" },
		{ "metric m\nvalue 1 if 2",
		    "f:3: expected an operator or \"else" },
		{ "metric\nvalue 1", "f:2: nothing follows" },
		{ "value 1", "f:2: \"value\" needs a \"metric\"" } };
	char text[256];

	(void)state;
	for (size_t i = 0; i < nitems(cases); i++) {
		const struct definition *bad;

		snprintf(text, sizeof(text), HEAD "%s\n" GOOD, cases[i][0]);
		load(text);
		assert_problem(cases[i][1]);
		if ((bad = definition_find("m")) != NULL)
			assert_string_equal(
			    bad->problem, definitions_problem(0));
		assert_string_equal(definition_find("good")->problem, "");
	}
}

static void
another_format_is_not_guessed_at(void **state)
{
	(void)state;
	load("pmcd-metrics 2\n" GOOD);
	assert_problem("f:1: this pmcd reads version 1");
	assert_null(definition_next(NULL));
	load("\n" GOOD);
	assert_problem("f:2: the file must start with");
	assert_null(definition_next(NULL));
}

static void
the_first_formula_for_the_pmu_is_used(void **state)
{
	static const char *const pmus[] = { "hsw_ep", "skx", "p6" };
	struct arch_pmu pmu;
	struct fault fault;

	(void)state;
	load(HEAD "metric m\npmu snb HSW*\nvalue 0\n"
		  "pmu hsw_ep\npmu GenuineIntel-6-55-*\nvalue 1\nvalue 2");
	for (size_t i = 0; i < nitems(pmus); i++) {
		assert_int_equal(arch_find_pmu(pmus[i], &pmu, &fault), 0);
		assert_true(definition_formula(definition_find("m"), &pmu)
				->expression.steps[0]
				.number == (double)i);
	}
}

/* Each line takes the last by two names, or only renames it. */
static void
references_cannot_grow_without_limit(void **state)
{
	static const char *const cases[][2] = { { "$m + $M", "is too long" },
		{ "$m", "nest more than" } };

	(void)state;
	for (size_t i = 0; i < nitems(cases); i++) {
		char text[2048] = HEAD "metric m\nvalue 1\n";
		struct metric_list metrics = { 0 };
		struct event_list events = { 0 };
		const struct metric_request request = { .metrics = &metrics,
			.events = &events };
		struct fault fault;

		for (size_t n = 0; n < (i == 0 ? 24 : 40); n++) {
			strlcat(text, "\nmetric m\nvalue ", sizeof(text));
			strlcat(text, cases[i][0], sizeof(text));
		}
		load(text);
		assert_int_equal(metric_parse(&request, "m", &fault), 0);
		assert_non_null(
		    strstr(metrics.items[0].unsupported, cases[i][1]));
		metric_list_free(&metrics);
	}
}

/* Zen 4's top-down events need all six counters. */
static void
a_group_leaves_room_for_the_watchdog(void **state)
{
	static struct x86_pmu pmu;
	struct fault fault;

	(void)state;
	assert_int_equal(x86_describe(&pmu, "amd64_fam19h_zen4", &fault), 0);
	x86_set_host(&pmu);
	definitions_load("/nonexistent");
	for (int watchdog = 0; watchdog <= 1; watchdog++) {
		struct metric_list metrics = { 0 };
		struct event_list events = { 0 };
		const struct metric_request request = { .metrics = &metrics,
			.events = &events };
		int size = 0;

		assert_int_equal(metric_parse(&request, "topdown", &fault), 0);
		metric_group(&metrics, &events, watchdog);
		for (unsigned i = 0; i < events.count;
		     i = event_next_member(&events, i))
			size++;
		assert_int_equal(size, 6 - watchdog);
		metric_list_free(&metrics);
		event_list_free(&events);
	}
	x86_set_host(NULL);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_may_be_saved_in_any_way),
		cmocka_unit_test(a_mistake_disables_only_its_own_definition),
		cmocka_unit_test(another_format_is_not_guessed_at),
		cmocka_unit_test(the_first_formula_for_the_pmu_is_used),
		cmocka_unit_test(references_cannot_grow_without_limit),
		cmocka_unit_test(a_group_leaves_room_for_the_watchdog),
	};

	log_set_level(LOG_ERR);
	return (cmocka_run_group_tests(tests, NULL, NULL));
}
