/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Event files.  An input is the file, which a PMU then takes each of
 * its events from, and the end of a line of mapfile.csv.
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "events/vendor/event_file.h"
#include "events/x86/catalogue.h"
#include "support/events.h"

/*
 * The first column is left to regcomp(3), and the third could name any file, so
 * an input has neither.
 */
#define MAPPING "GenuineIntel-6-(55|97),V1,/core.json,"

static unsigned reports;

void
fuzz_setup(void)
{
	event_set_folder(".");
}

static void
report(const char *message)
{
	require(fuzz_is_clear(message) && strstr(message, "core.json") != NULL);
	reports++;
}

static void
write_mapfile(struct fuzz_input input)
{
	char *text = fuzz_string(input), *rest = text, *line;
	FILE *file = fopen("mapfile.csv", "we");

	require(file != NULL);
	while ((line = strsep(&rest, "\n")) != NULL)
		fprintf(file, MAPPING "%s\n", line);
	require(fclose(file) == 0);
	free(text);
}

static void
encode(const char *name, const char *description, void *argument)
{
	struct lookup lookup = *(struct lookup *)argument;
	const struct x86_core_type *core =
	    &lookup.pmu->core_types[lookup.core_type];
	struct fault fault = { 0 };
	struct code code = { 0 };
	struct x86_event event;
	int found;

	require(fuzz_is_clean(name) && fuzz_is_clean(description));
	lookup.name = name;
	require((found = files_find(&lookup, &event, &fault)) != 0);
	if (found == -1 ||
	    x86_encode(lookup.pmu, lookup.core_type, &event, ENC_USER, &code,
		&fault) == -1)
		require(fuzz_is_clear(fault.message));
	else
		require((code.select & ~core->select_bits) == 0 &&
		    (code.allowed & ~core->counters) == 0);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const pmus[] = { "skx", "adl" };
	struct fuzz_input input = { data, size };
	struct event_file file;
	struct x86_pmu pmu;
	struct fault fault;

	fuzz_write("core.json", fuzz_part(&input));
	write_mapfile(input);
	reports = 0;
	event_file_load(&file, "core.json", VENDOR_INTEL, NULL, report);
	require(file.count > 0 || reports > 0);
	event_file_free(&file);
	event_file_load(&file, "core.json", VENDOR_LINUX, NULL, report);
	event_file_free(&file);
	for (size_t i = 0; i < nitems(pmus); i++) {
		require(x86_describe(&pmu, pmus[i], &fault) == 0);
		x86_set_host(&pmu);
		for (struct lookup at = { .pmu = &pmu };
		     at.core_type < pmu.core_type_count; at.core_type++)
			for (size_t n = 0; files_list(&at, n, encode, &at); n++)
				continue;
	}
	for (size_t i = 0; event_problem(i) != NULL; i++)
		require(fuzz_is_clear(event_problem(i)));
	x86_set_host(NULL);
	event_set_folder(".");
	return (0);
}
