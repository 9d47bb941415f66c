/* SPDX-License-Identifier: BSD-2-Clause */

/* Holds the x86 tables against the PMU model, which shares none of them. */

#include <stdio.h>

#include "events.h"
#include "tests/sim/model/pmu.h"
#include "x86/model.h"
#include "x86/program.h"

#define CPUS 4
#define P6_IDLE 0x002e /* a code that counts nothing */
#define F(n) COUNTER_BIT(COUNTER_FIXED + (n))

static struct pmu *model;
static struct x86_pmu pmu;

/* The bits of one leaf that a hypervisor changes. */
static struct flip {
	uint32_t leaf, ecx, edx;
} flip;

static int
model_cpuid(int cpu, uint32_t leaf, uint32_t subleaf, uint32_t regs[4])
{
	memset(regs, 0, 4 * sizeof(*regs));
	pmu_cpuid(model, cpu == -1 ? 0 : cpu, leaf, subleaf, regs);
	regs[2] ^= leaf == flip.leaf ? flip.ecx : 0;
	regs[3] ^= leaf == flip.leaf ? flip.edx : 0;
	return (0);
}

static void
boot(const char *specification)
{
	const struct cpus online = { { (1 << CPUS) - 1 } };

	if (model != NULL)
		pmu_destroy(model);
	assert_non_null(model = pmu_create(specification, CPUS));
	x86_detect(&pmu, model_cpuid, &online);
	x86_set_host(&pmu);
}

static int
shut_down(void **state)
{
	(void)state;
	pmu_destroy(model);
	return (0);
}

static void
families_are_recognised(void **state)
{
	static const struct {
		const char *model, *title;
		int version, width;
		const char *counters;
	} cases[] = { { "p6", "P6", 0, 32, "0,1" },
		{ "coreduo", "Core Duo", 1, 40, "0,1" },
		{ "core2", "Core 2", 2, 40, "0,1,F0,F1,F2" },
		{ "snb", "Sandy Bridge", 3, 48, "0,1,2,3,F0,F1,F2" },
		{ "skx", "Skylake-X", 4, 48, "0,1,2,3,F0,F1,F2" },
		{ "adl", "Alder or Raptor Lake", 5, 48,
		    "0,1,2,3,4,5,6,7,F0,F1,F2,F3" },
		{ "lnl", "Lunar Lake", 6, 48,
		    "0,1,2,3,4,5,6,7,8,9,F0,F1,F2,F3" },
		{ "arl_h", "Arrow Lake-H", 5, 48,
		    "0,1,2,3,4,5,6,7,8,9,F0,F1,F2,F3" },
		{ "gnr", "Granite Rapids", 5, 48,
		    "0,1,2,3,4,5,6,7,F0,F1,F2,F3" },
		{ "srf", "Sierra Forest", 5, 48, "0,1,2,3,4,5,6,7,F0,F1,F2" },
		{ "future", "Intel architectural", 5, 48,
		    "0,1,2,3,4,5,6,7,F0,F1,F2,F3" },
		{ "k7", "K7", 0, 48, "0,1,2,3" },
		{ "k8b", "K8 revision B", 0, 48, "0,1,2,3" },
		{ "k8c", "K8 revision C", 0, 48, "0,1,2,3" },
		{ "k8d", "K8 revision D", 0, 48, "0,1,2,3" },
		{ "k8e", "K8 revision E", 0, 48, "0,1,2,3" },
		{ "k8f", "K8 revision F", 0, 48, "0,1,2,3" },
		{ "k8g", "K8 revision G", 0, 48, "0,1,2,3" },
		{ "k10b", "family 10h revision B", 0, 48, "0,1,2,3" },
		{ "k10c", "family 10h revision C", 0, 48, "0,1,2,3" },
		{ "k10d", "family 10h revision D", 0, 48, "0,1,2,3" },
		{ "k10e", "family 10h revision E", 0, 48, "0,1,2,3" },
		{ "fam15h", "family 15h", 0, 48, "0,1,2,3,4,5" },
		{ "zen1", "Zen 1", 0, 48, "0,1,2,3,4,5" },
		{ "zen2", "Zen 2", 0, 48, "0,1,2,3,4,5" },
		{ "zen3", "Zen 3", 0, 48, "0,1,2,3,4,5" },
		{ "zen4", "Zen 4", 2, 48, "0,1,2,3,4,5" },
		{ "zen5", "Zen 5", 2, 48, "0,1,2,3,4,5" },
		{ "zen6", "Zen 6", 2, 48, "0,1,2,3,4,5" } };
	char list[COUNTER_LIST_MAX];

	(void)state;
	for (size_t i = 0; i < nitems(cases); i++) {
		boot(cases[i].model);
		assert_string_equal(pmu.title, cases[i].title);
		assert_int_equal(pmu.version, cases[i].version);
		assert_int_equal(pmu.core_types[0].width, cases[i].width);
		assert_string_equal(
		    counter_list(pmu.core_types[0].counters, list),
		    cases[i].counters);
	}
}

