/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Follows a cgroup's path as the cgroup is removed and made again.  Each folder
 * on the path is watched with inotify, before the next one down is looked up,
 * so that no change is missed.
 */

#include <sys/inotify.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <linux/magic.h>

#include <assert.h>
#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/cgroup.h"
#include "os/linux/cgroup_root.h"
#include "os/linux/procfs.h"

#define FOLDER (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

/* One name on a path. */
struct component {
	const char *name;
	int watch;	  /* on the folder that holds it, or -1 */
	unsigned created; /* how often since the last look */
};

struct cgroup {
	LIST_ENTRY(cgroup) link;
	unsigned refs;
	struct cgroup_status status;
	ino_t id;   /* 0 while there is no such cgroup */
	bool stale; /* it needs another look */
	char *names;
	size_t depth;
	struct component path[];
};

static LIST_HEAD(, cgroup) cgroups = LIST_HEAD_INITIALIZER(cgroups);
static struct event_base *loop;
static void (*on_change)(struct cgroup *);
static void (*observer)(struct cgroup *);
static int notifier = -1;
static struct event *readable;

void
cgroup_init(struct event_base *base, void (*changed)(struct cgroup *))
{
	loop = base;
	on_change = changed;
}

void
cgroup_observe(void (*changed)(struct cgroup *))
{
	observer = changed;
}

static void
on_readable(int fd, short what, void *arg)
{
	(void)fd, (void)what, (void)arg;
	cgroup_poll();
}

/* The notifier is never closed, because closing one takes milliseconds. */
static int
open_notifier(struct fault *fault)
{
	if (notifier == -1 && (notifier = cgroup_notifier(fault)) == -1)
		return (-1);
	if (readable == NULL)
		readable = event_new(
		    loop, notifier, EV_READ | EV_PERSIST, on_readable, NULL);
	if (readable == NULL || event_add(readable, NULL) == -1)
		return (fail_memory(fault));
	return (0);
}

/* All who watch one folder get the same number from the kernel. */
static void
set_watch(struct component *component, int watch)
{
	const struct cgroup *other;
	int old = component->watch;

	component->watch = watch;
	if (old == -1 || old == watch)
		return;
	LIST_FOREACH(other, &cgroups, link)
		for (size_t i = 0; i < other->depth; i++)
			if (other->path[i].watch == old)
				return;
	inotify_rm_watch(notifier, old);
}

static bool
any_thread_runs(int dir)
{
	char list[1024], path[48], text[128], *next, *state;
	long tid;

	if (procfs_read(dir, "cgroup.threads", list, sizeof(list)) == -1 ||
	    strlen(list) == sizeof(list) - 1)
		return (true);
	for (next = list; (tid = strtol(next, &next, 10)) != 0;) {
		snprintf(path, sizeof(path), "/proc/%ld/stat", tid);
		if (procfs_read(AT_FDCWD, path, text, sizeof(text)) == -1 ||
		    (state = strrchr(text, ')')) == NULL ||
		    strncmp(state, ") R", 3) == 0)
			return (true);
	}
	/* The threads of cgroups below it are not listed. */
	if (procfs_read(dir, "cgroup.stat", text, sizeof(text)) == 0 &&
	    strncmp(text, "nr_descendants 0\n", 17) == 0)
		return (false);
	return (procfs_read(dir, "cgroup.events", text, sizeof(text)) == -1 ||
	    strstr(text, "populated 0") == NULL);
}

/* cpu.stat does not yet include the time of a thread that is still running. */
static bool
is_unused(int dir)
{
	char text[32];

	return (!any_thread_runs(dir) &&
	    procfs_read(dir, "cpu.stat", text, sizeof(text)) == 0 &&
	    strncmp(text, "usage_usec 0\n", 13) == 0);
}

bool
cgroup_is_unused(const struct cgroup *cgroup)
{
	return (cgroup->status.fd == -1 || is_unused(cgroup->status.fd));
}

