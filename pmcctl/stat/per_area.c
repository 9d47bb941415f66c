/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Divides a target of CPUs into parts: by area for --per-core and the like, and
 * by cgroup if the events have different ones.
 */

#include <string.h>

#include "pmcctl/base/hash_table.h"
#include "pmcctl/base/os_cpus.h"
#include "pmcctl/base/util.h"
#include "pmcctl/client/connection.h"
#include "pmcctl/client/target.h"
#include "pmcctl/stat/per_area.h"
#include "pmcctl/text/escape.h"
#include "pmcctl/text/reply_fields.h"

struct area {
	char *cpus; /* as for -C */
	size_t size;
};

static struct hash_table areas = { .value_size = sizeof(struct area) };

const char *
area_kind(const struct options *options)
{
	if (options->per_core)
		return ("core");
	if (options->per_die)
		return ("die");
	if (options->per_socket)
		return ("socket");
	return (options->per_node ? "node" : NULL);
}

size_t
area_size(const char *name)
{
	return (((struct area *)hash_at(&areas, name, strlen(name)))->size);
}

/* The names are perf's. */
static char *
area_name(const struct options *options, const struct os_cpu *cpu)
{
	if (options->per_core)
		return (
		    formatted("S%d-D%d-C%d", cpu->socket, cpu->die, cpu->core));
	if (options->per_die)
		return (formatted("S%d-D%d", cpu->socket, cpu->die));
	if (options->per_socket)
		return (formatted("S%d", cpu->socket));
	return (formatted("N%d", cpu->node));
}

static int
compare_cores(const void *left, const void *right)
{
	const struct os_cpu *a = left, *b = right;

	if (a->socket != b->socket)
		return (ORDER(a->socket, b->socket));
	return (
	    a->die != b->die ? ORDER(a->die, b->die) : ORDER(a->core, b->core));
}

static int
compare_nodes(const void *left, const void *right)
{
	const struct os_cpu *a = left, *b = right;

	return (ORDER(a->node, b->node));
}

static void
add_cpu(const struct options *options, const struct os_cpu *cpu)
{
	char *name = area_name(options, cpu);
	struct area *area = hash_at(&areas, name, strlen(name));
	char *cpus = area->size++ > 0 ?
	    formatted("%s,%d", area->cpus, cpu->cpu) :
	    formatted("%d", cpu->cpu);

	free(area->cpus);
	area->cpus = cpus;
	free(name);
}

static void
find_areas(const struct options *options)
{
	bool all = options->cpus == NULL || strcmp(options->cpus, "all") == 0;
	size_t count;
	struct os_cpu *cpus = os_list_cpus(&count);

	sort(cpus, count, sizeof(*cpus),
	    options->per_node ? compare_nodes : compare_cores);
	for (size_t i = 0; i < count; i++)
		if (all || options_has_cpu(options->cpus, cpus[i].cpu))
			add_cpu(options, &cpus[i]);
	free(cpus);
	if (areas.count == 0)
		die("/sys describes none of the CPUs %s", options->cpus);
}

struct pmcd_spec *
areas_whole_spec(const struct options *options)
{
	struct pmcd_spec *spec = must(pmcd_spec_new());

	pmcd_spec_add_events(spec, "duration_time");
	pmcd_spec_set_cpus(spec, options->cpus != NULL ? options->cpus : "all");
	return (spec);
}

static int
add_part(struct parts *parts, struct pmcd *pmcd, const struct options *options,
    const char *area, const char *cgroup)
{
	struct pmcd_spec *spec = target_spec(options);

	if (options->per_cpu)
		pmcd_spec_set_option(spec, PMCD_OPTION_PER_CPU, true);
	return (parts_add(parts, pmcd, spec,
	    must(json_pack("{ss* so*}", "area", area, "cgroup",
		cgroup != NULL ? text_json(cgroup) : NULL))));
}

static bool
same_cgroup(const char *a, const char *b)
{
	return (a == b || (a != NULL && b != NULL && strcmp(a, b) == 0));
}

/* The events of -d and -M come last, so they go with the last of -e. */
static int
add_cgroup_parts(struct parts *parts, struct pmcd *pmcd,
    const struct options *whole, const char *area)
{
	const char **cgroups = whole->event_cgroups;
	size_t count = whole->events.count;

	for (size_t first = 0, end = 0; first < count; first = end) {
		struct options options = *whole;

		while (end < count && same_cgroup(cgroups[first], cgroups[end]))
			end++;
		options.all_cpus = true;
		options.events =
		    (struct words){ .items = whole->events.items + first,
			    .count = end - first };
		options.cgroups = (struct words){ .items = cgroups + first,
			.count = cgroups[first] != NULL };
		if (end < count)
			options.metrics.count = options.detail = 0;
		if (add_part(parts, pmcd, &options, area, cgroups[first]) == -1)
			return (-1);
	}
	return (0);
}

static int
add_area(
    struct parts *parts, struct pmcd *pmcd, const char *name, const char *cpus)
{
	struct options options = *parts->options;

	options.cpus = cpus;
	if (options.event_cgroups != NULL)
		return (add_cgroup_parts(parts, pmcd, &options, name));
	return (add_part(parts, pmcd, &options, name, NULL));
}

static bool
is_unsupported(const json_t *row)
{
	return (strcmp(member_text(row, "state", ""), "unsupported") == 0);
}

/* A package's event counts on one of its cores, and the others get no row. */
static bool
is_counted_elsewhere(const struct parts *parts, const char *list,
    const json_t *row, size_t index)
{
	for (size_t i = 0; i < parts->count && is_unsupported(row); i++) {
		const json_t *other = part_row(&parts->items[i], list, index);

		if (other != NULL && !is_unsupported(other) &&
		    same_member(row, other, "event") &&
		    same_member(row, other, "metric"))
			return (true);
	}
	return (false);
}

static void
join(json_t *joined, const struct parts *parts, const char *list)
{
	json_t *row;

	for (size_t i = 0; i < parts->count; i++)
		for (size_t r = 0;
		     (row = part_row(&parts->items[i], list, r)) != NULL; r++)
			if (!is_counted_elsewhere(parts, list, row, r))
				json_array_append(joined, row);
}

int
areas_open(struct parts *parts, struct pmcd *pmcd)
{
	const struct options *options = parts->options;
	int result = 0;

	parts->join = join;
	if (area_kind(options) == NULL)
		result = add_area(parts, pmcd, NULL, options->cpus);
	else if (areas.count == 0)
		find_areas(options);
	for (uint32_t id = 0; id < areas.count && result == 0; id++)
		result = add_area(parts, pmcd, hash_key(&areas, id),
		    ((struct area *)hash_value(&areas, id))->cpus);
	if (result == -1)
		complain("%s", connection_error());
	return (result);
}
