/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * pmcd.conf and its "session" lines.  An input is the file, and then perhaps
 * the argument of a -o.
 */

#include <stdlib.h>
#include <string.h>

#include "base/config.h"
#include "session/standing_parse.h"
#include "support/fuzz.h"

void
fuzz_setup(void)
{
}

static void
check_session(const char *text)
{
	struct fault fault = { 0 };
	json_t *params = standing_parse(text, &fault);

	if (params == NULL) {
		require(fuzz_is_clear(fault.message));
		return;
	}
	require(json_string_length(json_object_get(params, "name")) > 0);
	require(json_object_size(json_object_get(params, "target")) > 0);
	json_decref(params);
}

static void
check_settings(void)
{
	require(config.backend <= BACKEND_PERF);
	require(config.slice_ms >= 1 && config.slice_ms <= 100);
	require(config.event_dir[0] == '/' && config.metric_dir[0] == '/');
	require(strnlen(config.group, CONFIG_NAME_SIZE) < CONFIG_NAME_SIZE);
	require(config.npmus <= CONFIG_PMUS_MAX);
	require(config.text_used <= sizeof(config.text));
	for (int i = 0; i < QUOTA_COUNT; i++)
		require(config.quotas[i] <= INT32_MAX);
	for (unsigned i = 0; i < config.nsessions; i++)
		check_session(config.text + config.sessions[i].offset);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fuzz_input input = { data, size };
	struct config_origin origin = { .path = "pmcd.conf" };
	char *override;
	int result;

	/* An input must not include the machine's own files. */
	if (memmem(data, size, "include", 7) != NULL &&
	    (memchr(data, '/', size) != NULL ||
		memmem(data, size, "..", 2) != NULL))
		return (0);
	fuzz_write(origin.path, fuzz_part(&input));
	override = fuzz_string(input);
	origin.overrides = &override;
	origin.noverrides = input.size > 0;
	result = config_load(&config, &origin);
	require((result == -1) == (fuzz_complaints() > 0));
	if (result == 0)
		check_settings();
	free(override);
	return (0);
}