/*
 * Watches a folder, closes it, and opens the next one down.  If the folder is
 * new, anything may have come and gone in it before it was watched.
 */
static int
descend(struct cgroup *cgroup, int dir, size_t level)
{
	struct component *component = &cgroup->path[level];
	int watch, next = -1, error;
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", dir);
	watch = inotify_add_watch(notifier, path, CGROUP_WATCH_MASK);
	if (watch != -1)
		next = openat(dir, component->name, FOLDER);
	error = errno;
	set_watch(component, watch);
	if (level > 0 && component[-1].created > 0 && !is_unused(dir))
		cgroup->status.missed++;
	close(dir);
	errno = error;
	return (next);
}

/* Returns the cgroup's folder and its id, or -1 with errno. */
static int
open_path(struct cgroup *cgroup, int dir, ino_t *id)
{
	struct statfs fs;
	struct stat st;
	int error = 0;

	for (size_t i = 0; i < cgroup->depth; i++) {
		if (dir == -1)
			set_watch(&cgroup->path[i], -1);
		else if ((dir = descend(cgroup, dir, i)) == -1)
			error = errno;
		/* Only the last folder that was made there is seen. */
		if (cgroup->path[i].created > (dir != -1))
			cgroup->status.missed++;
	}
	for (size_t i = 0; i < cgroup->depth; i++)
		cgroup->path[i].created = 0;
	if (dir != -1 && (fstat(dir, &st) == -1 || fstatfs(dir, &fs) == -1))
		error = errno;
	else if (dir != -1 && fs.f_type != CGROUP2_SUPER_MAGIC)
		error = ENOTDIR;
	if (error != 0 && dir != -1)
		close(dir);
	*id = error == 0 && dir != -1 ? st.st_ino : 0;
	errno = error;
	return (error == 0 ? dir : -1);
}

/* Finds what the path means now.  Until that succeeds, a life may be missed. */
static int
look_up(struct cgroup *cgroup, const char *shown, bool required,
    struct fault *fault)
{
	int root = cgroup_root(fault), fd = -1, error = 0;
	ino_t id = 0;

	if (root != -1 && (fd = open_path(cgroup, root, &id)) == -1)
		error = errno;
	cgroup->stale = root == -1 || (error != 0 && error != ENOENT);
	if (cgroup->stale) {
		cgroup->status.missed++;
	} else if (id != cgroup->id) {
		if (cgroup->status.fd != -1)
			close(cgroup->status.fd);
		cgroup->status.fd = fd;
		cgroup->status.life++;
		cgroup->id = id;
	} else if (fd != -1) {
		close(fd);
	}
	if (root == -1 || error == 0 || (error == ENOENT && !required))
		return (root == -1 ? -1 : 0);
	return (fail(fault,
	    fault_is_shortage(error) || error == ENOSPC ? FAULT_RESOURCES :
							  FAULT_NO_TARGET,
	    "cannot open cgroup \"%.200s\": %s; %s", shown,
	    error == ENOSPC ? "it cannot be watched" : strerror(error),
	    error == ENOSPC ?
		"raise fs.inotify.max_user_watches" :
		"paths start at the cgroup2 root, as in /proc/PID/cgroup"));
}

static void
note_event(const struct inotify_event *event)
{
	bool overflow = (event->mask & IN_Q_OVERFLOW) != 0;
	struct cgroup *cgroup;

	LIST_FOREACH(cgroup, &cgroups, link) {
		cgroup->stale |= overflow;
		cgroup->status.missed += overflow;
		for (size_t i = 0; event->len > 0 && i < cgroup->depth; i++) {
			struct component *component = &cgroup->path[i];

			if (component->watch != event->wd ||
			    strcmp(component->name, event->name) != 0)
				continue;
			component->created += (event->mask & IN_CREATE) != 0;
			cgroup->stale = true;
		}
	}
}

/*
 * Returns whether there was any event.  If they cannot be read, any cgroup may
 * have changed, and the loop stops waking for them until a read succeeds.
 */
