/* SPDX-License-Identifier: BSD-2-Clause */

/* libpmcd against a scripted peer, which can misbehave as pmcd does not. */

#include <sys/socket.h>

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmcd.h"
#include "unit.h"

#define READING "{\"method\":\"session.reading\",\"params\":"
#define DENIED \
	"\"error\":{\"message\":\"no\\u001b\",\"data\":{\"name\":\"denied\"}}}\n"

static struct pmcd *pmcd;
static int peer;

static int
set_up(void **state)
{
	int ends[2];

	(void)state;
	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
	assert_non_null(pmcd = pmcd_adopt(ends[0]));
	peer = ends[1];
	return (0);
}

static int
tear_down(void **state)
{
	(void)state;
	pmcd_disconnect(pmcd);
	close(peer);
	return (0);
}

static void
say(const char *text)
{
	assert_int_equal(write(peer, text, strlen(text)), strlen(text));
}

static void
expect_result(const char *expected)
{
	char *result = pmcd_call(pmcd, "info", NULL);

	assert_non_null(result);
	assert_string_equal(result, expected);
	free(result);
}

static void
expect_error(const void *result, const char *name, int number)
{
	assert_int_equal(errno, number);
	assert_null(result);
	assert_string_equal(pmcd_error_name(), name);
}

static void
result_keeps_its_spelling(void **state)
{
	(void)state;
	say("\r\n{ \"result\" : {\"scale\":1e-06, \"s\":\"}\"} ,\"id\":1}\r\n");
	expect_result("{\"scale\":1e-06, \"s\":\"}\"}");
	assert_true(fcntl(pmcd_fd(pmcd), F_GETFD) & FD_CLOEXEC);
}

static void
errors_leave_the_connection_usable(void **state)
{
	(void)state;
	expect_error(pmcd_call(pmcd, "info", "{"), "invalid-argument", EINVAL);
	say("{\"id\":1," DENIED);
	expect_error(pmcd_call(pmcd, "info", NULL), "denied", EACCES);
	assert_string_equal(pmcd_error_message(), "no\\x1b");
	say("{\"id\":null," DENIED);
	expect_error(pmcd_call(pmcd, "info", NULL), "denied", EACCES);
	say("{\"id\":3,\"result\":7}\n");
	expect_result("7");
}

static void
late_reply_is_not_mistaken(void **state)
{
	(void)state;
	pmcd_set_timeout(pmcd, 1);
	expect_error(pmcd_call(pmcd, "info", NULL), "timeout", ETIMEDOUT);
	pmcd_set_timeout(pmcd, -1);
	say("{\"id\":1,\"result\":1}\n{\"id\":2,\"result\":2}\n");
	expect_result("2");
}

/* SIGPIPE would kill the test. */
static void
refusal_is_read_after_the_hangup(void **state)
{
	(void)state;
	say("{\"id\":null," DENIED);
	shutdown(peer, SHUT_RDWR);
	expect_error(pmcd_call(pmcd, "info", NULL), "denied", EACCES);
	expect_error(pmcd_call(pmcd, "info", NULL), "connection", ECONNRESET);
}

static void
strangers_are_recognised(void **state)
{
	(void)state;
	say("HTTP/1.1 400 Bad Request\r\n");
	expect_error(pmcd_call(pmcd, "info", NULL), "protocol", EPROTO);
}

static void
loop_sees_what_a_call_queued(void **state)
{
	struct pmcd_message *message;

	(void)state;
	say(READING
	    "{\"session\":9,\"counts\":[]}}\n{\"id\":1,\"result\":1}\n");
	expect_result("1");
	assert_int_equal(pmcd_poll_events(pmcd), POLLIN | POLLOUT);
	assert_int_equal(pmcd_receive(pmcd, 0, &message), 1);
	assert_int_equal(pmcd_message_session(message), 9);
	pmcd_message_free(message);
	assert_int_equal(pmcd_poll_events(pmcd), POLLIN);

	assert_int_equal(pmcd_send(pmcd, "info", NULL), 2);
	say("{\"id\":2,\"res");
	assert_int_equal(pmcd_receive(pmcd, 0, &message), 0);
	say("ult\":[]}\n");
	assert_int_equal(pmcd_receive(pmcd, 0, &message), 1);
	assert_int_equal(pmcd_message_id(message), 2);
	assert_string_equal(pmcd_message_json(message), "[]");
	pmcd_message_free(message);
}

static void
sending_never_blocks(void **state)
{
	(void)state;
	for (int id = 1; id <= 50000; id++)
		assert_int_equal(pmcd_send(pmcd, "info", NULL), id);
	assert_int_equal(pmcd_poll_events(pmcd), POLLIN | POLLOUT);
}

static void
unreceived_readings_are_bounded(void **state)
{
	struct pmcd_message *message;
	int expected = 3000 - 1024;

	(void)state;
	for (int i = 1; i <= 3000; i++) {
		dprintf(peer,
		    READING "{\"session\":%d}}\n{\"id\":%d,\"result\":1}\n", i,
		    i);
		expect_result("1");
	}
	while (pmcd_receive(pmcd, 0, &message) == 1) {
		assert_int_equal(pmcd_message_session(message), ++expected);
		pmcd_message_free(message);
	}
	assert_int_equal(expected, 3000);
}

