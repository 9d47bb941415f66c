/* SPDX-License-Identifier: BSD-2-Clause */

/* Reads the metrics in files of Linux's pmu-events format. */

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "events/arch.h"
#include "events/data_file.h"
#include "events/vendor/event_file.h"
#include "metrics/vendor_metrics.h"
#include "proto/event_map.h"

#define PATH_KEY "pmcd:path" /* is added to each entry */
#define BIG_KEY "pmcd:big"   /* and this to those of big.LITTLE's big cores */
#define IS_CPU "strcmp_cpuid_str("
#define P_CORES "cpu_core/"
#define GROUP_SUFFIX "_group"

enum mark {
	UNSEEN,
	OPEN,
	CLOSED
};

static const struct translation names[] = {
	{ "duration_time", "seconds" },
	{ "#smt_on", "smt-on" },
	{ "#core_wide", "whole-cores" },
	{ "#num_cpus", "cpus" },
	{ "#num_cpus_online", "cpus" },
	{ "#num_cores", "cores" },
	{ "#num_packages", "sockets" },
	{ "#system_tsc_freq", "tsc-hz" },
	{ "topdown-retiring", "intel.retiring" },
	{ "topdown-bad-spec", "intel.bad-speculation" },
	{ "topdown-fe-bound", "intel.frontend-bound" },
	{ "topdown-be-bound", "intel.backend-bound" },
	{ "topdown-heavy-ops", "intel.heavy-operations" },
	{ "topdown-br-mispredict", "intel.branch-mispredicts" },
	{ "topdown-fetch-lat", "intel.fetch-latency" },
	{ "topdown-mem-bound", "intel.memory-bound" },
	{ NULL, NULL },
};

struct scope {
	struct vendor_metrics *metrics;
	struct definition *first; /* of those in this format */
	struct definition *open;
};

/* A hybrid CPU has a metric once for each core type.  The P-cores' is taken. */
void
linux_metrics_read(struct vendor_metrics *metrics,
    const struct vendor_metric_file *file, json_t *entries)
{
	const char *path = file->path;
	struct fault fault;
	json_t *root = data_file_json(path, 0, &fault), *entry;
	size_t i;

	if (root == NULL)
		data_file_report(&metrics->problems, fault.message);
	json_array_foreach(root, i, entry) {
		const char *unit = vendor_text(entry, "Unit");

		/* The reader of events reports a standard entry that is
		 * missing. */
		if (event_file_complete(entry, file->standard, &fault) == -1 ||
		    json_object_get(entry, "MetricName") == NULL ||
		    strcmp(unit, "cpu_atom") == 0 ||
		    strcmp(unit, "cpu_lowpower") == 0)
			continue;
		if (json_object_set_new(
			entry, PATH_KEY, json_string_nocheck(path)) == -1 ||
		    (file->core_pmu != NULL &&
			json_object_set_new(entry, BIG_KEY, json_true()) ==
			    -1) ||
		    json_array_append(entries, entry) == -1)
			(void)fail_memory(&fault);
	}
	json_decref(root);
}

/* A test for an Arm core, with its brackets, is taken for one name. */
static size_t
name_length(const char *text)
{
	size_t n = 0;

	if (strncmp(text, IS_CPU, strlen(IS_CPU)) == 0 &&
	    strchr(text, ')') != NULL)
		return (strcspn(text, ")") + 1);
	while (text[n] != '\0' &&
	    (isalnum((unsigned char)text[n]) ||
		strchr("_.:@#\\", text[n]) != NULL))
		n += text[n] == '\\' && text[n + 1] != '\0' ? 2 : 1;
	return (n);
}

/* A formula has @ for an event's slashes, and a backslash before signs. */
static void
unescape(char *name)
{
	char *to = name;

	for (; *name != '\0'; name++)
		if (*name == '\\' && name[1] != '\0')
			*to++ = *++name;
		else
			*to++ = *name == '@' ? '/' : *name;
	*to = '\0';
}