static void
cpuid_can_take_things_away(void **state)
{
	(void)state;
	boot("skx,tfa");
	assert_int_equal(parse_one("r00c4")->encoding.codes[0].allowed, 0x7);
	boot("skx,hyperv");
	assert_string_equal(pmu.hypervisor, "Microsoft Hv");
	assert_non_null(pmu.pebs_obstacle);
	boot("skx,missing=6");
	assert_holds(x86_obstacle(&pmu, &parse_one("branch-misses")->encoding),
	    "knows no code");
	refused("BR_MISP_RETIRED.ALL_BRANCHES", "lacks the event");
	boot("nhm,missing=6");
	assert_same("branch-misses", "r7f89");
	boot("skx,version=2");
	refused("cycles:t=1", "no AnyThread");
}

static void
each_core_type_has_its_own_code(void **state)
{
	char text[CPUS_TEXT_MAX];
	const struct event_spec *spec;

	(void)state;
	boot("adl");
	assert_string_equal(cpus_format(&pmu.core_types[1].cpus, text), "1,3");
	spec = parse_one("r01d1");
	assert_int_equal(spec->encoding.codes[0].allowed, 0x0f);
	assert_int_equal(spec->encoding.codes[1].allowed, 0x3f);
	assert_null(spec->cpus);
	spec = parse_one("TOPDOWN.SLOTS");
	assert_string_equal(spec->name, "cpu_core/TOPDOWN.SLOTS/");
	assert_string_equal(cpus_format(spec->cpus, text), "0,2");
	assert_false(spec->encoding.codes[1].valid);
	assert_false(parse_one("cpu_atom/cycles/")->encoding.codes[0].valid);

	assert_string_equal(parse_one("L1-dcache-load-misses")->name,
	    "cpu_core/L1-dcache-load-misses/");
	refused("cpu_lowpower/cycles/", "all of one kind");

	boot("arl_h");
	assert_string_equal(cpus_format(&pmu.core_types[1].cpus, text), "1");
	spec = parse_one("cpu_lowpower/cycles/");
	assert_string_equal(cpus_format(spec->cpus, text), "3");
	assert_int_equal(encoding_core_types(&spec->encoding), 4);
	assert_int_equal(
	    encoding_core_types(&parse_one("cycles")->encoding), 7);

	boot("adl,no-e-cores");
	assert_same("cpu_core/event=0xa4,umask=1/", "r01a4");
	refused("cpu_atom/cycles/", "one kind of core");
}

static void
put(int cpu, uint32_t msr, uint64_t value)
{
	if (!pmu_wrmsr(model, cpu, msr, value))
		fail_msg("%s: %s", pmu.title, pmu_record(model)->last);
}

/* Runs a counter over 1,000 steps in which each signal n occurs n + 1 times. */
static uint64_t
count_on(int core_type, const struct encoding *encoding, int n)
{
	int cpu = cpus_next(&pmu.core_types[core_type].cpus, 0);
	uint64_t select = x86_select(&pmu, core_type, encoding, -1);
	uint64_t step[PMU_SIGNALS], count;
	struct x86_counter counter;

	for (int signal = 0; signal < PMU_SIGNALS; signal++)
		step[signal] = signal + 1;
	pmu_reset(model, cpu);
	x86_counter(&pmu, core_type, n, &counter);
	if (strcmp(pmu.name, "p6") == 0 && n == 1) {
		put(cpu, pmu.select_msr, SELECT_ENABLE | P6_IDLE);
		select &= ~SELECT_ENABLE;
	}
	put(cpu, counter.control_msr,
	    n >= COUNTER_FIXED ? counter.running_mask : select);
	if (pmu.global_msr != 0)
		put(cpu, pmu.global_msr, COUNTER_BIT(n));
	pmu_run(model, cpu, PMU_USER, step, 1000);
	assert_true(pmu_rdmsr(model, cpu, counter.counter_msr, &count));
	return (count);
}

