/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The project's JSON parser, against jansson's.  An input is a byte of flags,
 * and a text.
 */

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "proto/json.h"
#include "support/fuzz.h"

#define DEPTH_MAX 64

void
fuzz_setup(void)
{
}

/* jansson goes deeper, and can pass over a NUL. */
static bool
is_comparable(struct fuzz_input text)
{
	size_t opened = 0;

	for (size_t i = 0; i < text.size; i++)
		opened += text.data[i] == '[' || text.data[i] == '{';
	return (opened < DEPTH_MAX && !memchr(text.data, '\0', text.size));
}

static void
check_round_trip(const json_t *value, size_t flags)
{
	char *text = proto_json_dump(value, JSON_ENCODE_ANY | flags);
	json_t *again;

	require(text != NULL);
	again = proto_json_load(
	    text, strlen(text), JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
	require(json_equal(value, again));
	json_decref(again);
	free(text);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fuzz_input input = { data, size };
	size_t flags = fuzz_number(&input, 1) &
	    (JSON_REJECT_DUPLICATES | JSON_DISABLE_EOF_CHECK | JSON_DECODE_ANY |
		JSON_ALLOW_NUL);
	const char *text = (const char *)input.data;
	json_error_t error;
	json_t *ours = proto_json_load(text, input.size, flags, &error),
	       *theirs;
	int why = errno;

	require((size_t)error.position <= input.size);
	/* Where the value need not be all, it is all that was taken. */
	if (ours != NULL && (flags & JSON_DISABLE_EOF_CHECK) != 0) {
		input.size = (size_t)error.position;
		flags &= ~JSON_DISABLE_EOF_CHECK;
	}
	theirs = json_loadb(text, input.size, flags, NULL);
	if (ours == NULL) {
		require(why == EINVAL && error.text[0] != '\0');
		require(theirs == NULL || !is_comparable(input));
	} else {
		require(json_equal(ours, theirs));
		check_round_trip(ours, 0);
		check_round_trip(ours, JSON_ENSURE_ASCII);
	}
	json_decref(ours);
	json_decref(theirs);
	return (0);
}
