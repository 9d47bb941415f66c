/* SPDX-License-Identifier: BSD-2-Clause */

#include <stdlib.h>

#include "os/machine.h"
#include "session/metric_values.h"
#include "session/persist.h"
#include "session/reading.h"

/* Finer readings of another user's work would make a side channel. */
#define PUBLIC_AGE_NS NS_PER_S

const char reading_restart_gap[] = "pmcd was restarted";

int
reading_choose(struct call *call, struct reading_options *options)
{
	const struct client_session *entry = call->entry;

	options->per_cpu = call_flag(call, "per_cpu", entry->per_cpu);
	options->lap = call_flag(call, "lap", false);
	if (options->lap && entry->family)
		return (fail(&call->fault, FAULT_PARAMS,
		    "a session on a pattern of cgroups has no laps; subtract two "
		    "readings instead"));
	if (options->per_cpu && entry->session->width == 1 &&
	    !(entry->family && entry->per_cpu))
		return (fail(&call->fault, FAULT_PARAMS,
		    entry->session->target.tasks != NULL ?
			"per-CPU values need CPUs or a cgroup as the target" :
			"this session keeps no per-CPU values; open it with "
			"\"per_cpu\":true, which is -A to pmcctl and in pmcd.conf"));
	if (options->lap && !entry_obeys(entry, call->conn))
		return (fail(&call->fault, FAULT_DENIED,
		    "only a session's owner and root may take laps; subtract "
		    "two readings instead"));
	return (0);
}

struct reading *
reading_take(struct client_session *entry, unsigned width)
{
	/* First, so that totals that are called final are. */
	struct session *session = entry_session(entry);
	struct reading *reading = calloc(1,
	    sizeof(*reading) +
		session->nrows * width * sizeof(reading->counts[0]));

	if (reading == NULL)
		return (NULL);
	if (session->ended_at > turn_then())
		turn_refresh();
	reading->time_ns = session_is_read(session) ? turn_then() : turn_now();
	session->timed_at = reading->time_ns;
	reading->epoch = session->epoch;
	reading->elapsed_ns = session_elapsed(session, reading->time_ns);
	reading->waiting = session_waiting(session);
	reading->running = session->running;
	reading->exited = session->ended_at != 0;
	reading->gap_ns = entry->gap_ns;
	reading->idle = entry->idle;
	reading->width = width;
	for (unsigned r = 0; r < session->nrows; r++)
		session_read(session, r, reading->time_ns,
		    &reading->counts[r * width], width);
	persist_save(entry, reading);
	return (reading);
}

static inline void
write_field(struct buf *out, const char *key, uint64_t count, bool known)
{
	buf_text(out, key);
	if (known)
		buf_count(out, count);
	else
		buf_text(out, "null");
}

static void
write_count(struct buf *out, const struct reading *reading,
    const struct row *row, const struct count *window)
{
	struct count_result verdict =
	    row_classify(row, reading->waiting, window);
	char reason[96];

	buf_text(out, "\"state\":\"");
	buf_text(out, count_state_names[verdict.state]);
	write_field(out, "\",\"value\":", verdict.value,
	    verdict.state <= COUNT_PARTIAL);
	write_field(
	    out, ",\"low\":", verdict.low, verdict.state <= COUNT_PARTIAL);
	write_field(
	    out, ",\"high\":", verdict.high, verdict.state <= COUNT_ESTIMATED);
	write_field(out, ",\"raw\":", window->raw, true);
	write_field(out, ",\"enabled_ns\":", window->enabled_ns, true);
	write_field(out, ",\"running_ns\":", window->running_ns, true);
	if (verdict.reason == reading_restart_gap) {
		snprintf(reason, sizeof(reason),
		    "%s, and %.3f s were not measured", reading_restart_gap,
		    (double)reading->gap_ns / NS_PER_S);
		verdict.reason = reason;
	}
	if (verdict.reason != NULL) {
		buf_text(out, ",\"reason\":");
		buf_string(out, verdict.reason);
	}
}

/* A total, and its growth since the last lap if laps is not NULL. */
static void
write_cell(struct buf *out, const struct reading *reading,
    const struct row *row, const struct count *laps, size_t index)
{
	write_count(out, reading, row, &reading->counts[index]);
	if (laps != NULL) {
		struct count lap = laps[index];

		count_since(&lap, &reading->counts[index]);
		buf_text(out, ",\"lap\":{");
		write_count(out, reading, row, &lap);
		buf_text(out, "}");
	}
}

static void
write_cpus(struct buf *out, const struct reading *reading,
    const struct session *session, unsigned r, const struct count *laps)
{
	const struct row *row = &session->rows[r];
	size_t index = r * reading->width;
	const char *separator = "";

	buf_text(out, ",\"cpus\":[");
	CPUS_FOREACH(cpu, &session->target.cpus) {
		index++;
		if (row->ref != NULL && !cpus_has(row->ref->cpus, cpu))
			continue;
		buf_text(out, separator);
		buf_text(out, "{\"cpu\":");
		buf_number(out, (uint64_t)cpu);
		buf_text(out, ",");
		write_cell(out, reading, row, laps, index);
		buf_text(out, "}");
		separator = ",";
	}
	buf_text(out, "]");
}

