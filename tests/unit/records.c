/* SPDX-License-Identifier: BSD-2-Clause */

/* The daemon's writing of records, and libpmcd's reading of them. */

#include <stdlib.h>

#include "libpmcd/message.h"
#include "session/record_json.h"
#include "tests/unit/unit.h"

#define HEAD \
	"{\"jsonrpc\":\"2.0\",\"method\":\"session.records\",\"params\":{\"session\":7,\"records\":["
#define TAIL "]}}"

static const char later[] = HEAD
    "[\"later\",{\"a\":[\"]\\\"\"]}],"
    "[\"sample\", \"5\",1,2,3,0,\"user\",\"9\",0,[\"0xA\"],{\"later\":[1],\"latency\":\"0x4\"},null],"
    "[\"map\",\"6\",-1,2,2,\"0x1\",\"0x2\",\"0x3\",\"/a%20b%\",null,8,1,\"77\"]" TAIL;

/* An exact copy, so that a sanitizer sees any read past the end. */
static struct pmcd_message *
parse(const char *text, size_t len)
{
	char *copy = malloc(len + (len == 0));
	struct pmcd_message *message;

	assert_non_null(copy);
	message = libpmcd_message_parse(memcpy(copy, text, len), len);
	free(copy);
	return (message);
}

static void
the_largest_records_come_through(void **state)
{
	static struct sample_event probe = { .index = 3 };
	static struct record sample = { .kind = PROTO_RECORD_SAMPLE,
		.time_ns = UINT64_MAX,
		.task = { -1, INT32_MAX },
		.sample_event = &probe,
		.mode = PROTO_MODE_KERNEL,
		.depth = RECORD_DEPTH_MAX,
		.kernel_depth = 2,
		.details = { 1U << PMCD_DETAIL_DATA_ADDRESS,
		    { [PMCD_DETAIL_DATA_ADDRESS] = 0x10 } } };
	static struct record map = { .kind = PROTO_RECORD_MAP,
		.mapping = { .offset = 0x1000,
		    .build_id_size = 2,
		    .build_id = { 0x0a, 0xb0 } } };
	const struct pmcd_record *got;
	struct pmcd_message *message;
	struct buf line = { 0 };

	(void)state;
	for (unsigned i = 0; i < RECORD_DEPTH_MAX; i++)
		sample.stack[i] = UINT64_MAX - i;
	for (size_t i = 0; i < sizeof(map.name) - 1; i++)
		map.name[i] = (char)(i < 255 ? i + 1 : 0xff);
	buf_text(&line, HEAD);
	record_write(&line, &sample);
	buf_text(&line, ",");
	record_write(&line, &map);
	buf_text(&line, TAIL);
	assert_non_null(message = parse(buf_bytes(&line), buf_length(&line)));
	assert_int_equal(pmcd_message_session(message), 7);
	got = pmcd_message_record(message, 0);
	assert_true(got->time_ns == UINT64_MAX && got->pid == -1 &&
	    got->tid == INT32_MAX && got->event == 3);
	assert_true(got->mode == PMCD_MODE_KERNEL &&
	    got->depth == RECORD_DEPTH_MAX && got->kernel_depth == 2);
	assert_memory_equal(got->stack, sample.stack, sizeof(sample.stack));
	assert_int_equal(got->details, sample.details.given);
	assert_int_equal(got->detail[PMCD_DETAIL_DATA_ADDRESS], 0x10);
	got = pmcd_message_record(message, 1);
	assert_string_equal(got->name, map.name);
	assert_string_equal(got->build_id, "0ab0");
	assert_int_equal(got->offset, 0x1000);
	assert_null(pmcd_message_record(message, 2));
	pmcd_message_free(message);
	buf_clear(&line);
}

static void
later_additions_are_passed_over(void **state)
{
	struct pmcd_message *message = parse(later, strlen(later));
	const struct pmcd_record *got;

	(void)state;
	assert_non_null(message);
	got = pmcd_message_record(message, 0);
	assert_true(got->kind == PMCD_RECORD_SAMPLE && got->depth == 1 &&
	    got->stack[0] == 10);
	assert_int_equal(got->details, 1U << PMCD_DETAIL_LATENCY);
	got = pmcd_message_record(message, 1);
	assert_string_equal(got->name, "/a b%");
	assert_true(
	    got->build_id == NULL && got->major == 8 && got->inode == 77);
	pmcd_message_free(message);
}

static void
damage_is_refused_or_harmless(void **state)
{
	static const char marks[] = "[]{},\"\\%-9x";
	char text[sizeof(later)];

	(void)state;
	for (size_t at = 0; at < strlen(later); at++) {
		assert_null(parse(later, at));
		for (const char *mark = marks; *mark != '\0'; mark++) {
			const struct pmcd_record *got;
			struct pmcd_message *message;

			memcpy(text, later, sizeof(text));
			text[at] = *mark;
			message = parse(text, strlen(text));
			for (size_t i = 0; message != NULL &&
			     (got = pmcd_message_record(message, i)) != NULL;
			     i++)
				assert_true(got->kernel_depth <= got->depth &&
				    (got->kind != PMCD_RECORD_MAP ||
					got->name != NULL));
			pmcd_message_free(message);
		}
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_largest_records_come_through),
		cmocka_unit_test(later_additions_are_passed_over),
		cmocka_unit_test(damage_is_refused_or_harmless),
	};

	return (cmocka_run_group_tests(tests, NULL, NULL));
}
