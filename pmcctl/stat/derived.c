/* SPDX-License-Identifier: BSD-2-Clause */

/* Computes the ratio or rate that stat shows beside a count by default. */

#include <string.h>
#include <strings.h>

#include "pmcctl/base/util.h"
#include "pmcctl/stat/derived.h"

#define CLOCK "task-clock" /* in nanoseconds */

static const struct {
	const char *alias, *name;
} aliases[] = {
	{ "branch-instructions", "branches" },
	{ "cpu-clock", CLOCK },
	{ "cpu-cycles", "cycles" },
	{ "idle-cycles-backend", "stalled-cycles-backend" },
	{ "idle-cycles-frontend", "stalled-cycles-frontend" },
};

static const struct ratio {
	const char *event, *per;
	struct derived derived;
} ratios[] = {
	{ "cycles", CLOCK, { 0, 3, false, "GHz", "GHz" } },
	{ "instructions", "cycles",
	    { 0, 2, false, "per cycle", "insn per cycle" } },
	{ "branch-misses", "branches",
	    { 0, 2, true, "missed", "of all branches" } },
	{ "cache-misses", "cache-references",
	    { 0, 2, true, "missed", "of all cache refs" } },
	{ "L1-dcache-load-misses", "L1-dcache-loads",
	    { 0, 2, true, "missed", "of all L1-dcache accesses" } },
	{ "L1-icache-load-misses", "L1-icache-loads",
	    { 0, 2, true, "missed", "of all L1-icache accesses" } },
	{ "LLC-load-misses", "LLC-loads",
	    { 0, 2, true, "missed", "of all LL-cache accesses" } },
	{ "dTLB-load-misses", "dTLB-loads",
	    { 0, 2, true, "missed", "of all dTLB cache accesses" } },
	{ "iTLB-load-misses", "iTLB-loads",
	    { 0, 2, true, "missed", "of all iTLB cache accesses" } },
	{ "stalled-cycles-frontend", "cycles",
	    { 0, 2, true, "of cycles", "frontend cycles idle" } },
	{ "stalled-cycles-backend", "cycles",
	    { 0, 2, true, "of cycles", "backend cycles idle" } },
};

static const struct derived cpus_busy = { 0, 3, false, "CPUs",
	"CPUs utilized" };

/* Each is a thousand times the last. */
static const struct derived rates[] = {
	{ 0, 1, false, "/s", "/sec" },
	{ 0, 1, false, "K/s", "K/sec" },
	{ 0, 1, false, "M/s", "M/sec" },
	{ 0, 1, false, "G/s", "G/sec" },
};

static const char *
modifiers_of(const struct row *row)
{
	return (row->event + strcspn(row->event, ":"));
}

/* As the daemon does, this ignores case and takes "_" for "-". */
static bool
is_named(const struct row *row, const char *name)
{
	const char *p = row->event;

	for (; *name != '\0'; p++, name++)
		if (strncasecmp(p, name, 1) != 0 &&
		    !(*p == '_' && *name == '-'))
			return (false);
	return (p == modifiers_of(row));
}

static bool
is_event(const struct row *row, const char *name)
{
	for (size_t i = 0; i < nitems(aliases); i++)
		if (is_named(row, aliases[i].alias))
			return (strcmp(aliases[i].name, name) == 0);
	return (is_named(row, name));
}

/* A ratio from a partial count would look complete, so none is given. */
static bool
is_whole(const struct row *row)
{
	return (
	    !row->metric && row_has_value(row) && row->state <= PMCD_ESTIMATED);
}

static bool
same_modes(const struct row *a, const struct row *b)
{
	return (a->narrowed == b->narrowed &&
	    strcmp(modifiers_of(a), modifiers_of(b)) == 0);
}

/* The counts of one cgroup lie together. */
static double
find_denominator(const struct rows *rows, const struct row *row,
    const char *name, bool any_mode)
{
	const struct row *other = row, *end = rows->items + rows->count;

	if (*row->cgroup == '\0')
		other = rows->items;
	while (
	    other > rows->items && strcmp(other[-1].cgroup, row->cgroup) == 0)
		other--;
	for (; other < end && strcmp(other->cgroup, row->cgroup) == 0;
	     other++) {
		if (rows_share_place(row, other) && is_whole(other) &&
		    is_event(other, name) &&
		    (any_mode || same_modes(row, other)))
			return ((double)other->value.mean);
	}
	return (0);
}

static bool
divide(const struct row *row, double by, const struct derived *kind,
    struct derived *derived)
{
	*derived = *kind;
	if (!is_whole(row) || by <= 0)
		return (false);
	derived->value =
	    (double)row->value.mean / by * (kind->percent ? 100 : 1);
	/* Misses can outnumber accesses, as when prefetches miss too. */
	return (!kind->percent || derived->value <= 100);
}

bool
derived_ratio(const struct rows *rows, const struct row *row, double elapsed,
    struct derived *derived)
{
	if (is_event(row, CLOCK))
		return (divide(row, elapsed * NS_PER_S, &cpus_busy, derived));
	for (const struct ratio *r = ratios; r < ratios + nitems(ratios); r++)
		if (is_event(row, r->event))
			return (divide(row,
			    find_denominator(rows, row, r->per, false),
			    &r->derived, derived));
	return (false);
}

bool
derived_rate(const struct row *row, double seconds, struct derived *derived)
{
	if (*row->unit != '\0')
		return (false);
	for (size_t i = 0; i < nitems(rates); i++) {
		if (!divide(row, seconds, &rates[i], derived))
			return (false);
		if (derived->value < 1000)
			break;
		seconds *= 1000;
	}
	return (true);
}

bool
derived_is_utilization(const struct row *row)
{
	return (is_event(row, CLOCK));
}

double
derived_cpu_time(const struct rows *rows, const struct row *row)
{
	return (find_denominator(rows, row, CLOCK, true) / NS_PER_S);
}
