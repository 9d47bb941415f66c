/* SPDX-License-Identifier: BSD-2-Clause */

/* pmcctl record runs a sampling session, and writes a profile. */

#include <sys/param.h>

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/signals.h"
#include "pmcctl/client/child.h"
#include "pmcctl/client/connection.h"
#include "pmcctl/client/target.h"
#include "pmcctl/command/command.h"
#include "pmcctl/datafile/sample_reader.h"
#include "pmcctl/record/progress.h"
#include "pmcctl/record/switching.h"

#define DEFAULT_HZ 4000

/* A worker subscribes only to hear if its session is deleted. */
#define WORKER_WATCH_MS (24 * 60 * 60 * 1000)

/* Only the part of the stack that is in use is copied, so this is seldom paid.
 */
#define DEFAULT_COPY_SIZE 32768

struct recording {
	const struct options *options;
	uint64_t period, frequency; /* as asked for; one is 0 */
	bool callers, cgroups;
	struct worker *worker; /* NULL without --switch-output */
	size_t copy_size;      /* of each stack; 0 for frame pointers alone */
	struct pmcd *pmcd;
	struct pmcd_session *session;
	struct child child;
	struct recorder recorder;
	struct progress progress;
	bool target_ended;
};

static uint64_t
parse_rate(char letter, const char *text)
{
	uint64_t value;

	if (proto_u64_parse(text, &value) == -1 || value == 0)
		die_usage("-%c takes a whole number above 0, not \"%s\"",
		    letter, text);
	return (value);
}

static size_t
parse_call_graph(const char *text)
{
	static const char sized[] = "dwarf,";
	uint64_t size;

	if (strcmp(text, "fp") == 0)
		return (0);
	if (strcmp(text, "dwarf") == 0)
		return (DEFAULT_COPY_SIZE);
	if (strncmp(text, sized, strlen(sized)) != 0)
		die_usage(
		    "--call-graph takes fp, dwarf or dwarf,BYTES, not \"%s\"",
		    text);
	text += strlen(sized);
	if (proto_u64_parse(text, &size) == -1 || size == 0)
		die_usage(
		    "--call-graph dwarf takes a number of bytes from 1 to "
		    "%d, not \"%s\"",
		    PMCD_STACK_COPY_MAX, text);
	if (size > PMCD_STACK_COPY_MAX)
		complain("only %d bytes of each stack can be copied",
		    PMCD_STACK_COPY_MAX);
	return (MIN(size, PMCD_STACK_COPY_MAX));
}

static void
check_switching(const struct options *options)
{
	if (options->switch_output == NULL && options->switch_max_files > 0)
		die_usage("--switch-max-files needs --switch-output");
	if (options->switch_output == NULL)
		return;
	if (target_kind(options) != TARGET_CPUS)
		die_usage(
		    "--switch-output is for CPUs or a cgroup: add -a, -C or -G");
	if (options->off_cpu)
		die_usage(
		    "--switch-output cannot be used with --off-cpu, whose "
		    "waits would span files");
}

static void
check_options(struct recording *r)
{
	const struct options *options = r->options;

	if (target_kind(options) == TARGET_NONE && options->noperands == 0)
		die_usage(
		    "name a command to record, or a target such as -p PID "
		    "or -a");
	if (options->period != NULL && options->frequency != NULL)
		die_usage("choose a period (-c) or a frequency (-F), not both");
	if (options->off_cpu && options->cpus != NULL)
		die_usage(
		    "--off-cpu cannot be limited to some CPUs, as a thread "
		    "may wake on another; use -a instead of -C");
	check_switching(options);
	r->cgroups = target_kind(options) == TARGET_CPUS;
	r->callers =
	    options->callers || options->off_cpu || options->call_graph != NULL;
	if (r->callers)
		r->copy_size = parse_call_graph(options->call_graph != NULL ?
			options->call_graph :
			"dwarf");
	if (options->output != NULL && strcmp(options->output, "-") == 0)
		die_usage(
		    "a profile cannot go to standard output; name a file");
	if (options->period != NULL)
		r->period = parse_rate('c', options->period);
	else if (options->frequency == NULL)
		r->frequency = DEFAULT_HZ;
	else if (strcmp(options->frequency, "max") == 0)
		r->frequency = INT_MAX;
	else
		r->frequency = parse_rate('F', options->frequency);
}

