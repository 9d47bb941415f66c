/* SPDX-License-Identifier: BSD-2-Clause */

/* Starts and stops a private daemon, which has the user's own privileges. */

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/os.h"
#include "pmcctl/base/util.h"
#include "pmcctl/client/private_daemon.h"

/* The daemon's end and the listener are made later, so have higher numbers. */
#define DAEMON_FD 3
#define LISTENER_FD 4

extern char **environ;

static pid_t daemon_pid;
static int our_end;
static char address[OS_ADDRESS_MAX];

/* A pmcctl that was copied into /tmp must not run another user's file there. */
static bool
trusted(const char *path, uid_t our_owner)
{
	struct stat st;

	return (stat(path, &st) == 0 && S_ISREG(st.st_mode) &&
	    (st.st_uid == 0 || st.st_uid == our_owner ||
		st.st_uid == geteuid()));
}

void
find_companion_file(
    char path[PATH_MAX], const char *const beside[], const char *installed)
{
	char *self = os_own_path();
	struct stat st;
	bool found = false;

	if (self != NULL && stat(self, &st) == 0)
		for (size_t i = 0; beside[i] != NULL && !found; i++)
			found = snprintf(path, PATH_MAX, "%.*s/%s",
				    (int)(strrchr(self, '/') - self), self,
				    beside[i]) < PATH_MAX &&
			    trusted(path, st.st_uid);
	if (!found)
		strlcpy(path, installed, PATH_MAX);
	free(self);
}

/*
 * The daemon has its own process group, so it outlives the signals that a
 * terminal or timeout(1) sends to ours, and can give the last counts.  With
 * SIGTTOU blocked, it can still print an error from that group.
 */
static int
spawn(const char *path, int fd, int listener)
{
	char name[] = "pmcd", flag[] = "-p", number[] = { '0' + DAEMON_FD, 0 };
	char listens[] = { '-', 'l', '0' + LISTENER_FD, 0 };
	char *argv[] = { name, flag, number, listener != -1 ? listens : NULL,
		NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attr;
	sigset_t mask;
	int error;

	sigemptyset(&mask);
	sigaddset(&mask, SIGTTOU);
	if (posix_spawn_file_actions_init(&actions) != 0 ||
	    posix_spawn_file_actions_adddup2(&actions, fd, DAEMON_FD) != 0 ||
	    (listener != -1 &&
		posix_spawn_file_actions_adddup2(
		    &actions, listener, LISTENER_FD) != 0) ||
	    posix_spawn_file_actions_addopen(
		&actions, STDIN_FILENO, "/dev/null", O_RDWR, 0) != 0 ||
	    posix_spawn_file_actions_adddup2(
		&actions, STDIN_FILENO, STDOUT_FILENO) != 0 ||
	    posix_spawnattr_init(&attr) != 0)
		return (ENOMEM);
	posix_spawnattr_setsigmask(&attr, &mask);
	posix_spawnattr_setflags(
	    &attr, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
	error = posix_spawn(&daemon_pid, path, &actions, &attr, argv, environ);
	posix_spawnattr_destroy(&attr);
	posix_spawn_file_actions_destroy(&actions);
	return (error);
}

int
private_start(const char *why)
{
	static const char *const beside[] = { "../pmcd/pmcd", "../sbin/pmcd",
		NULL };
	char path[PATH_MAX];
	int ends[2], listener, error;

	assert(daemon_pid == 0);
	/* Never through PATH: Performance Co-Pilot has a pmcd too. */
	find_companion_file(path, beside, SBINDIR "/pmcd");
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == -1)
		die("cannot make a socket: %s", strerror(errno));
	listener = os_listen(address);
	if ((error = spawn(path, ends[1], listener)) != 0)
		die("%s, and %s cannot be run as a private one: %s", why, path,
		    strerror(error));
	close(ends[1]);
	if (listener != -1)
		close(listener);
	our_end = ends[0];
	return (our_end);
}

const char *
private_address(void)
{
	return (daemon_pid != 0 ? address : NULL);
}

void
private_kill(void)
{
	if (daemon_pid != 0)
		kill(daemon_pid, SIGKILL);
}

void
private_stop(void)
{
	if (daemon_pid == 0)
		return;
	/* close(2) would not do: a child may still share the socket. */
	shutdown(our_end, SHUT_RDWR);
	while (waitpid(daemon_pid, NULL, 0) == -1 && errno == EINTR)
		continue;
	daemon_pid = 0;
}
