/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Starts bench's commands so that as little as possible is measured with them.
 *
 * After fork(2), an exec must first tear down a copy of pmcctl's address space.
 * vfork(2) avoids that, but it stops the parent until the exec, and the kernel
 * counts the parent's resident memory towards the command's peak.  So the
 * parent is a copy of pmcctl that does nothing else, and stays small.
 */

#include <sys/socket.h>
#include <sys/wait.h>

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/os.h"
#include "pmcctl/base/signals.h"
#include "pmcctl/base/util.h"
#include "pmcctl/bench/launcher.h"

/* A request that has no arguments is for the process that is being held. */
struct request {
	char *const *arguments;
	bool execute;
};

/* The launcher's child sets these, in the memory that the two share. */
static volatile int64_t exec_ns;
static volatile int exec_error;

static bool
put(int fd, const void *message, size_t size)
{
	return (send(fd, message, size, MSG_NOSIGNAL) == (ssize_t)size);
}

static bool
get(int fd, void *message, size_t size)
{
	return (recv(fd, message, size, MSG_WAITALL) == (ssize_t)size);
}

static _Noreturn __attribute__((noinline)) void
hold_and_execute(int fd, char *const arguments[])
{
	struct request request;
	pid_t pid = getpid();

	if (!put(fd, &pid, sizeof(pid)) ||
	    !get(fd, &request, sizeof(request)) || !request.execute)
		_exit(EXIT_NOT_MEASURED);
	signals_restore();
	exec_ns = monotonic_ns();
	execvp(arguments[0], arguments);
	exec_error = errno;
	_exit(EXIT_NOT_MEASURED);
}

static bool
launch(int fd, char *const arguments[])
{
	struct command_end end = { 0 };
	siginfo_t info;
	pid_t pid;

	exec_error = 0;
	/* NOLINTBEGIN(clang-analyzer-security.*,clang-analyzer-unix.Vfork) */
	if ((pid = vfork()) == 0)
		hold_and_execute(fd, arguments);
	/* NOLINTEND(clang-analyzer-security.*,clang-analyzer-unix.Vfork) */
	if (pid == -1) {
		pid = -errno;
		return (put(fd, &pid, sizeof(pid)));
	}
	if (waitid(P_PID, (id_t)pid, &info, WEXITED | WNOWAIT) == -1)
		return (false);
	end.elapsed_ns = monotonic_ns() - exec_ns;
	end.error = exec_error;
	return (os_reap(pid, &end.status, &end.usage) == pid &&
	    put(fd, &end, sizeof(end)));
}

/* The signals that would stop it stay blocked.  It ends when pmcctl does. */
static _Noreturn void
serve(int fd, const struct capture *capture)
{
	struct request request;

	if (capture->fd != -1)
		close(capture->fd);
	for (int stream = 0; stream <= STDERR_FILENO; stream++)
		if (dup2(capture->streams[stream], stream) == -1)
			_exit(EXIT_FAILURE);
	while (get(fd, &request, sizeof(request)))
		if (request.arguments != NULL && !launch(fd, request.arguments))
			_exit(EXIT_FAILURE);
	_exit(EXIT_SUCCESS);
}

void
launcher_start(struct launcher *launcher, const struct capture *capture)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == -1 ||
	    (launcher->pid = signals_fork()) == -1)
		die("cannot start a process: %s", strerror(errno));
	if (launcher->pid == 0) {
		close(ends[0]);
		serve(ends[1], capture);
	}
	close(ends[1]);
	launcher->fd = ends[0];
}

void
launcher_stop(struct launcher *launcher)
{
	close(launcher->fd);
	waitpid(launcher->pid, NULL, 0);
}

static void
check(bool done)
{
	if (!done)
		die("the process that starts the commands has been killed");
}

static void
send_request(struct launcher *launcher, char *const arguments[], bool execute)
{
	struct request request;

	memset(&request, 0, sizeof(request)); /* with its padding */
	request.arguments = arguments;
	request.execute = execute;
	check(put(launcher->fd, &request, sizeof(request)));
}

pid_t
launcher_hold(struct launcher *launcher, char *const arguments[])
{
	pid_t pid;

	send_request(launcher, arguments, false);
	check(get(launcher->fd, &pid, sizeof(pid)));
	if (pid < 0)
		die("cannot start %s: %s", arguments[0], strerror(-pid));
	return (pid);
}

void
launcher_release(struct launcher *launcher, bool execute)
{
	send_request(launcher, NULL, execute);
}

void
launcher_collect(struct launcher *launcher, struct command_end *end)
{
	check(get(launcher->fd, end, sizeof(*end)));
}