/* An event's own period= or freq= also makes it differ from the option. */
static void
warn_of_rate(const struct recording *r, const struct pmcd_sampling *sampling)
{
	if (sampling->period == r->period &&
	    sampling->frequency == r->frequency)
		return;
	if (r->options->period == NULL && r->options->frequency == NULL)
		return;
	if (sampling->period != 0)
		complain("%s is sampled with a period of %" PRIu64
			 "; pmcctl events lists its limits",
		    sampling->event, sampling->period);
	else
		complain("%s is sampled at a frequency of %" PRIu64 " Hz",
		    sampling->event, sampling->frequency);
}

static struct pmcd_session *
try_open(const struct recording *r, char **error)
{
	const struct options *options = r->options;
	struct pmcd_spec *spec = must(pmcd_spec_new());

	for (size_t i = 0; i < options->events.count; i++)
		pmcd_spec_add_events(spec, options->events.items[i]);
	/* Waits can be added only to an event that is also a time. */
	if (options->off_cpu && options->events.count == 0)
		pmcd_spec_add_events(spec, "cpu-clock");
	if (r->period != 0)
		pmcd_spec_set_period(spec, r->period);
	else
		pmcd_spec_set_frequency(spec, MIN(r->frequency, INT_MAX));
	pmcd_spec_set_callers(spec, r->callers);
	if (r->copy_size != 0)
		pmcd_spec_set_stack_copy(spec, r->copy_size);
	if (options->off_cpu)
		pmcd_spec_set_off_cpu(spec, true);
	if (r->cgroups)
		pmcd_spec_set_sample_cgroups(spec, true);
	target_apply(spec, options);
	return (target_try_open(r->pmcd, spec, options, r->child.pid, error));
}

/* The copies were the trouble if the same session opens without them. */
static void
open_without_copies(struct recording *r, const char *why)
{
	char *error, *note;

	r->copy_size = 0;
	if ((r->session = try_open(r, &error)) == NULL)
		die("%s", error);
	note = formatted(
	    "stacks follow frame pointers only, as pmcd gives no copies: %s",
	    why);
	complain("%s", note);
	records_put_note(&r->recorder.writer, note);
	free(note);
}

static void
add_events(struct recording *r)
{
	struct recorder *recorder = &r->recorder;
	const struct pmcd_sampling *sampling;

	for (uint32_t i = 0;
	     (sampling = pmcd_session_sampling(r->session, i)) != NULL; i++) {
		records_put_event(&recorder->writer, &recorder->profile,
		    sampling->off_cpu ? EVENT_OFF_CPU : sampling->event);
		if (sampling->off_cpu)
			recorder->off_cpu.event = i;
		else
			warn_of_rate(r, sampling);
		if (r->worker != NULL && sampling->period == 1)
			r->worker->samples_all = true;
	}
	writer_flush(&recorder->writer);
}

static void
open_session(struct recording *r)
{
	struct recorder *recorder = &r->recorder;
	char *error = NULL;

	r->session = try_open(r, &error);
	/* A daemon of an earlier release knows nothing of samples' cgroups. */
	if (r->session == NULL && r->cgroups &&
	    strcmp(pmcd_error_name(), "invalid-params") == 0) {
		free(error);
		error = NULL;
		r->cgroups = false;
		r->session = try_open(r, &error);
	}
	if (r->session == NULL && r->copy_size == 0)
		die("%s", error);
	if (r->session == NULL)
		open_without_copies(r, error);
	free(error);
	recorder->off_cpu.start_ns = (uint64_t)monotonic_ns();
	recorder->off_cpu.every_thread = r->options->pids.count > 0;
	call_stacks_init(
	    &recorder->stacks, &recorder->objects, r->callers, r->copy_size);
	if (r->child.pid == 0 &&
	    pmcd_session_subscribe(r->session,
		r->worker != NULL ? WORKER_WATCH_MS : TARGET_WATCH_MS,
		PMCD_READ_TOTALS) == -1)
		die("%s", connection_error());
	add_events(r);
}

static int
on_daemon_lost(struct recording *r)
{
	char *note =
	    formatted("the recording ended early: %s", connection_error());

	/* Records that came while a call was waiting are still to be taken. */
	while (target_receive(r->pmcd, recorder_take, &r->recorder, NULL) == 1)
		continue;
	progress_clear(&r->progress);
	complain(
	    "%s%s", note, r->child.pid != 0 ? "; the command goes on" : "");
	records_put_note(&r->recorder.writer, note);
	free(note);
	return (-1);
}

