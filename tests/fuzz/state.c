/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * State files, and the sessions that come back from them.  An input is a first
 * line without its checksum, a description, and bytes to fill the records with.
 * One that does not start so is the file as it stands.
 */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "session/standing_parse.h"
#include "session/restore.h"
#include "session/state_totals.h"
#include "support/daemon.h"

#define PATH FUZZ_STATE_DIR "/7.session"
#define START "pmcd-session 1 "
#define CELLS_MAX 64
#define LIST                                                         \
	"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"session.list\"," \
	"\"params\":{\"readings\":true,\"per_cpu\":true}}\n"

/* One that would start with an odd word is left damaged. */
static void
add_record(struct buf *file, struct fuzz_input *filling, size_t cells)
{
	size_t size = totals_size(cells);
	uint64_t *words = malloc(size);

	require(words != NULL);
	fuzz_take(filling, words, size);
	words[1]++; /* so that zeroes will do for the serial number */
	if (words[0] % 2 == 0)
		words[0] = totals_checksum(words + 1, size - sizeof(*words));
	buf_add(file, (const char *)words, size);
	free(words);
}

static bool
assemble(struct buf *file, struct fuzz_input input)
{
	char *first = fuzz_string(fuzz_part(&input)), *end, sum[32];
	struct fuzz_input text = fuzz_part(&input);
	size_t rows = 0, width = 0;

	if (strncmp(first, START, strlen(START)) == 0) {
		rows = strtoul(first + strlen(START), &end, 10);
		width = strtoul(end, NULL, 10);
	}
	buf_text(file, first);
	free(first);
	if (rows == 0 || rows > CELLS_MAX || width > CELLS_MAX / rows)
		return (false);
	snprintf(sum, sizeof(sum), " %" PRIx64 "\n",
	    totals_checksum(text.data, text.size));
	buf_text(file, sum);
	buf_add(file, (const char *)text.data, text.size);
	do
		buf_text(file, "\n");
	while (buf_length(file) % 8 != 0);
	for (int i = 0; i < (width > 1 ? 4 : 2); i++)
		add_record(file, &input, i < 2 ? rows : rows * width);
	return (true);
}

/* As a line of pmcd.conf would, which takes over a file that has its key. */
static void
open_standing(void)
{
	static const struct peer root = { .root = true };
	struct session_spec spec = {
		.peer = &root, .user = user_hold(USER_SYSTEM), .key = "key"
	};
	struct fault fault;
	json_t *params = standing_parse("s -a -A -e cs,cycles", &fault);

	require(spec_parse(&spec, params, &fault) == 0);
	require(restore_standing(&spec, &fault) != NULL);
	user_release(spec.user);
	spec_free(&spec);
	json_decref(params);
}

static void
list_sessions(void)
{
	int client = daemon_connect(0);
	json_t *messages = daemon_converse(
	    client, (struct fuzz_input){ (const uint8_t *)LIST, strlen(LIST) });

	require(json_object_get(json_array_get(messages, 0), "result") != NULL);
	json_decref(messages);
	close(client);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fuzz_input input = { data, size };
	struct buf file = { 0 };
	bool aside;

	if (assemble(&file, input))
		input = (struct fuzz_input){ (const uint8_t *)buf_bytes(&file),
			buf_length(&file) };
	fuzz_write(PATH, input);
	buf_clear(&file);
	require(daemon_begin("skx"));
	fuzz_complaints();
	restore_all();
	open_standing();
	restore_finish(true);
	aside = unlink(PATH ".aside-1") == 0;
	require(!aside || fuzz_complaints() > 0);
	list_sessions();
	daemon_end();
	require(access(PATH, F_OK) == -1);
	return (0);
}
