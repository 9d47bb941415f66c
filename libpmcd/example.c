/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Counts a part of its own work.  Build it with:
 *
 *	cc example.c $(pkg-config --cflags --libs libpmcd)
 */

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <pmcd.h>

#define WORK_BYTES (16 << 20)

static void
work(void)
{
	volatile char *memory = malloc(WORK_BYTES);

	if (memory == NULL)
		err(1, "malloc");
	for (size_t at = 0; at < WORK_BYTES; at += 4096)
		memory[at] = 1;
	free((char *)memory);
}

static void
print(const struct pmcd_count *count)
{
	uint64_t value;

	if (pmcd_count_get(count, PMCD_VALUE, &value))
		printf("%s: %" PRIu64 " (%s)\n", pmcd_count_event(count), value,
		    pmcd_state_name(pmcd_count_state(count)));
	else
		printf("%s: %s\n", pmcd_count_event(count),
		    pmcd_count_reason(count));
}

int
main(void)
{
	const struct pmcd_count *count;
	struct pmcd_reading *reading;
	struct pmcd_session *session;
	struct pmcd_spec *spec;
	struct pmcd *pmcd;

	if ((pmcd = pmcd_connect(NULL)) == NULL)
		errx(1, "%s", pmcd_error_message());

	spec = pmcd_spec_new();
	pmcd_spec_add_events(spec, "page-faults,instructions");
	pmcd_spec_add_pid(spec, getpid());
	if ((session = pmcd_session_open(pmcd, spec)) == NULL)
		errx(1, "%s", pmcd_error_message());
	pmcd_spec_free(spec);

	work();

	if ((reading = pmcd_session_read(session, 0)) == NULL)
		errx(1, "%s", pmcd_error_message());
	for (size_t i = 0; (count = pmcd_reading_count(reading, i)) != NULL;
	     i++)
		print(count);

	pmcd_reading_free(reading);
	pmcd_session_close(session);
	pmcd_disconnect(pmcd);
	return (0);
}
