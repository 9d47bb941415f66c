/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The members of a cgroup set.  A session on patterns of cgroups counts nothing
 * itself.  Its rows are those of its members, one for each path, whose own
 * sessions are hidden from clients.  cgroup_set.h adds and removes them.
 */

#ifndef PMCD_SESSION_CGROUP_MEMBER_H
#define PMCD_SESSION_CGROUP_MEMBER_H

#include "core/cgroup_pattern.h"
#include "session/registry.h"

/* The last part of the name of a rest.  No cgroup of that name is matched. */
#define CGROUP_REST "(rest)"

enum member_kind {
	MEMBER_MATCH, /* of wildcards; it goes some time after its cgroup */
	MEMBER_PATH,  /* it was asked for by its path, and stays */
	MEMBER_REST   /* a pattern's parent, less the members below it */
};

struct cgroup_member {
	RB_ENTRY(cgroup_member) node;
	TAILQ_ENTRY(cgroup_member) pending_link, removed_link;
	enum member_kind kind;
	char *name; /* of its rows */
	char *path; /* "/" for the root */

	struct client_session *cs; /* NULL until it has been opened */
	struct state *saved;	   /* its totals until then, or NULL */
	uint64_t found_in;	   /* the last search that found its cgroup */
	uint64_t removed_at;	   /* 0 while its cgroup exists */
	bool pending;		   /* it is to be opened, started or stopped */
	bool failed;		   /* at the last attempt to do so */
	bool shown;		   /* a reader has had some of its totals */
	bool excess; /* it came back when no descriptors could be spared */

	/* The nearest open member whose cgroup holds this one, or NULL. */
	struct cgroup_member *outer;

	/* For each row, what a rest and the clients have had of its total. */
	struct member_row {
		struct count subtracted;
		uint64_t reported;
	} * rows;
};

TAILQ_HEAD(member_queue, cgroup_member);

struct cgroup_set {
	LIST_ENTRY(cgroup_set) link;
	struct client_session *cs;
	struct cgroup_patterns patterns;
	struct event_list events; /* for its members */
	struct cpus cpus;	  /* likewise, unless they count on all */
	bool all_cpus;
	bool rests;
	char *key; /* starts the keys of its saved members; NULL if unnamed */

	RB_HEAD(member_tree, cgroup_member) members; /* by name */
	size_t nmembers;
	struct member_queue pending;
	struct member_queue removed; /* matches, the longest gone first */
	size_t nremoved;
	bool nesting_known;  /* each member's outer is up to date */
	uint64_t settled_in; /* the generation of the rests' totals */

	struct cgroup_search *search;
	struct event *timer;
	uint64_t searches;
	uint64_t search_at; /* the earliest time for the next */
	uint64_t retry_at;  /* 0 unless something has failed */
	bool outdated;	    /* cgroups have changed since the last search */
	bool search_failed;
	bool complete;	    /* every match has been tried once */
	bool logged;	    /* that something has failed */
	struct fault fault; /* the last failure */
};

/* Returns the member for that path, which it adds if need be, or NULL. */
struct cgroup_member *cgroup_member_get(
    struct cgroup_set *, enum member_kind, const char *path);

/* Takes a member out of the set's tree, and frees it. */
void cgroup_member_free(struct cgroup_set *, struct cgroup_member *);

/* These walk the members by name, and against that order.  Start from NULL. */
struct cgroup_member *cgroup_member_next(
    struct cgroup_set *, struct cgroup_member *);
struct cgroup_member *cgroup_member_previous(
    struct cgroup_set *, struct cgroup_member *);

/* Walks the sessions of the members, if the first is a set.  Start from NULL.
 */
struct client_session *cgroup_member_next_session(
    const struct client_session *, const struct client_session *last);

/* Notes that a member's session has been opened or closed. */
void cgroup_member_changed(struct cgroup_set *, struct cgroup_member *);

/* Brings each member's outer up to date. */
void cgroup_member_find_nesting(struct cgroup_set *);

#endif
