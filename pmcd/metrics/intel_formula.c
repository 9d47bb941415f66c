/* SPDX-License-Identifier: BSD-2-Clause */

/* Translates the names in Intel's formulas and thresholds into pmcd's. */

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "metrics/intel_formula.h"
#include "proto/value.h"

#define PERCENT "(%)"
#define FIRST_UNIT "[0]"

static const struct translation constants[] = {
	{ "HYPERTHREADING_ON", "smt-on" },
	{ "THREADS_PER_CORE", "threads-per-core" },
	{ "SOCKET_COUNT", "sockets" },
	{ "CORES_PER_SOCKET", "cores-per-socket" },
	{ "system.sockets[0].cpus.count * system.socket_count", "cpus" },
	{ "CHAS_PER_SOCKET", "intel.chas" },
	{ "SYSTEM_TSC_FREQ", "tsc-hz" },
	{ "DURATIONTIMEINSECONDS", "seconds" },
	{ "DURATIONTIMEINMILLISECONDS", "intel.milliseconds" },
	{ NULL, NULL },
};

/* These are listed as events, but are in no event file. */
static const struct translation registers[] = {
	{ "TOPDOWN.SLOTS:perf_metrics", "intel.slots" },
	{ "PERF_METRICS.RETIRING", "intel.retiring" },
	{ "PERF_METRICS.BAD_SPECULATION", "intel.bad-speculation" },
	{ "PERF_METRICS.FRONTEND_BOUND", "intel.frontend-bound" },
	{ "PERF_METRICS.BACKEND_BOUND", "intel.backend-bound" },
	{ "PERF_METRICS.HEAVY_OPERATIONS", "intel.heavy-operations" },
	{ "PERF_METRICS.BRANCH_MISPREDICTS", "intel.branch-mispredicts" },
	{ "PERF_METRICS.FETCH_LATENCY", "intel.fetch-latency" },
	{ "PERF_METRICS.MEMORY_BOUND", "intel.memory-bound" },
	{ "FREERUN_PKG_ENERGY_STATUS", "intel.package-energy" },
	{ "FREERUN_DRAM_ENERGY_STATUS", "intel.dram-energy" },
	{ NULL, NULL },
};

/* The suffixes that end in a number, which becomes the value of a term. */
static const struct {
	const char *start, *term;
	int shift;
} numbered[] = {
	{ "c", "cmask", 0 },
	{ "e", "edge", 0 },
	{ "i", "inv", 0 },
	{ "eq", "eq", 0 },
	{ "u", "umask", 0 },
	{ "ocr_msr_val=", "offcore_rsp", 0 },
	{ "filter1=", "config1", 32 },
};

/* An event's suffixes, in perf's spelling. */
struct suffixes {
	char terms[EVENT_TEXT_MAX]; /* each starts with a comma */
	const char *mode;
	enum step_kind kind;
};

bool
intel_is_topdown(const json_t *entry)
{
	return (strcmp(vendor_text(entry, "Category"), "TMA") == 0);
}

void
intel_name(char name[METRIC_NAME_MAX + 1], const json_t *entry)
{
	const char *given = vendor_text(entry, "MetricName");

	snprintf(name, METRIC_NAME_MAX + 1, "%s%s",
	    intel_is_topdown(entry) && *given != '\0' ? "tma_" : "", given);
	for (char *p = name; *p != '\0'; p++)
		*p = (char)tolower((unsigned char)*p);
}

static size_t
name_length(const char *text)
{
	size_t n = 0;

	while (
	    isalnum((unsigned char)text[n]) || text[n] == '_' || text[n] == '.')
		n++;
	if (n > 0 &&
	    (strncmp(text + n, PERCENT, strlen(PERCENT)) == 0 ||
		strncmp(text + n, FIRST_UNIT, strlen(FIRST_UNIT)) == 0))
		n += strlen(PERCENT);
	return (n);
}

static const json_t *
find_entry(const json_t *array, const char *key, const char *wanted)
{
	for (size_t i = 0; i < json_array_size(array); i++)
		if (strcmp(vendor_text(json_array_get(array, i), key),
			wanted) == 0)
			return (json_array_get(array, i));
	return (NULL);
}

static bool
take_suffix(struct suffixes *s, const char *suffix)
{
	size_t used = strlen(s->terms);
	uint64_t value;

	for (size_t i = 0; i < nitems(numbered); i++) {
		size_t length = strlen(numbered[i].start);

		if (strncasecmp(suffix, numbered[i].start, length) == 0 &&
		    syntax_number(suffix + length, &value)) {
			snprintf(s->terms + used, sizeof(s->terms) - used,
			    ",%s=%#" PRIx64, numbered[i].term,
			    value << numbered[i].shift);
			return (true);
		}
	}
	if (strcasecmp(suffix, "SUP") == 0)
		s->mode = "k";
	else if (strcasecmp(suffix, "USER") == 0)
		s->mode = "u";
	else if (strcasecmp(suffix, "one_unit") == 0)
		s->kind = STEP_FIRST_INSTANCE;
	else
		return (false);
	return (true);
}

