/* SPDX-License-Identifier: BSD-2-Clause */

/* Turns a reading of the daemon's top-down metrics into a tree, with notes. */

#include <math.h>
#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/client/connection.h"
#include "pmcctl/explain/topdown.h"
#include "pmcctl/text/reply_fields.h"

#define USUAL_THRESHOLD 10  /* percent, for a node that has none */
#define MOSTLY_P_CORES 0.99 /* of the time on CPUs */
#define MOSTLY_OFF_CPU 0.5  /* of the elapsed time */

/* Returns why no node of level 1 can be had, for free(3), or NULL. */
static char *
missing_level_1(void)
{
	json_t *plan = connection_call(
	    "events.plan", must(json_pack("{s:[s]}", "metrics", "TopdownL1")));
	const char *reason = "there are no formulas for it";
	char *text = NULL;
	json_t *row;
	size_t i;

	json_array_foreach(json_object_get(plan, "metrics"), i, row)
		if ((reason = member_text(row, "reason", NULL)) == NULL)
			break;
	if (reason != NULL)
		text = formatted("This CPU has no top-down tree (%s), so this "
				 "is what software events can tell. \"pmcctl "
				 "events --install\" fetches its vendor's.",
		    reason);
	json_decref(plan);
	return (text);
}

char *
topdown_obstacle(void)
{
	json_t *info = connection_call("info", NULL);
	const json_t *pmu = json_object_get(info, "pmu");
	char *text = member_flag(pmu, "present") ?
	    missing_level_1() :
	    formatted("There is no PMU (%s), so this is what software events "
		      "can tell.",
		member_text(pmu, "reason", "the daemon found none"));

	json_decref(info);
	return (text);
}

bool
topdown_is_hybrid(void)
{
	json_t *info = connection_call("info", NULL);
	bool hybrid = json_array_size(json_object_get(
			  json_object_get(info, "pmu"), "core_types")) > 1;

	json_decref(info);
	return (hybrid);
}

static char *
copy_of(const char *text)
{
	return (text != NULL ? cleaned(text) : NULL);
}

static struct node *
parent_of(struct explanation *e, const json_t *row)
{
	const char *name = member_text(row, "parent", NULL);
	struct node *node = &e->root;

	while (name != NULL && (node = node_next(node, true)) != NULL)
		if (strcmp(node->name, name) == 0)
			break;
	return (node);
}

static void
add_node(struct explanation *e, const json_t *row, bool too_short)
{
	struct node *parent = parent_of(e, row), *node;

	if (parent == NULL)
		return;
	node = node_add(parent, member_text(row, "metric", ""),
	    member_number(row, "value"));
	node->state = copy_of(member_text(row, "state", "partial"));
	node->reason = copy_of(member_text(row, "reason", NULL));
	node->locate = copy_of(json_string_value(
	    json_array_get(json_object_get(row, "locate"), 0)));
	node->core_wide = member_flag(row, "smt_unreliable");
	node->missed = too_short && strcmp(node->state, "uncounted") == 0;
	if (isnan(node->share))
		return;
	/* A bound that is absent is NAN, which fmax() and fmin() ignore. */
	node->low = fmax(member_number(row, "low"), 0);
	node->high = fmin(member_number(row, "high"), 100);
	node->threshold = member_number(row, "threshold");
	if (isnan(node->threshold))
		node->threshold = USUAL_THRESHOLD;
	node->over = json_object_get(row, "over") != NULL ?
	    member_flag(row, "over") :
	    node->share > node->threshold;
	node->borderline =
	    node->low <= node->threshold && node->threshold < node->high;
}

static void
note_nodes(struct explanation *e, const char *why_shallow)
{
	const struct node *partial = NULL;
	bool core_wide = false;
	int depth = 0;

	for (const struct node *node = e->root.children; node != NULL;
	     node = node_next(node, true)) {
		core_wide |= node->core_wide;
		if (node->level > depth)
			depth = node->level;
		if (strcmp(node->state, "partial") == 0 && node->reason != NULL)
			partial = node;
	}
	if (partial != NULL)
		explanation_note(e,
		    formatted("Part of the run was not measured: %s.",
			partial->reason));
	if (core_wide)
		explanation_note(e,
		    formatted("* SMT is on, and these shares are of a whole "
			      "core. They are unreliable if its other thread "
			      "was busy. Keep that idle, or measure all CPUs "
			      "with -a."));
	if (why_shallow != NULL)
		explanation_note(e,
		    formatted(
			"The tree ends at level %d: %s.", depth, why_shallow));
}

/*
 * An event is enabled for as long as the target's threads are on CPUs that have
 * it.  On a hybrid CPU the first row is TOPDOWN_ANY_CORE.
 */
static void
note_counts(struct explanation *e, const json_t *counts)
{
	double on_cpu = 0, in_tree = 0;
	bool narrowed = false;
	json_t *row;
	size_t i;

	json_array_foreach(counts, i, row) {
		on_cpu = fmax(on_cpu, member_number(row, "enabled_ns"));
		if (i > 0)
			in_tree =
			    fmax(in_tree, member_number(row, "enabled_ns"));
		narrowed |= member_flag(row, "narrowed");
	}
	if (e->hybrid && in_tree < MOSTLY_P_CORES * on_cpu)
		explanation_note(e,
		    formatted(
			"The tree is of the big cores (P-cores) alone, and "
			"%.0f%% of the time on CPUs was on E-cores. "
			"taskset(1) can keep a program on the big ones.",
			100 * (1 - in_tree / on_cpu)));
	if (on_cpu < MOSTLY_OFF_CPU * e->seconds * NS_PER_S)
		explanation_note(e,
		    formatted(
			"It was on a CPU for only %.0f%% of the time, and "
			"the tree is of that part. \"pmcctl record "
			"--off-cpu\" shows where it waits.",
			100 * on_cpu / NS_PER_S / e->seconds));
	if (narrowed)
		explanation_note(e, formatted("Only user mode was counted."));
}

void
topdown_build(struct explanation *e, const json_t *reading)
{
	const json_t *counts = json_object_get(reading, "counts");
	const char *why_shallow = NULL;
	bool too_short = false;
	json_t *row;
	size_t i;

	json_array_foreach(counts, i, row)
		too_short |=
		    strcmp(member_text(row, "state", ""), "uncounted") == 0;
	/* A row with no level stands for the levels that no formula gives. */
	json_array_foreach(json_object_get(reading, "metrics"), i, row)
		if (json_object_get(row, "level") != NULL)
			add_node(e, row, too_short);
		else
			why_shallow = member_text(row, "reason", NULL);
	note_nodes(e, why_shallow);
	note_counts(e, counts);
}
