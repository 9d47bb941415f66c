/* SPDX-License-Identifier: BSD-2-Clause */

/* Scores multiplexing on traces; see docs/multiplexing.md. */

#include <err.h>
#include <getopt.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "replay.h"

/* A relative error means little on fewer counts than this in a second. */
#define SCORED_MIN 200

enum metric_value {
	ERROR,
	BASELINE_ERROR,
	RATIO,
	COVERAGE,
	HALF_WIDTH,
	P95_ERROR,
	PERF_ERROR,
	PERF_RATIO,
	PERF_COVERAGE,
	PERF_HALF_WIDTH,
	PERF_P95_ERROR,
	BIAS,
	FIGURES
};

enum format {
	TABLE,
	JSON,
	JSON_ALL
};

static const struct {
	const char *key;
	const char *heading;
} figures[FIGURES] = {
	{ "error", "error" },
	{ "baseline_error", "Linux" },
	{ "ratio", "ratio" },
	{ "coverage", "cover" },
	{ "half_width", "+-" },
	{ "p95_error", "p95" },
	{ "perf_error", "perf:" },
	{ "perf_ratio", "ratio" },
	{ "perf_coverage", "cover" },
	{ "perf_half_width", "+-" },
	{ "perf_p95_error", "p95" },
	{ "bias", "bias" },
};

/* One estimator's sums.  An uncounted window is wholly wrong, and unbounded. */
struct score {
	double error, bias, covered, half_width;
	double *errors;
	size_t count, bounded;
};

static void *
allocate(size_t count, size_t size)
{
	void *memory = calloc(count, size);

	if (memory == NULL)
		err(1, NULL);
	return (memory);
}

static void
score_add(struct score *score, struct count_result result, uint64_t truth)
{
	double error = (double)result.value / (double)truth - 1;

	score->errors[score->count++] = fabs(error);
	score->error += fabs(error);
	score->bias += error;
	if (result.state > COUNT_ESTIMATED)
		return;
	score->bounded++;
	score->covered += result.low <= truth && truth <= result.high;
	score->half_width +=
	    (double)(result.high - result.low) / 2 / (double)truth;
}

static int
compare(const void *a, const void *b)
{
	const double *x = a, *y = b;

	return ((*x > *y) - (*x < *y));
}

/* Gives the coverage, half-width and 95th percentile, and frees the errors. */
static void
score_end(struct score *score, double *out)
{
	qsort(score->errors, score->count, sizeof(*score->errors), compare);
	out[0] = score->covered / (double)score->bounded;
	out[1] = score->half_width / (double)score->bounded;
	out[2] = score->errors[score->count * 95 / 100];
	free(score->errors);
}

/* Returns false if there was nothing to score. */
static bool
measure(const struct trace *trace, struct method method, unsigned trials,
    double out[FIGURES])
{
	size_t each = (size_t)(REPLAY_MS / method.window_ms) * method.events;
	struct outcome *outcomes = allocate(each, sizeof(*outcomes));
	struct score pmcd = { .errors =
				  allocate(each * trials, sizeof(double)) };
	struct score perf = { .errors =
				  allocate(each * trials, sizeof(double)) };
	double baseline = 0;

	for (unsigned trial = 0; trial < trials; trial++) {
		replay(trace, method, trial * 100 + method.events, outcomes);
		for (struct outcome *o = outcomes; o < outcomes + each; o++) {
			if (o->truth * 1000 < SCORED_MIN * method.window_ms)
				continue;
			score_add(&pmcd, o->pmcd, o->truth);
			score_add(&perf, o->perf, o->truth);
			baseline += fabs(o->baseline / (double)o->truth - 1);
		}
	}
	free(outcomes);
	out[ERROR] = pmcd.error / (double)pmcd.count;
	out[BASELINE_ERROR] = baseline / (double)pmcd.count;
	out[RATIO] = pmcd.error / baseline;
	out[PERF_ERROR] = perf.error / (double)perf.count;
	out[PERF_RATIO] = perf.error / baseline;
	out[BIAS] = pmcd.bias / (double)pmcd.count;
	score_end(&pmcd, &out[COVERAGE]);
	score_end(&perf, &out[PERF_COVERAGE]);
	return (pmcd.count > 0);
}

