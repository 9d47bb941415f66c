/* SPDX-License-Identifier: BSD-2-Clause */

/* Gathers counts into rows by event and CPU, over one run or several. */

#include <sys/param.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/stat/rows.h"

struct merge {
	struct rows *rows;
	size_t known; /* how many rows there were before this reading */
	bool *filled; /* which of those it has added to */
	size_t next;  /* the likeliest, as runs list their events alike */
};

static void
visit_part(const struct pmcd_count *count, unsigned view, count_visitor *visit,
    void *arg)
{
	const struct pmcd_count *part = NULL;

	if ((view & VIEW_LAP) != 0)
		part = pmcd_count_lap(count);
	else if ((view & VIEW_RECENT) != 0)
		part = pmcd_count_recent(count);
	visit(arg, part != NULL ? part : count);
}

static void
visit_row(const struct pmcd_count *count, unsigned view, count_visitor *visit,
    void *arg)
{
	const struct pmcd_count *part;
	size_t cpus = 0;

	while ((view & VIEW_PER_CPU) != 0 &&
	    (part = pmcd_count_per_cpu(count, cpus)) != NULL) {
		visit_part(part, view, visit, arg);
		cpus++;
	}
	if (cpus == 0)
		visit_part(count, view, visit, arg);
}

void
view_each(const struct pmcd_reading *reading, unsigned view,
    count_visitor *visit, void *arg)
{
	const struct pmcd_count *count;

	for (size_t i = 0; (count = pmcd_reading_count(reading, i)) != NULL;
	     i++)
		visit_row(count, view, visit, arg);
	for (size_t i = 0; (count = pmcd_reading_metric(reading, i)) != NULL;
	     i++)
		visit_row(count, view, visit, arg);
}

static struct row *
find_row(struct merge *merge, const struct pmcd_count *count)
{
	const char *cgroup = pmcd_count_cgroup(count);
	const char *thread = pmcd_count_thread(count);
	const char *area = pmcd_count_area(count);

	for (size_t tries = 0; tries < merge->known; tries++) {
		size_t i = merge->next++ % merge->known;
		struct row *row = &merge->rows->items[i];

		if (!merge->filled[i] && row->cpu == pmcd_count_cpu(count) &&
		    row->metric == pmcd_count_is_metric(count) &&
		    row->narrowed == pmcd_count_narrowed(count) &&
		    strcmp(row->cgroup, cgroup != NULL ? cgroup : "") == 0 &&
		    strcmp(row->thread, thread != NULL ? thread : "") == 0 &&
		    strcmp(row->area, area != NULL ? area : "") == 0 &&
		    strcmp(row->event, pmcd_count_event(count)) == 0) {
			merge->filled[i] = true;
			return (row);
		}
	}
	return (NULL);
}

static struct row *
new_row(struct rows *rows, const struct pmcd_count *count)
{
	const char *unit = pmcd_count_unit(count);
	const char *cgroup = pmcd_count_cgroup(count);
	const char *thread = pmcd_count_thread(count);
	const char *area = pmcd_count_area(count);
	struct row *row;

	rows->items = grow(rows->items, rows->count, sizeof(*rows->items));
	row = &rows->items[rows->count++];
	row->event = must(strdup(pmcd_count_event(count)));
	row->unit = must(strdup(unit != NULL ? unit : ""));
	row->cgroup = must(strdup(cgroup != NULL ? cgroup : ""));
	row->thread = must(strdup(thread != NULL ? thread : ""));
	row->area = must(strdup(area != NULL ? area : ""));
	row->scale = pmcd_count_scale(count);
	row->cpu = pmcd_count_cpu(count);
	row->metric = pmcd_count_is_metric(count);
	row->level = pmcd_count_level(count);
	row->narrowed = pmcd_count_narrowed(count);
	return (row);
}

/* A metric's bound may be unknown, and its error then has no limit. */
static void
add_metric(struct row *row, const struct pmcd_count *count)
{
	double value, low, high;

	if (!pmcd_count_real(count, PMCD_VALUE, &value))
		return;
	stats_add(&row->value, value);
	row->runs_over += pmcd_count_is_over(count);
	if (pmcd_count_real(count, PMCD_LOW, &low) &&
	    pmcd_count_real(count, PMCD_HIGH, &high))
		stats_add(&row->margin, MAX(value - low, high - value));
}

