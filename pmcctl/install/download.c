/* SPDX-License-Identifier: BSD-2-Clause */

/* Downloads a file with curl(1) or, where there is none, FreeBSD's fetch(1). */

#include <sys/wait.h>

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/util.h"
#include "pmcctl/install/download.h"
#include "proto/event_folder.h"

#define WORDS_MAX 16
#define PATIENCE "60" /* seconds without progress */

extern char **environ;

/* The program writes the file to one descriptor.  Returns an errno value. */
static int
spawn(const char *const words[WORDS_MAX], int output, int errors, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	char *argv[WORDS_MAX];
	int error;

	memcpy(argv, words, sizeof(argv)); /* posix_spawnp() changes none */
	if (posix_spawn_file_actions_init(&actions) != 0 ||
	    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) !=
		0 ||
	    posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO) !=
		0)
		die("out of memory");
	error = posix_spawnp(pid, argv[0], &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	return (error);
}

static pid_t
start(const char *url, int output, int errors)
{
	/* A redirection must not give up the security that was asked for. */
	const char *protocols =
	    strncasecmp(url, "https:", 6) == 0 ? "=https" : "=http,https";
	const char *const curl[WORDS_MAX] = { "curl", "-fgsSL", "--proto",
		protocols, "--connect-timeout", PATIENCE, "--speed-time",
		PATIENCE, url };
	const char *const fetch[WORDS_MAX] = { "fetch", "-q", "-T", PATIENCE,
		"-o", "-", url };
	pid_t pid;
	int error = spawn(curl, output, errors, &pid);

	if (error == ENOENT)
		error = spawn(fetch, output, errors, &pid);
	if (error != 0)
		die("cannot run curl or fetch: %s; install curl, or copy the "
		    "files here and name their folder",
		    strerror(error));
	return (pid);
}

/* Stops after more bytes than any file may have. */
static char *
read_all(int fd, size_t *length)
{
	char block[BUFSIZ], *text;
	FILE *memory = must(open_memstream(&text, length));
	size_t total = 0;
	ssize_t got;

	while (total <= PROTO_FILE_MAX &&
	    (got = read(fd, block, sizeof(block))) != 0) {
		if (got == -1 && errno == EINTR)
			continue;
		if (got == -1 || fwrite(block, got, 1, memory) != 1)
			die("cannot take a download: %s", strerror(errno));
		total += got;
	}
	if (fclose(memory) != 0)
		die("out of memory");
	return (text);
}

char *
download(const char *url, size_t *length)
{
	char why[256] = "the program that fetches it failed", *text;
	FILE *errors = tmpfile();
	int ends[2], status = -1;
	pid_t pid;

	if (errors == NULL || pipe2(ends, O_CLOEXEC) == -1)
		die("cannot prepare a download: %s", strerror(errno));
	pid = start(url, ends[1], fileno(errors));
	close(ends[1]);
	text = read_all(ends[0], length);
	close(ends[0]);
	if (*length > PROTO_FILE_MAX)
		kill(pid, SIGKILL);
	while (waitpid(pid, &status, 0) == -1 && errno == EINTR)
		continue;
	if (fseek(errors, 0, SEEK_SET) == 0 &&
	    fgets(why, sizeof(why), errors) != NULL)
		why[strcspn(why, "\n")] = '\0';
	fclose(errors);
	if (status == 0 && *length <= PROTO_FILE_MAX)
		return (text);
	free(text);
	if (*length > PROTO_FILE_MAX)
		die("%s is larger than %d MiB, so it is no event file", url,
		    PROTO_FILE_MAX >> 20);
	/* These are curl's words and fetch's for the status 404. */
	if (strstr(why, "error: 404") == NULL &&
	    strstr(why, ": Not Found") == NULL)
		die("cannot download %s: %s", url, why);
	return (NULL);
}
