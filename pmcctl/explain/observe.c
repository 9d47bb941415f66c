/* SPDX-License-Identifier: BSD-2-Clause */

/* Performs the one run of explain, from opening its session to the reading. */

#include <sys/param.h>

#include <string.h>

#include "pmcctl/base/signals.h"
#include "pmcctl/base/util.h"
#include "pmcctl/client/connection.h"
#include "pmcctl/client/target.h"
#include "pmcctl/explain/account.h"
#include "pmcctl/explain/observe.h"
#include "pmcctl/explain/topdown.h"
#include "pmcctl/text/reply_fields.h"

/* The readings are large, and serve only to learn of a process's end. */
#define WATCH_MS 500

static int
level_of(const struct options *options)
{
	return (options->depth > 0 ? options->depth : TOPDOWN_LEVEL);
}

static struct pmcd_spec *
spec_of(const struct options *options, const struct explanation *e)
{
	struct pmcd_spec *spec = must(pmcd_spec_new());
	char tree[32];

	snprintf(tree, sizeof(tree), "TopdownL%d", level_of(options));
	if (e->hybrid)
		pmcd_spec_add_events(spec, TOPDOWN_ANY_CORE);
	if (e->software)
		pmcd_spec_add_events(spec, ACCOUNT_EVENTS);
	else
		pmcd_spec_add_metrics(spec, tree);
	target_apply(spec, options);
	return (spec);
}

/* Calls a method on a session.  The other parameters start with a comma. */
static int
ask(struct pmcd *pmcd, struct pmcd_session *session, const char *method,
    const char *others)
{
	char *params = formatted(
	    "{\"session\":%ju%s}", (uintmax_t)pmcd_session_id(session), others);
	char *result = pmcd_call(pmcd, method, params);
	bool failed = result == NULL;

	if (failed)
		complain("%s", connection_error());
	free(params);
	free(result);
	return (failed ? -1 : 0);
}

static int
prepare(struct pmcd *pmcd, struct pmcd_session *session,
    const struct options *options, bool software)
{
	char interval[32];

	snprintf(interval, sizeof(interval), ",\"interval_ms\":%d",
	    software ? TARGET_WATCH_MS : WATCH_MS);
	if (!software && ask(pmcd, session, "session.focus", "") == -1)
		return (-1);
	return (options->noperands > 0 ?
		0 :
		ask(pmcd, session, "session.subscribe", interval));
}

/*
 * The census, if there is one, looks before the command is collected, while the
 * kernel still has its times.  If the daemon is lost, the reading will say so.
 */
static void
wait_for_end(struct observation *o, struct pmcd *pmcd,
    const struct options *options, struct census *census)
{
	int64_t time_up = options->timeout_ms > 0 ?
	    monotonic_ns() + options->timeout_ms * NS_PER_MS :
	    NEVER;
	bool ended = false;

	while (!ended && !o->time_up && monotonic_ns() < signals_deadline()) {
		struct pollfd pfd = { .fd = pmcd_fd(pmcd),
			.events = pmcd_poll_events(pmcd) };
		int64_t next = census != NULL ? census->due : NEVER;

		signals_wait(&pfd, MIN(next, MIN(time_up, signals_deadline())),
		    o->child.pid);
		if (census != NULL)
			census_look(census);
		if (pfd.revents != 0 &&
		    target_receive(pmcd, NULL, NULL, &ended) == -1)
			return;
		if (options->noperands > 0)
			ended = child_reap(&o->child);
		o->time_up = !ended && monotonic_ns() >= time_up;
	}
}

static json_t *
last_reading(struct pmcd_session *session, const struct observation *o)
{
	struct pmcd_reading *reading = pmcd_session_read(session, 0);
	json_t *json;

	if (reading == NULL) {
		complain("the counts are lost: %s%s", connection_error(),
		    o->child.pid != 0 ? "; the command goes on" : "");
		return (NULL);
	}
	json = must(json_loads(pmcd_reading_json(reading), 0, NULL));
	pmcd_reading_free(reading);
	return (json);
}

static int
run(struct observation *o, struct explanation *e, struct pmcd *pmcd,
    struct pmcd_session *session, const struct options *options)
{
	struct census census = { 0 };
	json_t *reading = NULL;
	bool timed;

	if (e->software)
		census_begin(&census, options, o->child.pid);
	o->not_run = options->noperands > 0 && child_release(&o->child) == -1;
	if (!o->not_run) {
		wait_for_end(o, pmcd, options, e->software ? &census : NULL);
		reading = last_reading(session, o);
	}
	e->seconds = member_number(reading, "elapsed_ns") / NS_PER_S;
	timed = o->child.ended_ns != 0 && target_kind(options) == TARGET_NONE;
	if (reading != NULL && e->software)
		account_build(
		    e, reading, &census, timed ? &o->child.usage : NULL);
	else if (reading != NULL)
		topdown_build(e, reading);
	census_free(&census);
	json_decref(reading);
	return (e->root.children != NULL ? 0 : -1);
}

int
observe(struct observation *o, struct explanation *e, struct pmcd *pmcd,
    const struct options *options)
{
	char *obstacle = topdown_obstacle();
	struct pmcd_session *session;
	int result = -1;

	if ((e->software = obstacle != NULL))
		explanation_note(e, obstacle);
	else
		e->hybrid = topdown_is_hybrid();
	if (options->noperands > 0)
		child_fork(&o->child, options->operands);
	session = target_open(pmcd, spec_of(options, e), options, o->child.pid);
	if (session == NULL ||
	    prepare(pmcd, session, options, e->software) == -1)
		child_abandon(&o->child);
	else
		result = run(o, e, pmcd, session, options);
	if (result == 0)
		pmcd_session_close(session);
	else
		pmcd_session_detach(session);
	return (result);
}
