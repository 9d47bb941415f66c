/* SPDX-License-Identifier: BSD-2-Clause */

/* Runs GNU's or LLVM's objdump on part of a file, and parses what it prints. */

#include <sys/wait.h>

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/annotate/objdump.h"

#define INSTRUCTION_SIZE_MAX 16
#define ARGUMENT_SIZE 48

extern char **environ;

struct run {
	const char *program;
	uint64_t next, end; /* the addresses that are still wanted */
	instruction_fn *take;
	void *arg;
	size_t count;
	char *complaint; /* the first line that names the program */
};

/*
 * The file is objdump's standard input, so objdump reads the very file that was
 * checked, and no text from the profile is among its arguments.  Returns an
 * errno value.
 */
static int
spawn(
    const struct run *run, const char *syntax, int file, int output, pid_t *pid)
{
	char start[ARGUMENT_SIZE], stop[ARGUMENT_SIZE];
	const char *words[] = { run->program, "-d", "-z", "-C",
		"--no-show-raw-insn", start, stop, "/dev/stdin",
		syntax != NULL ? "-M" : NULL, syntax, NULL };
	char *argv[nitems(words)];
	posix_spawn_file_actions_t actions;
	int error;

	snprintf(start, sizeof(start), "--start-address=0x%" PRIx64, run->next);
	snprintf(stop, sizeof(stop), "--stop-address=0x%" PRIx64,
	    run->end + INSTRUCTION_SIZE_MAX);
	memcpy(argv, words, sizeof(argv)); /* posix_spawnp() changes none */
	if (posix_spawn_file_actions_init(&actions) != 0 ||
	    posix_spawn_file_actions_adddup2(&actions, file, STDIN_FILENO) !=
		0 ||
	    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) !=
		0 ||
	    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO) !=
		0)
		die("out of memory");
	error = posix_spawnp(pid, run->program, &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	return (error);
}

/* An instruction's line is an address in hex, a colon, a tab and the text. */
static void
parse_line(struct run *run, char *line)
{
	char *at = line + strspn(line, " ");
	uint64_t address = strtoull(at, &at, 16);
	size_t len = strlen(at);

	while (len > 0 && isspace((unsigned char)at[len - 1]))
		at[--len] = '\0';
	if (*at != ':' || at[1 + strspn(at + 1, " ")] != '\t') {
		if (run->complaint == NULL &&
		    strstr(line, last_component(run->program)) != NULL)
			run->complaint = must(strdup(line));
		return;
	}
	if (address < run->next || address >= run->end)
		return;
	at += 1 + strspn(at + 1, " \t");
	for (char *tab = at; (tab = strchr(tab, '\t')) != NULL;)
		*tab = ' ';
	run->take(run->arg, address, at);
	run->next = address + 1;
	run->count++;
}

static char *
read_output(struct run *run, FILE *in, pid_t pid)
{
	char *line = NULL;
	size_t size = 0;
	int status = 0;

	while (getline(&line, &size, in) != -1)
		parse_line(run, line);
	free(line);
	while (waitpid(pid, &status, 0) == -1 && errno == EINTR)
		continue;
	if (status == 0 && run->count > 0)
		return (NULL);
	if (run->complaint != NULL)
		return (
		    formatted("%s failed: %s", run->program, run->complaint));
	return (formatted("%s %s; --objdump names another", run->program,
	    status != 0 ? "failed" : "found no instructions there"));
}

char *
objdump_run(const struct options *options, int fd, uint64_t start, uint64_t end,
    instruction_fn *take, void *arg)
{
	struct run run = {
		.next = start, .end = end, .take = take, .arg = arg
	};
	int ends[2], error;
	char *problem;
	FILE *in;
	pid_t pid;

	run.program = options->objdump != NULL ? options->objdump : "objdump";
	if (pipe2(ends, O_CLOEXEC) == -1)
		die("cannot make a pipe: %s", strerror(errno));
	in = must(fdopen(ends[0], "r"));
	error = spawn(&run, options->syntax, fd, ends[1], &pid);
	close(ends[1]);
	if (error == 0)
		problem = read_output(&run, in, pid);
	else
		problem =
		    formatted("%s cannot be run (%s); install binutils, or "
			      "name one with --objdump",
			run.program, strerror(error));
	fclose(in);
	free(run.complaint);
	return (problem);
}

static const char *
skip_hex_backwards(const char *start, const char *at)
{
	while (at > start && isxdigit((unsigned char)at[-1]))
		at--;
	return (at);
}

const char *
objdump_offset_operand(const char *text, uint64_t *address)
{
	const char *open = strstr(text, " <"), *close = strrchr(text, '>');
	const char *offset;

	if (open == NULL || close == NULL || close[1] != '\0')
		return (NULL);
	offset = skip_hex_backwards(open, close);
	if (offset - open < (ptrdiff_t)strlen(" <+0x") ||
	    strchr("+-", offset[-3]) == NULL || offset[-2] != '0' ||
	    offset[-1] != 'x' || skip_hex_backwards(text, open) == open)
		return (NULL);
	*address = strtoull(skip_hex_backwards(text, open), NULL, 16);
	return (open + 1);
}
