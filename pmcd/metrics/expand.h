/* SPDX-License-Identifier: BSD-2-Clause */

/* A definition, written out for the host as arithmetic on events alone. */

#ifndef PMCD_METRICS_EXPAND_H
#define PMCD_METRICS_EXPAND_H

#include "events/event.h"
#include "metrics/constants.h"
#include "metrics/definition.h"

/* An expansion must be freed even after a failure. */
struct expansion {
	/* The caller sets these, and zeroes the rest. */
	bool tracing; /* as for event_parse() */
	bool trial;   /* events are not looked up */
	struct smt_view smt;

	struct expression expression; /* its rows index the events below */
	struct event_list events;
	bool other_cpus; /* it failed as it has no formula for this PMU */
	bool per_core;	 /* some part of it is valid only for whole cores */
	bool asked_smt;	 /* it depends on whether SMT is on */

	/* These are private. */
	struct string_list texts; /* from which each event came */
	unsigned lacking;	  /* the core types that lack one of them */
	unsigned depth, references, visits;
	struct fault *fault;
};

/*
 * A condition that needs no count is decided here, so the events of the branch
 * that is not taken are never looked up.
 */
int expand(struct expansion *, const struct definition *, struct fault *);
void expansion_free(struct expansion *);

#endif
