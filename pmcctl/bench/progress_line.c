/* SPDX-License-Identifier: BSD-2-Clause */

/* Draws bench's progress line, which fits in 80 columns. */

#include <string.h>
#include <unistd.h>

#include "pmcctl/base/signals.h"
#include "pmcctl/bench/progress_line.h"

#define INTERVAL_NS (200 * NS_PER_MS)
#define ERASE_REST "\033[K"

void
progress_line_init(struct progress_line *line, const struct options *options)
{
	const char *term = getenv("TERM");
	bool shown = !options->quiet && !options->show_output &&
	    isatty(STDERR_FILENO) &&
	    (term == NULL || strcmp(term, "dumb") != 0);

	*line = (struct progress_line){ .next_ns = shown ? 0 : NEVER };
}

/* Shows the first command's median time, and the second's change from it. */
static void
print_elapsed(const struct results *results)
{
	const struct quantity *elapsed = results_quantity(results, 0);
	const struct series *series = elapsed->series;
	double critical = estimate_critical_value(results->rounds, TAIL_95);
	char median[CELL_SIZE];
	struct estimate change;
	struct summary summary;

	summarize(&summary, series->values, results->rounds);
	report_value(median, elapsed, summary.median);
	fprintf(stderr, ": %s", median);
	if (results->ncommands == 1 || results->rounds < 4)
		return;
	estimate_change(
	    &change, series[0].values, series[1].values, results->rounds);
	fprintf(stderr, ", %+.1f%% (%+.1f%% to %+.1f%%)",
	    estimate_percent(&change, 0), estimate_percent(&change, -critical),
	    estimate_percent(&change, critical));
}

static void
print_round(const struct bench_report *report, int64_t ns)
{
	fprintf(stderr, "round %ld", report->results.rounds + 1);
	if (report->rules.rounds > 0)
		fprintf(stderr, " of %ld", report->rules.rounds);
	else
		fprintf(stderr, ", %.0f s of %g", (double)ns / NS_PER_S,
		    (double)report->rules.time_limit_ns / NS_PER_S);
	if (report->results.rounds >= 2)
		print_elapsed(&report->results);
}

void
progress_line_draw(
    struct progress_line *line, const struct bench_report *report, int64_t ns)
{
	int64_t now = monotonic_ns();
	pid_t foreground;

	if (now < line->next_ns)
		return;
	line->next_ns = now + INTERVAL_NS;
	if ((foreground = tcgetpgrp(STDERR_FILENO)) != -1 &&
	    foreground != getpgrp())
		return;
	if (ns == -1)
		fputs("warming up", stderr);
	else
		print_round(report, ns);
	fputs(ERASE_REST "\r", stderr);
	fflush(stderr);
	/* This stays in the buffer, and so precedes whatever is written next.
	 */
	fputs(ERASE_REST, stderr);
}
