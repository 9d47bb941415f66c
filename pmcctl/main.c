/* SPDX-License-Identifier: BSD-2-Clause */

/* pmcctl's entry point: the table of commands, their help, and dispatch. */

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/util.h"
#include "pmcctl/client/event_options.h"
#include "pmcctl/client/target.h"
#include "pmcctl/command/command.h"

#define ANY INT_MAX
#define OPTIONS_SESSION (OPTIONS_EVENTS | OPTIONS_DETAIL | OPTIONS_TARGET)
#define OPTIONS_OUTPUT (OPTIONS_REPORT | OPTIONS_JSON)

static int command_help(const struct options *);

static const struct command {
	const char *name, *operands;
	int fewest, most; /* operands */
	int (*run)(const struct options *);
	unsigned options;
	int failure_status;
	const char *summary;
} commands[] = {
	/* clang-format off */
	{ "stat", " [--] [command ...]", 0, ANY, command_stat,
	    OPTIONS_SESSION | OPTIONS_OUTPUT | OPTIONS_STAT | OPTIONS_WRAPPER,
	    EXIT_NOT_MEASURED,
	    "Count the events of a command, processes, CPUs or a cgroup" },
	{ "explain", " [--] [command ...]", 0, ANY, command_explain,
	    OPTIONS_EXPLAIN | OPTIONS_TARGET | OPTIONS_JSON | OPTIONS_WRAPPER,
	    EXIT_NOT_MEASURED, "Name a program's bottleneck, from one run" },
	{ "bench", " 'command' ...", 1, ANY, command_bench,
	    OPTIONS_EVENTS | OPTIONS_BENCH | OPTIONS_JSON, EXIT_USAGE,
	    "Time and count commands in interleaved runs, and compare them" },
	{ "compare", " OLD.json NEW.json", 2, 2, command_compare,
	    OPTIONS_COMPARE | OPTIONS_JSON, EXIT_USAGE,
	    "Show what changed between two files from stat --json" },
	{ "record", " [--] [command ...]", 0, ANY, command_record,
	    OPTIONS_RECORD | OPTIONS_TARGET | OPTIONS_JSON | OPTIONS_WRAPPER,
	    EXIT_NOT_MEASURED, "Sample where events occur, into a profile" },
	{ "trace", " [--] [command ...]", 0, ANY, command_trace,
	    OPTIONS_TRACE | OPTIONS_JSON | OPTIONS_WRAPPER, EXIT_NOT_MEASURED,
	    "Log each call of a program's functions, or the kernel's" },
	{ "report", " [FILE ...]", 0, ANY, command_report,
	    OPTIONS_INPUT | OPTIONS_PROFILE | OPTIONS_SCRIPT | OPTIONS_JSON,
	    EXIT_FAILURE,
	    "Show a profile or a trace: as a table, a flame graph, ..." },
	{ "diff", " [OLD] [NEW]", 0, 2, command_diff,
	    OPTIONS_INPUT | OPTIONS_PROFILE | OPTIONS_JSON, EXIT_FAILURE,
	    "Show what changed between two profiles" },
	{ "annotate", " [FUNCTION]", 0, 1, command_annotate,
	    OPTIONS_INPUT | OPTIONS_ANNOTATE | OPTIONS_JSON, EXIT_FAILURE,
	    "Show a function's source and instructions, with their shares" },
	{ "script", " [FILE ...]", 0, ANY, command_script,
	    OPTIONS_INPUT | OPTIONS_SCRIPT | OPTIONS_HEADER | OPTIONS_JSON,
	    EXIT_FAILURE,
	    "Print each sample of a profile, as perf script does" },
	{ "start", " NAME", 1, 1, command_start,
	    OPTIONS_SESSION | OPTIONS_START, EXIT_FAILURE,
	    "Start a named session, or resume a stopped one" },
	{ "read", " NAME", 1, 1, command_read, OPTIONS_OUTPUT | OPTIONS_READ,
	    EXIT_FAILURE, "Print a session's counts" },
	{ "stop", " NAME ...", 1, ANY, command_stop, 0, EXIT_FAILURE,
	    "Stop counting, and keep the totals" },
	{ "reset", " NAME ...", 1, ANY, command_reset, 0, EXIT_FAILURE,
	    "Set a session's totals to zero" },
	{ "delete", " NAME ...", 1, ANY, command_delete, 0, EXIT_FAILURE,
	    "End a session, and free its counters" },
	{ "list", " [hw|sw|cache|pmu|tracepoint|metric]", 0, ANY, command_list,
	    OPTIONS_LIST | OPTIONS_JSON, EXIT_FAILURE,
	    "List the sessions; or with an argument, events as perf does" },
	{ "counters", "", 0, 0, command_counters, OPTIONS_JSON, EXIT_FAILURE,
	    "Show what is being counted, and for whom" },
	{ "top", "", 0, 0, command_top, OPTIONS_EVENTS | OPTIONS_TOP,
	    EXIT_FAILURE, "Watch the CPUs, the sessions and the counters" },
	{ "export", "", 0, 0, command_export, OPTIONS_EXPORT, EXIT_FAILURE,
	    "Serve the named sessions to Prometheus" },
	{ "backend", " auto|kmod|perf", 1, 1, command_backend, OPTIONS_JSON,
	    EXIT_FAILURE, "Choose the source of hardware counts (root)" },
	{ "events", " [pattern, or with --install FOLDER or URL]", 0, 1, command_events,
	    OPTIONS_CATALOGUE | OPTIONS_JSON, EXIT_FAILURE,
	    "List the events or metrics, and say which work here" },
	{ "plan", "", 0, 0, command_plan,
	    OPTIONS_EVENTS | OPTIONS_PLAN | OPTIONS_JSON, EXIT_FAILURE,
	    "Show how events would be encoded and placed on counters" },
	{ "info", "", 0, 0, command_info, OPTIONS_JSON, EXIT_FAILURE,
	    "Describe the daemon, the machine and your rights" },
	{ "status", "", 0, 0, command_status, OPTIONS_JSON, EXIT_FAILURE,
	    "Check that the service answers, and fail if it does not" },
	{ "selftest", "", 0, 0, command_selftest, OPTIONS_JSON, EXIT_FAILURE,
	    "Check this machine's counters against work of known length" },
	{ "help", " [command]", 0, 1, command_help, 0, EXIT_FAILURE,
	    "Describe a command and its options" },
	/* clang-format on */
};

