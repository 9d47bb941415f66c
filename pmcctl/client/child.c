/* SPDX-License-Identifier: BSD-2-Clause */

/* Forks a wrapped command, and holds back its exec until it can be counted. */

#include <sys/socket.h>
#include <sys/wait.h>

#include <assert.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/os.h"
#include "pmcctl/base/signals.h"
#include "pmcctl/base/util.h"
#include "pmcctl/client/child.h"
#include "pmcctl/client/connection.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

/* Waits for a byte from pmcctl, and answers with an errno or, at exec, EOF. */
static _Noreturn void
run(int gate, char *const argv[])
{
	char go;
	int error;

	if (read(gate, &go, 1) != 1)
		_exit(EXIT_NOT_MEASURED);
	signals_restore();
	execvp(argv[0], argv);
	error = errno;
	send(gate, &error, sizeof(error), MSG_NOSIGNAL);
	_exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

void
child_fork(struct child *child, char *const argv[])
{
	int ends[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == -1 ||
	    (pid = signals_fork()) == -1)
		die("cannot start %s: %s", argv[0], strerror(errno));
	if (pid == 0) {
		close(ends[0]);
		run(ends[1], argv);
	}
	close(ends[1]);
	*child = (struct child){ .pid = pid, .name = argv[0], .gate = ends[0] };
}

int
child_release(struct child *child)
{
	int error;
	bool failed;

	assert(child->pid > 0);
	child->started_ns = monotonic_ns();
	failed = send(child->gate, "", 1, MSG_NOSIGNAL) == 1 &&
	    read(child->gate, &error, sizeof(error)) == sizeof(error);
	close(child->gate);
	if (!failed)
		return (0);
	if (error == ENOENT && strchr(child->name, '/') == NULL)
		complain("%s: command not found", child->name);
	else
		complain("cannot run %s: %s", child->name, strerror(error));
	return (-1);
}

void
child_abandon(struct child *child)
{
	if (child->pid != 0)
		close(child->gate);
}

bool
child_reap(struct child *child)
{
	pid_t pid;

	if (child->pid == 0)
		return (true);
	pid = os_reap(child->pid, &child->status, &child->usage);
	if (pid == -1)
		die("cannot wait for %s: %s", child->name, strerror(errno));
	if (pid == 0)
		return (false);
	child->ended_ns = monotonic_ns();
	child->pid = 0;
	return (true);
}

void
child_wait(struct child *child)
{
	while (!child_reap(child))
		signals_wait(NULL, NEVER, child->pid);
}

int
child_exit_status(int status, bool not_measured)
{
	if (WIFSIGNALED(status) && (!not_measured || signals_interrupted())) {
		connection_close();
		os_clean_up();
		signals_die(WTERMSIG(status));
		return (128 + WTERMSIG(status));
	}
	return (not_measured ? EXIT_NOT_MEASURED : WEXITSTATUS(status));
}
