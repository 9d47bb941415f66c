/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The interface of the resolvers, each of which turns one family of event names
 * (software events, tracepoints and so on) into encodings.
 */

#ifndef PMCD_EVENTS_RESOLVER_H
#define PMCD_EVENTS_RESOLVER_H

#include "events/event.h"
#include "events/syntax.h"
#include "events/walk.h"

/* The values of perf_event_attr's type that are the same on every machine. */
enum code_type {
	TYPE_HARDWARE,
	TYPE_SOFTWARE,
	TYPE_TRACEPOINT,
	TYPE_CACHE,
	TYPE_RAW,
	TYPE_BREAKPOINT,
	TYPE_NONE = INT32_MAX /* the kernel gives no PMU this type */
};

struct term {
	const char *key;
	uint64_t value; /* 1 if the term is bare */
	bool bare;	/* it was written without "=" */
};

/*
 * What one event's text asks for, in a form that all spellings share: libpfm4's
 * :c=2 and pmcstat's ,count=2 have both become perf's term cmask=2.  The
 * strings belong to the parsed event.
 */
struct query {
	const char *text;
	const char *prefix; /* before "::", or NULL */
	const char *head;   /* an event, or with slashes perhaps a PMU */
	const char *label;  /* the name= term, or NULL */
	const char *filter; /* a tracepoint's filter= word, or NULL */
	bool slashes;
	const char *masks[PARTS_MAX]; /* the words that are not modifiers */
	size_t mask_count;
	struct term terms[PARTS_MAX];
	size_t term_count;
	uint32_t flags;	 /* ENC_*, with only the modes that were named */
	uint32_t denied; /* the modes that were turned off, as by :k=0 */
	struct sample_rate rate;
	bool sampling;
	bool weak;
	bool tracing;	   /* the client may use tracepoints */
	bool listing;	   /* the event will not be counted */
	struct walk *glob; /* how far a search of the tracepoints has come */
};

/*
 * A resolver appends the events that a query means and returns 1, returns 0 if
 * the name is not of its family, or fails with -1.  A lister visits all the
 * names of a small family.  A walker takes one step through a large one, and
 * returns false at its end.  Both leave spec NULL.
 */
typedef int event_resolver(
    const struct query *, struct event_list *, struct fault *);
typedef void event_lister(event_visitor *, void *);
typedef bool event_walker(struct walk *);

/*
 * A glob of tracepoints is resolved a few at a time.  Its resolver returns this
 * after each few, and at last 0, whether or not it has added any.
 */
#define RESOLVE_AGAIN 2

event_resolver software_resolve, breakpoint_resolve, pmu_resolve,
    pmu_resolve_alias, tracepoint_resolve;
event_lister generic_list, software_list;
event_walker pmu_walk, tracepoint_walk;

/* Adds a vendor's event on each PMU that the query's head names. */
event_resolver pmu_add_instances;

/* Whether a part must be a unit mask, because no modifier is spelled so. */
bool modifiers_is_mask(const struct part *);

/* Makes a query.  The letters are the modifiers of the event's group. */
int modifiers_build_query(struct query *, struct parsed_event *,
    const char *letters, bool sampling, struct fault *);

/* Writes a name, and then each of the query's unit masks after a separator. */
void query_join_masks(const struct query *, const char *name,
    const char *separator, char text[EVENT_TEXT_MAX]);

/*
 * Appends an event with the query's modifiers, under its label, or else the
 * given name, or else its text.  The result lasts until the next is added.
 */
struct event_spec *query_add(const struct query *, struct event_list *,
    const char *name, struct fault *);

/* Returns a number that no group in the list has. */
unsigned event_new_group(const struct event_list *);

/* Both fail if the query has a unit mask; the second also if it has a term. */
int query_no_masks(const struct query *, struct fault *);
int query_no_terms(const struct query *, struct fault *);

/* Marks an event as one that this machine cannot count, and says why. */
int query_unsupported(struct event_spec *, struct fault *, const char *, ...)
    __attribute__((format(printf, 3, 4)));

/* Fails with FAULT_BAD_EVENT, and starts the message with the event's text. */
#define query_fail(query, fault, format, ...)                              \
	fail(fault, FAULT_BAD_EVENT, "\"%.160s\": " format, (query)->text, \
	    ##__VA_ARGS__)

/*
 * Gives perf's type and config for a generic name.  Vendors have events such as
 * BTB_MISSES and L1D_PREFETCH.MISS, so a cache event may have other separators
 * than dashes only with loosely, which is for after the catalogues have failed.
 */
bool generic_find(const char *, bool loosely, uint32_t *type, uint64_t *config);

/* Returns a software event's config, or -1 if none has this name. */
int software_find(const char *name);

/* Completes an event of the software PMU, whose config is already set. */
int software_finish(const struct query *, struct event_spec *, struct fault *);

/* Fails unless the client may use tracepoints. */
int tracepoint_check(const struct query *, struct fault *);

#endif
