/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Metric files.  An input is the name of a PMU, the file, and a list of metrics
 * and groups to ask for, which are then worked out from made-up counts.
 */

#include <math.h>
#include <stdlib.h>

#include "metrics/metric.h"
#include "support/events.h"

void
fuzz_setup(void)
{
	fuzz_make_sysfs();
}

static struct metric_value
count_of(unsigned row, const void *events)
{
	static const struct metric_value counts[] = {
		{ .state = COUNT_EXACT, .range = { 1000, 1000, 1000 } },
		{ .state = COUNT_ESTIMATED, .range = { 7, 0, 0x1p64 } },
		{ .state = COUNT_EXACT },
		{ COUNT_PARTIAL, { 3, 3, INFINITY }, "a gap", NULL, 0 },
		{ .state = COUNT_UNCOUNTED, .reason = "never ran" },
	};

	require(row < ((const struct event_list *)events)->count);
	return (counts[row % nitems(counts)]);
}

static void
check_metric(const struct metric *metric, const struct event_list *events)
{
	struct metric_value figure;

	if (metric->unsupported != NULL) {
		require(fuzz_is_clear(metric->unsupported));
		return;
	}
	require(metric->unit == NULL || fuzz_is_clean(metric->unit));
	figure = metric_evaluate(metric, count_of, events);
	require(figure.state < COUNT_PARTIAL || figure.reason != NULL);
	if (figure.state <= COUNT_PARTIAL)
		require(isfinite(figure.range.value) &&
		    figure.range.low <= figure.range.value &&
		    figure.range.value <= figure.range.high);
	if (figure.state <= COUNT_PARTIAL && metric->share)
		require(figure.range.low >= 0 && figure.range.high <= 100);
}

static void
ask_for(const char *names)
{
	struct metric_list metrics = { 0 };
	struct event_list events = { 0 };
	const struct metric_request request = {
		.metrics = &metrics, .events = &events, .tracing = true
	};
	struct fault fault = { 0 };

	if (metric_parse(&request, names, &fault) == -1) {
		require(fuzz_is_clear(fault.message));
	} else {
		metric_link(&metrics);
		metric_group(&metrics, &events, true);
		fuzz_check_events(&events);
		for (unsigned i = 0; i < metrics.count; i++) {
			check_metric(&metrics.items[i], &events);
			(void)metric_is_over(&metrics, i, count_of, &events);
		}
	}
	metric_list_free(&metrics);
	event_list_free(&events);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fuzz_input input = { data, size }, text;
	char *names;
	FILE *file;

	fuzz_use_pmu(fuzz_part(&input));
	if ((text = fuzz_part(&input)).size == 0)
		return (0);
	require((file = fmemopen((void *)text.data, text.size, "r")) != NULL);
	definitions_read(file, "file", AUTHOR_USER);
	fclose(file);
	for (size_t i = 0; definitions_problem(i) != NULL; i++)
		require(fuzz_is_clear(definitions_problem(i)));
	for (const struct definition *d = NULL;
	     (d = definition_next(d)) != NULL;) {
		require(d->formulas != NULL || d->problem[0] != '\0');
		require(definition_find(d->name) != NULL);
		(void)metric_is_for_other_cpus(d);
	}
	ask_for(names = fuzz_string(input));
	free(names);
	definitions_free();
	return (0);
}
