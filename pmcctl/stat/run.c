/* SPDX-License-Identifier: BSD-2-Clause */

/* Performs one run of stat, from opening its session to the last reading. */

#include <sys/param.h>

#include <string.h>

#include "pmcctl/base/signals.h"
#include "pmcctl/base/util.h"
#include "pmcctl/client/connection.h"
#include "pmcctl/client/target.h"
#include "pmcctl/stat/cut_short.h"
#include "pmcctl/stat/per_area.h"
#include "pmcctl/stat/per_thread.h"
#include "pmcctl/stat/run.h"
#include "pmcctl/text/reply_fields.h"

/* Readings by CPU or cgroup are large, and a command's end needs none. */
#define LARGE_WATCH_MS 1000
#define COMMAND_WATCH_MS (24 * 60 * 60 * 1000)

/* The longest wait for the next of the last readings that a shutdown sends. */
#define LAST_READING_MS 1000

struct measurement {
	const struct options *options;
	struct printer *printer;
	struct run *run;
	struct pmcd *pmcd;
	struct pmcd_session *session;
	struct parts parts; /* none, unless some are shown apart */
	struct on_off *control;
	bool switch_failed;
	bool wrapping;
	int laps;
	int64_t next_lap;
	struct pmcd_reading *last_lap;
	int64_t subscribing; /* the id of that request for the session */
	struct pmcd_message *latest; /* the subscription's latest reading */
	bool target_ended;
	const char *why_ended; /* if the daemon ended the session */
};

/*
 * A subscriber gets a last reading if the daemon shuts down.  The reply is not
 * awaited, so that a command starts no later.
 */
static int64_t
subscribe(struct pmcd *pmcd, const struct pmcd_session *session, int ms)
{
	char params[80];

	snprintf(params, sizeof(params), "{\"session\":%ju,\"interval_ms\":%d}",
	    (uintmax_t)pmcd_session_id(session), ms);
	return (pmcd_send(pmcd, "session.subscribe", params));
}

static void
subscribe_for_last(struct pmcd *pmcd, const struct pmcd_session *session)
{
	subscribe(pmcd, session, COMMAND_WATCH_MS);
}

static int
watch_interval(const struct measurement *m)
{
	if (m->wrapping)
		return (COMMAND_WATCH_MS);
	return (m->options->per_cpu || target_has_cgroups(m->options) ?
		LARGE_WATCH_MS :
		TARGET_WATCH_MS);
}

/* Returns the id of the request, whose only parameter is the session. */
static int64_t
send_about(
    struct pmcd *pmcd, const char *method, const struct pmcd_session *session)
{
	char params[64];

	snprintf(params, sizeof(params), "{\"session\":%ju}",
	    (uintmax_t)pmcd_session_id(session));
	return (pmcd_send(pmcd, method, params));
}

/* At a close, a subscriber would be sent a reading that nobody wants. */
static void
unsubscribe(struct pmcd *pmcd, const struct pmcd_session *session)
{
	send_about(pmcd, "session.unsubscribe", session);
}

static bool
has_areas(const struct options *options)
{
	return (area_kind(options) != NULL || options->event_cgroups != NULL);
}

/* Attaching takes time, which the session on the whole target leaves out. */
static int
open_parts(struct measurement *m)
{
	const struct options *options = m->options;

	if ((options->per_thread ? threads_open : areas_open)(
		&m->parts, m->pmcd) == 0) {
		if (options->delay != NULL ||
		    (pmcd_session_reset(m->session) == 0 &&
			parts_switch(&m->parts, true) == 0))
			return (0);
		complain("%s", connection_error());
	}
	parts_close(&m->parts, true);
	return (-1);
}

static struct pmcd_spec *
make_spec(const struct options *options)
{
	struct pmcd_spec *spec;

	if (options->per_thread)
		return (threads_whole_spec(options));
	if (has_areas(options))
		return (areas_whole_spec(options));
	spec = target_spec(options);
	if (options->per_cpu)
		pmcd_spec_set_option(spec, PMCD_OPTION_PER_CPU, true);
	return (spec);
}

static int
open_session(struct measurement *m)
{
	const struct options *options = m->options;

	m->session = target_open(
	    m->pmcd, make_spec(options), options, m->run->child.pid);
	if (m->session == NULL)
		return (-1);
	if ((options->per_thread || has_areas(options)) &&
	    open_parts(m) == -1) {
		pmcd_session_detach(m->session);
		return (-1);
	}
	m->subscribing = subscribe(m->pmcd, m->session, watch_interval(m));
	parts_each_session(&m->parts, subscribe_for_last, m->pmcd);
	return (0);
}

static void
close_session(const struct measurement *m)
{
	unsubscribe(m->pmcd, m->session);
	m->run->closing = send_about(m->pmcd, "session.close", m->session);
}

