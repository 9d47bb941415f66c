/* SPDX-License-Identifier: BSD-2-Clause */

#include <stdio.h>
#include <stdlib.h>

#include "events.h"

static void
commas_inside_an_event_do_not_split_it(void **state)
{
	const struct event_list *list =
	    parse("cpu/event=0xa3,umask=0x14,cmask=0x14/u,instructions");

	(void)state;
	assert_int_equal(list->count, 2);
	assert_string_equal(
	    list->specs[0].name, "cpu/event=0xa3,umask=0x14,cmask=0x14/u");
	assert_int_equal(
	    list->specs[0].encoding.codes[0].config[0], 0x140014a3);
	assert_int_equal(list->specs[0].encoding.flags, ENC_USER);
	assert_true(list->specs[0].modes_named);
	assert_int_equal(list->specs[1].encoding.flags, ENC_MODES);
	assert_false(list->specs[1].modes_named);

	list = parse("r1a8,usr,cmask=2, cs ,cycles/name='a,b:c=/d'/k");
	assert_int_equal(list->count, 3);
	assert_string_equal(list->specs[0].name, "r1a8,usr,cmask=2");
	assert_string_equal(list->specs[1].name, "cs");
	assert_string_equal(list->specs[2].name, "a,b:c=/d");

	list = parse("cs/name=\"x\"/");
	assert_string_equal(list->specs[0].name, "x");
}

static void
spellings_agree(void **state)
{
	static const char *const pairs[][2] = { { "cycles", "cpu_cycles" },
		{ "cycles", "CPU-CYCLES" }, { "cycles", "cpu/cycles/" },
		{ "cycles", "perf::CYCLES" }, { "cycles", "unhalted-cycles" },
		{ "cycles:GH", "cycles" }, { "cycles:uk", "r53003c" },
		{ "instructions:u", "inst_retired.any_p,usr" },
		{ "L1-dcache-loads", "r81d0" },
		{ "LLC-loads", "r1bb,rsp=0x10001" },
		{ "faults:", "page-faults" }, { "faults:u:k", "faults:ku" },
		{ "faults:k=0", "faults:u" }, { "faults,os", "faults:k" },
		{ "cycles:pinned", "cycles:D" }, { "cycles:uP", "cycles:u" },
		{ "faults:P", "faults" },
		{ "l1d-load-misses", "L1-dcache-load-misses" },
		{ "dc-misses", "L1-dcache-load-misses" },
		{ "r1a8", "cpu/r0x1a8/" }, { "r1a8", "cpu/config=0650/" },
		{ "r28401a8", "cpu/event=168,umask=1,cmask=2,inv,edge/" },
		{ "r28401a8", "r1a8:c=2:i:e" },
		{ "r28401a8", "r1a8:C=2:I=y:E=t" },
		{ "r28401a8", "r1a8,count=2,inv,edge" } };

	(void)state;
	for (size_t i = 0; i < nitems(pairs); i++)
		assert_same(pairs[i][0], pairs[i][1]);
}

static void
groups_pass_their_modifiers_on(void **state)
{
	const struct event_spec *s =
	    parse("{cs:k,faults}:uW,cs,label{r1a8,inv,cs}")->specs;

	(void)state;
	assert_int_equal(s[0].encoding.flags, ENC_USER | ENC_KERNEL);
	assert_int_equal(s[1].encoding.flags, ENC_USER);
	assert_true(s[0].group != 0 && s[0].group == s[1].group && s[0].weak);
	assert_int_equal(s[2].group, 0);
	assert_true(s[3].group != 0 && s[3].group != s[0].group && !s[3].weak);
	assert_int_equal(s[3].group, s[4].group);
}

static void
software_events_have_units_and_may_count_whole(void **state)
{
	const struct event_spec *s =
	    parse("task-clock,cpu-clock,cs,migrations,faults,duration_time")
		->specs;
	static const uint64_t numbers[] = { 1, 0, 3, 4, 2 };

	(void)state;
	for (size_t i = 0; i < nitems(numbers); i++) {
		assert_int_equal(s[i].encoding.class, EVENT_SOFTWARE);
		assert_int_equal(s[i].encoding.codes[0].config[0], numbers[i]);
		assert_int_equal(s[i].whole, i < 4);
		assert_string_equal(s[i].unit, i < 2 ? "msec" : "");
		assert_true(s[i].scale == (i < 2 ? 1e-6 : 1));
	}
	assert_int_equal(s[5].encoding.class, EVENT_DURATION);
}

static void
any_thread_shows_however_it_is_spelled(void **state)
{
	static const char *const names[] = { "r20003c", "cycles:t=1",
		"cycles/any/", "cpu/config=0x20003c/", "cpu/event=0x3c,any=1/u",
		"cpu/r0x73003c/", "CPU_CLK_UNHALTED.THREAD_P_ANY",
		"CPU_CLK_UNHALTED.THREAD:t" };

	(void)state;
	for (size_t i = 0; i < nitems(names); i++)
		assert_true(
		    parse_one(names[i])->encoding.flags & ENC_ANYTHREAD);
	assert_same("cpu/config=0x20003c,any=0/", "cycles");
}

