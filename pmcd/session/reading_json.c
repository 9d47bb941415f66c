/* SPDX-License-Identifier: BSD-2-Clause */

/* Writes the counts and metrics of a reading as JSON. */

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "os/machine.h"
#include "rpc/json_writer.h"
#include "session/cgroup_json.h"
#include "session/metric_values.h"
#include "session/reading_json.h"

/* One call of reading_write(). */
struct output {
	struct buf *out;
	struct buf metrics; /* which come after the rows of all the members */
	struct buf cgroups; /* which come after those */
	const struct conn *reader;
	struct reading_options options;
	struct reading *recent; /* of the session or member being written */
	bool exited;
};

static void
write_known(struct buf *out, const char *key, uint64_t count, bool known)
{
	if (known)
		jw_count(out, key, count);
	else
		jw_null(out, key);
}

/* Returns how many rows from this one on are summed, as instances of a PMU. */
static unsigned
summed_rows(const struct session *session, unsigned r)
{
	const struct row *first = &session->rows[r];

	if (first->instances == 0 || first->instances > session->nrows - r)
		return (1);
	for (const struct row *row = first + 1; row < first + first->instances;
	     row++)
		if (row->instances != 0 || row->sum_name == NULL ||
		    strcmp(row->sum_name, first->sum_name) != 0 ||
		    (row->unsupported == NULL) != (first->unsupported == NULL))
			return (1);
	return (first->instances);
}

static void
write_sum(struct buf *out, struct window window, unsigned r, struct count count)
{
	struct count_result result = row_classify(
	    &window.session->rows[r], window.reading->waiting, &count);
	char reason[96];

	jw_string(out, "state", count_state_names[result.state]);
	write_known(out, "value", result.value, result.state <= COUNT_PARTIAL);
	write_known(out, "low", result.low, result.state <= COUNT_PARTIAL);
	write_known(out, "high", result.high, result.state <= COUNT_ESTIMATED);
	jw_count(out, "raw", count.raw);
	jw_count(out, "enabled_ns", count.enabled_ns);
	jw_count(out, "running_ns", count.running_ns);
	if (result.reason == reading_restart_gap) {
		snprintf(reason, sizeof(reason),
		    "%s, and %.3f s were not measured", reading_restart_gap,
		    (double)window.reading->gap_ns / NS_PER_S);
		result.reason = reason;
	}
	jw_optional(out, "reason", result.reason);
}

static void
write_count(struct buf *out, struct window window, unsigned r)
{
	write_sum(out, window, r, window_count(&window, r));
}

static void
write_instances(struct buf *out, struct window window, unsigned r)
{
	struct count sum = { 0 };

	for (unsigned i = 0; i < window.session->rows[r].instances; i++) {
		struct count part = window_count(&window, r + i);

		count_add(&sum, &part);
	}
	write_sum(out, window, r, sum);
}

static void
write_real(struct buf *out, const char *key, double value, bool known)
{
	char text[32] = "null";

	/* Adding zero turns -0 into 0. */
	if (known && isfinite(value))
		snprintf(text, sizeof(text), "%.15g", value + 0.0);
	jw_raw(out, key, text);
}

static void
write_metric_value(struct buf *out, struct window window, unsigned m)
{
	const struct client_session *cs = window.session->owner;
	struct metric_value value =
	    window_metric(&window, &cs->metrics.items[m]);
	bool known = value.state <= COUNT_PARTIAL;
	int over = window_metric_is_over(&window, &cs->metrics, m);
	struct fault why;

	jw_string(out, "state", count_state_names[value.state]);
	write_real(out, "value", value.range.value, known);
	write_real(out, "low", value.range.low, known);
	write_real(out, "high", value.range.high, known);
	if (over != -1)
		jw_bool(out, "over", over);
	if (value.reason != NULL && value.event != NULL) {
		fault_set(&why, FAULT_UNSUPPORTED, "%.100s: %s", value.event,
		    value.reason);
		value.reason = why.message;
	}
	jw_optional(out, "reason", value.reason);
}

