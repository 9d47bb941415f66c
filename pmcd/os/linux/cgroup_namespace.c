/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Finds where a client's cgroup namespace is rooted.  Linux does not say, but
 * it writes /proc/PID/cgroup relative to the reader's namespace, so the root
 * follows from reading the same files outside the namespace and inside it.
 */

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/linux/cgroup_namespace.h"
#include "os/linux/procfs.h"
#include "proto/text.h"

/* The cgroups of the daemon and the client, as seen from one namespace. */
struct view {
	int client_dir;
	int namespace;
	bool complete;
	char daemon[PATH_MAX];
	char client[PATH_MAX];
};

/* Gives the cgroup2 path, in which the root is the empty string. */
static bool
read_path(int dir, const char *file, char path[PATH_MAX])
{
	char text[4 * PATH_MAX] = "\n", *start, *end;

	if (procfs_read(dir, file, text + 1, sizeof(text) - 1) == -1 ||
	    (start = strstr(text, "\n0::/")) == NULL ||
	    (end = strchr(start + 1, '\n')) == NULL)
		return (false);
	start += strlen("\n0::");
	end[end == start + 1 ? -1 : 0] = '\0';
	return (strlcpy(path, start, PATH_MAX) < PATH_MAX);
}

static void
look(struct view *view)
{
	view->complete =
	    read_path(AT_FDCWD, "/proc/self/cgroup", view->daemon) &&
	    read_path(view->client_dir, "cgroup", view->client);
}

static void *
enter_and_look(void *arg)
{
	struct view *view = arg;

	if (setns(view->namespace, CLONE_NEWCGROUP) == 0)
		look(view);
	return (NULL);
}

/* A thread does this, because the daemon might fail to come back. */
static void
look_inside(struct view *view)
{
	sigset_t all, mask;
	pthread_t thread;

	view->namespace =
	    openat(view->client_dir, "ns/cgroup", O_RDONLY | O_CLOEXEC);
	if (view->namespace == -1)
		return;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &mask);
	if (pthread_create(&thread, NULL, enter_and_look, view) == 0)
		pthread_join(thread, NULL);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	close(view->namespace);
}

static int
steps_up(const char *path)
{
	int steps = 0;

	for (; strncmp(path, "/..", 3) == 0 &&
	     (path[3] == '/' || path[3] == '\0');
	     path += 3)
		steps++;
	return (steps);
}

static int
steps_down(const char *path)
{
	int steps = -steps_up(path);

	for (; *path != '\0'; path++)
		steps += *path == '/';
	return (steps);
}

/* The root goes into JSON, in listings and in saved sessions. */
static bool
is_text(const char *path)
{
	size_t step;

	while ((step = proto_text_printable(path)) > 0)
		path += step;
	return (*path == '\0');
}

/*
 * The root is the client's outer path less its inner one.  A client that moves
 * between the two readings could falsify that, so the root's depth must agree
 * with what the daemon's own paths give.
 */
static int
subtract(struct view *outer, const struct view *inner, char **root)
{
	int common = steps_down(outer->daemon) - steps_down(inner->daemon);
	size_t whole = strlen(outer->client), tail = strlen(inner->client);

	if (common < 0 || steps_up(outer->daemon) > 0 ||
	    steps_up(outer->client) > 0 || tail > whole ||
	    strcmp(outer->client + whole - tail, inner->client) != 0)
		return (-1);
	outer->client[whole - tail] = '\0';
	if (steps_down(outer->client) != common + steps_up(inner->daemon) ||
	    !is_text(outer->client))
		return (-1);
	if (whole > tail && (*root = strdup(outer->client)) == NULL)
		return (-1);
	return (0);
}

int
cgroup_namespace_root(int dir, char **root)
{
	struct view outer = { .client_dir = dir }, inner = outer;
	struct stat ours, theirs;

	*root = NULL;
	if (fstatat(AT_FDCWD, "/proc/self/ns/cgroup", &ours, 0) == -1)
		return (errno == ENOENT ? 0 : -1);
	if (fstatat(dir, "ns/cgroup", &theirs, 0) == -1)
		return (-1);
	if (theirs.st_ino == ours.st_ino)
		return (0);
	look_inside(&inner);
	if (inner.complete)
		look(&outer);
	return (outer.complete ? subtract(&outer, &inner, root) : -1);
}
