/* SPDX-License-Identifier: BSD-2-Clause */

/* pmcctl selftest checks each source and core type against known work. */

#include <math.h>

#include "pmcctl/base/os.h"
#include "pmcctl/command/command.h"
#include "pmcctl/selftest/checks.h"
#include "pmcctl/text/reply_fields.h"

#define CPUS_MOST 1024
#define COUNTERS_MOST 32
#define CORE_TYPES 3
#define CORE_ID_TYPE 0xff000000
#define CORE_ID_E 0x20000000
#define CORE_ID_CRESTMONT 0x20000002 /* Arrow Lake-H's low-power cores */
#define TRIAL_TURNS 5000000
#define TURNS_STEP 50000
#define TURNS_MOST 10000000

static const char *const sources[] = { "kmod", "perf" };

static const struct {
	const char *name;
	const char *key; /* of its counters in info's "pmu" */
} core_types[CORE_TYPES] = { { "cpu_core", NULL }, { "cpu_atom", "e_cores" },
	{ "cpu_lowpower", "low_power_cores" } };

static int cpus[CPUS_MOST];
static size_t ncpus;

static int
core_type_of(int cpu, int ntypes)
{
	uint32_t id = ntypes > 1 ? worker_core_id(cpu) : 0;

	if ((id & CORE_ID_TYPE) != CORE_ID_E)
		return (0);
	return (ntypes == CORE_TYPES && id == CORE_ID_CRESTMONT ? 2 : 1);
}

/* Lengths follow the CPU's speed, since slices and throttling go by time. */
static uint64_t
turns_in_a_millisecond(int cpu)
{
	struct work trial = { &cpu, 1, .turns = TRIAL_TURNS };
	int64_t ns = worker_run(&trial);
	int64_t turns = TRIAL_TURNS * NS_PER_MS / (ns > 0 ? ns : 1);

	if (turns >= TURNS_MOST)
		return (TURNS_MOST);
	return ((uint64_t)(turns / TURNS_STEP + 1) * TURNS_STEP);
}

static int
counters_in(const json_t *numbers, const char *key)
{
	return ((int)fmin(fmax(member_number(numbers, key), 0), COUNTERS_MOST));
}

/* Returns the number of core types. */
static int
find_core_types(const json_t *pmu, struct subject found[CORE_TYPES])
{
	int ntypes = 1;

	while (ntypes < CORE_TYPES &&
	    json_object_get(pmu, core_types[ntypes].key) != NULL)
		ntypes++;
	for (int type = 0; type < ntypes; type++) {
		const json_t *numbers =
		    type > 0 ? json_object_get(pmu, core_types[type].key) : pmu;

		found[type] = (struct subject){ .cpu = -1,
			.core = ntypes > 1 ? core_types[type].name : "cpu",
			.general = counters_in(numbers, "general"),
			.fixed = counters_in(numbers, "fixed") };
	}
	for (size_t i = 0; i < ncpus; i++) {
		struct subject *subject = &found[core_type_of(cpus[i], ntypes)];

		if (subject->cpu == -1) {
			subject->cpu = cpus[i];
			subject->turns = turns_in_a_millisecond(cpus[i]);
		}
	}
	return (ntypes);
}

static void
check_hardware(void)
{
	struct subject subjects[nitems(sources)][CORE_TYPES];
	struct subject types[CORE_TYPES] = { 0 };
	size_t usable = 0;
	int ntypes = 0;

	for (size_t i = 0; i < nitems(sources); i++) {
		struct verdict why;
		json_t *info = measure_select(sources[i], &why);

		if (info == NULL) {
			verdicts_add(sources[i], NULL, "all", why);
			continue;
		}
		if (usable++ == 0)
			ntypes = find_core_types(
			    json_object_get(info, "pmu"), types);
		json_decref(info);
		for (int type = 0; type < ntypes; type++) {
			subjects[i][type] = types[type];
			subjects[i][type].source = sources[i];
			check_core_type(&subjects[i][type]);
		}
		check_migration(sources[i], cpus, ncpus);
	}
	if (usable < nitems(sources))
		verdicts_add("both", NULL, "agreement",
		    verdict(RESULT_SKIPPED, "it needs both sources"));
	else
		for (int type = 0; type < ntypes; type++)
			check_agreement(&subjects[0][type], &subjects[1][type]);
}

int
command_selftest(const struct options *options)
{
	json_t *info;
	int status;

	if ((ncpus = os_allowed_cpus(cpus, nitems(cpus))) == 0)
		die("cannot learn which CPUs this process may run on");
	/* The worker comes first, so that it inherits no connection. */
	worker_start();
	measure_connect(options);
	info = measure_info();
	verdicts_begin(options->json);
	check_software(cpus, ncpus);
	check_hardware();
	status = verdicts_end(info);
	json_decref(info);
	return (status);
}