static struct definition *
find_metric(const struct scope *scope, const char *name)
{
	struct definition *d = scope->first;

	while (d != NULL && strcasecmp(d->name, name) != 0)
		d = d->next;
	return (d);
}

/* On a hybrid CPU the names in the table are written as the P-cores' events. */
static const char *
translate(const char *name)
{
	char inner[EVENT_TEXT_MAX];

	if (strncmp(name, P_CORES, strlen(P_CORES)) != 0)
		return (vendor_translate(names, name));
	strlcpy(inner, name + strlen(P_CORES), sizeof(inner));
	if (*inner != '\0' && inner[strlen(inner) - 1] == '/')
		inner[strlen(inner) - 1] = '\0';
	return (vendor_translate(names, inner));
}

static int
add_cpu_test(struct expression *out, char *argument, struct fault *fault)
{
	struct arch_pmu host = arch_host_pmu();

	argument += strspn(argument, " ");
	argument[strcspn(argument, " )")] = '\0';
	return (expression_add_number(
	    out, proto_map_arm_cores(argument, host.id) & 1, fault));
}

static int
add_slots(struct expression *out, struct fault *fault)
{
	unsigned slots = arch_host_pmu().slots;

	if (slots == 0)
		return (vendor_add_missing(out, fault,
		    "the kernel does not say how many slots a cycle has"));
	return (expression_add_number(out, slots, fault));
}

static int
add_operand(struct expression *out, char *name, void *arg, struct fault *fault)
{
	const struct scope *scope = arg;
	struct definition *target;

	unescape(name);
	if (translate(name) != NULL)
		return (vendor_add_ours(out, translate(name), fault));
	if (strncmp(name, IS_CPU, strlen(IS_CPU)) == 0)
		return (add_cpu_test(out, name + strlen(IS_CPU), fault));
	if (strcasecmp(name, "#slots") == 0)
		return (add_slots(out, fault));
	if (*name == '#')
		return (vendor_add_missing(out, fault,
		    "it needs the constant %.100s, which pmcd does not know",
		    name));
	if ((target = find_metric(scope, name)) == NULL ||
	    target == scope->open)
		return (expression_add_name(out, STEP_EVENT, name, fault));
	return (expression_add(out,
	    (struct step){
		.kind = STEP_REFERENCE, .name = name, .target = target },
	    fault));
}

/* A threshold compares values from before they are scaled. */
static int
add_compared(struct expression *out, char *name, void *arg, struct fault *fault)
{
	const struct definition *target;

	unescape(name);
	target = find_metric(arg, name);
	return (vendor_add_shown(
	    out, name, target != NULL ? target->scale : 1, fault));
}

/* ScaleUnit is a factor and then a unit, as in "100%" or "6.4e-5MB/s". */
static int
take_unit(struct definition *d, const char *text, struct fault *fault)
{
	char *unit;

	if (*text == '\0')
		return (0);
	d->scale = strtod(text, &unit);
	if (!isnormal(d->scale)) {
		d->scale = 1;
		return (fail(fault, FAULT_PARAMS,
		    "\"%.40s\" does not start with a factor, as \"100%%\" does",
		    text));
	}
	unit += strspn(unit, " ");
	d->share =
	    *unit == '%' || strncmp(unit, "percent", strlen("percent")) == 0;
	return (vendor_copy(&d->unit, d->share ? "%" : unit, fault));
}

static unsigned
level_of(const struct definition *d)
{
	char intel[16], amd[16];

	for (unsigned level = 1; d->share && level <= METRIC_LEVEL_MAX;
	     level++) {
		snprintf(intel, sizeof(intel), "TopdownL%u", level);
		snprintf(amd, sizeof(amd), "PipelineL%u", level);
		if (name_list_has(&d->groups, intel) ||
		    name_list_has(&d->groups, amd))
			return (level);
	}
	return (0);
}