/* Whether the command is there when the program is called as perf. */
static bool
is_perf_command(const char *name)
{
	static const char *const names[] = { "stat", "record", "report", "diff",
		"script", "list", "help" };

	for (size_t i = 0; i < nitems(names); i++)
		if (strcmp(names[i], name) == 0)
			return (true);
	return (false);
}

static void
print_perf_commands(FILE *stream)
{
	fputs("usage: perf [--version] [--help] COMMAND [ARGS]\n\n", stream);
	for (size_t i = 0; i < nitems(commands); i++)
		if (is_perf_command(commands[i].name))
			fprintf(stream, "  %-10s%s\n", commands[i].name,
			    commands[i].run == command_list ?
				"List the events" :
				commands[i].summary);
	fputs("\nThis perf is a link to pmcctl, and counts through pmcd.\n"
	      "\"perf help perf\" says what becomes of each option.\n",
	    stream);
}

static const struct command *
find_command(const char *name)
{
	for (size_t i = 0; i < nitems(commands); i++)
		if (strcmp(commands[i].name, name) == 0)
			return (&commands[i]);
	die_usage("unknown command \"%s\"; pmcctl help lists them", name);
}

static void
print_commands(FILE *stream)
{
	fputs("usage: pmcctl [-s socket] command [options] ...\n\n", stream);
	for (size_t i = 0; i < nitems(commands); i++)
		fprintf(stream, "  %-10s%s\n", commands[i].name,
		    commands[i].summary);
	fputs(
	    "\nTry \"pmcctl stat ls\".  pmcctl(1) is the manual, and\n"
	    "\"pmcctl help perf\" says what becomes of each of perf's options.\n",
	    stream);
}

