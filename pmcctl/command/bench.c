/* SPDX-License-Identifier: BSD-2-Clause */

/* pmcctl bench runs commands in interleaved rounds, and compares them. */

#include <sys/wait.h>

#include <signal.h>
#include <string.h>

#include "pmcctl/base/signals.h"
#include "pmcctl/bench/command_line.h"
#include "pmcctl/bench/outputs.h"
#include "pmcctl/bench/progress_line.h"
#include "pmcctl/bench/quantities.h"
#include "pmcctl/client/child.h"
#include "pmcctl/command/command.h"
#include "pmcctl/compare/change.h"

struct bench {
	const struct options *options;
	struct bench_report report;
	struct runner runner;
	struct progress_line progress;
	size_t *order;	  /* of the commands in the current round */
	int64_t start_ns; /* 0 during the warm-up */
};

/* These mean something else to hyperfine, and would seem to have worked. */
static void
check_hyperfine_habits(const struct options *options)
{
	static const char *const sinks[] = { "inherit", "null", "pipe" };

	for (size_t i = 0; options->output != NULL && i < nitems(sinks); i++)
		if (strcmp(options->output, sinks[i]) == 0)
			die_usage(
			    "--output names the report's file, and not where "
			    "the commands write; write ./%s for such a file, or use "
			    "--show-output",
			    sinks[i]);
	if (options->socket != NULL && options->no_counters &&
	    (options->socket[0] != '/' || strchr(options->socket, ' ') != NULL))
		die_usage(
		    "-s names pmcd's socket, which --no-counters does not use; "
		    "run a set-up command before bench, or give it to --prepare");
	if (options->shell != NULL && strcmp(options->shell, "none") == 0)
		die_usage(
		    "commands that need no shell get none; leave out -S none");
}

static void
check_options(const struct options *options)
{
	size_t count = (size_t)options->noperands;

	for (size_t i = 0; i < count; i++)
		if (options
			->operands[i][strspn(options->operands[i], " \t\n")] ==
		    '\0')
			die_usage("command %zu is empty", i + 1);
	if (options->fail_above != NULL && count < 2)
		die_usage(
		    "--fail-above compares commands with the first, so it "
		    "needs two or more");
	if (options->prepare.count > 1 && options->prepare.count != count)
		die_usage("give --prepare once, or once for each command");
	if (options->names.count > count)
		die_usage("there are more names (-n) than commands");
	if (options->no_counters &&
	    options->events.count + options->metrics.count > 0)
		die_usage("--no-counters cannot be used with -e or -M");
	check_hyperfine_habits(options);
}

static const char *
shell_for(const char *text, const struct options *options)
{
	if (options->shell != NULL)
		return (options->shell);
	return (command_line_needs_shell(text) ? DEFAULT_SHELL : NULL);
}

/* If one command needs a shell, all get one, so that none has a head start. */
static void
make_commands(struct bench_report *report, const struct options *options)
{
	const struct words *prepare = &options->prepare;
	size_t count = report->results.ncommands;

	for (size_t i = 0; i < count && report->shell == NULL; i++)
		report->shell = shell_for(options->operands[i], options);
	report->commands = must(calloc(count + 1, sizeof(*report->commands)));
	for (size_t i = 0; i < count; i++) {
		struct bench_command *command = &report->commands[i];

		command->text = options->operands[i];
		command->name = i < options->names.count ?
		    options->names.items[i] :
		    command->text;
		command->arguments =
		    command_line_arguments(command->text, report->shell);
		if (prepare->count == 0)
			continue;
		command->prepare_text = prepare->items[i % prepare->count];
		command->prepare_arguments =
		    command_line_arguments(command->prepare_text,
			shell_for(command->prepare_text, options));
	}
}

static void
shuffle(size_t *order, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		size_t place = arc4random_uniform((uint32_t)i + 1);

		order[i] = order[place];
		order[place] = i;
	}
}

