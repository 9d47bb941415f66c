/* SPDX-License-Identifier: BSD-2-Clause */

/* pmcctl explain names a program's bottleneck, from one run. */

#include <sys/wait.h>

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/signals.h"
#include "pmcctl/base/util.h"
#include "pmcctl/client/connection.h"
#include "pmcctl/client/target.h"
#include "pmcctl/command/command.h"
#include "pmcctl/explain/observe.h"
#include "pmcctl/explain/topdown.h"

struct output {
	void (*print)(const struct explanation *, FILE *);
	FILE *stream;
	const char *name;
	bool replaces; /* a file that may hold earlier results */
};

static void
choose_format(struct output *output, const struct options *options)
{
	const char *name = options->format != NULL ? options->format :
	    options->json			   ? "json" :
						     "table";

	if (options->json && strcmp(name, "json") != 0)
		die_usage("choose one format: --json or --format");
	if (strcmp(name, "table") == 0)
		output->print = explanation_print_table;
	else if (strcmp(name, "json") == 0)
		output->print = explanation_print_json;
	else if (strcmp(name, "svg") == 0)
		output->print = explanation_print_svg;
	else
		die_usage(
		    "--format takes table, json or svg, not \"%s\"", name);
}

/* A picture keeps standard output to itself, and the command gets stderr. */
static void
open_output(struct output *output, const char *path)
{
	bool picture = output->print == explanation_print_svg;

	if (path != NULL && strcmp(path, "-") != 0) {
		output->name = path;
		output->stream = results_open(path);
		output->replaces = true;
	} else if (picture) {
		output->name = "standard output";
		output->stream =
		    fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "w");
		if (dup2(STDERR_FILENO, STDOUT_FILENO) == -1)
			die("cannot redirect the command: %s", strerror(errno));
	} else {
		output->name =
		    path != NULL ? "standard output" : "standard error";
		output->stream = path != NULL ? stdout : stderr;
	}
	if (output->stream == NULL)
		die("cannot write to %s: %s", output->name, strerror(errno));
}

static int
close_output(const struct output *output)
{
	int result = check_written(output->stream, output->name);

	clearerr(output->stream); /* it has been reported */
	if (output->stream == stdout || output->stream == stderr ||
	    fclose(output->stream) == 0 || result == -1)
		return (result);
	complain("cannot write to %s: %s", output->name, strerror(errno));
	return (-1);
}

/* Returns the command's status.  We end it only when the time is up. */
static int
wait_for_command(struct observation *o)
{
	bool ended_by_us = o->time_up && o->child.pid != 0;

	if (ended_by_us)
		kill(o->child.pid, SIGTERM);
	child_wait(&o->child);
	return (ended_by_us && WIFSIGNALED(o->child.status) &&
		    WTERMSIG(o->child.status) == SIGTERM ?
		0 :
		o->child.status);
}

static void
check_target(const struct options *options)
{
	const struct words *cgroups = &options->cgroups;

	if (target_kind(options) == TARGET_NONE && options->noperands == 0)
		die_usage("name what to explain: a command, processes (-p), "
			  "threads (-t), a cgroup (-G) or CPUs (-a, -C)");
	if (cgroups->count > 1 ||
	    (cgroups->count == 1 &&
		(cgroups->items[0][0] == '!' ||
		    strpbrk(cgroups->items[0], "*?[") != NULL)))
		die_usage("explain takes one cgroup, by its path; \"pmcctl top "
			  "--by cgroup\" helps to choose it");
}

int
command_explain(const struct options *options)
{
	struct explanation e = { .unfold = options->unfold };
	struct observation observation = { 0 };
	struct output output = { 0 };
	struct pmcd *pmcd;
	char *title;
	bool failed;

	check_target(options);
	if (options->depth > TOPDOWN_LEVEL_MAX)
		die_usage("--level takes 1 to %d", TOPDOWN_LEVEL_MAX);
	choose_format(&output, options);
	pmcd = connection_open(options,
	    output.print == explanation_print_json ? FALLBACK_QUIET :
						     FALLBACK_ANNOUNCED);
	open_output(&output, options->output);
	signals_catch(options->noperands > 0);
	failed = observe(&observation, &e, pmcd, options) == -1 ||
	    (output.replaces &&
		results_begin(output.stream, output.name) == -1);
	if (!failed) {
		e.title = cleaned(title = target_title(options));
		free(title);
		explanation_find_path(&e);
		explanation_conclude(&e, options);
		output.print(&e, output.stream);
	}
	failed |= close_output(&output) == -1;
	explanation_free(&e);
	return (child_exit_status(
	    wait_for_command(&observation), failed && !observation.not_run));
}
