/* SPDX-License-Identifier: BSD-2-Clause */

/* pmcctl stat runs a measurement once or repeatedly, and reports its counts. */

#include <sys/wait.h>

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/signals.h"
#include "pmcctl/base/util.h"
#include "pmcctl/client/connection.h"
#include "pmcctl/client/target.h"
#include "pmcctl/command/command.h"
#include "pmcctl/stat/command_times.h"
#include "pmcctl/stat/per_area.h"
#include "pmcctl/stat/printer.h"
#include "pmcctl/stat/run.h"

struct outcome {
	int status; /* as from wait(2), of the first run that did not succeed */
	bool failed; /* something was not measured, or not written */
	char *unmet; /* the first count that fell short of --require */
	enum pmcd_state required;
};

/* Returns the worst state that passes.  States run from best to worst. */
static enum pmcd_state
required_state(const char *level)
{
	if (level == NULL)
		return (PMCD_UNSUPPORTED);
	if (strcmp(level, "exact") == 0)
		return (PMCD_EXACT);
	if (strcmp(level, "counted") == 0)
		return (PMCD_ESTIMATED);
	die_usage("--require takes exact or counted, not \"%s\"", level);
}

static void
check_places(const struct options *options)
{
	const char *area = area_kind(options);
	int views = options->per_cpu + options->per_thread + options->per_core +
	    options->per_die + options->per_socket + options->per_node;

	if (area != NULL && views > 1)
		die_usage("choose one of -A and the --per options");
	if (area != NULL && target_kind(options) != TARGET_CPUS)
		die_usage(
		    "--per-%s needs CPUs to count on: add -a, -C or -G", area);
	if (options->per_thread && options->event_cgroups != NULL)
		die_usage("--per-thread cannot be used with -G");
	if (options->command_times.count > 0 &&
	    (options->noperands == 0 || views > 0 || options->interval_ms > 0))
		die_usage("%s is known only for a whole command at its end; "
			  "task-clock works with -I, -A and the --per options, "
			  "and without a command",
		    options->command_times.items[0]);
}

static void
check_options(const struct options *options)
{
	check_places(options);
	if (options->summary && options->csv)
		die_usage("--csv has no rows for --summary; -x has, and the "
			  "last object of --json holds the totals");
	if (options->per_cpu && target_kind(options) != TARGET_CPUS)
		die_usage("-A needs CPUs to count on: add -a, -C or -G");
	if (options->per_thread &&
	    (target_kind(options) == TARGET_NONE || options->per_cpu ||
		options->cpus != NULL || target_has_cgroups(options)))
		die_usage(
		    "--per-thread needs threads that are running already: "
		    "use it with -p, -t or -a, and not with -A, -C or -G");
	if (options->repeat != 1 && options->noperands == 0)
		die_usage("-r needs a command to repeat");
	if (options->interval_count > 0 && options->interval_ms == 0)
		die_usage("--interval-count needs -I");
}

static void
check_count(void *arg, const struct pmcd_count *count)
{
	const char *reason = pmcd_count_reason(count);
	struct outcome *outcome = arg;

	if (outcome->unmet != NULL ||
	    pmcd_count_state(count) <= outcome->required)
		return;
	outcome->unmet = formatted("%s is %s: %s", pmcd_count_event(count),
	    pmcd_state_name(pmcd_count_state(count)),
	    reason != NULL ? reason : "it took turns on a counter");
}

static double
seconds(struct timeval tv)
{
	return ((double)tv.tv_sec + (double)tv.tv_usec / 1e6);
}

static void
add_run(struct outcome *outcome, const struct run *run,
    const struct options *options, struct printer *printer)
{
	const struct child *child = &run->child;
	struct times times = {
		(double)(child->ended_ns - child->started_ns) / NS_PER_S,
		seconds(child->usage.ru_utime), seconds(child->usage.ru_stime)
	};
	bool timed =
	    child->ended_ns != 0 && target_kind(options) == TARGET_NONE;
	const struct times *shown = timed ? &times : NULL;
	struct pmcd_reading *reading, *totals = NULL;

	/* Rates are of the time for which counting was on. */
	if (options->delay != NULL || options->control != NULL)
		times.elapsed =
		    (double)pmcd_reading_elapsed_ns(run->reading) / NS_PER_S;
	printer->cut_short = run->ending == ENDING_CUT_SHORT;
	view_each(run->reading, 0, check_count, outcome);
	/* A run that was cut short would pass for a fast one. */
	if (run->ending == ENDING_INTERRUPTED && printer->run > 1 &&
	    options->interval_ms == 0) {
		pmcd_reading_free(run->reading);
		return;
	}
	reading = command_times_add(
	    regions_add(printer, run->region_shm, run->reading), options,
	    child);
	if (options->summary && options->interval_ms > 0 && !options->json)
		totals = must(pmcd_reading_parse(pmcd_reading_json(reading)));
	outcome->failed |= printer_add(printer, reading, shown) == -1;
	if (totals != NULL)
		outcome->failed |=
		    printer_add_totals(printer, totals, shown) == -1;
}