/* A node is in a group that is named after its parent. */
static int
place_in_tree(const struct scope *scope, struct fault *fault)
{
	char group[METRIC_NAME_MAX + sizeof(GROUP_SUFFIX)];
	struct definition *d = scope->open;

	if ((d->level = level_of(d)) <= 1)
		return (0);
	for (const struct definition *p = scope->first; p != NULL;
	     p = p->next) {
		snprintf(group, sizeof(group), "%s" GROUP_SUFFIX, p->name);
		if (name_list_has(&d->groups, group) &&
		    level_of(p) == d->level - 1)
			return (vendor_copy(&d->parent, p->name, fault));
	}
	d->level = 0;
	return (0);
}

static void
parse_entry(struct scope *scope, const json_t *entry)
{
	const struct dialect formula = { name_length, add_operand, scope };
	const struct dialect threshold = { name_length, add_compared, scope };
	const char *limit = vendor_text(entry, "MetricThreshold");
	struct definition *d = scope->open;
	struct fault fault;

	if (strcmp(vendor_text(entry, "Unit"), "cpu_core") == 0 ||
	    json_object_get(entry, BIG_KEY) != NULL)
		d->other_types = ~1U;
	if (place_in_tree(scope, &fault) == -1 ||
	    expression_parse(&d->formulas->expression,
		vendor_text(entry, "MetricExpr"), &formula, &fault) == -1)
		vendor_mistake(scope->metrics, d, "MetricExpr", &fault);
	if (*limit != '\0' &&
	    expression_parse(&d->threshold, limit, &threshold, &fault) == -1)
		vendor_mistake(scope->metrics, d, "MetricThreshold", &fault);
}

static void
report_cycles(struct vendor_metrics *metrics, struct definition *d)
{
	const struct expression *expression = &d->formulas->expression;
	struct fault fault;

	d->mark = OPEN;
	for (size_t i = 0; i < expression->count; i++) {
		struct definition *target = expression->steps[i].target;

		if (target == NULL || target->author != AUTHOR_VENDOR)
			continue;
		if (target->mark == UNSEEN) {
			report_cycles(metrics, target);
		} else if (target->mark == OPEN) {
			fault_set(&fault, FAULT_PARAMS,
			    "it refers to itself, by way of %s", target->name);
			vendor_mistake(metrics, d, "MetricExpr", &fault);
		}
	}
	d->mark = CLOSED;
}

/* Adds a definition for each entry, and drops the entries that get none. */
/* One of AmpereOne's has a group in front of its name, by mistake. */
static const char *
name_of(const json_t *entry)
{
	const char *name = vendor_text(entry, "MetricName");
	const char *separator = strrchr(name, ';');

	return (separator != NULL ? separator + 1 : name);
}

static void
declare(struct scope *scope, json_t *entries)
{
	bool has_tree = vendor_find(scope->metrics, "tma_retiring") != NULL;
	struct fault fault;

	for (size_t i = 0; i < json_array_size(entries);) {
		const json_t *entry = json_array_get(entries, i);
		const char *name = name_of(entry);
		struct definition *d = NULL;

		/* Two versions of Intel's tree must not be mixed. */
		if (!has_tree || strncmp(name, "tma_", strlen("tma_")) != 0)
			d = vendor_define(scope->metrics, entry, name,
			    vendor_text(entry, PATH_KEY));
		if (d == NULL) {
			json_array_remove(entries, i);
			continue;
		}
		if (take_unit(d, vendor_text(entry, "ScaleUnit"), &fault) == -1)
			vendor_mistake(scope->metrics, d, "ScaleUnit", &fault);
		if (i++ == 0)
			scope->first = d;
	}
}

void
linux_metrics_define(struct vendor_metrics *metrics, json_t *entries)
{
	struct scope scope = { .metrics = metrics };
	unsigned shortages = fault_shortages();
	struct fault fault;
	size_t i = 0;

	declare(&scope, entries);
	if (fault_since(shortages, &fault) == -1)
		return;
	for (scope.open = scope.first; scope.open != NULL;
	     scope.open = scope.open->next)
		parse_entry(&scope, json_array_get(entries, i++));
	for (struct definition *d = scope.first; d != NULL; d = d->next)
		if (d->mark == UNSEEN)
			report_cycles(metrics, d);
}
