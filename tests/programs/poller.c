/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * usage: poller session ms [refreshes]
 *
 * Opens a snapshot, and prints a read of it as JSON for each line of its input.
 * With a number, it instead reads without pause until it has seen that many
 * refreshes, and fails if a read was torn; for that, every event must be
 * duration_time.  It says "begin" before, and "end" after.
 */

#include <err.h>
#include <inttypes.h>
#include <pmcd.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static struct pmcd_snapshot *snapshot;
static struct pmcd_moment moment;
static struct pmcd_value *values;

static void
print_field(const char *key, uint64_t number)
{
	if (number == PMCD_NULL)
		printf(",\"%s\":null", key);
	else
		printf(",\"%s\":\"%" PRIu64 "\"", key, number);
}

static void
print_read(void)
{
	static const char *const statuses[] = { "live", "stale", "exited",
		"closed", "dropped" };
	enum pmcd_status status = pmcd_snapshot_read(snapshot, &moment, values);

	printf("{\"status\":\"%s\",\"running\":%s", statuses[status],
	    moment.running ? "true" : "false");
	print_field("time_ns", moment.time_ns);
	print_field("epoch", moment.epoch);
	print_field("elapsed_ns", moment.elapsed_ns);
	print_field("gap_ns", moment.gap_ns);
	for (size_t i = 0; i < pmcd_snapshot_size(snapshot); i++) {
		printf("%s{\"event\":\"%s\",\"state\":\"%s\"",
		    i == 0 ? ",\"counts\":[" : "},",
		    pmcd_count_event(pmcd_snapshot_event(snapshot, i)),
		    pmcd_state_name(values[i].state));
		print_field("value", values[i].value);
		print_field("low", values[i].low);
		print_field("high", values[i].high);
		print_field("raw", values[i].raw);
		print_field("enabled_ns", values[i].enabled_ns);
		print_field("running_ns", values[i].running_ns);
	}
	puts("}]}");
	fflush(stdout);
}

static void
spin(long refreshes)
{
	size_t size = pmcd_snapshot_size(snapshot);

	for (uint64_t last = 0; refreshes > 0; last = moment.elapsed_ns) {
		if (pmcd_snapshot_read(snapshot, &moment, values) >
		    PMCD_STATUS_STALE)
			errx(1, "the snapshot ended");
		if (moment.elapsed_ns < last)
			errx(1, "time went back");
		for (size_t i = 0; i < size; i++)
			if (values[i].value != moment.elapsed_ns)
				errx(1, "row %zu is of another moment", i);
		refreshes -= moment.elapsed_ns != last;
	}
}

int
main(int argc, char **argv)
{
	struct pmcd_session *session;
	struct pmcd *pmcd;

	if (argc < 3)
		errx(2, "usage: poller session ms [refreshes]");
	if ((pmcd = pmcd_connect(NULL)) == NULL ||
	    (session = pmcd_session_attach(pmcd, argv[1])) == NULL ||
	    (snapshot = pmcd_snapshot_open(
		 session, (unsigned)strtoul(argv[2], NULL, 10))) == NULL)
		errx(1, "%s: %s", pmcd_error_name(), pmcd_error_message());
	pmcd_session_detach(session);
	values = calloc(pmcd_snapshot_size(snapshot), sizeof(*values));
	if (values == NULL)
		err(1, "calloc");
	if (argc > 3) {
		dprintf(STDOUT_FILENO, "begin\n");
		spin(strtol(argv[3], NULL, 10));
		if (write(STDOUT_FILENO, "end\n", 4) == -1)
			err(1, "write");
	}
	while (argc == 3 && getchar() != EOF)
		print_read();
	pmcd_snapshot_close(snapshot);
	pmcd_disconnect(pmcd);
	free(values);
	return (0);
}
