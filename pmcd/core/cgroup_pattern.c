/* SPDX-License-Identifier: BSD-2-Clause */

/* Parses patterns of cgroups, and matches paths against them. */

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/cgroup_pattern.h"

#define PARTS_MAX 32
#define MOUNT_POINT "sys/fs/cgroup"

bool
cgroup_is_pattern(const char *text)
{
	return (text[0] == '!' || strpbrk(text, "*?[") != NULL);
}

/* Returns the "]" that closes a "[" within its part, or NULL. */
static const char *
closing_bracket(const char *p)
{
	p += 1 + (p[1] == '!' || p[1] == '^');
	p += *p == ']';
	for (; *p != ']'; p++) {
		if (*p == '\0' || *p == '/')
			return (NULL);
		if (p[0] == '[' && p[1] == ':' && strstr(p, ":]") != NULL)
			p = strstr(p, ":]") + 1;
	}
	return (p);
}

static const char *
find_mistake(const char *text)
{
	const char *top = text + strspn(text, "/");
	size_t len = strlen(MOUNT_POINT);

	if (strncmp(top, MOUNT_POINT, len) == 0 &&
	    (top[len] == '/' || top[len] == '\0'))
		return ("paths start at the cgroup2 root; leave out the folder "
			"where that is mounted");
	if (text[0] == '\0')
		return ("it is empty");
	for (const char *p = text; *p != '\0'; p++) {
		if (*p == '[' && (p = closing_bracket(p)) == NULL)
			return (
			    "a [ is not closed; write [[] for the character");
		if (*p == '{' || *p == '}')
			return (
			    "braces are not expanded; give each pattern by "
			    "itself, or write [{] and [}] for the characters");
		if (*p == ',')
			return ("commas do not separate cgroups; give each by "
				"itself, or write [,] for the character");
		if (p[0] == '*' && p[1] == '*' &&
		    ((p > text && p[-1] != '/') ||
			(p[2] != '/' && p[2] != '\0')))
			return ("** must stand alone between slashes, as in "
				"kubepods.slice/**/*.scope");
	}
	return (NULL);
}

int
cgroup_pattern_check(const char *text, struct fault *fault)
{
	const char *mistake = find_mistake(text + (text[0] == '!'));

	if (mistake == NULL)
		return (0);
	return (fail(fault, FAULT_BAD_TARGET,
	    "\"%.200s\" cannot match a cgroup: %s", text, mistake));
}

/* Brackets round one character only quote it. */
static bool
is_quoted(const char *p)
{
	return (p[0] == '[' && p[1] != '\0' && closing_bracket(p) == p + 2);
}

static bool
has_wildcard(const char *part)
{
	for (; *part != '\0'; part += is_quoted(part) ? 3 : 1)
		if (strchr("*?[", *part) != NULL && !is_quoted(part))
			return (true);
	return (false);
}

static void
append_unquoted(char *path, const char *part)
{
	char *end = path + strlen(path);

	if (end > path)
		*end++ = '/';
	for (; *part != '\0'; part += is_quoted(part) ? 3 : 1)
		*end++ = part[is_quoted(part)];
	*end = '\0';
}

/* The parts are gathered at the start of the text that they are taken from. */
static int
parse(struct cgroup_pattern *pattern, const char *root, const char *text)
{
	size_t size = strlen(root) + strlen(text) + 2;
	char *rest, *end, *part;

	if ((pattern->parent = malloc(size)) == NULL ||
	    (pattern->parts = strdup(text)) == NULL)
		return (-1);
	strlcpy(pattern->parent, root + strspn(root, "/"), size);
	rest = end = pattern->parts;
	while ((part = strsep(&rest, "/")) != NULL) {
		if (part[0] == '\0' || strcmp(part, ".") == 0)
			continue;
		if (pattern->nparts == 0 && !has_wildcard(part)) {
			append_unquoted(pattern->parent, part);
			continue;
		}
		memmove(end, part, strlen(part) + 1);
		end += strlen(end) + 1;
		pattern->nparts++;
	}
	return (0);
}

