/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Finds a metric among pmcd's own definitions and the vendor's.  The vendor's
 * files are read when they are first needed.
 */

#include <string.h>

#include "base/log.h"
#include "events/data_file.h"
#include "metrics/vendor_metrics.h"

static struct cache {
	struct vendor_metrics metrics;
	struct arch_pmu pmu;
	unsigned reloads;
	bool loaded;
} real, planned;

static void
empty(struct cache *cache)
{
	definition_list_free(cache->metrics.first);
	string_list_free(&cache->metrics.problems);
	cache->metrics = (struct vendor_metrics){ 0 };
	cache->loaded = false;
}

void
vendor_metrics_forget(void)
{
	empty(&real);
	empty(&planned);
	real.pmu = arch_host_pmu();
}

static void
load(struct vendor_metrics *metrics)
{
	struct vendor_metric_file file;
	json_t *entries = json_array();
	struct fault fault;

	if (entries == NULL) {
		(void)fail_memory(&fault);
		return;
	}
	for (size_t n = 0; vendor_metric_file(n, &file); n++)
		if (file.core_type > 0)
			continue;
		else if (file.format == VENDOR_LINUX)
			linux_metrics_read(metrics, &file, entries);
		else
			intel_metrics_read(metrics, &file);
	linux_metrics_define(metrics, entries);
	json_decref(entries);
}

const struct vendor_metrics *
vendor_metrics_get(void)
{
	struct arch_pmu pmu = arch_host_pmu();
	struct cache *cache =
	    strcmp(pmu.id, real.pmu.id) == 0 ? &real : &planned;
	unsigned shortages = fault_shortages();
	struct fault fault;

	if (cache->loaded && cache->reloads == data_file_reloads &&
	    strcmp(pmu.id, cache->pmu.id) == 0)
		return (&cache->metrics);
	empty(cache);
	load(&cache->metrics);
	cache->pmu = pmu;
	cache->reloads = data_file_reloads;
	cache->loaded = true;
	if (fault_since(shortages, &fault) == -1)
		empty(cache);
	return (&cache->metrics);
}

void
definitions_free(void)
{
	vendor_metrics_forget();
	definitions_free_own();
}

const char *
definitions_problem(size_t n)
{
	const struct string_list *own = definitions_own_problems();

	if (n < own->count)
		return (own->items[n]);
	return (
	    string_list_at(&vendor_metrics_get()->problems, n - own->count));
}

int
definitions_check(void)
{
	unsigned shortages = fault_shortages();
	struct fault fault;

	(void)vendor_metrics_get();
	if (fault_since(shortages, &fault) == -1) {
		log_error("cannot load the metrics: %s", fault.message);
		return (-1);
	}
	return (definitions_problem(0) != NULL ? -1 : 0);
}

static const struct definition *
first_metric(const struct definition *d)
{
	while (d != NULL && (d->term || d->replaced))
		d = d->next;
	return (d);
}

const struct definition *
definition_next(const struct definition *d)
{
	const struct definition *next =
	    first_metric(d != NULL ? d->next : definition_first_own());

	if (next != NULL || (d != NULL && d->author == AUTHOR_VENDOR))
		return (next);
	return (first_metric(vendor_metrics_get()->first));
}

const struct definition *
definition_find(const char *name)
{
	const struct definition *own = definition_find_own(name, false),
				*vendors;

	if (definition_owns_name(own, name))
		return (own);
	vendors = vendor_find(vendor_metrics_get(), name);
	return (vendors != NULL ? vendors : own);
}

static bool
same_unit(const struct definition *a, const struct definition *b)
{
	if (a->unit == NULL || b->unit == NULL)
		return (a->unit == b->unit);
	return (strcmp(a->unit, b->unit) == 0);
}

const struct definition *
definition_next_hidden(
    const struct definition *hiding, const struct definition *after)
{
	const struct definition *d;

	if (after->author != AUTHOR_VENDOR)
		return (NULL);
	for (d = after->next; d != NULL; d = d->next)
		if (syntax_same(d->name, hiding->name) && same_unit(d, hiding))
			return (d);
	d = definition_find_own(hiding->name, false);
	return (d != NULL && same_unit(d, hiding) ? d : NULL);
}
