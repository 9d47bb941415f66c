/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Walks the cgroup2 hierarchy for the matches of patterns.  Each folder is
 * watched with inotify before it is listed, so that no change is missed.  All
 * searches share one inotify descriptor, as a user may have only a few.
 */

#include <sys/inotify.h>
#include <sys/queue.h>

#include <dirent.h>
#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/cgroup_search.h"
#include "os/linux/cgroup_root.h"

#define FOLDER (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

/* Users can make cgroups below one that was delegated to them. */
#define DEPTH_MAX 32
#define VISITS_MAX 65536

struct cgroup_search {
	LIST_ENTRY(cgroup_search) link;
	void (*changed)(void *);
	void *arg;
	int *watches; /* sorted, except during a run */
	size_t nwatches, capacity;
};

/* One run of a search. */
struct walk {
	struct cgroup_search *search;
	const struct cgroup_patterns *patterns;
	const struct cgroup_pattern *pattern;
	cgroup_visitor *visit;
	void *arg;
	struct fault *fault;
	unsigned visits;
	char path[PATH_MAX];
};

static LIST_HEAD(, cgroup_search) searches = LIST_HEAD_INITIALIZER(searches);
static struct event *readable;

/* It is never closed, because closing one takes milliseconds. */
static int notifier = -1;

static int
compare_watches(const void *a, const void *b)
{
	return (*(const int *)a - *(const int *)b);
}

static bool
has_watch(const struct cgroup_search *search, int watch)
{
	return (search->nwatches > 0 &&
	    bsearch(&watch, search->watches, search->nwatches, sizeof(watch),
		compare_watches) != NULL);
}

/* The kernel keeps the watch on a cgroup even after that has been removed. */
static void
release_watches(const int *watches, size_t count)
{
	const struct cgroup_search *search;

	for (size_t i = 0; i < count; i++) {
		LIST_FOREACH(search, &searches, link)
			if (has_watch(search, watches[i]))
				break;
		if (search == NULL)
			inotify_rm_watch(notifier, watches[i]);
	}
}

/* A watch of -1 is the kernel's sign that events were lost. */
static void
announce(int watch)
{
	const struct cgroup_search *search;

	LIST_FOREACH(search, &searches, link)
		if (watch == -1 || has_watch(search, watch))
			search->changed(search->arg);
}

/* If events cannot be read, the loop stops waking for them until a run. */
static void
on_readable(int fd, short what, void *arg)
{
	union {
		struct inotify_event event;
		char bytes[4096];
	} room;
	const struct inotify_event *event;
	ssize_t len = read(fd, &room, sizeof(room));

	(void)what, (void)arg;
	if (len == -1 && errno != EAGAIN) {
		event_del(readable);
		announce(-1);
	}
	for (ssize_t at = 0; at < len;
	     at += (ssize_t)sizeof(*event) + event->len) {
		event = (void *)(room.bytes + at);
		announce(event->wd);
	}
}

struct cgroup_search *
cgroup_search_open(struct event_base *base, void (*changed)(void *), void *arg,
    struct fault *fault)
{
	struct cgroup_search *search;

	if (notifier == -1 && (notifier = cgroup_notifier(fault)) == -1)
		return (NULL);
	if (readable == NULL)
		readable = event_new(
		    base, notifier, EV_READ | EV_PERSIST, on_readable, NULL);
	if (readable == NULL || (search = malloc(sizeof(*search))) == NULL) {
		(void)fail_memory(fault);
		return (NULL);
	}
	*search = (struct cgroup_search){ .changed = changed, .arg = arg };
	LIST_INSERT_HEAD(&searches, search, link);
	return (search);
}

void
cgroup_search_close(struct cgroup_search *search)
{
	LIST_REMOVE(search, link);
	release_watches(search->watches, search->nwatches);
	free(search->watches);
	free(search);
	if (LIST_EMPTY(&searches)) {
		event_free(readable);
		readable = NULL;
	}
}

static int
fail_to(const struct walk *walk, const char *verb)
{
	return (fail(walk->fault, FAULT_RESOURCES,
	    "cannot %s cgroup /%.200s: %s", verb, walk->path,
	    errno == ENOSPC ? "raise fs.inotify.max_user_watches" :
			      strerror(errno)));
}

