/* SPDX-License-Identifier: BSD-2-Clause */

/* Prints an explanation as one line of JSON, with nothing folded. */

#include <math.h>

#include "pmcctl/base/util.h"
#include "pmcctl/explain/explanation.h"
#include "pmcctl/text/escape.h"

static const char *const doubt_names[] = {
	[DOUBT_OVERLAP] = "overlap",
	[DOUBT_THRESHOLD] = "threshold",
	[DOUBT_MISSED] = "too-short",
	[DOUBT_UNSUPPORTED] = "unsupported",
};

static json_t *
number(double value)
{
	return (isfinite(value) ? json_real(value) : json_null());
}

static const char *
name_of(const struct node *node)
{
	return (node != NULL ? node->name : NULL);
}

static json_t *
node_json(const struct node *node)
{
	return (must(json_pack(
	    "{s:s, s:s?, s:i, s:s?, s:s?, s:o, s:o, s:o, s:b, s:b, s:b, s:b}",
	    "name", node->name, "parent", node->parent->name, "level",
	    node->level, "state", node->state, "reason", node->reason, "share",
	    number(node->share), "low", number(node->low), "high",
	    number(node->high), "over_threshold", node->over, "borderline",
	    node->borderline, "on_path", node->on_path, "smt_unreliable",
	    node->core_wide)));
}

static json_t *
doubt_json(const struct explanation *e)
{
	if (e->doubt == DOUBT_NONE)
		return (json_null());
	return (must(json_pack("{s:s, s:s?, s:s?, s:o, s:s}", "kind",
	    doubt_names[e->doubt], "node", name_of(e->doubted), "rival",
	    name_of(e->rival), "more_seconds", number(e->more_seconds), "text",
	    e->caution)));
}

void
explanation_print_json(const struct explanation *e, FILE *out)
{
	json_t *nodes = must(json_array()), *path = must(json_array());
	json_t *notes = must(json_array());

	for (const struct node *node = e->root.children; node != NULL;
	     node = node_next(node, true)) {
		json_array_append_new(nodes, node_json(node));
		if (node->on_path)
			json_array_append_new(path, json_string(node->name));
	}
	for (size_t i = 0; i < e->nnotes; i++)
		json_array_append_new(notes, json_string(e->notes[i]));
	text_json_line(out,
	    must(
		json_pack("{s:s, s:s, s:f, s:o, s:o, s:s?, s:o, s:s, s:s, s:o}",
		    "target", e->title, "method",
		    e->software ? "software" : "top-down", "seconds",
		    e->seconds, "nodes", nodes, "path", path, "bottleneck",
		    name_of(e->bottleneck), "doubt", doubt_json(e), "sentence",
		    e->sentence, "command", e->command, "notes", notes)));
}
