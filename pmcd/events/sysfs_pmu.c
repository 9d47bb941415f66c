/* SPDX-License-Identifier: BSD-2-Clause */

/* Resolves and lists the events of the PMUs in sysfs, except the core PMU. */

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "arch/pmu.h"
#include "events/sysfs.h"
#include "events/sysfs_format.h"

/* How the user named an event. */
enum spelling {
	BY_PMU,		  /* imc/event=4/ */
	BY_KERNELS_EVENT, /* energy-pkg */
	BY_VENDORS_EVENT  /* UNC_M_CAS_COUNT.RD, with its PMU made the head */
};

/* These PMUs' config words are addresses in the process that opens them. */
static bool
is_probe(const char *pmu)
{
	return (strcmp(pmu, "kprobe") == 0 || strcmp(pmu, "uprobe") == 0);
}

static int
read_cpus(const char *pmu, struct event_spec *spec, struct fault *fault)
{
	char text[CPUS_TEXT_MAX];

	if (sysfs_read(SYSFS_PMUS, pmu, "cpumask", NULL, text, sizeof(text)) ==
	    -1)
		return (sysfs_absent() ?
			0 :
			fail(fault, FAULT_RESOURCES,
			    "cannot read the CPUs of the PMU %s: %s", pmu,
			    strerror(errno)));
	if (*text == '\0')
		return (query_unsupported(
		    spec, fault, "no CPU of the PMU %s is online", pmu));
	if ((spec->cpus = malloc(sizeof(*spec->cpus))) == NULL)
		return (fail_memory(fault));
	return (cpus_parse(spec->cpus, text, fault));
}

static int
finish_tsc(struct event_spec *spec, struct fault *fault)
{
	const uint32_t rings = ENC_USER | ENC_KERNEL;

	spec->encoding.class = EVENT_TSC;
	spec->whole = true;
	if ((spec->encoding.flags & rings) != rings)
		return (query_unsupported(spec, fault,
		    "the TSC cannot tell user from kernel mode; drop the "
		    "modifier"));
	spec->encoding.flags |= ENC_MODES;
	return (0);
}

/* Access is decided by class, so the class follows the final encoding. */
static int
classify(const struct query *query, const char *pmu, struct event_spec *spec,
    struct fault *fault)
{
	const struct code *code = &spec->encoding.codes[0];

	if (code->type == TYPE_SOFTWARE)
		return (software_finish(query, spec, fault));
	if (code->type == TYPE_TRACEPOINT) {
		spec->encoding.class = EVENT_TRACEPOINT;
		return (tracepoint_check(query, fault));
	}
	if (strcmp(pmu, "msr") == 0 &&
	    (code->config[0] | code->config[1] | code->config[2]) == 0)
		return (finish_tsc(spec, fault));
	spec->encoding.class = EVENT_PMU;
	if (strlcpy(spec->pmu, pmu, sizeof(spec->pmu)) >= sizeof(spec->pmu))
		return (query_fail(
		    query, fault, "the PMU's name is too long for pmcd"));
	return (read_cpus(pmu, spec, fault));
}

static int
add(const struct query *query, const char *pmu, const char *name,
    struct event_list *list, struct fault *fault)
{
	struct event_spec *spec;
	struct code *code;
	uint64_t type;

	if (is_probe(pmu))
		return (fail(fault, FAULT_DENIED,
		    "the PMU %s takes pointers, which no client may supply; "
		    "define the probe in tracefs and count its tracepoint",
		    pmu));
	if (sysfs_read_number(SYSFS_PMUS, pmu, "type", NULL, &type) == -1)
		return (fail(fault, FAULT_RESOURCES,
		    "cannot read the type of the PMU %s: %s", pmu,
		    strerror(errno)));
	if (type == TYPE_BREAKPOINT)
		return (query_fail(query, fault,
		    "write a breakpoint as mem:ADDRESS[/LENGTH][:ACCESS]"));
	if ((spec = query_add(query, list, name, fault)) == NULL)
		return (-1);
	code = &spec->encoding.codes[0];
	code->valid = 1;
	code->type = type;
	if (format_terms(query, pmu, code->config, spec, fault) == -1)
		return (-1);
	return (classify(query, pmu, spec, fault));
}

static bool
is_wanted(const char *head, enum spelling spelling,
    const struct sysfs_cache *cache, size_t n)
{
	const char *pmu = cache->pmus.items[n];

	if (arch.is_core_pmu(pmu))
		return (false);
	if (spelling != BY_KERNELS_EVENT)
		return (pmu_has_name(pmu, head));
	for (size_t i = 0; i < cache->events[n].count; i++)
		if (strcmp(cache->events[n].items[i], head) == 0)
			return (true);
	return (false);
}

/* Returns the length of a PMU's name without its instance number. */
static int
family_length(const char *pmu)
{
	size_t length = strlen(pmu);

	while (length > 0 && isdigit((unsigned char)pmu[length - 1]))
		length--;
	return ((int)length - (length > 0 && pmu[length - 1] == '_'));
}

static bool
are_instances(const struct event_spec *a, const struct event_spec *b)
{
	int length = family_length(a->pmu);

	return (length > 0 && length == family_length(b->pmu) &&
	    strncmp(a->pmu, b->pmu, length) == 0 &&
	    strcmp(a->unit, b->unit) == 0 && a->scale == b->scale &&
	    (a->cpus == NULL || b->cpus == NULL ?
		    a->cpus == b->cpus :
		    memcmp(a->cpus, b->cpus, sizeof(*a->cpus)) == 0));
}

/*
 * Marks the runs of instances among a query's events, so that they are summed.
 */