static int
watch_folder(const struct walk *walk, int dir)
{
	struct cgroup_search *search = walk->search;
	char path[32];
	int watch;

	if (search->nwatches == search->capacity) {
		size_t capacity = 2 * search->capacity + 8;
		int *more =
		    reallocarray(search->watches, capacity, sizeof(*more));

		if (more == NULL)
			return (fail_memory(walk->fault));
		search->watches = more;
		search->capacity = capacity;
	}
	snprintf(path, sizeof(path), "/proc/self/fd/%d", dir);
	if ((watch = inotify_add_watch(notifier, path, CGROUP_WATCH_MASK)) ==
	    -1)
		return (fail_to(walk, "watch"));
	search->watches[search->nwatches++] = watch;
	return (0);
}

/* A cgroup that is not there, or has just gone, is no failure. */
static int
check_absence(const struct walk *walk)
{
	return (errno == ENOENT || errno == ENODEV || errno == ENOTDIR ?
		0 :
		fail_to(walk, "open"));
}

static int list_folder(struct walk *, int dir, uint64_t state, unsigned depth);

/* The walk's path is the entry's, and so is the state. */
static int
visit_entry(struct walk *walk, int dir, const struct dirent *entry,
    uint64_t state, unsigned depth)
{
	uint64_t end = cgroup_pattern_end(walk->pattern);
	int child;

	if (++walk->visits > VISITS_MAX)
		return (fail(walk->fault, FAULT_LIMIT,
		    "the patterns lead through over %d cgroups; narrow them, "
		    "or exclude some",
		    VISITS_MAX));
	if (state == 0 || cgroup_patterns_exclude(walk->patterns, walk->path))
		return (0);
	if ((state & end) != 0 &&
	    walk->visit(walk->arg, walk->path, entry->d_ino, walk->fault) == -1)
		return (-1);
	if (state == end || depth == DEPTH_MAX)
		return (0);
	if ((child = openat(dir, entry->d_name, FOLDER)) == -1)
		return (check_absence(walk));
	return (list_folder(walk, child, state, depth + 1));
}

/* Closes dir. */
static int
list_folder(struct walk *walk, int dir, uint64_t state, unsigned depth)
{
	size_t len = strlen(walk->path);
	const struct dirent *entry;
	int result = watch_folder(walk, dir);
	DIR *folder = NULL;

	if (result == 0 && (folder = fdopendir(dir)) == NULL)
		result = fail_to(walk, "list");
	if (folder == NULL) {
		close(dir);
		return (result);
	}
	while (result == 0 && (errno = 0, entry = readdir(folder)) != NULL) {
		const char *name = entry->d_name;

		if (entry->d_type == DT_DIR && strcmp(name, ".") != 0 &&
		    strcmp(name, "..") != 0 &&
		    snprintf(walk->path + len, PATH_MAX - len, "%s%s",
			len > 0 ? "/" : "", name) < (int)(PATH_MAX - len))
			result = visit_entry(walk, dir, entry,
			    cgroup_pattern_step(walk->pattern, state, name),
			    depth);
		walk->path[len] = '\0';
	}
	if (result == 0 && errno == ENOMEM)
		result = fail_memory(walk->fault);
	closedir(folder);
	return (result);
}

/* The folders above the pattern's parent are watched, as it may come and go. */
static int
follow_pattern(struct walk *walk)
{
	char names[PATH_MAX], *rest = names, *name;
	int dir = cgroup_root(walk->fault);

	if (dir == -1)
		return (-1);
	strlcpy(walk->path, walk->pattern->parent, sizeof(walk->path));
	strlcpy(names, walk->path, sizeof(names));
	while ((name = strsep(&rest, "/")) != NULL && name[0] != '\0') {
		int next = -1, result = watch_folder(walk, dir);

		if (result == 0 && (next = openat(dir, name, FOLDER)) == -1)
			result = check_absence(walk);
		close(dir);
		if ((dir = next) == -1)
			return (result);
	}
	return (list_folder(walk, dir, cgroup_pattern_begin(walk->pattern), 1));
}

int
cgroup_search_run(struct cgroup_search *search,
    const struct cgroup_patterns *patterns, cgroup_visitor *visit, void *arg,
    struct fault *fault)
{
	struct walk walk = { search, patterns, NULL, visit, arg, fault, 0, "" };
	struct cgroup_search old = *search;
	int result = event_add(readable, NULL) == -1 ? fail_memory(fault) : 0;

	search->watches = NULL;
	search->nwatches = search->capacity = 0;
	for (size_t i = patterns->nexclusions;
	     result == 0 && i < patterns->count; i++) {
		walk.pattern = &patterns->items[i];
		if (walk.pattern->nparts > 0)
			result = follow_pattern(&walk);
	}
	if (search->nwatches > 0)
		qsort(search->watches, search->nwatches,
		    sizeof(*search->watches), compare_watches);
	release_watches(old.watches, old.nwatches);
	free(old.watches);
	return (result);
}