static void
print_json(
    const char *path, unsigned events, const double values[FIGURES], bool all)
{
	json_t *line = json_pack("{s:s,s:i}", "trace", path, "events", events);

	if (line == NULL)
		errx(1, "%s: JSON needs a name in UTF-8", path);
	for (int i = 0; i < FIGURES; i++)
		if (all || i == ERROR || i == BASELINE_ERROR || i == COVERAGE)
			json_object_set_new(line, figures[i].key,
			    isfinite(values[i]) ? json_real(values[i]) :
						  json_null());
	json_dumpf(line, stdout, JSON_COMPACT | JSON_REAL_PRECISION(4));
	putchar('\n');
	json_decref(line);
}

static void
print_figures(const double *values, int count)
{
	for (int i = 0; i < count; i++)
		if (i == RATIO || i == PERF_RATIO)
			printf(" %6.3f", values[i]);
		else
			printf(" %6.2f", 100 * values[i]);
	putchar('\n');
}

static void
print_row(const char *path, unsigned events, const double values[FIGURES])
{
	const char *slash = strrchr(path, '/');

	printf("%-19s %2u", slash != NULL ? slash + 1 : path, events);
	print_figures(values, FIGURES);
}

static void
print_heading(struct method method, unsigned trials)
{
	printf("Percentages, over %u ms windows with %u ms slices; %u trials\n"
	       "%22s",
	    method.window_ms, method.slice_ms, trials, "events");
	for (int i = 0; i < FIGURES; i++)
		printf(" %6s", figures[i].heading);
	putchar('\n');
}

static void
run(char **paths, struct method method, unsigned trials, enum format format)
{
	static const unsigned counts[] = { 8, 12, REPLAY_EVENTS_MAX, 0 };
	double values[FIGURES], logs[BIAS] = { 0 }, rows = 0;

	if (format == TABLE)
		print_heading(method, trials);
	for (; *paths != NULL; paths++) {
		struct trace trace = trace_read(*paths);

		for (int n = 0; (method.events = counts[n]) != 0; n++) {
			if (method.events >= trace.columns ||
			    !measure(&trace, method, trials, values)) {
				warnx(
				    "%s: too few events or counts to score %u",
				    *paths, method.events);
				continue;
			}
			if (format == TABLE)
				print_row(*paths, method.events, values);
			else
				print_json(*paths, method.events, values,
				    format == JSON_ALL);
			for (int i = 0; i < BIAS; i++)
				logs[i] += log(values[i]);
			rows++;
		}
		free(trace.counts);
	}
	if (rows == 0)
		exit(1);
	if (format != TABLE)
		return;
	for (int i = 0; i < BIAS; i++)
		values[i] = exp(logs[i] / rows);
	printf("%-22s", "geometric mean");
	print_figures(values, BIAS);
}

static _Noreturn void
usage(void)
{
	fputs("usage: mux [--json | --json-all] [--slice ms] [--window ms] "
	      "[--trials n] trace ...\n",
	    stderr);
	exit(2);
}

static unsigned
number(const char *name, unsigned max)
{
	const char *problem;
	unsigned value = (unsigned)strtonum(optarg, 1, max, &problem);

	if (problem != NULL)
		errx(2, "--%s is %s; give 1 to %u", name, problem, max);
	return (value);
}

int
main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "json-all", no_argument, NULL, 'a' },
		{ "slice", required_argument, NULL, 's' },
		{ "window", required_argument, NULL, 'w' },
		{ "trials", required_argument, NULL, 't' },
		{ NULL, 0, NULL, 0 },
	};
	struct method method = { .slice_ms = 4, .window_ms = 1000 };
	unsigned trials = 200;
	enum format format = TABLE;
	int option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		if (option == 'j' || option == 'a')
			format = option == 'j' ? JSON : JSON_ALL;
		else if (option == 's')
			method.slice_ms = number("slice", 100);
		else if (option == 'w')
			method.window_ms = number("window", REPLAY_MS);
		else if (option == 't')
			trials = number("trials", 10000);
		else
			usage();
	}
	if (optind == argc)
		usage();
	run(argv + optind, method, trials, format);
	return (0);
}