static void
add_count(void *arg, const struct pmcd_count *count)
{
	const char *reason = pmcd_count_reason(count);
	struct merge *merge = arg;
	struct row *row = find_row(merge, count);
	uint64_t value, low, high, ns;

	if (row == NULL)
		row = new_row(merge->rows, count);
	row->runs++;
	if (pmcd_count_state(count) > row->state ||
	    (pmcd_count_state(count) == row->state && row->reason == NULL)) {
		row->state = pmcd_count_state(count);
		free(row->reason);
		row->reason = reason != NULL ? must(strdup(reason)) : NULL;
	}
	if (row->metric)
		add_metric(row, count);
	if (row->cgroup[0] != '\0' && (ns = pmcd_count_elapsed_ns(count)) > 0)
		stats_add(&row->elapsed_ns, ns);
	if (pmcd_count_get(count, PMCD_ENABLED_NS, &ns))
		stats_add(&row->enabled_ns, ns);
	if (pmcd_count_get(count, PMCD_RUNNING_NS, &ns))
		stats_add(&row->running_ns, ns);
	if (!pmcd_count_get(count, PMCD_VALUE, &value))
		return;
	stats_add(&row->value, value);
	if (pmcd_count_get(count, PMCD_LOW, &low) && low <= value &&
	    pmcd_count_get(count, PMCD_HIGH, &high) && high >= value)
		stats_add(&row->margin, MAX(value - low, high - value));
}

void
rows_add(struct rows *rows, const struct pmcd_reading *reading, unsigned view)
{
	struct merge merge = { .rows = rows,
		.known = rows->count,
		.filled = must(calloc(rows->count + 1, sizeof(bool))) };

	view_each(reading, view, add_count, &merge);
	free(merge.filled);
}

void
rows_clear(struct rows *rows)
{
	for (size_t i = 0; i < rows->count; i++) {
		free(rows->items[i].event);
		free(rows->items[i].unit);
		free(rows->items[i].cgroup);
		free(rows->items[i].thread);
		free(rows->items[i].area);
		free(rows->items[i].reason);
	}
	free(rows->items);
	*rows = (struct rows){ 0 };
}

bool
row_has_value(const struct row *row)
{
	return (row->value.count > 0);
}

long double
row_value(const struct row *row)
{
	return (row->value.mean * row->scale);
}

int
row_decimals(const struct row *row)
{
	long double size = fabsl(row_value(row));
	int decimals = 2;

	if (!row->metric)
		return (row->scale < 1 ? 2 : 0);
	/* Three significant digits at least. */
	while (size > 0 && size < 1 && decimals < 9) {
		size *= 10;
		decimals++;
	}
	return (decimals);
}

double
row_share_measured(const struct row *row)
{
	if (row->enabled_ns.mean <= 0)
		return (1);
	return ((double)(row->running_ns.mean / row->enabled_ns.mean));
}

double
row_elapsed(const struct row *row, const struct stats *session)
{
	if (row->elapsed_ns.count == 0)
		return ((double)session->mean);
	return ((double)row->elapsed_ns.mean / NS_PER_S);
}

bool
rows_share_place(const struct row *a, const struct row *b)
{
	return (a->cpu == b->cpu && strcmp(a->area, b->area) == 0 &&
	    strcmp(a->thread, b->thread) == 0 &&
	    strcmp(a->cgroup, b->cgroup) == 0);
}

const char *
row_suffix(const struct row *row)
{
	/* The letters that are modifiers to perf. */
	static const char modifiers[] = "ukhIGHpPSDWeb";
	const char *colon = strrchr(row->event, ':');

	if (!row->narrowed)
		return ("");
	if (strchr(row->event, '/') != NULL ||
	    (colon != NULL && colon[1 + strspn(colon + 1, modifiers)] == '\0'))
		return ("u");
	return (":u");
}
