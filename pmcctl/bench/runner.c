/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Performs one run of pmcctl bench.  The fork and the opening of the session
 * come before the clock starts, and the reading after it stops.
 */

#include <sys/wait.h>

#include <errno.h>
#include <string.h>

#include "pmcctl/base/signals.h"
#include "pmcctl/base/util.h"
#include "pmcctl/bench/runner.h"
#include "pmcctl/client/connection.h"
#include "pmcctl/client/target.h"

/* A shell exits with 126 or 127 if it cannot run the command. */
#define WAS_NOT_RUN(status)   \
	(WIFEXITED(status) && \
	    (WEXITSTATUS(status) == 126 || WEXITSTATUS(status) == 127))

void
runner_open(struct runner *runner, const struct options *options)
{
	*runner = (struct runner){ .options = options };
	capture_open(&runner->capture, options->show_output);
	launcher_start(&runner->launcher, &runner->capture);
	if (!options->no_counters)
		runner->pmcd = connection_open(options, FALLBACK_SUMMARY);
	/* Counting in regions slows them, so it takes a -e. */
	runner->region_events = options->events.count > 0 ?
	    target_events(options) :
	    must(strdup(""));
}

void
runner_close(struct runner *runner)
{
	launcher_stop(&runner->launcher);
	capture_close(&runner->capture);
	free(runner->region_events);
}

/* Lets the held process go, and waits for its end. */
static int
execute(struct runner *runner, pid_t pid, const char *program)
{
	struct pollfd pfds[] = { { runner->launcher.fd, POLLIN, 0 },
		{ runner->capture.fd, POLLIN, 0 } };
	int error;

	capture_clear(&runner->capture);
	launcher_release(&runner->launcher, true);
	while (pfds[0].revents == 0) {
		signals_wait_any(pfds, nitems(pfds), NEVER, pid);
		capture_read(&runner->capture);
	}
	launcher_collect(&runner->launcher, &runner->end);
	if ((error = runner->end.error) == ENOENT &&
	    strchr(program, '/') == NULL)
		complain("%s: command not found", program);
	else if (error != 0)
		complain("cannot run %s: %s", program, strerror(error));
	return (error != 0 || signals_interrupted() ? -1 : 0);
}

static int
report_failure(const struct runner *runner, const char *what, const char *text)
{
	int status = runner->end.status;

	if (WIFSIGNALED(status))
		complain("%s '%.600s' was killed by signal %d (%s)", what, text,
		    WTERMSIG(status), strsignal(WTERMSIG(status)));
	else
		complain("%s '%.600s' %s with status %d", what, text,
		    WAS_NOT_RUN(status) ? "could not be run, and exited" :
					  "exited",
		    WEXITSTATUS(status));
	capture_print(&runner->capture);
	return (-1);
}

static int
prepare(struct runner *runner, const struct bench_command *command)
{
	char *const *arguments = command->prepare_arguments;

	if (execute(runner, launcher_hold(&runner->launcher, arguments),
		arguments[0]) == -1)
		return (-1);
	if (runner->end.status != 0)
		return (report_failure(
		    runner, "the preparation", command->prepare_text));
	return (0);
}

/* If the default events are refused from the start, the times go on alone. */
static int
open_session(struct runner *runner, pid_t pid, struct pmcd_session **session)
{
	const struct options *options = runner->options;
	char *error = NULL;
	bool needed;

	*session = target_try_open(
	    runner->pmcd, target_spec(options), options, pid, &error);
	if (*session != NULL) {
		runner->has_counted = true;
		return (0);
	}
	needed = runner->has_counted ||
	    options->events.count + options->metrics.count > 0;
	complain("%s%s", needed ? "" : "no events are counted: ", error);
	free(error);
	if (!needed)
		runner->pmcd = NULL;
	return (needed ? -1 : 0);
}

static int
check_ending(const struct runner *runner, struct bench_command *command)
{
	int status = runner->end.status;

	if (status == 0)
		return (0);
	if (runner->options->ignore_failure && !WAS_NOT_RUN(status)) {
		command->failures++;
		return (0);
	}
	report_failure(runner, "the command", command->text);
	if (WIFEXITED(status) && !WAS_NOT_RUN(status))
		complain("if that status is expected, give --ignore-failure");
	return (-1);
}

static int
run_counted(
    struct runner *runner, char *const arguments[], struct run_counts *counts)
{
	pid_t pid = launcher_hold(&runner->launcher, arguments);
	struct pmcd_session *session = NULL;
	int result;

	if (runner->pmcd != NULL && open_session(runner, pid, &session) == -1) {
		launcher_release(&runner->launcher, false);
		launcher_collect(&runner->launcher, &runner->end);
		return (-1);
	}
	result = execute(runner, pid, arguments[0]);
	if (session == NULL)
		return (result);
	if (result == 0 &&
	    (counts->reading = pmcd_session_read(session, 0)) == NULL) {
		complain("the counts are lost: %s", connection_error());
		result = -1;
	}
	pmcd_session_close(session);
	return (result);
}

static void
warn_of_lost_regions(struct runner *runner, const struct regions *regions)
{
	if (runner->has_warned || (!regions->damaged && regions->lost == 0))
		return;
	runner->has_warned = true;
	complain("the regions' figures may be wrong, as a command %s",
	    regions->damaged ? "overwrote the memory that holds them" :
			       "has too many regions, or nests them too deep");
}

int
runner_run(struct runner *runner, struct bench_command *command,
    struct run_counts *counts)
{
	int region_shm, result;

	*counts = (struct run_counts){ 0 };
	if (command->prepare_text != NULL && prepare(runner, command) == -1)
		return (-1);
	region_shm = regions_open_shm_for(runner->region_events);
	result = run_counted(runner, command->arguments, counts);
	regions_read_shm(region_shm, &counts->regions, false);
	warn_of_lost_regions(runner, &counts->regions);
	if (counts->reading != NULL)
		regions_match_events(&counts->regions, counts->reading);
	return (result == -1 ? -1 : check_ending(runner, command));
}

void
run_counts_clear(struct run_counts *counts)
{
	pmcd_reading_free(counts->reading);
	regions_clear(&counts->regions);
}
