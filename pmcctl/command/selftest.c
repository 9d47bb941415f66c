/* SPDX-License-Identifier: BSD-2-Clause */

/* pmcctl selftest checks each source and core type against known work. */

#include <sys/param.h>

#include <math.h>

#include "pmcctl/base/os.h"
#include "pmcctl/command/command.h"
#include "pmcctl/selftest/checks.h"
#include "pmcctl/text/reply_fields.h"

#define CPUS_MOST 1024
#define COUNTERS_MOST 32
#define CORE_TYPES 3
#define TRIAL_TURNS 5000000
#define TURNS_STEP 50000
#define TURNS_MOST 10000000

static const char *const sources[] = { "kmod", "perf" };

static int cpus[CPUS_MOST];
static size_t ncpus;

/* The list is such as "0-3,8". */
static bool
lists_cpu(const char *list, int cpu)
{
	char *end;

	do {
		long first = strtol(list, &end, 10);
		long last = *end == '-' ? strtol(end + 1, &end, 10) : first;

		if (end != list && first <= cpu && cpu <= last)
			return (true);
		list = end + 1;
	} while (*end == ',');
	return (false);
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

/* Returns the number of core types.  Their names are in the given object. */
static int
find_core_types(const json_t *pmu, struct subject found[CORE_TYPES])
{
	const json_t *types = json_object_get(pmu, "core_types");
	int ntypes = (int)MIN(json_array_size(types), CORE_TYPES);

	if (ntypes == 0)
		die("the daemon is older than this pmcctl; restart it");
	for (int n = 0; n < ntypes; n++) {
		const json_t *type = json_array_get(types, (size_t)n);
		size_t i = 0;

		found[n] = (struct subject){ .cpu = -1,
			.core =
			    ntypes > 1 ? member_text(type, "name", "?") : "cpu",
			.general = counters_in(type, "general"),
			.fixed = counters_in(type, "fixed") };
		while (i < ncpus &&
		    !lists_cpu(member_text(type, "cpus", ""), cpus[i]))
			i++;
		if (i < ncpus) {
			found[n].cpu = cpus[i];
			found[n].turns = turns_in_a_millisecond(cpus[i]);
		}
	}
	return (ntypes);
}

static void
check_hardware(void)
{
	struct subject subjects[nitems(sources)][CORE_TYPES];
	struct subject types[CORE_TYPES] = { 0 };
	json_t *pmu = NULL;
	size_t usable = 0;
	int ntypes = 0;

	for (size_t i = 0; i < nitems(sources); i++) {
		struct verdict why;
		json_t *info = measure_select(sources[i], &why);

		if (info == NULL) {
			verdicts_add(sources[i], NULL, "all", why);
			continue;
		}
		if (usable++ == 0) {
			pmu = json_incref(json_object_get(info, "pmu"));
			ntypes = find_core_types(pmu, types);
		}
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
	json_decref(pmu);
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
