/* SPDX-License-Identifier: BSD-2-Clause */

/* proto/json.c must agree with jansson, on good texts and on damaged ones. */

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "proto/json.h"
#include "proto/value.h"
#include "tests/unit/unit.h"

#define ROUNDS 40000

static const char *const texts[] = {
	"{\"id\":1798205554123456,\"a\":[true,false,null,{},[]],\"b\":{\"a\":0}}",
	" [ -0, 1.5e+3, 2E-400, 1e308, 9223372036854775807 ,\r\n\t-1.0 ] ",
	"[-9223372036854775808,[[[\"\"]],{\"\":[]}]]",
	"\"\\\"\\\\\\/\\b\\f\\n\\r\\t \\u007f\\u0080\\u07FF\\u0800\\uffff\"",
	"{\"\\ud83d\\ude00\":\"\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80\"}",
	"{\"a\":\"\\u0001\",\"b\\u0001\":\"\\udbff\\udfff\",\"c\":2}",
	"12",
};

static const size_t flag_sets[] = { 0, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES,
	JSON_DECODE_ANY | JSON_ALLOW_NUL };

/* Wherever the parser pauses, it must come to the same value or mistake. */
static void
compare_steps(const char *text, size_t len, size_t flags, size_t bytes)
{
	struct proto_json_parser *parser = proto_json_begin(text, len, flags);
	json_error_t whole_error, error;
	json_t *whole = proto_json_load(text, len, flags, &whole_error), *value;

	while (proto_json_step(parser, bytes))
		continue;
	value = proto_json_end(parser, &error);
	assert_true(whole == NULL ? value == NULL : json_equal(whole, value));
	assert_string_equal(error.text, whole_error.text);
	assert_int_equal(error.position, whole_error.position);
	json_decref(whole);
	json_decref(value);
}

/* The copy is of just that length, so that ASan sees a read beyond it. */
static bool
compare(const char *text, size_t len, size_t flags)
{
	char *copy = memcpy(malloc(len > 0 ? len : 1), text, len);
	json_t *theirs = json_loadb(copy, len, flags, NULL);
	json_t *ours = proto_json_load(copy, len, flags, NULL);
	bool valid = theirs != NULL;

	if (valid ? !json_equal(ours, theirs) : ours != NULL || errno != EINVAL)
		fail_msg("they differ on %.*s", (int)len, text);
	compare_steps(copy, len, flags, 1 + len % 5);
	json_decref(ours);
	json_decref(theirs);
	free(copy);
	return (valid);
}

static void
agrees_with_jansson(void **state)
{
	static const char bytes[] =
	    "{}[],:\"\\u0019dDaeE.+- \n\x01\x80\xc3\xed";
	unsigned seed = 1, valid = 0;
	char text[128];

	(void)state;
	for (size_t i = 0; i < nitems(texts); i++)
		assert_true(
		    compare(texts[i], strlen(texts[i]), JSON_DECODE_ANY));
	for (unsigned round = 0; round < ROUNDS; round++) {
		size_t len =
		    strlcpy(text, texts[round % nitems(texts)], sizeof(text));

		for (int n = rand_r(&seed) % 3; n > 0; n--)
			text[rand_r(&seed) % len] =
			    bytes[rand_r(&seed) % (sizeof(bytes) - 1)];
		if (rand_r(&seed) % 4 == 0)
			len = rand_r(&seed) % len;
		valid +=
		    compare(text, len, flag_sets[round % nitems(flag_sets)]);
	}
	assert_in_range(valid, ROUNDS / 10, ROUNDS * 9 / 10);
}

static void
says_where(void **state)
{
	char deep[100];
	json_error_t error;
	json_t *value;

	(void)state;
	assert_null(proto_json_load("[1,\n 2 3]", 9, 0, &error));
	assert_int_equal(error.line, 2);
	assert_int_equal(error.column, 3);
	value = proto_json_load("[1] 2", 5, JSON_DISABLE_EOF_CHECK, &error);
	assert_int_equal(json_array_size(value), 1);
	assert_int_equal(error.position, 3);
	json_decref(value);
	memset(deep, '[', sizeof(deep));
	assert_null(proto_json_load(deep, sizeof(deep), 0, &error));
	assert_non_null(strstr(error.text, "too deeply"));
}

static void
pauses_inside_a_string(void **state)
{
	static const char text[] = "[\"abcdefghijklmnopqrstuvwxyz\"]";
	struct proto_json_parser *parser =
	    proto_json_begin(text, strlen(text), 0);

	(void)state;
	for (int i = 0; i < 5; i++)
		assert_true(proto_json_step(parser, 4));
	assert_null(proto_json_end(parser, NULL));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_with_jansson),
		cmocka_unit_test(says_where),
		cmocka_unit_test(pauses_inside_a_string),
	};

	return (cmocka_run_group_tests(tests, NULL, NULL));
}
