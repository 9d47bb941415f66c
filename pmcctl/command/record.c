/* SPDX-License-Identifier: BSD-2-Clause */

/* pmcctl record runs a sampling session, and writes a profile. */

#include <sys/param.h>
#include <sys/wait.h>

#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/signals.h"
#include "pmcctl/client/child.h"
#include "pmcctl/client/connection.h"
#include "pmcctl/client/event_options.h"
#include "pmcctl/client/on_off.h"
#include "pmcctl/client/target.h"
#include "pmcctl/command/command.h"
#include "pmcctl/datafile/input.h"
#include "pmcctl/record/progress.h"
#include "pmcctl/record/switching.h"
#include "pmcctl/unwind/arch.h"
#include "proto/units.h"

#define DEFAULT_HZ 4000

/* A worker subscribes only to hear if its session is deleted. */
#define WORKER_WATCH_MS (24 * 60 * 60 * 1000)

/* Only the part of the stack that is in use is copied, so this is seldom paid.
 */
/*
 * An arm64 leaf function keeps its return address in a register, so that frame
 * pointers alone would skip its caller.  The registers come with any copy.
 */
#define LEAF_COPY_SIZE 64
#define DEFAULT_COPY_SIZE 32768

struct recording {
	const struct options *options;
	uint64_t period, frequency; /* as asked for; one is 0 */
	bool callers, cgroups, every_hit;
	size_t ring_size;      /* 0 for the daemon's default */
	struct worker *worker; /* NULL without --switch-output */
	size_t copy_size;      /* of each stack; 0 for frame pointers alone */
	const char *clock;     /* is sampled in place of cycles; or NULL */
	struct pmcd *pmcd;
	struct pmcd_session *session;
	struct child child;
	struct recorder recorder;
	struct progress progress;
	struct on_off control;
	bool target_ended, switch_failed;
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
		return (ARCH_LINK_REGISTER ? LEAF_COPY_SIZE : 0);
	if (strcmp(text, "lbr") == 0)
		die_usage("perf record --call-graph lbr is not supported: pmcd "
			  "reads no branch records; --call-graph dwarf or fp "
			  "gives stacks");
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

/* As in perf, a bare number counts pages, and a size has a unit. */
static size_t
parse_ring_size(const char *text)
{
	uint64_t size, unit = 1;

	if (text[strspn(text, "0123456789")] == '\0')
		unit = (uint64_t)sysconf(_SC_PAGESIZE);
	if (proto_size_parse(text, &size) == -1 || size == 0 ||
	    size > INT_MAX / unit)
		die_usage("-m takes a number of pages, or a size such as 4M, "
			  "below 2G; not \"%s\"",
		    text);
	return (size * unit);
}

static bool
is_to_stdout(const struct options *options)
{
	return (options->output != NULL && strcmp(options->output, "-") == 0);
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
	if (options->delay != NULL || options->control != NULL ||
	    is_to_stdout(options))
		die_usage("--switch-output cannot be used with -D, --control "
			  "or -o -");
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
	if (options->off_cpu &&
	    (options->delay != NULL || options->control != NULL))
		die_usage("--off-cpu must see each wait begin and end, so it "
			  "cannot be used with -D or --control; report --time "
			  "keeps a part of the profile");
	check_switching(options);
	r->cgroups = target_kind(options) == TARGET_CPUS;
	r->callers =
	    options->callers || options->off_cpu || options->call_graph != NULL;
	if (r->callers)
		r->copy_size = parse_call_graph(options->call_graph != NULL ?
			options->call_graph :
			"dwarf");
	if (options->ring_size != NULL)
		r->ring_size = parse_ring_size(options->ring_size);
	r->every_hit = options->events.count > 0 && options->period == NULL &&
	    options->frequency == NULL;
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
	if (r->options->strict_frequency && r->frequency != INT_MAX &&
	    sampling->frequency != 0 && sampling->frequency < r->frequency)
		die("%s can be sampled at no more than %" PRIu64 " Hz; lower "
		    "-F, or leave out --strict-freq",
		    sampling->event, sampling->frequency);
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

	if (r->clock != NULL)
		pmcd_spec_add_events(spec, r->clock);
	else if (options->group && options->events.count > 0)
		target_add_group(spec, options);
	else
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
	if (r->every_hit)
		pmcd_spec_set_every_hit(spec, true);
	if (options->data_addresses)
		pmcd_spec_set_data_addresses(spec, true);
	if (r->ring_size != 0)
		pmcd_spec_set_buffer(spec, r->ring_size);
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

/* As in perf, the clock stands in for cycles that cannot be sampled. */
static void
open_with_clock(struct recording *r, const char *why)
{
	char *error = NULL;

	if ((r->clock = event_options_clock_for_cycles(r->options)) == NULL)
		return;
	if ((r->session = try_open(r, &error)) != NULL)
		complain("%s is sampled instead, as %s", r->clock, why);
	else
		r->clock = NULL;
	free(error);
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
	/* A daemon of an earlier release has neither of these. */
	if (r->session == NULL && (r->cgroups || r->every_hit) &&
	    strcmp(pmcd_error_name(), "invalid-params") == 0) {
		free(error);
		error = NULL;
		r->cgroups = r->every_hit = false;
		r->session = try_open(r, &error);
	}
	if (r->session == NULL && r->options->as_perf &&
	    strcmp(pmcd_error_name(), "unsupported") == 0)
		open_with_clock(r, error);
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

static void
switch_to(void *arg, bool on)
{
	struct recording *r = arg;

	r->switch_failed |=
	    (on ? pmcd_session_start : pmcd_session_stop)(r->session) == -1 &&
	    strcmp(pmcd_error_name(), "no-target") != 0;
	on_off_announce(r->options, on);
}

static int
wait_for_end(struct recording *r)
{
	bool wrapping = r->child.pid != 0;
	int more;

	on_off_begin(&r->control);
	if (r->options->delay != NULL)
		on_off_announce(r->options, false);
	while ((more = take_messages(r)) != -1) {
		struct pollfd pfds[] = {
			{ .fd = pmcd_fd(r->pmcd),
			    .events = pmcd_poll_events(r->pmcd) },
			{ .fd = r->control.commands, .events = POLLIN },
		};
		int64_t now = monotonic_ns();
		int64_t wake = MIN(progress_show(&r->progress, now),
		    MIN(on_off_deadline(&r->control), signals_deadline()));

		if ((wrapping ? child_reap(&r->child) : r->target_ended) ||
		    now >= signals_deadline() || is_relieved(r) ||
		    r->control.stopped)
			return (0);
		if (r->worker != NULL)
			wake = MIN(wake, now + WORKER_POLL_MS * NS_PER_MS);
		/* A descriptor that is ready would come before any signal. */
		signals_wait_any(pfds, more ? 0 : nitems(pfds), more ? 0 : wake,
		    r->child.pid);
		on_off_serve(&r->control, switch_to, r);
		if (r->switch_failed)
			return (on_daemon_lost(r));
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

/* As in perf, a request to stop also ends the command, and is no failure. */
static int
wait_for_command(struct recording *r)
{
	bool ending = r->control.stopped && r->child.pid != 0;

	if (ending)
		kill(r->child.pid, SIGTERM);
	child_wait(&r->child);
	return (ending && WIFSIGNALED(r->child.status) &&
		    WTERMSIG(r->child.status) == SIGTERM ?
		0 :
		r->child.status);
}

int
command_record(const struct options *given)
{
	static struct options options;
	struct recording *r = &recording;
	bool wrapping = given->noperands > 0, failed = false;

	options = *given;
	if (options.output == NULL)
		options.output = given->as_perf && is_pipe(STDOUT_FILENO) ?
		    "-" :
		    input_default(given);
	if (options.as_perf && !wrapping && target_kind(given) == TARGET_NONE)
		options.all_cpus = true;
	r->options = &options;
	check_options(r);
	on_off_open(&r->control, &options);
	if (options.switch_output != NULL)
		return (switching_run(&options, record_as_worker));
	if (is_to_stdout(&options))
		writer_reserve_stdout();
	r->pmcd = connection_open(&options, FALLBACK_SUMMARY);
	signals_catch(wrapping);
	if (wrapping)
		child_fork(&r->child, options.operands);
	open_file(r, options.output);
	if (!wrapping || child_release(&r->child) == 0)
		failed = record(r) == -1;
	on_off_close(&r->control);
	return (child_exit_status(wait_for_command(r), failed));
}
