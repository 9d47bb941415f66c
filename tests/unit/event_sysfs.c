/* SPDX-License-Identifier: BSD-2-Clause */

#include "events.h"
#include "events/core_types.h"
#include "events/arch.h"
#include "events/sysfs.h"
#include "fixture.h"

static int
make_sysfs(void **state)
{
	static const char *const files[][2] = {
		{ "pmus/software/type", "1\n" },
		{ "pmus/tracepoint/type", "2\n" },
		{ "pmus/uprobe/type", "7\n" },
		{ "pmus/msr/type", "9\n" },
		{ "pmus/msr/format/event", "config:0-63\n" },
		{ "pmus/msr/events/tsc", "event=0x00\n" },
		{ "pmus/msr/events/aperf", "event=0x01\n" },
		{ "pmus/power/type", "10\n" },
		{ "pmus/power/cpumask", "0,28\n" },
		{ "pmus/power/format/event", "config:0-3,32-35\n" },
		{ "pmus/power/format/core", "config1:4\n" },
		{ "pmus/power/events/energy-pkg", "event=0x02\n" },
		{ "pmus/power/events/energy-pkg.unit", "Joules\n" },
		{ "pmus/power/events/energy-pkg.scale", "2.5e-10\n" },
		{ "pmus/power/events/open", "event=0x03,core=?\n" },
		{ "pmus/uncore_imc_2/type", "12\n" },
		{ "pmus/uncore_imc_10/type", "20\n" },
		{ "pmus/uncore_imc_free_running_0/type", "21\n" },
		{ "pmus/cpu_core/type", "4\n" },
		{ "pmus/cpu_core/format/event", "config:0-7\n" },
		{ "pmus/cpu_core/format/umask", "config:8-15\n" },
		{ "pmus/cpu_core/events/slots", "event=0x00,umask=0x4\n" },
		{ "pmus/cpu_core/events/topdown-retiring", "umask=0x80\n" },
		{ "pmus/cpu_core/events/topdown-be-bound", "umask=0x83\n" },
		{ "pmus/cpu_atom/type", "8\n" },
		{ "pmus/cpu_atom/format/event", "config:0-7\n" },
		{ "pmus/cpu_atom/events/topdown-retiring", "event=0xc2\n" },
		{ "trace/enable", "0\n" },
		{ "trace/sched/enable", "0\n" },
		{ "trace/sched/sched_switch/id", "316\n" },
		{ "trace/sched/sched_wakeup/id", "318\n" },
		{ "outside/id", "1\n" },
	};
	static char pmus[PATH_MAX], trace[PATH_MAX];

	(void)state;
	for (size_t i = 0; i < nitems(files); i++)
		fixture_write(files[i][0], files[i][1]);
	snprintf(pmus, sizeof(pmus), "%s/pmus", fixture);
	snprintf(trace, sizeof(trace), "%s/trace", fixture);
	sysfs_set_root(SYSFS_PMUS, pmus);
	sysfs_set_root(SYSFS_TRACEPOINTS, trace);
	return (0);
}

static void
terms_follow_the_format(void **state)
{
	const struct event_spec *spec = parse_one("power/event=0xab,core/");
	char text[CPUS_TEXT_MAX];

	(void)state;
	assert_int_equal(spec->encoding.class, EVENT_PMU);
	assert_string_equal(spec->pmu, "power");
	assert_int_equal(spec->encoding.codes[0].type, 10);
	assert_int_equal(spec->encoding.codes[0].config[0], 0xa0000000b);
	assert_int_equal(spec->encoding.codes[0].config[1], 0x10);
	assert_string_equal(cpus_format(spec->cpus, text), "0,28");
	spec = parse_one("energy-pkg");
	assert_string_equal(spec->unit, "Joules");
	assert_true(spec->scale == 2.5e-10);
	assert_same("power/energy-pkg/", "power/event=2/");
	assert_same("power/core=1,open/", "power/event=3,core/");
	refused("power/open/", "needs a value for core");
	refused("power/event=0x100/", "too wide for its 8-bit field");
	refused("power/umask=1/", "its terms are config core event");
	refused("power/energy-pkg.unit/", "no event or term");
	refused("msr/tsc,aperf/", "both events");
	refused("nothing/event=1/", "no PMU or event \"nothing\"");
}