static int
check_event(const char *name, enum pmu_signal signal)
{
	const struct encoding *encoding = &parse_one(name)->encoding;
	int checked = 0;

	for (int i = 0; i < pmu.core_type_count * COUNTERS_MAX; i++) {
		int core_type = i / COUNTERS_MAX, n = i % COUNTERS_MAX;
		uint64_t count;

		if ((encoding->codes[core_type].allowed & COUNTER_BIT(n)) == 0)
			continue;
		count = count_on(core_type, encoding, n);
		if (count != 1000 * (signal + UINT64_C(1)))
			fail_msg("%s: %s on counter %d counted signal %d",
			    pmu.title, name, n, (int)(count / 1000 - 1));
		checked++;
	}
	return (checked);
}

static void
generic_events_count_on_every_allowed_counter(void **state)
{
	(void)state;
	for (int i = 0; pmu_family_name(i) != NULL; i++) {
		boot(pmu_family_name(i));
		assert_true(check_event("instructions", PMU_INSTRUCTIONS) >= 2);
		assert_true(check_event("cycles", PMU_CYCLES) >= 2);
		assert_true(check_event("branches", PMU_BRANCHES) >= 2);
		assert_true(
		    check_event("branch-misses", PMU_BRANCH_MISSES) >= 2);
		assert_true(
		    check_event("cache-references", PMU_CACHE_REFERENCES) >= 2);
		assert_true(check_event("cache-misses", PMU_CACHE_MISSES) >= 2);
		check_event("ref-cycles", PMU_REF_CYCLES);
		assert_int_equal(pmu_record(model)->misuses, 0);
	}
}

/* The model counts nothing on a counter that cannot count the event. */
static void
no_code_is_allowed_a_counter_that_cannot_count_it(void **state)
{
	static const int masks[] = { 0, 1, 2, 4, 5, 6, 8, 0xc, 0x14, 0x11 };
	unsigned checked = 0;

	(void)state;
	for (int i = 0; pmu_family_name(i) != NULL; i++) {
		boot(pmu_family_name(i));
		for (size_t c = 0;
		     c < 256 * nitems(masks) * pmu.core_type_count; c++) {
			int core_type = c / 256 / nitems(masks);
			struct x86_event event = { .select = c % 256 |
				    masks[c / 256 % nitems(masks)] << 8 };
			struct encoding encoding = { .flags = ENC_MODES };
			struct code *code = &encoding.codes[core_type];
			struct fault fault;

			if (x86_encode(&pmu, core_type, &event, 0, code,
				&fault) == -1 ||
			    (code->traits & CODE_PAIR) != 0 ||
			    code->extra != 0 || event.select == P6_IDLE)
				continue;
			for (uint64_t set = code->allowed; set != 0;
			     set &= set - 1, checked++)
				if (count_on(core_type, &encoding,
					__builtin_ctzll(set)) == 0)
					fail_msg("%s: %#jx on counter %d: %s",
					    pmu.title, (uintmax_t)event.select,
					    __builtin_ctzll(set),
					    pmu_record(model)->last);
		}
	}
	assert_true(checked > 100000);
}

/* Places the events one by one, and returns how many found room. */
static size_t
fill(const char *text, bool sibling, struct placement *p,
    struct pmk_slice *slice)
{
	const struct event_list *list = parse(text);
	const struct encoding *live[8], *placed[8] = { 0 };

	for (size_t i = 0; i < list->count; i++)
		live[i] = &list->specs[i].encoding;
	x86_empty_placement(&pmu, 0, sibling, 0, live, list->count, p);
	for (size_t i = 0; i < list->count; i++) {
		const struct code *code = live[i]->codes;

		if (place_add(p, &code, 1))
			placed[p->count - 1] = live[i];
	}
	*slice = (struct pmk_slice){ 0 };
	for (size_t n = 0; n < p->count; n++)
		assert_non_null(x86_setting(&pmu, 0, p, n, placed[n], slice));
	return (p->count);
}

#define OFFCORE(value) "cpu/event=0xb7,umask=1,offcore_rsp=" #value "/"