static int
print_help(const struct command *command)
{
	if (command == NULL) {
		print_commands(stdout);
		return (EXIT_SUCCESS);
	}
	printf("usage: pmcctl %s [options]%s\n\n%s.\n\n", command->name,
	    command->operands, command->summary);
	options_print_help(command->options | OPTIONS_COMMON);
	return (EXIT_SUCCESS);
}

static int
command_help(const struct options *options)
{
	const char *name = options->operands[0];

	if (name != NULL && strcmp(name, "perf") == 0) {
		options_print_perf();
		return (EXIT_SUCCESS);
	}
	if (name == NULL && options->as_perf) {
		print_perf_commands(stdout);
		return (EXIT_SUCCESS);
	}
	return (print_help(name != NULL ? find_command(name) : NULL));
}

/*
 * Keeps a socket from taking the number of a standard stream that is closed.
 * Writes to the placeholder fail, and a wrapped command does not inherit it.
 */
static void
hold_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) == -1 &&
		    open("/dev/null", O_RDONLY | O_CLOEXEC) == -1)
			exit(EXIT_FAILURE);
}

/* Tools read perf's version to learn which options and formats it has. */
static int
print_version(const struct options *options)
{
	printf(
	    options->as_perf ? "perf version 6.1 (pmcctl %s)\n" : "pmcctl %s\n",
	    PMCD_VERSION);
	return (EXIT_SUCCESS);
}

static int
run(struct options *options)
{
	const struct command *command = NULL;

	if (options->as_perf && options->noperands > 0) {
		if (strcmp(options->operands[0], "version") == 0)
			return (print_version(options));
		options_refuse_perf_command("", options->operands[0]);
		if (!is_perf_command(options->operands[0]))
			die_usage(
			    "perf %s is not supported: this perf is a link "
			    "to pmcctl; perf help lists its commands, and "
			    "pmcctl help has more",
			    options->operands[0]);
	}
	if (options->as_perf && options->noperands == 0 && !options->version) {
		print_perf_commands(options->help ? stdout : stderr);
		return (options->help ? EXIT_SUCCESS : EXIT_FAILURE);
	}
	if (options->noperands > 0) {
		command = find_command(options->operands[0]);
		failure_status = command->failure_status;
		options->command = command->name;
		options_parse(options, command->options | OPTIONS_COMMON,
		    options->noperands, options->operands);
	}
	if (options->help)
		return (print_help(command));
	if (options->version)
		return (print_version(options));
	if (command == NULL) {
		print_commands(stderr);
		return (EXIT_USAGE);
	}
	if (options->noperands < command->fewest ||
	    options->noperands > command->most)
		die_usage("too %s arguments; usage: pmcctl %s [options]%s",
		    options->noperands > command->most ? "many" : "few",
		    command->name, command->operands);
	if (options->as_perf) {
		options_refuse_perf_command(
		    command->name, options->operands[0]);
		target_prefer_tasks(options);
	}
	event_options_resolve(options);
	return (command->run(options));
}

int
main(int argc, char **argv)
{
	static struct options options = {
		.repeat = 1, .limit = -1, .warmup = 1
	};
	int status;

	options.as_perf =
	    argc > 0 && strcmp(last_component(argv[0]), "perf") == 0;
	hold_standard_descriptors();
	/* A report reaches stderr whole, not amid a command's own output. */
	setvbuf(stderr, NULL, _IOFBF, BUFSIZ);
	options_parse(&options, OPTIONS_COMMON | OPTIONS_WRAPPER, argc, argv);
	status = run(&options);
	if (check_written(stdout, "standard output") == -1)
		return (failure_status);
	return (status);
}