/* pmcd does not sample while it counts, so it has only the file's means. */
static int
add_latency(struct expression *out, const struct intel_scope *scope,
    const char *event, struct fault *fault)
{
	const json_t *mean =
	    json_object_get(json_object_get(scope->latencies, event), "MEAN");

	if (json_is_number(mean))
		return (
		    expression_add_number(out, json_number_value(mean), fault));
	return (vendor_add_missing(out, fault,
	    "it needs the retirement latency of %.100s, which Intel's files do "
	    "not give for this CPU",
	    event));
}

static int
add_event(struct expression *out, const struct intel_scope *scope,
    const char *given, enum step_kind kind, struct fault *fault)
{
	const char *ours = vendor_translate(registers, given), *suffix;
	char name[EVENT_TEXT_MAX], text[3 * EVENT_TEXT_MAX], *rest = name;
	struct suffixes s = { .mode = "", .kind = kind };
	const char *pmu = scope->file->core_pmu;

	if (ours != NULL)
		return (vendor_add_ours(out, ours, fault));
	strlcpy(name, given, sizeof(name));
	strsep(&rest, ":");
	while ((suffix = strsep(&rest, ":")) != NULL)
		if (strcmp(suffix, "retire_latency") == 0)
			return (add_latency(out, scope, name, fault));
		else if (!take_suffix(&s, suffix))
			return (vendor_add_missing(out, fault,
			    "it needs %.100s, and pmcd does not implement the "
			    "suffix :%.40s",
			    given, suffix));
	/* The events of the uncore, and the TSC, belong to no core type. */
	if (pmu != NULL && strncmp(name, "UNC_", strlen("UNC_")) != 0 &&
	    strcmp(name, "TSC") != 0)
		snprintf(text, sizeof(text), "%.16s/%s%s/%s", pmu, name,
		    s.terms, s.mode);
	else if (s.terms[0] != '\0')
		snprintf(
		    text, sizeof(text), "%s/%s/%s", name, s.terms + 1, s.mode);
	else
		snprintf(text, sizeof(text), "%s%s%s", name,
		    *s.mode != '\0' ? ":" : "", s.mode);
	return (expression_add_name(out, s.kind, text, fault));
}

/* To the top-down formulas, SYSTEM_TSC_FREQ is the ticks of the whole run. */
static int
add_constant(struct expression *out, const struct intel_scope *scope,
    const char *name, struct fault *fault)
{
	const char *ours = isdigit((unsigned char)*name) ?
	    name :
	    vendor_translate(constants, name);

	if (ours == NULL)
		return (vendor_add_missing(out, fault,
		    "it needs the constant %.100s, which pmcd does not know",
		    name));
	if (strcmp(ours, "tsc-hz") == 0 && intel_is_topdown(scope->entry))
		ours = "intel.tsc-ticks";
	return (vendor_add_ours(out, ours, fault));
}

static int
add_operand(struct expression *out, char *name, void *arg, struct fault *fault)
{
	const struct intel_scope *scope = arg;
	char *index = strstr(name, FIRST_UNIT);
	const json_t *found;

	if (index != NULL)
		*index = '\0';
	found =
	    find_entry(json_object_get(scope->entry, "Events"), "Alias", name);
	if (found != NULL)
		return (add_event(out, scope, vendor_text(found, "Name"),
		    index != NULL ? STEP_FIRST_INSTANCE : STEP_EVENT, fault));
	found = find_entry(
	    json_object_get(scope->entry, "Constants"), "Alias", name);
	if (found != NULL)
		return (add_constant(
		    out, scope, vendor_text(found, "Name"), fault));
	if (vendor_translate(constants, name) != NULL)
		return (add_constant(out, scope, name, fault));
	return (fail(fault, FAULT_PARAMS,
	    "\"%.80s\" is not among its Events or Constants", name));
}

int
intel_parse_formula(
    struct expression *out, struct intel_scope *scope, struct fault *fault)
{
	const struct dialect dialect = { name_length, add_operand, scope };

	return (expression_parse(
	    out, vendor_text(scope->entry, "Formula"), &dialect, fault));
}

/* A threshold that uses no alias for a percentage compares it as a fraction. */
static int
add_metric(struct expression *out, char *word, void *arg, struct fault *fault)
{
	const struct intel_scope *scope = arg;
	const json_t *threshold = json_object_get(scope->entry, "Threshold");
	const json_t *alias = find_entry(
	    json_object_get(threshold, "ThresholdMetrics"), "Alias", word);
	const char *legacy = alias != NULL ? vendor_text(alias, "Value") : word;
	const json_t *entry = find_entry(scope->entries, "LegacyName", legacy);
	char name[METRIC_NAME_MAX + 1];

	if (entry == NULL)
		return (fail(fault, FAULT_PARAMS,
		    "no metric has the LegacyName \"%.100s\"", legacy));
	intel_name(name, entry);
	return (vendor_add_shown(out, name,
	    alias == NULL && strstr(word, PERCENT) != NULL ? 100 : 1, fault));
}

int
intel_parse_threshold(
    struct expression *out, struct intel_scope *scope, struct fault *fault)
{
	const struct dialect dialect = { name_length, add_metric, scope };
	const char *text =
	    vendor_text(json_object_get(scope->entry, "Threshold"), "Formula");

	return (
	    *text == '\0' ? 0 : expression_parse(out, text, &dialect, fault));
}