/* Formatting one costs a tenth of a whole request, and few are in use. */
static const char *
format_scale(double scale)
{
	static char text[32];
	static double last;

	if (scale == last && text[0] != '\0')
		return (text);
	last = scale;
	/* The shorter form, where it loses nothing. */
	snprintf(text, sizeof(text), "%g", scale);
	if (strtod(text, NULL) != scale)
		snprintf(text, sizeof(text), "%.17g", scale);
	return (text);
}

static void
write_traits(struct buf *out, const struct row *row)
{
	if (row->unit[0] != '\0') {
		buf_text(out, ",\"unit\":");
		buf_string(out, row->unit);
		buf_text(out, ",\"scale\":");
		buf_text(out, format_scale(row->scale));
	}
	if (row->narrowed)
		buf_text(out, ",\"narrowed\":true");
	if (row->group != 0) {
		buf_text(out, ",\"group\":");
		buf_number(out, row->group);
	}
}

void
reading_label(struct buf *out, const struct client_session *entry,
    const struct reading *reading)
{
	if (entry->cgroup == NULL)
		return;
	buf_member(out, ",\"cgroup\":", entry->cgroup);
	write_field(out, ",\"epoch\":", reading->epoch, true);
}

static void
write_head(struct buf *out, const struct reading *reading)
{
	write_field(out, "\"time_ns\":", reading->time_ns, true);
	write_field(out, ",\"epoch\":", reading->epoch, true);
	write_field(out, ",\"elapsed_ns\":", reading->elapsed_ns, true);
	if (reading->gap_ns > 0)
		write_field(out, ",\"gap_ns\":", reading->gap_ns, true);
	buf_text(
	    out, reading->running ? ",\"running\":true" : ",\"running\":false");
	if (reading->idle)
		buf_text(out, ",\"idle\":true");
	if (reading->exited)
		buf_text(out, ",\"exited\":true");
	buf_text(out, ",\"counts\":[");
}

/* One reading on its way out.  Its metrics are gathered apart from its rows. */
struct draft {
	struct buf *out;
	struct buf figures;
	const struct conn *reader;
	struct reading_options options;
	bool any_rows;
	bool exited;
};

static void
write_rows(struct draft *draft, const struct client_session *entry,
    const struct reading *reading)
{
	const struct session *session = entry->session;
	const struct count *laps = draft->options.lap ? session->laps : NULL;
	struct buf *out = draft->out;

	for (unsigned r = 0; r < session->nrows && !out->failed; r++) {
		buf_text(out, draft->any_rows ? ",{\"event\":" : "{\"event\":");
		draft->any_rows = true;
		buf_string(out, session->rows[r].name);
		buf_text(out, ",");
		write_cell(
		    out, reading, &session->rows[r], laps, r * reading->width);
		write_traits(out, &session->rows[r]);
		reading_label(out, entry, reading);
		if (draft->options.per_cpu && reading->width > 1)
			write_cpus(out, reading, session, r, laps);
		buf_text(out, "}");
	}
	figures_write(&draft->figures, entry, reading, draft->options);
}

struct reading *
reading_get(
    struct client_session *entry, const struct conn *reader, unsigned width)
{
	entry->read_at = turn_then();
	if (entry_obeys(entry, reader))
		return (reading_take(entry, width));
	if (entry->served == NULL ||
	    turn_then() - entry->served->time_ns >= PUBLIC_AGE_NS) {
		free(entry->served);
		entry->served = reading_take(entry, entry->session->width);
	}
	return (entry->served);
}

void
reading_put(const struct client_session *entry, struct reading *reading)
{
	if (reading != entry->served)
		free(reading);
}

static void
write_entry(struct draft *draft, struct client_session *entry)
{
	struct reading_options options = draft->options;
	struct session *session = entry->session;
	size_t cells = session->nrows * session->width;
	struct reading *reading = reading_get(entry, draft->reader,
	    options.per_cpu || options.lap ? session->width : 1);

	if (options.lap && session->laps == NULL)
		session->laps = calloc(cells, sizeof(*session->laps));
	if (reading == NULL || (options.lap && session->laps == NULL)) {
		draft->out->failed = true;
		reading_put(entry, reading);
		return;
	}
	if (entry->parent == NULL)
		write_head(draft->out, reading);
	if (!entry->family)
		write_rows(draft, entry, reading);
	if (options.lap && !draft->out->failed)
		memcpy(session->laps, reading->counts,
		    cells * sizeof(*session->laps));
	draft->exited = reading->exited;
	reading_put(entry, reading);
}

bool
reading_write(struct buf *out, struct client_session *entry,
    const struct conn *reader, struct reading_options options)
{
	struct draft draft = {
		.out = out, .reader = reader, .options = options
	};
	struct client_session *member;

	write_entry(&draft, entry);
	TAILQ_FOREACH(member, &entry->members, sibling)
		if (!out->failed)
			write_entry(&draft, member);
	if (entry->metrics.count > 0) {
		buf_text(out, "],\"metrics\":[");
		buf_add(out, draft.figures.data, buf_length(&draft.figures));
		out->failed |= draft.figures.failed;
		buf_clear(&draft.figures);
	}
	buf_text(out, "]");
	return (draft.exited);
}