static void
take_end(struct measurement *m, const struct pmcd_message *message)
{
	json_t *params = json_loads(pmcd_message_json(message), 0, NULL);
	const char *reason = member_text(params, "reason", "");

	if (strcmp(reason, "exited") == 0)
		m->target_ended = true;
	else if (strcmp(reason, "shutdown") == 0)
		m->why_ended = "pmcd was stopped or restarted before the end";
	else
		m->why_ended = "the session was deleted before the end";
	json_decref(params);
}

/* Without a command, only the subscription can tell of the target's end. */
static void
take_message(struct measurement *m, struct pmcd_message *message)
{
	const char *method = pmcd_message_method(message);

	if (pmcd_message_json(message) == NULL) {
		if (!m->wrapping && pmcd_message_id(message) == m->subscribing)
			die("%s", pmcd_error_message());
	} else if (method != NULL &&
	    pmcd_message_session(message) != pmcd_session_id(m->session)) {
		parts_take_notification(&m->parts, message);
	} else if (method != NULL && strcmp(method, "session.reading") == 0) {
		pmcd_message_free(m->latest);
		m->latest = message;
		return;
	} else if (method != NULL && strcmp(method, "session.ended") == 0) {
		take_end(m, message);
	}
	pmcd_message_free(message);
}

/* Returns 1 if more may be waiting, 0 if not, and -1 if the daemon is lost. */
static int
take_messages(struct measurement *m)
{
	for (int n = 0; n < MESSAGES_AT_ONCE; n++) {
		struct pmcd_message *message;
		int got = pmcd_receive(m->pmcd, 0, &message);

		if (got != 1)
			return (got);
		take_message(m, message);
	}
	return (1);
}

/* A daemon that shuts down sends each session's last reading in turn. */
static void
await_last_readings(struct measurement *m)
{
	struct pmcd_message *message;

	while ((m->why_ended == NULL || !parts_have_ended(&m->parts)) &&
	    pmcd_receive(m->pmcd, LAST_READING_MS, &message) == 1)
		take_message(m, message);
}

/* After a call has failed, returns what is known of the counts, or NULL. */
static struct pmcd_reading *
salvage(struct measurement *m)
{
	const char *after =
	    m->run->child.pid != 0 ? "; the command goes on" : "";
	char *error = cleaned(connection_error());
	struct pmcd_reading *last = NULL, *reading = NULL, *whole;
	const char *reason;

	while (take_messages(m) == 1)
		continue;
	if (m->parts.count > 0)
		await_last_readings(m);
	reason = m->why_ended != NULL ? m->why_ended : error;
	if (m->latest != NULL)
		last = pmcd_message_reading(m->latest);
	if (last != NULL &&
	    (m->last_lap == NULL ||
		pmcd_reading_time_ns(last) > pmcd_reading_time_ns(m->last_lap)))
		reading = cut_short(
		    last, reason, m->options->interval_ms > 0, m->last_lap);
	if ((whole = reading) != NULL && m->parts.count > 0) {
		reading = parts_salvage(&m->parts, whole, reason);
		pmcd_reading_free(whole);
	}
	if (reading == NULL)
		complain("the counts are lost: %s%s", reason, after);
	pmcd_reading_free(last);
	free(error);
	return (reading);
}

static struct pmcd_reading *
take_reading(struct measurement *m)
{
	unsigned flags = m->options->interval_ms > 0 ? PMCD_READ_LAP : 0;
	struct pmcd_reading *whole = pmcd_session_read(m->session, flags);
	struct pmcd_reading *joined;

	if (whole == NULL || m->parts.count == 0)
		return (whole);
	joined = parts_read(&m->parts, whole, flags);
	pmcd_reading_free(whole);
	return (joined);
}

/* Laps keep to their schedule.  Any that were missed merge into one. */
static int
end_lap(struct measurement *m, struct pmcd_reading *reading, int64_t now)
{
	int64_t interval = m->options->interval_ms * NS_PER_MS;

	m->next_lap += ((now - m->next_lap) / interval + 1) * interval;
	pmcd_reading_free(m->last_lap);
	m->last_lap = must(pmcd_reading_parse(pmcd_reading_json(reading)));
	return (printer_add(m->printer, reading, NULL));
}

static int64_t
after(int64_t now, int ms)
{
	return (ms > 0 ? now + ms * NS_PER_MS : NEVER);
}

static void
switch_to(void *arg, bool on)
{
	struct measurement *m = arg;

	m->switch_failed |=
	    (on ? pmcd_session_start : pmcd_session_stop)(m->session) == -1 ||
	    parts_switch(&m->parts, on) == -1;
	on_off_announce(m->options, on);
}