static void
a_name_may_match_several_pmus(void **state)
{
	const struct event_list *list = parse("imc/config=4/");

	(void)state;
	assert_int_equal(list->count, 2);
	assert_string_equal(list->specs[0].name, "uncore_imc_2/config=4/");
	assert_int_equal(list->specs[1].encoding.codes[0].type, 20);
	assert_int_equal(parse("uncore_imc*/config=4/")->count, 3);
	assert_string_equal(parse_one("imc_2/r4/")->name, "imc_2/r4/");
}

static void
the_class_follows_the_final_encoding(void **state)
{
	(void)state;
	assert_same("software/config=2/", "page-faults");
	assert_true(parse_one("software/config=1/")->whole);
	refused("software/config=99/", "from 0 to 11");
	assert_same("tracepoint/config=316/", "sched:sched_switch");
	assert_int_equal(parse_one("tsc")->encoding.class, EVENT_TSC);
	assert_true(parse_one("tsc")->whole);
	assert_same("tsc", "msr/tsc/");
	assert_same("tsc", "msr/event=0/");
	assert_holds(parse_one("tsc:u")->unsupported, "cannot tell");
	assert_int_equal(
	    parse_one("msr/tsc,event=1/")->encoding.class, EVENT_PMU);
	assert_int_equal(
	    refused("uprobe/config1=1/", "pointers"), FAULT_DENIED);
	assert_int_equal(refused("upro*/config1=1/", "pointers"), FAULT_DENIED);
	assert_int_equal(
	    refused("kprobe/config1=1/", "pointers"), FAULT_DENIED);
}

static void
tracepoints_are_for_those_who_may_trace(void **state)
{
	static const char *const hidden[] = { "sched:sched_switch",
		"sched:none", "sched:*", "tracepoint/config=316/" };
	const struct event_list *list = parse("s*:sched_*");

	(void)state;
	assert_int_equal(list->count, 2);
	assert_string_equal(list->specs[1].name, "sched:sched_wakeup");
	assert_int_equal(list->specs[1].encoding.class, EVENT_TRACEPOINT);
	assert_int_equal(list->specs[1].encoding.codes[0].config[0], 318);
	refused("sched:sched_swich", "did you mean sched:sched_switch?");
	for (size_t i = 0; i < nitems(hidden); i++)
		assert_int_equal(
		    refused_as(false, hidden[i], "root"), FAULT_DENIED);
}

static void
names_cannot_leave_the_root(void **state)
{
	uint64_t id;

	(void)state;
	assert_int_equal(
	    sysfs_read_number(SYSFS_TRACEPOINTS, "..", "outside", "id", &id),
	    -1);
	assert_int_equal(sysfs_read_number(SYSFS_TRACEPOINTS,
			     "sched/../../outside", "id", NULL, &id),
	    -1);
	refused("..:outside", "no event");
	refused("msr/'../type'/", "no event or term");
}

static void
collect(const struct event_info *info, void *names)
{
	assert_null(info->spec->unsupported);
	strlcat(names, info->name, 256);
	strlcat(names, " ", 256);
}

static void
list(const char *pattern, bool tracing, char *names)
{
	struct walk walk = { .tracing = tracing };

	while (event_list_step(&walk, pattern, collect, names))
		continue;
}

static void
patterns_search_names_and_descriptions(void **state)
{
	char names[256] = "";

	(void)state;
	list("SCHED:*", false, names);
	assert_string_equal(names, "");
	list("SCHED:*", true, names);
	list("time-stamp", false, names);
	list("energy", false, names);
	assert_string_equal(names,
	    "sched:sched_switch sched:sched_wakeup msr/tsc/ "
	    "power/energy-pkg/ ");
}

/* The host is then a real machine, whose PMUs are the fixture's. */
static void
use_real_pmu(const char *name, int core_types)
{
	static struct x86_pmu pmu;

	pmu = *use_pmu(name);
	pmu.typical = false;
	pmu.core_type_count = core_types;
	x86_set_host(&pmu);
}