static void
spec_remembers_failure(void **state)
{
	struct pmcd_spec *spec = pmcd_spec_new();

	(void)state;
	pmcd_spec_set_cgroup(spec, "\xff");
	pmcd_spec_add_events(spec, "cycles");
	expect_error(pmcd_session_open(pmcd, spec), "invalid-argument", EINVAL);
	pmcd_spec_free(spec);
	pmcd_spec_add_pid(NULL, 1);
	expect_error(pmcd_session_open(pmcd, NULL), "no-memory", ENOMEM);
}

static void
reading_is_decoded(void **state)
{
	const struct pmcd_count *count, *lap;
	struct pmcd_reading *reading;
	uint64_t value = 0;

	(void)state;
	reading = pmcd_reading_parse(
	    "{\"epoch\":\"3\",\"gap_ns\":\"9\",\"idle\":true,"
	    "\"counts\":[{\"event\":\"e\",\"state\":\"new\","
	    "\"value\":\"18446744073709551615\",\"high\":null,\"scale\":0.5,"
	    "\"cpus\":[{\"cpu\":4,\"state\":\"exact\",\"lap\":"
	    "{\"state\":\"estimated\",\"value\":\"6\"}}]}]}");
	assert_non_null(reading);
	assert_int_equal(pmcd_reading_epoch(reading), 3);
	assert_int_equal(pmcd_reading_gap_ns(reading), 9);
	assert_true(pmcd_reading_idle(reading));
	assert_null(pmcd_count_lap(pmcd_count_per_cpu(NULL, 0)));
	assert_null(pmcd_reading_count(reading, 1));
	assert_non_null(count = pmcd_reading_find(reading, "e"));
	assert_int_equal(pmcd_count_state(count), PMCD_PARTIAL);
	assert_false(pmcd_count_get(count, PMCD_HIGH, &value));
	assert_true(pmcd_count_get(count, PMCD_VALUE, &value));
	assert_true(value == UINT64_MAX);

	lap = pmcd_count_lap(pmcd_count_per_cpu(count, 0));
	assert_true(pmcd_count_get(lap, PMCD_VALUE, &value) && value == 6);
	assert_int_equal(pmcd_count_cpu(lap), 4);
	assert_true(pmcd_count_scale(lap) == 0.5);
	pmcd_reading_free(reading);

	expect_error(
	    pmcd_reading_parse("{\"counts\":[{\"event\":\"e\","
			       "\"state\":\"exact\",\"value\":\"-1\"}]}"),
	    "bad-reading", EBADMSG);
}

static void
rows_have_epochs_and_windows(void **state)
{
	const struct pmcd_count *own, *plain, *recent;
	struct pmcd_reading *reading = pmcd_reading_parse(
	    "{\"epoch\":\"3\",\"elapsed_ns\":\"90\",\"recent_ns\":\"60\","
	    "\"counts\":[{\"event\":\"plain\",\"state\":\"exact\"},"
	    "{\"event\":\"own\",\"state\":\"partial\",\"epoch\":\"7\","
	    "\"cpus\":[{\"cpu\":4,\"state\":\"partial\",\"recent\":"
	    "{\"state\":\"exact\",\"value\":\"6\",\"elapsed_ns\":\"20\"}}]}]}");
	uint64_t value;

	(void)state;
	assert_non_null(reading);
	assert_int_equal(pmcd_reading_recent_ns(reading), 60);
	plain = pmcd_reading_find(reading, "plain");
	assert_int_equal(pmcd_count_epoch(plain), 3);
	assert_int_equal(pmcd_count_elapsed_ns(plain), 90);
	assert_null(pmcd_count_recent(plain));

	own = pmcd_reading_find(reading, "own");
	assert_int_equal(pmcd_count_epoch(own), 7);
	recent = pmcd_count_recent(pmcd_count_per_cpu(own, 0));
	assert_true(pmcd_count_get(recent, PMCD_VALUE, &value) && value == 6);
	assert_int_equal(pmcd_count_state(recent), PMCD_EXACT);
	assert_int_equal(pmcd_count_epoch(recent), 7);
	assert_int_equal(pmcd_count_elapsed_ns(recent), 20);
	assert_int_equal(pmcd_count_cpu(recent), 4);
	pmcd_reading_free(reading);
}

#define WITH_PEER(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_PEER(result_keeps_its_spelling),
		WITH_PEER(errors_leave_the_connection_usable),
		WITH_PEER(late_reply_is_not_mistaken),
		WITH_PEER(refusal_is_read_after_the_hangup),
		WITH_PEER(strangers_are_recognised),
		WITH_PEER(loop_sees_what_a_call_queued),
		WITH_PEER(sending_never_blocks),
		WITH_PEER(unreceived_readings_are_bounded),
		WITH_PEER(spec_remembers_failure),
		cmocka_unit_test(reading_is_decoded),
		cmocka_unit_test(rows_have_epochs_and_windows),
	};

	return (cmocka_run_group_tests(tests, NULL, NULL));
}