static int
mark_instances(const struct query *query, struct event_spec *specs,
    size_t count, struct fault *fault)
{
	for (size_t first = 0, end; first < count; first = end) {
		struct event_spec *spec = &specs[first];
		char name[2 * EVENT_TEXT_MAX];

		for (end = first + 1;
		     end < count && are_instances(spec, &specs[end]); end++)
			continue;
		if (end - first == 1)
			continue;
		if (query->label != NULL || end - first == count)
			strlcpy(name,
			    query->label != NULL ? query->label : query->text,
			    sizeof(name));
		else
			snprintf(name, sizeof(name), "%.*s%s",
			    family_length(spec->pmu), spec->pmu,
			    spec->name + strlen(spec->pmu));
		spec->instances = end - first;
		for (; spec < &specs[end]; spec++)
			if ((spec->sum_name = strdup(name)) == NULL)
				return (fail_memory(fault));
	}
	return (0);
}

/*
 * Adds the event once for each PMU that the query's head names or, for one of
 * the kernel's events, that has it.  Returns as a resolver does.
 */
static int
add_each(const struct query *query, enum spelling spelling,
    struct event_list *list, struct fault *fault)
{
	const struct sysfs_cache *cache = sysfs_cache_get();
	char name[2 * EVENT_TEXT_MAX];
	size_t count = 0;

	if (cache == NULL)
		return (fail(fault, FAULT_RESOURCES,
		    "cannot list the kernel's PMUs: %s", strerror(errno)));
	for (size_t n = 0; n < cache->pmus.count; n++)
		count += is_wanted(query->head, spelling, cache, n);
	for (size_t n = 0; n < cache->pmus.count && count > 0; n++) {
		const char *pmu = cache->pmus.items[n];

		if (!is_wanted(query->head, spelling, cache, n))
			continue;
		if (spelling != BY_PMU)
			snprintf(name, sizeof(name), "%s/%s/", pmu,
			    spelling == BY_KERNELS_EVENT ? query->head :
							   query->text);
		else
			snprintf(name, sizeof(name), "%s%s", pmu,
			    strchr(query->text, '/'));
		if (add(query, pmu, count > 1 ? name : NULL, list, fault) == -1)
			return (-1);
	}
	if (count > 1 &&
	    mark_instances(
		query, &list->specs[list->count - count], count, fault) == -1)
		return (-1);
	return (count > 0);
}

int
pmu_add_instances(
    const struct query *query, struct event_list *list, struct fault *fault)
{
	return (add_each(query, BY_VENDORS_EVENT, list, fault));
}

static int
add_absent_tsc(
    const struct query *query, struct event_list *list, struct fault *fault)
{
	struct event_spec *spec = query_add(query, list, NULL, fault);

	if (spec == NULL || finish_tsc(spec, fault) == -1 ||
	    query_unsupported(spec, fault,
		"the kernel has no msr PMU to count the TSC with") == -1)
		return (-1);
	return (1);
}

int
pmu_resolve(
    const struct query *query, struct event_list *list, struct fault *fault)
{
	int found;

	if (!query->slashes || *query->head == '\0')
		return (0);
	if (is_probe(query->head))
		return (add(query, query->head, NULL, list, fault));
	found = add_each(query, BY_PMU, list, fault);
	if (found == 0 && strcmp(query->head, "msr") == 0 &&
	    query->term_count == 1 && strcmp(query->terms[0].key, "tsc") == 0)
		return (add_absent_tsc(query, list, fault));
	return (found);
}

/* Resolves a PMU's event by its name alone, as in "tsc" and "energy-pkg". */
int
pmu_resolve_alias(
    const struct query *query, struct event_list *list, struct fault *fault)
{
	bool tsc = strcasecmp(query->head, "tsc") == 0;
	struct query full = *query;
	int found;

	if (query->prefix != NULL || query->term_count == PARTS_MAX ||
	    strchr(query->head, '.') != NULL)
		return (0);
	if (query->mask_count > 0)
		return (tsc ? query_no_terms(query, fault) : 0);
	if (tsc)
		full.head = "tsc";
	full.terms[full.term_count++] = (struct term){ full.head, 1, true };
	found = add_each(&full, BY_KERNELS_EVENT, list, fault);
	if (found == 0 && tsc)
		return (add_absent_tsc(query, list, fault));
	return (found);
}

static void
visit_event(const struct walk *walk, const char *pmu, const char *event)
{
	char name[EVENT_TEXT_MAX], terms[EVENT_TEXT_MAX] = "";
	struct event_info info = {
		.name = name, .kind = "pmu", .description = terms
	};

	if (strchr(event, '.') != NULL ||
	    (!walk->names_only &&
		sysfs_read(SYSFS_PMUS, pmu, "events", event, terms,
		    sizeof(terms)) == -1))
		return;
	snprintf(name, sizeof(name), "%s/%s/", pmu, event);
	if (strcmp(name, "msr/tsc/") == 0) {
		info.alias = "tsc";
		info.description = "Ticks of the time-stamp counter";
	}
	walk->visit(&info, walk->argument);
}

bool
pmu_walk(struct walk *walk)
{
	const struct sysfs_cache *cache;

	if (!walk->names_only)
		return (walk_folders(walk, SYSFS_PMUS, "events", visit_event));
	cache = sysfs_cache_get();
	for (size_t n = 0; cache != NULL && n < cache->pmus.count; n++)
		for (size_t i = 0; i < cache->events[n].count; i++)
			visit_event(walk, cache->pmus.items[n],
			    cache->events[n].items[i]);
	return (false);
}
