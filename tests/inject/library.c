/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * usage: library use
 *
 * For each byte of its input, puts libpmcd to that use on a new connection, and
 * answers with a line: "done", or the error of the call that failed.  A call
 * that succeeds with a wrong result ends the program.
 */

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <pmcd.h>

/* Each nap is a context switch, which is a count that no allocator adds to. */
#define NAPS 2
#define EVENT "context-switches"

#define CHECK(condition) check(condition, #condition)

static struct pmcd *pmcd;
static struct pmcd_session *session;
static char outcome[1024];

static void
check(bool ok, const char *what)
{
	if (!ok)
		errx(1, "not %s", what);
}

/* Notes the first failure. */
static bool
went(bool well)
{
	if (!well && outcome[0] == '\0')
		snprintf(outcome, sizeof(outcome), "%s: %s", pmcd_error_name(),
		    pmcd_error_message());
	return (well);
}

static void
nap(void)
{
	for (int i = 0; i < NAPS; i++)
		usleep(200);
}

/* A failure must not leave a session that the caller has no handle for. */
static bool
open_session(uint64_t period)
{
	struct pmcd_spec *spec = pmcd_spec_new();
	char *info;

	pmcd_spec_add_events(spec, EVENT);
	pmcd_spec_add_pid(spec, getpid());
	if (period != 0) {
		pmcd_spec_set_period(spec, period);
		pmcd_spec_set_stack_copy(spec, 64);
	} else {
		pmcd_spec_add_metrics(spec, "cpus-utilized");
	}
	went((session = pmcd_session_open(pmcd, spec)) != NULL);
	pmcd_spec_free(spec);
	if (session == NULL && (info = pmcd_call(pmcd, "info", NULL)) != NULL) {
		CHECK(strstr(strstr(info, "\"usage\""), "\"sessions\":0,"));
		free(info);
	}
	nap();
	return (session != NULL);
}

static void
check_reading(struct pmcd_reading *reading)
{
	const struct pmcd_count *count;
	uint64_t value;

	if (!went(reading != NULL))
		return;
	CHECK((count = pmcd_reading_find(reading, EVENT)) != NULL);
	CHECK(pmcd_count_state(count) == PMCD_EXACT);
	CHECK(pmcd_count_get(count, PMCD_VALUE, &value) && value >= NAPS);
	CHECK(pmcd_reading_metric(reading, 0) != NULL);
	pmcd_reading_free(reading);
}

static void
use_session(void)
{
	struct pmcd_reading *reading;

	if (!open_session(0) || !went(pmcd_session_stop(session) == 0) ||
	    !went(
		(reading = pmcd_session_read(session, PMCD_READ_LAP)) != NULL))
		return;
	if (pmcd_count_lap(pmcd_reading_count(reading, 0)) == NULL)
		errx(1, "the lap is missing");
	check_reading(pmcd_reading_parse(pmcd_reading_json(reading)));
	check_reading(reading);
	went(pmcd_session_reset(session) == 0 &&
	    pmcd_session_start(session) == 0);
}

static void
use_calls(void)
{
	char *text = pmcd_call(pmcd, "metrics.list", "{\"pattern\":\"zzz\"}");
	struct pmcd_message *message;
	int64_t id;

	if (!went(text != NULL))
		return;
	CHECK(strcmp(text, "{\"metrics\":[],\"warnings\":[]}") == 0);
	free(text);
	if (!went((id = pmcd_send(pmcd, "no.such", NULL)) > 0) ||
	    !went(pmcd_receive(pmcd, -1, &message) == 1))
		return;
	CHECK(pmcd_message_id(message) == id);
	CHECK(pmcd_message_json(message) == NULL);
	CHECK(strcmp(pmcd_error_name(), "unknown-method") == 0);
	pmcd_message_free(message);
	went((session = pmcd_session_attach(pmcd, "root/absent")) != NULL);
	pmcd_session_detach(session);
	session = NULL;
}

static void
use_subscription(void)
{
	struct pmcd_message *message;

	if (!open_session(0) ||
	    !went(pmcd_session_subscribe(session, 1, 0) == 0) ||
	    !went(pmcd_receive(pmcd, -1, &message) == 1))
		return;
	CHECK(pmcd_message_session(message) == pmcd_session_id(session));
	check_reading(pmcd_message_reading(message));
	pmcd_message_free(message);
	went(pmcd_session_unsubscribe(session) == 0);
}

static void
use_sampling(void)
{
	const struct pmcd_record *record;
	struct pmcd_message *message;
	uint64_t samples = 0;
	int got;

	if (!open_session(1) || !went(pmcd_session_stop(session) == 0) ||
	    !went(pmcd_session_set_period(session, -1, 7) == 0) ||
	    !went(pmcd_session_flush(session) == 0))
		return;
	CHECK(pmcd_session_sampling(session, 0)->period == 7);
	while ((got = pmcd_receive(pmcd, 0, &message)) == 1) {
		for (size_t i = 0;
		     (record = pmcd_message_record(message, i)) != NULL; i++)
			samples += record->kind == PMCD_RECORD_SAMPLE;
		pmcd_message_free(message);
	}
	if (went(got == 0))
		CHECK(samples == pmcd_session_sampling(session, 0)->delivered);
}

static void
use_self(void)
{
	struct pmcd_self *self = pmcd_self_open(pmcd, EVENT ",task-clock");
	struct pmcd_total before[2], after[2];

	if (went(self != NULL) && went(pmcd_self_read(self, before) == 0)) {
		nap();
		if (went(pmcd_self_read(self, after) == 0))
			CHECK(after[0].count >= before[0].count + NAPS);
	}
	pmcd_self_close(self);
}

static void
use_snapshot(void)
{
	struct pmcd_snapshot *snapshot;
	struct pmcd_moment moment;
	struct pmcd_value values[PMCD_SELF_MAX];

	if (!open_session(0) ||
	    !went((snapshot = pmcd_snapshot_open(session, 60000)) != NULL))
		return;
	CHECK(pmcd_snapshot_size(snapshot) <= PMCD_SELF_MAX);
	CHECK(
	    pmcd_snapshot_read(snapshot, &moment, values) == PMCD_STATUS_LIVE);
	CHECK(values[0].state == PMCD_EXACT && values[0].value >= NAPS);
	pmcd_snapshot_close(snapshot);
}

static const struct use {
	const char *name;
	void (*run)(void);
} uses[] = {
	{ "calls", use_calls },
	{ "sampling", use_sampling },
	{ "self", use_self },
	{ "session", use_session },
	{ "snapshot", use_snapshot },
	{ "subscription", use_subscription },
	{ NULL, NULL },
};

/* libc's own reads and writes of these streams are beyond the injector. */
int
main(int argc, char **argv)
{
	static char input[16], output[sizeof(outcome) + 1];
	const struct use *use = uses;

	while (
	    argc == 2 && use->name != NULL && strcmp(use->name, argv[1]) != 0)
		use++;
	if (argc != 2 || use->name == NULL)
		errx(2, "usage: library use");
	setvbuf(stdin, input, _IOFBF, sizeof(input));
	setvbuf(stdout, output, _IOLBF, sizeof(output));
	puts("ready");
	while (fgetc(stdin) != EOF) {
		outcome[0] = '\0';
		if (went((pmcd = pmcd_connect(NULL)) != NULL))
			use->run();
		if (session != NULL)
			went(pmcd_session_close(session) == 0);
		session = NULL;
		pmcd_disconnect(pmcd);
		puts(outcome[0] != '\0' ? outcome : "done");
	}
	return (0);
}
