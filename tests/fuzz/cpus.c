/* SPDX-License-Identifier: BSD-2-Clause */

/* CPU lists: an accepted one is what strtol() reads, and is written back. */

#include <stdlib.h>
#include <string.h>

#include "core/cpus.h"
#include "support/fuzz.h"

void
fuzz_setup(void)
{
}

static void
check_members(const struct cpus *set, char *text)
{
	struct cpus expected = { 0 };
	char *range, *end;

	while ((range = strsep(&text, ",")) != NULL) {
		long first = strtol(range, &end, 10);
		long last = *end == '-' ? strtol(end + 1, NULL, 10) : first;

		require(first >= 0 && first <= last && last < CPUS_MAX);
		while (first <= last)
			cpus_add(&expected, (int)first++);
	}
	require(memcmp(set, &expected, sizeof(expected)) == 0);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz_string((struct fuzz_input){ data, size });
	char written[CPUS_TEXT_MAX];
	struct fault fault = { 0 };
	struct cpus set, again;

	if (cpus_parse(&set, text, &fault) == -1) {
		require(fault.kind == FAULT_BAD_TARGET);
		require(fuzz_is_clear(fault.message));
	} else {
		cpus_format(&set, written);
		require(cpus_parse(&again, written, &fault) == 0);
		require(memcmp(&set, &again, sizeof(set)) == 0);
		check_members(&set, text);
	}
	free(text);
	return (0);
}
