/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * What one event's text asks for, the same in every spelling: libpfm4's :c=2
 * and pmcstat's ,count=2 have both become perf's term cmask=2.
 */

#ifndef PMCD_EVENTS_QUERY_H
#define PMCD_EVENTS_QUERY_H

#include "events/event.h"
#include "events/syntax.h"

struct term {
	const char *key;
	uint64_t value; /* 1 if bare */
	bool bare;
};

/* The strings are the phrase's. */
struct query {
	const char *text;
	const char *prefix; /* before "::", or NULL */
	const char *head;   /* an event, or with slashes perhaps a PMU */
	const char *label;  /* the name= term, or NULL */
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
	bool tracing;
};

/* Whether a part is a unit mask, there being no modifier that it could be. */
bool query_is_mask(const struct part *);

/* The letters are those of the event's group. */
int query_build(struct query *, struct phrase *, const char *letters,
    bool sampling, struct fault *);

/*
 * Appends an event with the query's modifiers, under its label, or else the
 * given name, or else its text.  The result lasts until the next is added.
 */
struct event_spec *query_add(const struct query *, struct event_list *,
    const char *name, struct fault *);

/* Each fails if the query has a unit mask, and the second for a term too. */
int query_no_masks(const struct query *, struct fault *);
int query_plain(const struct query *, struct fault *);

/* Marks an event as one that this machine cannot count, and says why. */
int query_unsupported(struct event_spec *, struct fault *, const char *, ...)
    __attribute__((format(printf, 3, 4)));

/* For "return (query_fail(...))": a bad event, with its text in front. */
#define query_fail(query, fault, format, ...)                              \
	fail(fault, FAULT_BAD_EVENT, "\"%.160s\": " format, (query)->text, \
	    ##__VA_ARGS__)

#endif