static int
run_round(struct bench *bench)
{
	struct bench_report *report = &bench->report;
	bool warming = bench->start_ns == 0;
	int result = 0;

	shuffle(bench->order, report->results.ncommands);
	for (size_t i = 0; i < report->results.ncommands && result == 0; i++) {
		size_t c = bench->order[i];
		struct run_counts counts;

		progress_line_draw(&bench->progress, report,
		    warming ? -1 : monotonic_ns() - bench->start_ns);
		if (signals_interrupted())
			return (-1);
		result =
		    runner_run(&bench->runner, &report->commands[c], &counts);
		if (warming)
			report->commands[c].failures = 0;
		else if (result == 0)
			quantities_add_run(
			    &report->results, c, &bench->runner.end, &counts);
		run_counts_clear(&counts);
	}
	return (result);
}

/* Leaves report.stop unset if a run failed or was interrupted. */
static void
run_rounds(struct bench *bench)
{
	struct bench_report *report = &bench->report;

	for (int i = 0; i < bench->options->warmup; i++)
		if (run_round(bench) == -1)
			return;
	bench->start_ns = monotonic_ns();
	while (report->stop == STOP_NOT_YET) {
		if (run_round(bench) == -1)
			return;
		report->results.rounds++;
		quantities_choose(&report->results, bench->options);
		report->stop = judge_stop(&report->results, &report->rules,
		    monotonic_ns() - bench->start_ns);
	}
}

static void
complain_of(FILE *out, const char *names, const char *text)
{
	(void)out;
	complain("%s%s%s", names != NULL ? names : "", names != NULL ? " " : "",
	    text);
}

/* Reports the complete rounds, and returns the exit status. */
static int
finish(struct bench *bench, struct outputs *outputs)
{
	struct bench_report *report = &bench->report;
	bool written;

	fflush(stderr);
	if (report->stop == STOP_NOT_YET && signals_interrupted()) {
		if (report->results.rounds >= 2)
			report->stop = STOP_INTERRUPT;
		else
			complain("interrupted before two rounds were complete");
	}
	if (report->stop == STOP_NOT_YET) {
		outputs_close(outputs, NULL);
		return (EXIT_TROUBLE);
	}
	quantities_choose(&report->results, bench->options);
	judge_results(&report->results, &report->rules);
	written = outputs_close(outputs, report) == 0;
	report_gate(stderr, report, complain_of);
	if (judge_any(&report->results, GATE_EXCEEDED))
		return (EXIT_ROSE);
	return (written && !judge_is_inconclusive(&report->results) ?
		EXIT_SUCCESS :
		EXIT_TROUBLE);
}

static void
free_bench(struct bench *bench)
{
	struct bench_report *report = &bench->report;

	for (size_t i = 0; i < report->results.ncommands; i++) {
		command_line_free(report->commands[i].arguments);
		command_line_free(report->commands[i].prepare_arguments);
	}
	free(report->commands);
	results_free(&report->results);
	runner_close(&bench->runner);
	free(bench->order);
}

int
command_bench(const struct options *options)
{
	static struct bench bench; /* no leak, if we die */
	size_t count = (size_t)options->noperands;
	struct outputs outputs;
	int status, last;

	bench.options = options;
	bench.report.results.ncommands = count;
	check_options(options);
	judge_read_rules(&bench.report.rules, options);
	outputs_open(&outputs, options);
	make_commands(&bench.report, options);
	bench.order = must(calloc(count, sizeof(*bench.order)));
	progress_line_init(&bench.progress, options);
	signals_catch(true);
	runner_open(&bench.runner, options);
	run_rounds(&bench);
	status = finish(&bench, &outputs);
	last = bench.runner.end.status;
	free_bench(&bench);
	/* A shell stops its script only if we die of the interrupt too. */
	if (signals_interrupted())
		return (child_exit_status(
		    WIFSIGNALED(last) ? last : W_EXITCODE(0, SIGINT), false));
	return (status);
}
