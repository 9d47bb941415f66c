/* SPDX-License-Identifier: BSD-2-Clause */

/* pmcctl start opens a named session, or resumes a stopped one. */

#include <stdlib.h>
#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/client/connection.h"
#include "pmcctl/client/target.h"
#include "pmcctl/command/command.h"

#define TARGET_CHOICES "-a, -C cpus, -p pids, -t tids or -G cgroup"

static int
resume(const struct options *options)
{
	const char *name = options->operands[0];
	struct pmcd_session *session;
	int result;

	if (options->events.count + options->metrics.count > 0 ||
	    options->detail > 0 || options->public || options->no_inherit)
		die_usage("a new session needs a target: " TARGET_CHOICES);
	session =
	    connection_attach(connection_open(options, FALLBACK_NONE), name);
	result = pmcd_session_start(session);
	pmcd_session_detach(session);
	if (result == -1 && strcmp(pmcd_error_name(), "no-session") == 0)
		die("there is no session \"%s\" to resume, and a new one needs "
		    "a target: " TARGET_CHOICES,
		    name);
	if (result == -1)
		die("%s", pmcd_error_message());
	return (EXIT_SUCCESS);
}

static const char *
why_unsupported(const struct pmcd_count *count)
{
	if (count == NULL || pmcd_count_state(count) != PMCD_UNSUPPORTED)
		return (NULL);
	return (pmcd_count_reason(count));
}

/* Every cgroup of a pattern has the same rows, so the first speaks for all. */
static const struct pmcd_count *
first_cgroups(const struct pmcd_reading *reading, size_t index,
    const struct pmcd_count *(*get)(const struct pmcd_reading *, size_t))
{
	const struct pmcd_count *count = get(reading, index);
	const char *cgroup = count != NULL ? pmcd_count_cgroup(count) : NULL;
	const char *first =
	    cgroup != NULL ? pmcd_count_cgroup(get(reading, 0)) : NULL;

	return (first == NULL || strcmp(cgroup, first) == 0 ? count : NULL);
}

/* Warns now of events that cannot be counted, rather than at the first read. */
static void
warn_of_uncounted(const struct pmcd_reading *reading)
{
	const struct pmcd_count *count;
	char events[512] = "";
	bool narrowed = false;

	for (size_t i = 0;
	     (count = first_cgroups(reading, i, pmcd_reading_count)) != NULL;
	     i++) {
		const char *reason = why_unsupported(count), *next;

		if (reason == NULL) {
			narrowed |= pmcd_count_narrowed(count);
			continue;
		}
		/* Neighbours with one reason share a line. */
		strlcat(events, pmcd_count_event(count), sizeof(events));
		next = why_unsupported(
		    first_cgroups(reading, i + 1, pmcd_reading_count));
		if (next != NULL && strcmp(next, reason) == 0) {
			strlcat(events, ", ", sizeof(events));
			continue;
		}
		complain("cannot count %s: %s", events, reason);
		events[0] = '\0';
	}
	for (size_t i = 0;
	     (count = first_cgroups(reading, i, pmcd_reading_metric)) != NULL;
	     i++)
		if (why_unsupported(count) != NULL)
			complain("cannot give %s: %s", pmcd_count_event(count),
			    why_unsupported(count));
	if (narrowed)
		complain("counting user mode only, as you may not see the "
			 "kernel");
}

/* Whether the reading has rows, and none is in a better state than this. */
static bool
is_no_better_than(const struct pmcd_reading *reading, enum pmcd_state state)
{
	const struct pmcd_count *count;
	size_t events = 0, metrics = 0;

	while ((count = pmcd_reading_count(reading, events)) != NULL) {
		if (pmcd_count_state(count) < state)
			return (false);
		events++;
	}
	while ((count = pmcd_reading_metric(reading, metrics)) != NULL) {
		if (events == 0 && pmcd_count_state(count) < state)
			return (false);
		metrics++;
	}
	return (events + metrics > 0);
}

/*
 * Says what a session is waiting for, such as a cgroup that was mistyped.  An
 * event that only waits behind others for a counter is not worth a note.
 */
static void
note_waiting(const struct pmcd_reading *reading)
{
	bool none_counted = is_no_better_than(reading, PMCD_UNCOUNTED);
	const struct pmcd_count *count;
	const char *said = "", *trouble;
	size_t failed;

	if ((trouble = pmcd_reading_cgroup_trouble(reading, &failed)) != NULL)
		complain(
		    "%s%s", failed == 0 ? "not counting yet: " : "", trouble);
	for (size_t i = 0; (count = pmcd_reading_count(reading, i)) != NULL;
	     i++) {
		const char *reason = pmcd_count_reason(count);
		uint64_t enabled = 0;

		pmcd_count_get(count, PMCD_ENABLED_NS, &enabled);
		if (pmcd_count_state(count) != PMCD_UNCOUNTED ||
		    reason == NULL || strcmp(reason, said) == 0 ||
		    (enabled > 0 && !none_counted))
			continue;
		complain("not counting yet: %s", reason);
		said = reason;
	}
}

int
command_start(const struct options *options)
{
	struct pmcd_reading *reading = NULL;
	struct pmcd_session *session;
	struct pmcd_spec *spec;
	struct pmcd *pmcd;
	bool useless;

	if (target_kind(options) == TARGET_NONE)
		return (resume(options));
	pmcd = connection_open(options, FALLBACK_NONE);
	spec = target_spec(options);
	pmcd_spec_set_name(spec, options->operands[0]);
	pmcd_spec_set_option(spec, PMCD_OPTION_PUBLIC, options->public);
	if ((session = pmcd_session_open(pmcd, spec)) != NULL)
		reading = pmcd_session_read(session, 0);
	pmcd_spec_free(spec);
	if (reading == NULL) {
		complain("%s", pmcd_error_message());
		pmcd_session_detach(session);
		return (EXIT_FAILURE);
	}
	warn_of_uncounted(reading);
	note_waiting(reading);
	useless = is_no_better_than(reading, PMCD_UNSUPPORTED);
	pmcd_reading_free(reading);
	if (!useless) {
		pmcd_session_detach(session);
		return (EXIT_SUCCESS);
	}
	if (pmcd_session_close(session) == -1)
		die("%s", pmcd_error_message());
	die("no session was started, as none of its events can be counted; "
	    "pmcctl events says which can");
}