/* Each row is written as its name and its group's number. */
static void
assert_rows(const char *text, const char *expected)
{
	const struct event_list *list = parse(text);
	char rows[512] = "";

	for (size_t i = 0; i < list->count; i++)
		snprintf(rows + strlen(rows), sizeof(rows) - strlen(rows),
		    "%s%s@%u", i > 0 ? " " : "", list->specs[i].name,
		    list->specs[i].group);
	assert_string_equal(rows, expected);
}

static void
slots_leads_the_topdown_events(void **state)
{
	(void)state;
	use_real_pmu("adl", 1);
	assert_rows("topdown-retiring,cycles,topdown-be-bound",
	    "slots@1 topdown-retiring@1 cycles@0 topdown-be-bound@1");
	assert_rows("topdown-retiring,TOPDOWN.SLOTS",
	    "TOPDOWN.SLOTS@1 topdown-retiring@1");
	assert_rows("slots,{cycles},topdown-retiring,{branches}",
	    "slots@2 cycles@1 topdown-retiring@2 branches@3");
	assert_rows("{topdown-retiring,cycles,slots}",
	    "slots@1 topdown-retiring@1 cycles@1");
	assert_rows(
	    "{cycles,topdown-retiring}", "slots@1 cycles@1 topdown-retiring@1");
	assert_rows("topdown-retiring:u,topdown-be-bound:k",
	    "slots:u@1 topdown-retiring:u@1 slots:k@2 topdown-be-bound:k@2");
	assert_rows("topdown-retiring,topdown-retiring",
	    "slots@1 topdown-retiring@1 slots@2 topdown-retiring@2");
	assert_rows("slots,slots", "slots@0 slots@0");
	use_real_pmu("adl", 2);
	assert_rows("topdown-retiring",
	    "cpu_core/slots/@1 cpu_core/topdown-retiring/@1 "
	    "cpu_atom/topdown-retiring/@0");
}

static void
instances_are_marked_and_grouped_apart(void **state)
{
	const struct event_spec *specs = parse("uncore_imc*/config=4/")->specs;

	(void)state;
	assert_int_equal(specs[0].instances, 2);
	assert_string_equal(specs[1].sum_name, "uncore_imc/config=4/");
	assert_null(specs[2].sum_name);
	assert_null(parse_one("uncore_imc_2/config=4/")->sum_name);
	assert_rows("{imc/config=1/,imc/config=2/}",
	    "uncore_imc_2/config=1/@1 uncore_imc_10/config=1/@2 "
	    "uncore_imc_2/config=2/@1 uncore_imc_10/config=2/@2");
}

static const char *
refuse_on_e_cores(const struct encoding *encoding)
{
	return (encoding->codes[0].valid ? NULL : "no such event");
}

static void
core_types_get_the_kernels_pmus(void **state)
{
	const struct code *codes;

	(void)state;
	use_real_pmu("arl_h", 3);
	codes = parse_one("branches")->encoding.codes;
	assert_int_equal(codes[0].type, 4);
	assert_int_equal(codes[1].type, 8);
	assert_int_equal(codes[2].type, 8);
	assert_rows("node-loads", "node-loads@0");
	core_types_set_probe(refuse_on_e_cores);
	assert_rows("node-loads,branches", "cpu_core/node-loads/@0 branches@0");
	core_types_set_probe(NULL);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(terms_follow_the_format),
		cmocka_unit_test(a_name_may_match_several_pmus),
		cmocka_unit_test(the_class_follows_the_final_encoding),
		cmocka_unit_test(tracepoints_are_for_those_who_may_trace),
		cmocka_unit_test(names_cannot_leave_the_root),
		cmocka_unit_test(patterns_search_names_and_descriptions),
		cmocka_unit_test(slots_leads_the_topdown_events),
		cmocka_unit_test(instances_are_marked_and_grouped_apart),
		cmocka_unit_test(core_types_get_the_kernels_pmus),
	};

	return (cmocka_run_group_tests(tests, make_sysfs, fixture_remove));
}
