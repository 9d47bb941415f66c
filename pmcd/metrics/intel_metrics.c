/* SPDX-License-Identifier: BSD-2-Clause */

/* Reads a metric file of Intel's perfmon, and names its metrics as perf does.
 */

#include <string.h>

#include "events/data_file.h"
#include "metrics/intel_formula.h"

struct reader {
	struct vendor_metrics *metrics;
	struct intel_scope scope;
	const struct definition
	    *latest[METRIC_LEVEL_MAX + 1]; /* at each level */
	struct fault fault;
};

static bool
starts_with(const char *text, const char *start)
{
	return (strncmp(text, start, strlen(start)) == 0);
}

/* Level 1 also holds every metric that is not in the tree. */
static unsigned
level_of(const json_t *entry)
{
	json_int_t level = json_integer_value(json_object_get(entry, "Level"));
	const char *name = vendor_text(entry, "MetricName");

	if (!intel_is_topdown(entry) || level < 1 || level > METRIC_LEVEL_MAX ||
	    strcmp(vendor_text(entry, "UnitOfMeasure"), "percent") != 0 ||
	    starts_with(name, "Info_") || starts_with(name, "Bottleneck_"))
		return (0);
	return ((unsigned)level);
}

/*
 * The file is in the tree's order, so a node's parent is the latest of the
 * level above.  ParentCategory is not used, as some files omit it or have it
 * wrong.
 */
static int
place_in_tree(struct reader *r, struct definition *d, const json_t *entry)
{
	unsigned level = level_of(entry);
	char groups[2 * METRIC_NAME_MAX];
	const struct definition *parent;

	if (level == 0)
		return (0);
	if ((parent = r->latest[level - 1]) == NULL && level > 1)
		return (fail(&r->fault, FAULT_PARAMS,
		    "no metric of level %u comes before it, to be its parent",
		    level - 1));
	d->level = level;
	r->latest[level] = d;
	snprintf(
	    groups, sizeof(groups), "TopdownL%u;tma_L%u_group", level, level);
	if (vendor_add_words(&d->groups, groups, &r->fault) == -1)
		return (-1);
	if (parent == NULL)
		return (0);
	snprintf(groups, sizeof(groups), "%s_group", parent->name);
	if (vendor_copy(&d->parent, parent->name, &r->fault) == -1)
		return (-1);
	return (vendor_add_words(&d->groups, groups, &r->fault));
}

static int
describe(struct reader *r, struct definition *d, const json_t *entry)
{
	const char *unit = vendor_text(entry, "UnitOfMeasure");
	const char *levels = vendor_text(entry, "ResolutionLevels");
	int core_type = r->scope.file->core_type;

	d->share = strcmp(unit, "percent") == 0 ||
	    (starts_with(vendor_text(entry, "MetricName"), "Bottleneck_") &&
		strcmp(vendor_text(entry, "CountDomain"), "Scaled_Slots") == 0);
	d->per_core = starts_with(levels, "CORE");
	d->other_types = core_type == -1 ? 0 : ~(1U << core_type);
	if (vendor_copy(&d->unit, d->share ? "%" : unit, &r->fault) == -1)
		return (-1);
	return (vendor_add_words(
	    &d->locate, vendor_text(entry, "LocateWith"), &r->fault));
}

static void
define(struct reader *r, const json_t *entry)
{
	char name[METRIC_NAME_MAX + 1];
	struct definition *d;

	intel_name(name, entry);
	d = vendor_define(r->metrics, entry, name, r->scope.file->path);
	if (d == NULL || describe(r, d, entry) == -1)
		return;
	r->scope.entry = entry;
	if (place_in_tree(r, d, entry) == -1)
		vendor_mistake(r->metrics, d, "Level", &r->fault);
	if (intel_parse_formula(
		&d->formulas->expression, &r->scope, &r->fault) == -1)
		vendor_mistake(r->metrics, d, "Formula", &r->fault);
	if (intel_parse_threshold(&d->threshold, &r->scope, &r->fault) == -1)
		vendor_mistake(r->metrics, d, "Threshold", &r->fault);
}

/* Returns one member of a file, or reports why not and returns NULL. */
static json_t *
read_member(struct reader *r, const char *path, const char *key, json_type type)
{
	json_t *root = data_file_json(path, 0, &r->fault);
	json_t *member = json_object_get(root, key);

	if (member != NULL && json_typeof(member) == type) {
		json_incref(member);
	} else {
		if (root != NULL)
			fault_set(&r->fault, FAULT_PARAMS,
			    "%.200s: it has no %s \"%s\", as Intel's files do",
			    path, type == JSON_ARRAY ? "array" : "object", key);
		data_file_report(&r->metrics->problems, r->fault.message);
		member = NULL;
	}
	json_decref(root);
	return (member);
}

void
intel_metrics_read(
    struct vendor_metrics *metrics, const struct vendor_metric_file *file)
{
	struct reader r = { .metrics = metrics, .scope.file = file };
	json_t *entries = read_member(&r, file->path, "Metrics", JSON_ARRAY);
	json_t *latencies = file->latencies == NULL ?
	    NULL :
	    read_member(&r, file->latencies, "Data", JSON_OBJECT);

	r.scope.entries = entries;
	r.scope.latencies = latencies;
	for (size_t i = 0; i < json_array_size(entries); i++)
		define(&r, json_array_get(entries, i));
	json_decref(entries);
	json_decref(latencies);
}