/*
 * Laps and --timeout begin when a delay ends, which is the time that this
 * returns.  They keep their times while counting is off.
 */
static int64_t
begin_laps(struct measurement *m)
{
	int64_t origin;

	on_off_begin(m->control);
	origin = on_off_deadline(m->control);
	if (origin == NEVER)
		origin = m->control->start_ns;
	if (m->options->delay != NULL)
		on_off_announce(m->options, false);
	if (m->options->delay != NULL || m->options->control != NULL)
		m->printer->origin_ns = (uint64_t)origin;
	m->next_lap = after(origin, m->options->interval_ms);
	return (origin);
}

/* Waits for any event or that time.  Returns -1 if the session is lost. */
static int
wait_and_serve(struct measurement *m, int64_t until)
{
	struct pollfd pfds[] = {
		{ .fd = pmcd_fd(m->pmcd), .events = pmcd_poll_events(m->pmcd) },
		{ .fd = m->control->commands, .events = POLLIN },
	};

	signals_wait_any(pfds, nitems(pfds),
	    MIN(until, MIN(on_off_deadline(m->control), signals_deadline())),
	    m->run->child.pid);
	if (pfds[0].revents != 0 && take_messages(m) == -1)
		return (-1);
	on_off_serve(m->control, switch_to, m);
	return (m->why_ended != NULL || m->switch_failed ? -1 : 0);
}

static enum ending
wait_for_end(struct measurement *m)
{
	struct child *child = &m->run->child;
	int64_t time_up = after(begin_laps(m), m->options->timeout_ms), now;
	struct pmcd_reading *reading;

	for (;;) {
		if (wait_and_serve(m, MIN(m->next_lap, time_up)) == -1)
			return (ENDING_CUT_SHORT);
		now = monotonic_ns();
		if (m->wrapping ? child_reap(child) : m->target_ended)
			return (signals_interrupted() ? ENDING_INTERRUPTED :
							ENDING_FINISHED);
		if (now >= signals_deadline())
			return (ENDING_INTERRUPTED);
		/* perf stat acknowledges "stop", and goes on. */
		if (now >= time_up ||
		    (m->control->stopped && !m->options->as_perf) ||
		    (now >= m->next_lap &&
			++m->laps == m->options->interval_count))
			return (ENDING_TIME_UP);
		if (now < m->next_lap)
			continue;
		if ((reading = take_reading(m)) == NULL)
			return (ENDING_CUT_SHORT);
		if (end_lap(m, reading, now) == -1)
			return (ENDING_FAILED);
	}
}

static void
take_last_reading(struct measurement *m)
{
	struct run *run = m->run;

	if (run->ending == ENDING_NOT_RUN || run->ending == ENDING_FAILED)
		return;
	if (run->ending != ENDING_CUT_SHORT &&
	    (run->reading = take_reading(m)) != NULL)
		return;
	run->ending = ENDING_CUT_SHORT;
	run->reading = salvage(m);
}

void
measure(struct run *run, struct pmcd *pmcd, const struct options *options,
    struct printer *printer, struct on_off *control)
{
	struct measurement m = { .options = options,
		.parts.options = options,
		.control = control,
		.printer = printer,
		.run = run,
		.pmcd = pmcd,
		.wrapping = options->noperands > 0 };

	*run = (struct run){
		.ending = ENDING_NOT_RUN, .region_shm = -1, .closing = -1
	};
	if (m.wrapping) {
		child_fork(&run->child, options->operands);
		if (!options->as_perf)
			run->region_shm = regions_open_shm(options);
	}
	if (open_session(&m) == -1) {
		child_abandon(&run->child);
		run->ending = ENDING_FAILED;
		return;
	}
	if (!m.wrapping || child_release(&run->child) == 0)
		run->ending = wait_for_end(&m);
	run->time_up = run->ending == ENDING_TIME_UP;
	take_last_reading(&m);
	if (m.wrapping && options->json && run->reading != NULL)
		measure_record_ending(run);
	pmcd_reading_free(m.last_lap);
	pmcd_message_free(m.latest);
	if (run->ending != ENDING_CUT_SHORT)
		parts_each_session(&m.parts, unsubscribe, pmcd);
	parts_close(&m.parts, run->ending == ENDING_CUT_SHORT);
	if (run->ending != ENDING_CUT_SHORT)
		close_session(&m);
	pmcd_session_detach(m.session);
}

/* Closing can fail only if the session is gone, which is what we want. */
void
measure_finish(const struct run *run, struct pmcd *pmcd)
{
	struct pmcd_message *message;
	bool closed = run->closing == -1;

	while (!closed &&
	    pmcd_receive(pmcd, CONNECTION_TIMEOUT_MS, &message) == 1) {
		closed = pmcd_message_id(message) == run->closing;
		pmcd_message_free(message);
	}
}
