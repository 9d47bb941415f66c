/* SPDX-License-Identifier: BSD-2-Clause */

/* Words the sentences that follow bench's figures, and its gate's verdict. */

#include <math.h>
#include <string.h>

#include "pmcctl/bench/report.h"

struct notes {
	FILE *out;
	const struct bench_report *report;
	note_printer *print;
};

static PRINTF_LIKE(3) void note(
    const struct notes *notes, const char *names, const char *format, ...)
{
	va_list ap;
	char *text;

	va_start(ap, format);
	text = vformatted(format, ap);
	va_end(ap);
	notes->print(notes->out, names, text);
	free(text);
}

static void
note_speed(const struct notes *notes, const struct series *elapsed, size_t n)
{
	double ratio = 1 + elapsed->percent.value / 100;
	double low = 1 + elapsed->percent.low / 100;
	double high = 1 + elapsed->percent.high / 100;

	if (low > 1)
		note(notes, NULL,
		    "Command %zu takes %.2f times as long as command 1 "
		    "(%.2f to %.2f).",
		    n, ratio, low, high);
	else if (high < 1)
		note(notes, NULL,
		    "Command %zu is %.2f times as fast as command 1 "
		    "(%.2f to %.2f).",
		    n, 1 / ratio, 1 / high, 1 / low);
	else
		note(notes, NULL,
		    "Command %zu takes %.2f to %.2f times as long as command 1, so no difference is shown.",
		    n, low, high);
}

static void
note_rounds(const struct notes *notes)
{
	static const char *const endings[] = { [STOP_ROUNDS] = "",
		[STOP_NARROW] = ", until the intervals were narrow",
		[STOP_TIME] = ", until the time limit",
		[STOP_INTERRUPT] = ", until the interrupt" };
	const struct bench_report *report = notes->report;

	note(notes, NULL, "There were %s rounds%s%s.",
	    NUMBER(report->results.rounds, 0),
	    report->results.ncommands > 1 ? " in random order" : "",
	    endings[report->stop]);
	if (report->shell != NULL)
		note(notes, report->shell,
		    "ran each command, and its start is in the figures.");
	for (size_t c = 0; c < report->results.ncommands; c++)
		if (report->commands[c].failures > 0)
			note(notes, NULL,
			    "Command %zu failed %ld times, which was ignored.",
			    c + 1, report->commands[c].failures);
}

/* Returns what is wrong with a quantity, for free(3), or NULL. */
static char *
describe_flaw(const struct results *results, const struct quantity *quantity)
{
	const struct series *missing = NULL;
	size_t nmissing = 0;
	bool estimated = false;

	for (size_t c = results->ncommands; c-- > 0;) {
		estimated |= quantity->series[c].estimated;
		if (!results_complete(results, &quantity->series[c])) {
			missing = &quantity->series[c];
			nmissing++;
		}
	}
	if (nmissing > 0 && nmissing == results->ncommands)
		return (formatted(
		    "could not be measured: %s.", report_reason(missing)));
	if (nmissing > 0)
		return (formatted("could not be measured for command %td: %s.",
		    missing - quantity->series + 1, report_reason(missing)));
	return (estimated ?
		formatted("took turns on a counter, and had to be estimated.") :
		NULL);
}

/* Neighbours that have the same flaw share a note. */
static void
note_flaws(const struct notes *notes)
{
	const struct results *results = &notes->report->results;
	char *names = NULL, *shared = NULL;

	for (size_t i = 0; i <= results->quantities.count; i++) {
		const struct quantity *quantity = results_quantity(results, i);
		char *flaw =
		    quantity != NULL ? describe_flaw(results, quantity) : NULL;
		char *earlier = names;
		bool same =
		    flaw != NULL && shared != NULL && strcmp(flaw, shared) == 0;

		if (shared != NULL && !same)
			note(notes, earlier, "%s", shared);
		names = flaw == NULL ? NULL :
				       formatted("%s%s%s", same ? earlier : "",
					   same ? ", " : "", quantity->name);
		free(earlier);
		free(shared);
		shared = flaw;
	}
}

void
report_notes(FILE *out, const struct bench_report *report, note_printer *print)
{
	const struct notes notes = { out, report, print };
	const struct quantity *elapsed = results_quantity(&report->results, 0);

	for (size_t c = 1; c < report->results.ncommands; c++)
		note_speed(&notes, &elapsed->series[c], c + 1);
	note_rounds(&notes);
	note_flaws(&notes);
}

static void
note_gate(const struct notes *notes, const struct quantity *quantity, size_t c)
{
	const struct series *series = &quantity->series[c];
	double limit = notes->report->rules.fail_above;
	char cells[CELLS][CELL_SIZE];

	if (!report_row(cells, &notes->report->results, quantity, c)) {
		if (series->gate == GATE_MISSING)
			note(notes, quantity->name,
			    "of command %zu cannot be judged: %s; --judge "
			    "chooses what is.",
			    c + 1, report_reason(series));
	} else if (series->gate == GATE_EXCEEDED) {
		note(notes, quantity->name,
		    "of command %zu rose by more than %g%%: %s (%s).", c + 1,
		    limit, cells[CELL_CHANGE], cells[CELL_INTERVAL]);
	} else if (series->gate == GATE_TOO_FEW_ROUNDS) {
		note(notes, quantity->name,
		    "of command %zu seems to have risen by more than %g%%, but %ld "
		    "rounds are too few to be sure: %s (%s); run ten or more.",
		    c + 1, limit, notes->report->results.rounds,
		    cells[CELL_CHANGE], cells[CELL_INTERVAL]);
	} else if (series->gate == GATE_UNDECIDED &&
	    !judge_any(&notes->report->results, GATE_EXCEEDED)) {
		note(notes, quantity->name,
		    "of command %zu passes, but its interval (%s) reaches above "
		    "%g%%; more rounds would tell.",
		    c + 1, cells[CELL_INTERVAL], limit);
	}
}

void
report_gate(FILE *out, const struct bench_report *report, note_printer *print)
{
	const struct notes notes = { out, report, print };
	const struct results *results = &report->results;
	const struct quantity *quantity;

	if (!isfinite(report->rules.fail_above))
		return;
	for (size_t c = 0; c < results->ncommands; c++)
		for (size_t i = 0;
		     (quantity = results_quantity(results, i)) != NULL; i++)
			note_gate(&notes, quantity, c);
	if (!judge_any(results, GATE_EXCEEDED) &&
	    !judge_is_inconclusive(results))
		note(&notes, NULL,
		    "Nothing that is judged was shown to rise by more than %g%%.",
		    report->rules.fail_above);
}