static bool
read_events(void)
{
	static const struct inotify_event overflow = { .mask = IN_Q_OVERFLOW };
	union {
		struct inotify_event event;
		char bytes[4096];
	} room;
	const struct inotify_event *event;
	bool any = false;
	ssize_t len;

	while ((len = read(notifier, &room, sizeof(room))) > 0)
		for (ssize_t at = 0; at < len;
		     at += (ssize_t)sizeof(*event) + event->len) {
			note_event(event = (void *)(room.bytes + at));
			any = true;
		}
	if (errno == EAGAIN && event_add(readable, NULL) == 0)
		return (any);
	event_del(readable);
	note_event(&overflow);
	return (true);
}

void
cgroup_poll(void)
{
	static bool retry; /* some look has failed */
	bool any = (readable != NULL && read_events()) || retry;
	struct cgroup *cgroup;
	struct fault ignored;

	retry = false;
	for (cgroup = LIST_FIRST(&cgroups); any && cgroup != NULL;
	     cgroup = LIST_NEXT(cgroup, link)) {
		if (!cgroup->stale)
			continue;
		retry |= look_up(cgroup, "", false, &ignored) == -1;
		on_change(cgroup);
		if (observer != NULL)
			observer(cgroup);
	}
}

/* Splits a path into its names.  It is not yet in the list. */
static struct cgroup *
parse(const char *path)
{
	size_t most = 1;
	struct cgroup *cgroup;
	char *rest, *name;

	for (const char *p = path; *p != '\0'; p++)
		most += *p == '/';
	cgroup = calloc(1, sizeof(*cgroup) + most * sizeof(cgroup->path[0]));
	if (cgroup == NULL || (rest = cgroup->names = strdup(path)) == NULL) {
		free(cgroup);
		return (NULL);
	}
	cgroup->status.fd = -1;
	while ((name = strsep(&rest, "/")) != NULL)
		if (name[0] != '\0' && strcmp(name, ".") != 0)
			cgroup->path[cgroup->depth++] =
			    (struct component){ name, -1, 0 };
	return (cgroup);
}

static bool
same_path(const struct cgroup *a, const struct cgroup *b)
{
	for (size_t i = a->depth; a->depth == b->depth && i-- > 0;)
		if (strcmp(a->path[i].name, b->path[i].name) != 0)
			return (false);
	return (a->depth == b->depth);
}

struct cgroup *
cgroup_open(const char *path, bool required, struct fault *fault)
{
	struct cgroup *cgroup, *wanted;

	if (cgroup_check_path(path, fault) == -1 || open_notifier(fault) == -1)
		return (NULL);
	if ((wanted = parse(path)) == NULL) {
		(void)fail_memory(fault);
		return (NULL);
	}
	cgroup_poll();
	LIST_FOREACH(cgroup, &cgroups, link)
		if (same_path(cgroup, wanted))
			break;
	if (cgroup != NULL && !cgroup->stale &&
	    (cgroup->id != 0 || !required)) {
		free(wanted->names);
		free(wanted);
		cgroup->refs++;
		return (cgroup);
	}
	LIST_INSERT_HEAD(&cgroups, wanted, link);
	wanted->refs = 1;
	if (look_up(wanted, path, required, fault) == 0)
		return (wanted);
	cgroup_close(wanted);
	return (NULL);
}

void
cgroup_close(struct cgroup *cgroup)
{
	assert(cgroup->refs > 0);
	if (--cgroup->refs > 0)
		return;
	for (size_t i = 0; i < cgroup->depth; i++)
		set_watch(&cgroup->path[i], -1);
	LIST_REMOVE(cgroup, link);
	if (cgroup->status.fd != -1)
		close(cgroup->status.fd);
	free(cgroup->names);
	free(cgroup);
}

struct cgroup_status
cgroup_status(const struct cgroup *cgroup)
{
	return (cgroup->status);
}