static void
breakpoints_take_a_length_and_an_access(void **state)
{
	const struct event_spec *s = parse("mem:0x1000/8:w:u,mem:4096")->specs;

	(void)state;
	assert_int_equal(s[0].encoding.class, EVENT_PMU);
	assert_int_equal(s[0].encoding.flags, ENC_USER);
	assert_int_equal(s[0].encoding.codes[0].config[1], 0x1000);
	assert_int_equal(s[0].encoding.codes[0].config[2], 8);
	assert_int_equal(s[0].encoding.codes[0].bp_type, 2);
	assert_int_equal(s[1].encoding.codes[0].config[2], 4);
	assert_int_equal(s[1].encoding.codes[0].bp_type, 3);
}

static void
bad_text_is_refused_by_name(void **state)
{
	static const char *const cases[][2] = { { "", "empty" },
		{ "cs,,cs", "empty" }, { "cs,", "empty" }, { "{}", "empty" },
		{ "{cs", "closing brace" }, { "cs}", "out of place" },
		{ "{cs}x", "out of place" }, { "{cs,{cs}}", "holds another" },
		{ "{cs}:z", "\"z\"" }, { "cpu/event=1", "closing slash" },
		{ "cpu/name='x/", "closing quote" }, { "cs\033", "\\x1b" },
		{ "cycles:e", "exclusive" }, { "cycles:e", "edge" },
		{ "cycles:pp", ":p" }, { "{cycles,cs}:S", ":S" },
		{ "cycles:b", ":b" },
		{ "L2_RQSTS:U:U:U:U:U:U:U", "more than 6" },
		{ "cycles:z", "\"z\"" }, { "faults:uu", "twice" },
		{ "faults:u=0:k=0", "turn off" },
		{ "cycles/period=1000/u", "period" },
		{ "cycles:freq=9", "freq" }, { "cycles:zz=1", "zz" },
		{ "faults,cmask=1", "cmask" }, { "user_time", "user_time" },
		{ "cpu/umask=0x100/", "too wide" }, { "cpu/event=-1/", "-1" },
		{ "cpu/config=0x10000000000000000/", "64 bits" },
		{ "cpu/event=1,event=2/", "twice" },
		{ "cpu/bogus=1/", "bogus" }, { "cs/name=/", "needs a value" },
		{ "mem:0x10/3", "breakpoint" }, { "mem:0x10:wx", "breakpoint" },
		{ "mem:0x12", "multiple" }, { "mem:0x10/4:x", "no length" },
		{ "r0x1a8", "no event" }, { "r11111111111111111", "no event" },
		{ "cpu-cylces", "did you mean cpu-cycles?" },
		{ "instrucions:u", "did you mean instructions?" } };

	(void)state;
	for (size_t i = 0; i < nitems(cases); i++)
		refused(cases[i][0], cases[i][1]);
}

static void
requests_are_bounded(void **state)
{
	static char text[1 << 20];

	(void)state;
	memset(text, 'a', sizeof(text) - 1);
	refused(text, "too long");
	for (size_t i = 0; i < sizeof(text) - 1; i++)
		text[i] = "cs,"[i % 3];
	assert_int_equal(refused(text, "at most 1024"), FAULT_LIMIT);
	text[3 * EVENT_LIST_MAX - 1] = '\0';
	assert_int_equal(parse(text)->count, EVENT_LIST_MAX);
	text[2] = '{';
	refused(text, "at most 32");
}

/* The sanitizers judge this one too. */
static void
random_text_is_parsed_or_explained(void **state)
{
	static const char *const pieces[] = { "cycles", "cs", "cpu", "mem",
		"r1a8", "{", "}", ",", ",", "/", "/", ":", ":", "::", "=", "'",
		"u", "e", "name", "event", "mask", "0x3c", " ", "+", ".", "*",
		"L2_RQSTS", "MISS", "S", "skx", "OFFCORE_RESPONSE_0", "_" };
	unsigned seed = 1, accepted = 0;

	(void)state;
	for (int round = 0; round < 20000; round++) {
		struct event_list list = { 0 };
		struct fault fault = { 0 };
		char text[128] = "";

		for (int n = rand_r(&seed) % 9; n >= 0; n--)
			strlcat(text, pieces[rand_r(&seed) % nitems(pieces)],
			    sizeof(text));
		if (event_parse(&list, text, false, &fault) == 0)
			accepted++;
		assert_true((list.count > 0) != (fault.message[0] != '\0'));
		event_list_free(&list);
	}
	assert_true(accepted > 100);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(commas_inside_an_event_do_not_split_it),
		cmocka_unit_test(spellings_agree),
		cmocka_unit_test(groups_pass_their_modifiers_on),
		cmocka_unit_test(
		    software_events_have_units_and_may_count_whole),
		cmocka_unit_test(any_thread_shows_however_it_is_spelled),
		cmocka_unit_test(breakpoints_take_a_length_and_an_access),
		cmocka_unit_test(bad_text_is_refused_by_name),
		cmocka_unit_test(requests_are_bounded),
		cmocka_unit_test(random_text_is_parsed_or_explained),
	};

	use_pmu("skx");
	return (cmocka_run_group_tests(tests, NULL, NULL));
}
