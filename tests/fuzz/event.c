/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Event syntax.  An input is the name of a PMU, a list of events, and perhaps
 * what sysfs says of a PMU called "x".
 */

#include <stdlib.h>
#include <string.h>

#include "support/events.h"

void
fuzz_setup(void)
{
	fuzz_make_sysfs();
	fuzz_write_text("pmus/x/type", "20\n");
}

static void
describe_x(struct fuzz_input input)
{
	static const char *const paths[] = { "pmus/x/format/f",
		"pmus/x/events/e", "pmus/x/events/e.scale",
		"pmus/x/events/e.unit", "pmus/x/cpumask" };
	static bool blank;

	if (blank && input.size == 0)
		return;
	blank = input.size == 0;
	for (size_t i = 0; i < nitems(paths); i++)
		fuzz_write(paths[i], fuzz_part(&input));
}

/* Returns whether the text is good.  If so, it means the same a second time. */
static bool
parse(const char *text, bool privileged)
{
	struct event_list list = { .sampling = privileged };
	struct fault fault = { 0 };
	size_t count;

	if (event_parse(&list, text, privileged, &fault) == -1) {
		require(list.count == 0 && fuzz_is_clear(fault.message));
		return (false);
	}
	require((count = list.count) > 0);
	if (event_parse(&list, text, privileged, &fault) == -1)
		require(list.count == count && 2 * count > EVENT_LIST_MAX);
	for (size_t i = count; i < list.count; i++)
		require(memcmp(&list.specs[i].encoding,
			    &list.specs[i - count].encoding,
			    sizeof(struct encoding)) == 0);
	for (size_t i = 0; i < count && !privileged; i++)
		require(list.specs[i].encoding.class != EVENT_TRACEPOINT);
	fuzz_check_events(&list);
	event_list_free(&list);
	return (true);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fuzz_input input = { data, size };
	char *text;

	fuzz_use_pmu(fuzz_part(&input));
	text = fuzz_string(fuzz_part(&input));
	describe_x(input);
	if (parse(text, true))
		parse(text, false);
	free(text);
	return (0);
}