int
cgroup_patterns_add(struct cgroup_patterns *list, const char *root,
    const char *text, struct fault *fault)
{
	struct cgroup_pattern *items, *pattern;
	bool excludes = text[0] == '!';

	if (cgroup_pattern_check(text, fault) == -1)
		return (-1);
	if ((items = reallocarray(
		 list->items, list->count + 1, sizeof(*items))) == NULL)
		return (fail_memory(fault));
	list->items = items;
	pattern = &items[excludes ? list->nexclusions++ : list->count];
	memmove(pattern + 1, pattern,
	    (size_t)(items + list->count++ - pattern) * sizeof(*items));
	*pattern = (struct cgroup_pattern){ .excludes = excludes };
	if (parse(pattern, root != NULL ? root : "", text + excludes) == -1)
		return (fail_memory(fault));
	list->nglobs += excludes || pattern->nparts > 0;
	if (pattern->nparts > PARTS_MAX)
		return (fail(fault, FAULT_BAD_TARGET,
		    "\"%.200s\" has over %d parts from its first wildcard on; "
		    "use ** for any depth",
		    text, PARTS_MAX));
	if (list->count > CGROUP_PATHS_MAX || list->nglobs > CGROUP_GLOBS_MAX)
		return (fail(fault, FAULT_BAD_TARGET,
		    "a session takes up to %d cgroups, of which %d may have "
		    "wildcards or be exclusions; use fewer and wider patterns",
		    CGROUP_PATHS_MAX, CGROUP_GLOBS_MAX));
	return (0);
}

void
cgroup_patterns_free(struct cgroup_patterns *list)
{
	for (size_t i = 0; i < list->count; i++) {
		free(list->items[i].parent);
		free(list->items[i].parts);
	}
	free(list->items);
	*list = (struct cgroup_patterns){ 0 };
}

/* A "**" may stand for no part at all, unless it ends the pattern. */
static uint64_t
skip_stars(const struct cgroup_pattern *pattern, uint64_t state)
{
	const char *part = pattern->parts;

	for (unsigned i = 0; i + 1 < pattern->nparts; i++) {
		if ((state >> i & 1) != 0 && strcmp(part, "**") == 0)
			state |= UINT64_C(2) << i;
		part += strlen(part) + 1;
	}
	return (state);
}

uint64_t
cgroup_pattern_begin(const struct cgroup_pattern *pattern)
{
	return (skip_stars(pattern, 1));
}

uint64_t
cgroup_pattern_step(
    const struct cgroup_pattern *pattern, uint64_t state, const char *name)
{
	const char *part = pattern->parts;
	uint64_t next = 0;

	for (unsigned i = 0; i < pattern->nparts; i++) {
		bool reached = (state >> i & 1) != 0;

		if (reached && strcmp(part, "**") == 0)
			next |= UINT64_C(3) << i;
		else if (reached && fnmatch(part, name, FNM_NOESCAPE) == 0)
			next |= UINT64_C(2) << i;
		part += strlen(part) + 1;
	}
	return (skip_stars(pattern, next));
}

static bool
covers(const struct cgroup_pattern *pattern, const char *path)
{
	uint64_t state = cgroup_pattern_begin(pattern);
	size_t len = strlen(pattern->parent);
	char name[NAME_MAX + 1];

	if (strncmp(path, pattern->parent, len) != 0 ||
	    (len > 0 && path[len] != '/' && path[len] != '\0'))
		return (false);
	for (path += len; (state & cgroup_pattern_end(pattern)) == 0;
	     path += len) {
		path += *path == '/';
		if (state == 0 || (len = strcspn(path, "/")) == 0)
			return (false);
		snprintf(name, sizeof(name), "%.*s", (int)len, path);
		state = cgroup_pattern_step(pattern, state, name);
	}
	return (true);
}

bool
cgroup_patterns_exclude(const struct cgroup_patterns *list, const char *path)
{
	for (size_t i = 0; i < list->nexclusions; i++)
		if (covers(&list->items[i], path))
			return (true);
	return (false);
}
