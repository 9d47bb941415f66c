/* SPDX-License-Identifier: BSD-2-Clause */

/* Keeps the members of a cgroup set in order, and finds how they nest. */

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/text.h"
#include "session/cgroup_member.h"

#define RAW_NAME_SIZE (PATH_MAX + sizeof("/" CGROUP_REST))
#define NAME_SIZE (4 * RAW_NAME_SIZE) /* a byte may become \xNN */

static int
compare_names(const struct cgroup_member *a, const struct cgroup_member *b)
{
	return (strcmp(a->name, b->name));
}

RB_PROTOTYPE(member_tree, cgroup_member, node, compare_names)
RB_GENERATE(member_tree, cgroup_member, node, compare_names)

/*
 * Looks for the first len bytes of a path, and leaves the name that it tried.
 * Names are as clients see them, so two paths that would look alike are one
 * member, which counts the first.
 */
static struct cgroup_member *
find(struct cgroup_set *set, bool rest, const char *path, size_t len,
    char name[NAME_SIZE])
{
	struct cgroup_member key = { .name = name };
	char raw[RAW_NAME_SIZE];

	snprintf(raw, sizeof(raw), "%.*s%s%s", (int)len, path,
	    rest == (len > 0) ? "/" : "", rest ? CGROUP_REST : "");
	proto_text_clean(name, NAME_SIZE, raw);
	return (RB_FIND(member_tree, &set->members, &key));
}

static size_t
length_of(const char *path)
{
	return (strcmp(path, "/") == 0 ? 0 : strlen(path));
}

struct cgroup_member *
cgroup_member_get(
    struct cgroup_set *set, enum member_kind kind, const char *path)
{
	char name[NAME_SIZE];
	struct cgroup_member *m =
	    find(set, kind == MEMBER_REST, path, length_of(path), name);

	if (m != NULL || (m = calloc(1, sizeof(*m))) == NULL)
		return (m);
	m->kind = kind;
	if ((m->name = strdup(name)) == NULL ||
	    (m->path = strdup(path[0] != '\0' ? path : "/")) == NULL) {
		free(m->name);
		free(m);
		return (NULL);
	}
	RB_INSERT(member_tree, &set->members, m);
	set->nmembers++;
	return (m);
}

void
cgroup_member_free(struct cgroup_set *set, struct cgroup_member *m)
{
	RB_REMOVE(member_tree, &set->members, m);
	set->nmembers--;
	free(m->rows);
	free(m->name);
	free(m->path);
	free(m);
}

struct cgroup_member *
cgroup_member_next(struct cgroup_set *set, struct cgroup_member *m)
{
	return (m == NULL ? RB_MIN(member_tree, &set->members) :
			    RB_NEXT(member_tree, &set->members, m));
}

struct cgroup_member *
cgroup_member_previous(struct cgroup_set *set, struct cgroup_member *m)
{
	return (m == NULL ? RB_MAX(member_tree, &set->members) :
			    RB_PREV(member_tree, &set->members, m));
}

struct client_session *
cgroup_member_next_session(
    const struct client_session *cs, const struct client_session *last)
{
	struct cgroup_member *m = last != NULL ? last->member : NULL;

	while (cs->set != NULL && (m = cgroup_member_next(cs->set, m)) != NULL)
		if (m->cs != NULL)
			return (m->cs);
	return (NULL);
}

static struct cgroup_member *
find_open(struct cgroup_set *set, bool rest, const char *path, size_t len)
{
	char name[NAME_SIZE];
	struct cgroup_member *m = find(set, rest, path, len, name);

	return (m != NULL && m->cs != NULL ? m : NULL);
}

/* Where a cgroup has both, its rest lies within its own member. */
static struct cgroup_member *
find_outer(struct cgroup_set *set, const struct cgroup_member *m)
{
	size_t len = length_of(m->path);
	struct cgroup_member *outer = NULL;

	if (m->kind == MEMBER_REST)
		outer = find_open(set, false, m->path, len);
	while (outer == NULL && len > 0) {
		while (--len > 0 && m->path[len] != '/')
			continue;
		if ((outer = find_open(set, true, m->path, len)) == NULL)
			outer = find_open(set, false, m->path, len);
	}
	return (outer);
}

static bool
holds_others(struct cgroup_set *set, const struct cgroup_member *m)
{
	char name[NAME_SIZE];
	struct cgroup_member key = { .name = name }, *next;
	size_t len;

	proto_text_clean(name, sizeof(name), m->path);
	len = strlcat(name, "/", sizeof(name));
	next = RB_NFIND(member_tree, &set->members, &key);
	return (length_of(m->path) == 0 ||
	    (next != NULL && strncmp(next->name, name, len) == 0));
}

void
cgroup_member_changed(struct cgroup_set *set, struct cgroup_member *m)
{
	m->outer = find_outer(set, m);
	if (holds_others(set, m))
		set->nesting_known = false;
}

void
cgroup_member_find_nesting(struct cgroup_set *set)
{
	for (struct cgroup_member *m = cgroup_member_next(set, NULL);
	     !set->nesting_known && m != NULL; m = cgroup_member_next(set, m))
		m->outer = find_outer(set, m);
	set->nesting_known = true;
}