static void
slices_are_what_the_module_takes(void **state)
{
	struct pmk_slice slice;
	struct placement p;

	(void)state;
	boot("hsw");
	assert_int_equal(fill("cycles:u," OFFCORE(1) "," OFFCORE(2) "," OFFCORE(
				  4) "," OFFCORE(1) "k",
			     false, &p, &slice),
	    4);
	assert_int_equal(x86_from_module(slice.counters), 0x7 | F(1));
	assert_int_equal(slice.settings[PMK_FIXED + 1].select, 0x41003c);
	assert_int_equal(slice.settings[0].select, 0x4301b7);
	assert_int_equal(slice.settings[1].select, 0x4301bb);
	assert_int_equal(slice.settings[2].select, 0x4201b7);
	assert_int_equal(slice.extra[PMK_OFFCORE_0], 1);
	assert_int_equal(slice.extra[PMK_OFFCORE_1], 2);
	boot("zen2");
	assert_int_equal(fill("r76,rc0,rff03,r0103,rc2", false, &p, &slice), 4);
	assert_int_equal(slice.settings[place_counter(&p, 2)].flags, PMK_PAIR);
	assert_int_equal(slice.counters >> place_counter(&p, 2) & 3, 1);
}

static void
a_cores_threads_keep_out_of_each_others_way(void **state)
{
	uint32_t used[2], leaking[2];
	struct pmk_slice slice;
	struct placement p;

	(void)state;
	boot("hsw,smt");
	assert_true(cpus_has(&pmu.siblings, 1) && !cpus_has(&pmu.siblings, 2));
	for (int thread = 0; thread < 2; thread++) {
		assert_int_equal(
		    fill("r81d0,r82d0,rc4,rc5,r0151", thread, &p, &slice), 3);
		used[thread] = slice.counters;
		leaking[thread] = 1U << place_counter(&p, 0);
	}
	assert_int_equal((leaking[0] & used[1]) | (leaking[1] & used[0]), 0);
	boot("hsw");
	assert_int_equal(fill("r81d0,r82d0,rc4,rc5", false, &p, &slice), 4);
}

static bool
encodes(const char *specification, struct flip change, uint64_t select)
{
	struct x86_event event = { .select = select };
	struct fault fault;
	struct code code;

	flip = change;
	boot(specification);
	flip = (struct flip){ 0 };
	return (x86_encode(&pmu, 0, &event, 0, &code, &fault) == 0);
}

static void
what_a_hypervisor_hides_changes_what_is_allowed(void **state)
{
	const struct flip no_any_thread = { 0xa, 0, 1 << 15 };
	const struct flip four_counters = { 0x80000001, 1 << 23, 0 };

	(void)state;
	assert_true(encodes("skx", four_counters, 0x20003c));
	assert_false(encodes("skx", no_any_thread, 0x20003c));
	/* The node's events would show one user what all the others do. */
	assert_false(encodes("fam15h", four_counters, 0x01e0));
	assert_true(encodes("fam15h", four_counters, 0x002d));
}

static void
a_refused_group_learns_which_counter_is_held(void **state)
{
	const struct event_list *list;
	const struct code *codes[5];
	struct placement p;
	struct fault fault;

	(void)state;
	boot("spr");
	list = parse("r01d1,r02d1,r04d1,r08d1,r10d1");
	for (size_t i = 0; i < list->count; i++)
		codes[i] = list->specs[i].encoding.codes;
	x86_empty_placement(&pmu, 0, false, 0x21, NULL, 0, &p);
	assert_int_equal(x86_check_group(&pmu, 0, &p, codes, 3, &fault), 0);
	assert_int_equal(x86_check_group(&pmu, 0, &p, codes, 4, &fault), -1);
	assert_int_equal(fault.kind, FAULT_BUSY);
	assert_holds(fault.message, "holds counter 0;");
	assert_int_equal(x86_check_group(&pmu, 0, &p, codes, 5, &fault), -1);
	assert_holds(fault.message, "can never fit");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(families_are_recognised),
		cmocka_unit_test(cpuid_can_take_things_away),
		cmocka_unit_test(each_core_type_has_its_own_code),
		cmocka_unit_test(generic_events_count_on_every_allowed_counter),
		cmocka_unit_test(
		    no_code_is_allowed_a_counter_that_cannot_count_it),
		cmocka_unit_test(slices_are_what_the_module_takes),
		cmocka_unit_test(a_cores_threads_keep_out_of_each_others_way),
		cmocka_unit_test(
		    what_a_hypervisor_hides_changes_what_is_allowed),
		cmocka_unit_test(a_refused_group_learns_which_counter_is_held),
	};

	return (cmocka_run_group_tests(tests, NULL, shut_down));
}