/* Writes the value of the row or the metric with that index. */
typedef void value_writer(struct buf *, struct window, unsigned index);

/* Writes a total, and its last lap and recent window if those are wanted. */
static void
write_total_and_lap(
    struct buf *out, value_writer *write, struct window window, unsigned index)
{
	struct window total = window;

	total.lap = false;
	write(out, total, index);
	if (window.lap) {
		jw_object(out, "lap");
		write(out, window, index);
		jw_object_end(out);
	}
	if (window.recent != NULL) {
		total.reading = window.recent;
		jw_object(out, "recent");
		write(out, total, index);
		jw_count(out, "elapsed_ns", window.recent->elapsed_ns);
		jw_object_end(out);
	}
}

/* Writes a value for each CPU on which all of those rows are counted. */
static void
write_cpus(struct buf *out, value_writer *write, struct window window,
    unsigned index, const unsigned *rows, size_t nrows)
{
	jw_array(out, "cpus");
	CPUS_FOREACH(cpu, &window.session->target.cpus) {
		bool counted = true;

		window.column++;
		for (size_t i = 0; i < nrows; i++) {
			const struct cpus *only =
			    window.session->rows[rows[i]].cpus;

			counted &= only == NULL || cpus_has(only, cpu);
		}
		if (!counted)
			continue;
		jw_object(out, NULL);
		jw_number(out, "cpu", (uint64_t)cpu);
		write_total_and_lap(out, write, window, index);
		jw_object_end(out);
	}
	jw_array_end(out);
}

/* Names the cgroup of a row or a metric, for a member of a cgroup set. */
static void
write_cgroup(struct buf *out, struct window window)
{
	const struct client_session *cs = window.session->owner;

	if (cs->member != NULL)
		cgroup_write_identity(out, cs->member, window.reading);
}

/* The last scale is remembered, as printing one is a large part of a poll. */
static void
write_scale(struct buf *out, double scale)
{
	static char text[32] = "0";
	static double printed;

	if (scale != printed) {
		/* The shorter form is used where it loses nothing. */
		snprintf(text, sizeof(text), "%g", scale);
		if (strtod(text, NULL) != scale)
			snprintf(text, sizeof(text), "%.17g", scale);
		printed = scale;
	}
	jw_raw(out, "scale", text);
}

static void
write_row(struct buf *out, struct window window, unsigned r, bool per_cpu,
    bool summed)
{
	const struct row *row = &window.session->rows[r];
	value_writer *write = summed ? write_instances : write_count;

	jw_object(out, NULL);
	jw_string(out, "event", summed ? row->sum_name : row->name);
	write_total_and_lap(out, write, window, r);
	if (row->unit[0] != '\0') {
		jw_string(out, "unit", row->unit);
		write_scale(out, row->scale);
	}
	jw_flag(out, "narrowed", row->narrowed);
	if (row->group != 0)
		jw_number(out, "group", row->group);
	write_cgroup(out, window);
	if (per_cpu)
		write_cpus(out, write, window, r, &r, 1);
	jw_object_end(out);
}

static void
write_metric_traits(struct buf *out, const struct metric *metric)
{
	if (metric->level > 0)
		jw_number(out, "level", metric->level);
	jw_optional(out, "parent", metric->parent_name);
	if (!isnan(metric->limit))
		write_real(out, "threshold", metric->limit, true);
	jw_flag(out, "smt_unreliable", metric->smt_unreliable);
	if (metric->locate.count == 0)
		return;
	jw_array(out, "locate");
	for (size_t i = 0; i < metric->locate.count; i++)
		jw_string(out, NULL, metric->locate.items[i]);
	jw_array_end(out);
}