/* Runs the script of --pre or --post, if any, and returns whether it worked. */
static bool
run_script(struct outcome *outcome, const char *option, const char *script)
{
	char *argv[] = { (char[]){ "/bin/sh" }, (char[]){ "-c" },
		(char *)script, NULL };
	struct child child;

	if (script == NULL)
		return (true);
	child_fork(&child, argv);
	child_release(&child);
	child_wait(&child);
	if (child.status == 0)
		return (true);
	complain("the script of %s failed: %s", option, script);
	outcome->failed = true;
	return (false);
}

/* Waits for the command, which we end ourselves only when the time is up. */
static void
wait_for_command(struct outcome *outcome, struct run *run)
{
	struct child *child = &run->child;
	bool ended_by_us = run->time_up && child->pid != 0;

	if (ended_by_us)
		kill(child->pid, SIGTERM);
	child_wait(child);
	if (ended_by_us && WIFSIGNALED(child->status) &&
	    WTERMSIG(child->status) == SIGTERM)
		return;
	/* A shell stops its script only if we die of the interrupt too. */
	if (outcome->status == 0 || signals_interrupted())
		outcome->status = child->status;
}

static void
repeat(struct outcome *outcome, struct pmcd *pmcd,
    const struct options *options, struct printer *printer,
    struct on_off *control)
{
	do {
		struct run run;
		bool last;

		if (!run_script(outcome, "--pre", options->pre))
			break;
		if (options->sync)
			sync();
		measure(&run, pmcd, options, printer, control);
		if (run.reading != NULL)
			add_run(outcome, &run, options, printer);
		outcome->failed |= run.ending == ENDING_FAILED ||
		    run.ending == ENDING_CUT_SHORT;
		last = outcome->failed || run.ending == ENDING_NOT_RUN ||
		    run.ending == ENDING_INTERRUPTED || control->stopped ||
		    printer->run == options->repeat;
		/* The report waits for a command that lingers only for --post.
		 */
		if (last && options->post == NULL)
			outcome->failed |= printer_close(printer) == -1;
		measure_finish(&run, pmcd);
		wait_for_command(outcome, &run);
		if (last && options->post == NULL)
			return;
		if (!run_script(outcome, "--post", options->post) || last)
			break;
		printer_next_run(printer);
		signals_wait(NULL, 0, 0);
	} while (!signals_interrupted());
	outcome->failed |= printer_close(printer) == -1;
}

static int
exit_status(struct outcome *outcome, const struct options *options)
{
	if (outcome->unmet != NULL) {
		complain("--require %s is not met: %s", options->require,
		    outcome->unmet);
		free(outcome->unmet);
		outcome->failed = true;
	}
	return (child_exit_status(outcome->status, outcome->failed));
}

int
command_stat(const struct options *given)
{
	struct options options = *given;
	struct outcome outcome = { 0 };
	struct printer printer;
	struct on_off control;
	struct pmcd *pmcd;
	bool parsed; /* a program may be reading stderr */

	if (target_kind(&options) == TARGET_NONE && options.noperands == 0)
		options.all_cpus = true;
	outcome.required = required_state(options.require);
	check_options(&options);
	printer_init(&printer, &options, stderr);
	on_off_open(&control, &options);
	parsed = options.quiet ||
	    (printer.format != &format_table && printer.out == stderr &&
		options.output == NULL && !isatty(STDERR_FILENO));
	pmcd = connection_open(
	    &options, parsed ? FALLBACK_QUIET : FALLBACK_ANNOUNCED);
	printer_open(&printer, target_title(&options));
	signals_catch(options.noperands > 0);
	repeat(&outcome, pmcd, &options, &printer, &control);
	on_off_close(&control);
	return (exit_status(&outcome, &options));
}
