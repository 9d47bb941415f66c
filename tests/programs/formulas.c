/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Evaluates metrics as the daemon would, on counts that it makes up.
 *
 *	formulas PMU EVENT-DIR SYSFS SEED THREADS-PER-CORE
 *
 * SYSFS stands in for the kernel's folder of PMUs, and the machine has two
 * sockets of six cores.  Each line of input is answered by a line of JSON:
 *
 *	event TEXT	the count of each event that the text means
 *	metrics NAMES	the metrics that the names mean
 *	vendor		every entry of the vendor's metric files
 *	problems	the mistakes in the files
 */

#include <err.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "events/sysfs.h"
#include "metrics/metric.h"
#include "metrics/vendor_metrics.h"
#include "os/machine.h"
#include "proto/value.h"
#include "x86/pmu.h"

static uint64_t seed;
static unsigned threads;

int __wrap_machine_topology(
    const struct cpus *, struct topology *, struct fault *);

int
__wrap_machine_topology(
    const struct cpus *online, struct topology *topology, struct fault *fault)
{
	(void)online, (void)fault;
	*topology = (struct topology){ 12 * threads, 12, 2 };
	return (0);
}

/* A count follows from the seed and the encoding, and is from 1e6 to 1e10. */
static double
count_of(const struct event_spec *spec)
{
	const struct encoding *encoding = &spec->encoding;
	const uint64_t words[] = { encoding->class, encoding->flags & ENC_MODES,
		encoding_core_types(encoding), encoding->codes[0].type,
		encoding->codes[0].config[0], encoding->codes[0].config[1] };
	uint64_t hash = seed;

	for (size_t i = 0; i < nitems(words); i++) {
		hash = (hash ^ words[i]) * UINT64_C(0x9e3779b97f4a7c15);
		hash ^= hash >> 29;
	}
	return (
	    floor(pow(10, 6 + (double)(hash % 40000) / 10000)) * spec->scale);
}

static struct metric_value
read_row(unsigned row, const void *events)
{
	const struct event_spec *spec =
	    &((const struct event_list *)events)->specs[row];

	return ((struct metric_value){ .state = spec->unsupported != NULL ?
		COUNT_UNSUPPORTED :
		COUNT_EXACT,
	    .range = interval_point(count_of(spec)),
	    .reason = spec->unsupported });
}

static void
add_counts(json_t *answer, const char *text)
{
	struct event_list events = { 0 };
	struct fault fault;

	if (event_parse_loose(&events, text, false, &fault) == -1)
		errx(1, "%s", fault.message);
	for (size_t i = 0; i < events.count; i++)
		json_array_append_new(
		    answer, json_real(count_of(&events.specs[i])));
	event_list_free(&events);
}

static json_t *
describe(const struct metric_list *list, unsigned m, struct event_list *events)
{
	const struct metric *metric = &list->items[m];
	struct metric_value shown = metric_evaluate(metric, read_row, events);
	bool known = shown.state == COUNT_EXACT;

	return (json_pack("{s:s, s:s?, s:o?, s:o?, s:o?, s:i, s:i, s:s?, s:s?}",
	    "name", metric->name, "reason", known ? NULL : shown.reason,
	    "value", known ? json_real(shown.range.value) : NULL, "formula",
	    known ? json_real(expression_value(
			&metric->expression, read_row, events)) :
		    NULL,
	    "threshold", json_real(metric->limit), "over",
	    metric_is_over(list, m, read_row, events), "level",
	    (int)metric->level, "parent", metric->parent_name, "unit",
	    metric->unit));
}

/* Takes either one definition or a list of names. */
static void
add_metrics(json_t *answer, const struct definition *one, const char *names)
{
	struct metric_list metrics = { 0 };
	struct event_list events = { 0 };
	const struct metric_request request = {
		.metrics = &metrics, .events = &events, .whole_cores = true
	};
	struct fault fault;

	if ((one != NULL ? metric_add(&request, one, false, &fault) :
			   metric_parse(&request, names, &fault)) == -1)
		errx(1, "%s", fault.message);
	metric_link(&metrics);
	for (unsigned m = 0; m < metrics.count; m++)
		json_array_append_new(answer, describe(&metrics, m, &events));
	metric_list_free(&metrics);
	event_list_free(&events);
}

static void
obey(char *line)
{
	const char *command = strsep(&line, " ");
	json_t *answer = json_array();

	if (strcmp(command, "event") == 0 && line != NULL)
		add_counts(answer, line);
	else if (strcmp(command, "metrics") == 0 && line != NULL)
		add_metrics(answer, NULL, line);
	else if (strcmp(command, "vendor") == 0)
		for (const struct definition *d = vendor_metrics_get()->first;
		     d != NULL; d = d->next)
			add_metrics(answer, d, NULL);
	else
		for (size_t n = 0; definitions_problem(n) != NULL; n++)
			json_array_append_new(
			    answer, json_string(definitions_problem(n)));
	json_dumpf(answer, stdout, 0);
	putchar('\n');
	fflush(stdout);
	json_decref(answer);
}

int
main(int argc, char *argv[])
{
	static struct x86_pmu pmu;
	struct fault fault;
	char line[METRIC_TEXT_MAX];

	if (argc != 6)
		errx(2,
		    "usage: formulas PMU EVENT-DIR SYSFS SEED THREADS-PER-CORE");
	if (x86_describe(&pmu, argv[1], &fault) == -1)
		errx(1, "%s", fault.message);
	seed = strtoull(argv[4], NULL, 10);
	threads = (unsigned)strtoul(argv[5], NULL, 10);
	log_set_level(LOG_ERR);
	x86_set_host(&pmu);
	sysfs_set_root(SYSFS_PMUS, argv[3]);
	event_set_folder(argv[2]);
	/* This folder has no files of metrics. */
	if (definitions_load(argv[3]) == -1)
		return (1);
	while (fgets(line, sizeof(line), stdin) != NULL) {
		line[strcspn(line, "\n")] = '\0';
		obey(line);
	}
	return (0);
}