/* Returns 1 if more may be waiting, 0 if not, and -1 for a failure. */
static int
take_messages(struct recording *r)
{
	int got = target_receive(
	    r->pmcd, recorder_take, &r->recorder, &r->target_ended);

	if (got == -1)
		return (on_daemon_lost(r));
	writer_flush(&r->recorder.writer);
	return (r->recorder.writer.failed ? -1 : got);
}

static bool
is_relieved(struct recording *r)
{
	return (r->worker != NULL &&
	    worker_is_relieved(
		r->worker, r->recorder.writer.written, &r->recorder.until));
}

static int
wait_for_end(struct recording *r)
{
	bool wrapping = r->child.pid != 0;
	int more;

	while ((more = take_messages(r)) != -1) {
		struct pollfd pfd = { .fd = pmcd_fd(r->pmcd),
			.events = pmcd_poll_events(r->pmcd) };
		int64_t now = monotonic_ns();
		int64_t redraw = progress_show(&r->progress, now);

		if ((wrapping ? child_reap(&r->child) : r->target_ended) ||
		    now >= signals_deadline() || is_relieved(r))
			return (0);
		if (r->worker != NULL)
			redraw = MIN(redraw, now + WORKER_POLL_MS * NS_PER_MS);
		/* A descriptor that is ready would come before any signal. */
		signals_wait(more ? NULL : &pfd,
		    more ? 0 : MIN(redraw, signals_deadline()), r->child.pid);
	}
	return (-1);
}

static int
drain(struct recording *r)
{
	int more;

	if (pmcd_session_stop(r->session) == -1 ||
	    pmcd_session_flush(r->session) == -1)
		return (on_daemon_lost(r));
	while ((more = take_messages(r)) == 1)
		continue;
	return (more);
}

/* Returns -1 unless the profile is complete. */
static int
record(struct recording *r)
{
	/* A worker's duration tells where the gaps between files are. */
	int64_t start = r->worker != NULL ?
	    (int64_t)r->recorder.profile.monotonic_ns :
	    monotonic_ns();
	int64_t duration;
	int result;

	writer_publish(&r->recorder.writer);
	if (r->worker != NULL)
		worker_prune(r->worker);
	progress_init(&r->progress, &r->recorder, r->options, start);
	result = wait_for_end(r);
	r->recorder.off_cpu.stop_ns = (uint64_t)monotonic_ns();
	if (r->worker != NULL)
		worker_end(r->worker);
	if (result == 0)
		result = drain(r);
	r->recorder.writer.abandoned = result == -1;
	duration = monotonic_ns() - start;
	/* This can fail only if the session is gone, which is what we want. */
	pmcd_session_close(r->session);
	r->session = NULL;
	result |= recorder_close(
	    &r->recorder, (uint64_t)duration, r->options->debug_dir);
	progress_finish(&r->progress, duration);
	return (result);
}

static void
open_file(struct recording *r, const char *path)
{
	char *title = target_title(r->options);

	recorder_open(&r->recorder, path, title);
	free(title);
	r->recorder.objects.debug_dir = r->options->debug_dir;
	open_session(r);
	if (r->recorder.writer.failed)
		exit(failure_status);
}

static struct recording recording;

static int
record_as_worker(struct worker *worker)
{
	struct recording *r = &recording;

	r->worker = worker;
	r->pmcd = connection_open(r->options,
	    worker->may_fall_back ? FALLBACK_SUMMARY : FALLBACK_NONE);
	open_file(r, worker->path);
	worker_begin(worker, &r->recorder.from);
	return (record(r) == -1 ? failure_status : EXIT_SUCCESS);
}

int
command_record(const struct options *options)
{
	struct recording *r = &recording;
	bool wrapping = options->noperands > 0, failed = false;

	r->options = options;
	check_options(r);
	if (options->switch_output != NULL)
		return (switching_run(options, record_as_worker));
	r->pmcd = connection_open(options, FALLBACK_SUMMARY);
	signals_catch(wrapping);
	if (wrapping)
		child_fork(&r->child, options->operands);
	open_file(r, options->output);
	if (!wrapping || child_release(&r->child) == 0)
		failed = record(r) == -1;
	child_wait(&r->child);
	return (child_exit_status(r->child.status, failed));
}
