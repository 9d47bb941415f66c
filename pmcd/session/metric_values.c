/* SPDX-License-Identifier: BSD-2-Clause */

#include <math.h>
#include <stdio.h>

#include "session/metric_values.h"

/* The counts that one figure is made from. */
struct window {
	const struct session *session;
	const struct reading *reading;
	unsigned column; /* 0 for the totals, and then each CPU */
	bool lap;
};

static struct figure
read_row(unsigned r, const void *argument)
{
	const struct window *window = argument;
	const struct row *row = &window->session->rows[r];
	size_t index = (size_t)r * window->reading->width + window->column;
	struct count tally = { 0 };
	struct count_result verdict;

	if (window->lap)
		tally = window->session->laps[index];
	count_since(&tally, &window->reading->counts[index]);
	verdict = row_classify(row, window->reading->waiting, &tally);
	return ((struct figure){ .state = verdict.state,
	    .range = { (double)verdict.value * row->scale,
		(double)verdict.low * row->scale,
		verdict.state <= COUNT_ESTIMATED ?
		    (double)verdict.high * row->scale :
		    INFINITY },
	    .reason = verdict.reason,
	    .event = row->name });
}

static void
write_real(struct buf *out, const char *key, double value, bool known)
{
	char text[32] = "null";

	/* Adding zero turns -0 into 0. */
	if (known && isfinite(value))
		snprintf(text, sizeof(text), "%.15g", value + 0.0);
	buf_text(out, key);
	buf_text(out, text);
}

static void
write_figure(struct buf *out, const struct metric *metric, struct window window)
{
	struct figure figure = { .state = COUNT_UNSUPPORTED,
		.reason = metric->unsupported };
	struct fault why;
	bool known;

	if (figure.reason == NULL)
		figure =
		    expression_evaluate(&metric->expression, read_row, &window);
	known = figure.state <= COUNT_PARTIAL;
	buf_member(out, "\"state\":", count_state_names[figure.state]);
	write_real(out, ",\"value\":", figure.range.value, known);
	write_real(out, ",\"low\":", figure.range.low, known);
	write_real(out, ",\"high\":", figure.range.high, known);
	if (figure.reason != NULL && figure.event != NULL) {
		fault_set(&why, FAULT_UNSUPPORTED, "%.100s: %s", figure.event,
		    figure.reason);
		figure.reason = why.message;
	}
	buf_member(out, ",\"reason\":", figure.reason);
}

/* The total, and the lap if the window asks for one. */
static void
write_cell(struct buf *out, const struct metric *metric, struct window window)
{
	struct window total = window;

	total.lap = false;
	write_figure(out, metric, total);
	if (window.lap) {
		buf_text(out, ",\"lap\":{");
		write_figure(out, metric, window);
		buf_text(out, "}");
	}
}

static bool
all_count_on(
    const struct session *session, const unsigned *rows, size_t count, int cpu)
{
	for (size_t i = 0; i < count; i++) {
		const struct group_ref *ref = session->rows[rows[i]].ref;

		if (ref != NULL && !cpus_has(ref->cpus, cpu))
			return (false);
	}
	return (true);
}

static void
write_cpus(struct buf *out, const struct metric *metric, struct window window)
{
	unsigned rows[STEPS_MAX];
	size_t count = metric_rows(metric, rows);
	bool any = false;

	buf_text(out, ",\"cpus\":[");
	CPUS_FOREACH(cpu, &window.session->target.cpus) {
		window.column++;
		if (!all_count_on(window.session, rows, count, cpu))
			continue;
		buf_text(out, any ? ",{\"cpu\":" : "{\"cpu\":");
		buf_number(out, (uint64_t)cpu);
		buf_text(out, ",");
		write_cell(out, metric, window);
		buf_text(out, "}");
		any = true;
	}
	buf_text(out, "]");
}

void
figures_write(struct buf *out, const struct client_session *entry,
    const struct reading *reading, struct reading_options options)
{
	const struct window window = { entry->session, reading, 0,
		options.lap };

	for (size_t i = 0; i < entry->metrics.count && !out->failed; i++) {
		const struct metric *metric = &entry->metrics.items[i];

		buf_text(out, buf_length(out) > 0 ? "," : "");
		buf_member(out, "{\"metric\":", metric->name);
		buf_text(out, ",");
		write_cell(out, metric, window);
		buf_member(out, ",\"unit\":", metric->unit);
		reading_label(out, entry, reading);
		buf_text(out, metric->narrowed ? ",\"narrowed\":true" : "");
		if (options.per_cpu && reading->width > 1)
			write_cpus(out, metric, window);
		buf_text(out, "}");
	}
}