static void
write_metric(struct buf *out, struct window window, unsigned m, bool per_cpu)
{
	const struct client_session *cs = window.session->owner;
	const struct metric *metric = &cs->metrics.items[m];
	unsigned rows[STEPS_MAX];

	jw_object(out, NULL);
	jw_string(out, "metric", metric->name);
	write_total_and_lap(out, write_metric_value, window, m);
	jw_optional(out, "unit", metric->unit);
	write_metric_traits(out, metric);
	write_cgroup(out, window);
	jw_flag(out, "narrowed", metric->narrowed);
	if (per_cpu)
		write_cpus(out, write_metric_value, window, m, rows,
		    metric_rows(metric, rows));
	jw_object_end(out);
}

static void
write_head(struct buf *out, const struct reading *reading,
    const struct reading *recent)
{
	jw_count(out, "time_ns", reading->time_ns);
	jw_count(out, "epoch", reading->epoch);
	jw_count(out, "elapsed_ns", reading->elapsed_ns);
	if (recent != NULL)
		jw_count(out, "recent_ns", recent->elapsed_ns);
	if (reading->gap_ns > 0)
		jw_count(out, "gap_ns", reading->gap_ns);
	jw_bool(out, "running", reading->running);
	jw_flag(out, "idle", reading->idle);
	jw_flag(out, "exited", reading->exited);
	jw_array(out, "counts");
}

static void
write_values(struct output *o, const struct client_session *cs,
    const struct reading *reading)
{
	struct window window = { cs->session, reading, 0, o->options.lap,
		o->recent };
	bool per_cpu = o->options.per_cpu && reading->width > 1;

	for (unsigned r = 0, rows; r < cs->session->nrows && !o->out->failed;
	     r += rows) {
		rows = o->options.apart ? 1 : summed_rows(cs->session, r);
		write_row(o->out, window, r, per_cpu, rows > 1);
	}
	for (unsigned m = 0; m < cs->metrics.count && !o->metrics.failed; m++)
		write_metric(&o->metrics, window, m, per_cpu);
}

/* Without a name or laps, a reader is taken to want only the last totals. */
static void
write_member(struct output *o, const struct client_session *cs,
    const struct reading *reading)
{
	cgroup_write_entry(&o->cgroups, cs->member, reading);
	if (o->out->failed || (cs->parent->name == NULL && !o->options.lap))
		return;
	cs->member->shown = true;
	for (unsigned r = 0; r < cs->session->nrows; r++)
		cs->member->rows[r].reported =
		    reading->counts[r * reading->width].value;
}

static void
write_session(struct output *o, struct client_session *cs)
{
	struct session *session = cs->session;
	bool lap = o->options.lap;
	bool recent = o->options.recent && recent_applies(cs);
	struct reading *reading = reading_get(
	    cs, o->reader, o->options.per_cpu || lap ? session->width : 1);

	if (reading == NULL || (lap && session_prepare_lap(session) == -1) ||
	    (recent && (o->recent = recent_window(cs, reading)) == NULL)) {
		o->out->failed = true;
		reading_put(cs, reading);
		return;
	}
	if (cs->member == NULL)
		write_head(o->out, reading, o->recent);
	if (cs->set == NULL)
		write_values(o, cs, reading);
	if (cs->member != NULL)
		write_member(o, cs, reading);
	if (lap && !o->out->failed)
		session_end_lap(session, reading->counts);
	o->exited = reading->exited;
	free(o->recent);
	o->recent = NULL;
	reading_put(cs, reading);
}

bool
reading_write(struct buf *out, struct client_session *cs,
    const struct conn *reader, struct reading_options options)
{
	struct output o = { .out = out, .reader = reader, .options = options };
	struct client_session *member = NULL;

	write_session(&o, cs);
	while (!out->failed &&
	    (member = cgroup_member_next_session(cs, member)) != NULL)
		write_session(&o, member);
	jw_array_end(out);
	if (cs->metrics.count > 0) {
		jw_array(out, "metrics");
		buf_move(out, &o.metrics);
		jw_array_end(out);
	}
	if (cs->set != NULL)
		cgroup_write_summary(out, cs->set, &o.cgroups);
	return (o.exited);
}
