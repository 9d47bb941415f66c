/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Adds regions to a reading.  For --json they become members of it.  For --csv
 * and -x they become rows, with names that no event has.
 */

#include <stdlib.h>
#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/stat/printer.h"
#include "pmcctl/text/escape.h"

static const char *const extent_names[EXTENTS] = { "inclusive", "exclusive" };

static json_t *
count_if(bool known, uint64_t count)
{
	return (known ? text_json_count(count) : json_null());
}

static json_t *
make_row(const char *event, enum pmcd_state state, uint64_t value,
    uint64_t enabled_ns, uint64_t running_ns)
{
	return (must(json_pack("{ss, ss, so, so, so, so, so, so}", "event",
	    event, "state", pmcd_state_name(state), "value",
	    count_if(state <= PMCD_PARTIAL, value), "low",
	    count_if(state <= PMCD_PARTIAL, value), "high",
	    count_if(state == PMCD_EXACT, value), "raw", text_json_count(value),
	    "enabled_ns", text_json_count(enabled_ns), "running_ns",
	    text_json_count(running_ns))));
}

/* The session's own row gives the name and the unit. */
static json_t *
event_row(const struct regions *regions, const struct region *region,
    unsigned column, enum extent extent, const struct pmcd_count *count)
{
	const struct region_cell *cell = &region->cells[column];
	const char *reason;
	enum pmcd_state state = region_state(regions, region, column, &reason);
	json_t *row;

	if (pmcd_count_state(count) == PMCD_UNSUPPORTED) {
		state = PMCD_UNSUPPORTED;
		reason = pmcd_count_reason(count);
	}
	row = make_row(pmcd_count_event(count), state, cell->value[extent],
	    cell->enabled_ns, cell->running_ns);
	json_object_set_new(
	    row, "probe", text_json_count(cell->overhead[extent]));
	if (reason != NULL)
		json_object_set_new(row, "reason", json_string(reason));
	if (pmcd_count_unit(count) != NULL) {
		json_object_set_new(
		    row, "unit", json_string(pmcd_count_unit(count)));
		json_object_set_new(
		    row, "scale", json_real(pmcd_count_scale(count)));
	}
	if (pmcd_count_narrowed(count))
		json_object_set_new(row, "narrowed", json_true());
	return (row);
}

static json_t *
describe_extent(const struct regions *regions, const struct region *region,
    enum extent extent, const struct pmcd_reading *reading)
{
	json_t *rows = must(json_array());

	for (unsigned c = 1; c < regions->columns; c++)
		json_array_append_new(rows,
		    event_row(regions, region, c, extent,
			pmcd_reading_count(reading, c - 1)));
	return (must(json_pack("{so, so, so}", "time_ns",
	    count_if(region->calls > 0, region->cells[0].value[extent]),
	    "probe_ns", text_json_count(region->cells[0].overhead[extent]),
	    "counts", rows)));
}

static json_t *
describe_region(const struct regions *regions, const struct region *region,
    const struct pmcd_reading *reading)
{
	json_t *path = must(json_array()), *json;

	for (const struct region *r = region; r->parent != NULL; r = r->parent)
		json_array_insert_new(path, 0, json_string(r->name));
	json = must(json_pack("{ss, so, so*, sI, so, so, so}", "region",
	    region->name, "path", path, "tid",
	    region->tid != 0 ? json_integer(region->tid) : NULL, "threads",
	    (json_int_t)region->threads, "calls",
	    text_json_count(region->calls), "unended",
	    text_json_count(region->unended), "unbegun",
	    text_json_count(region->unmatched_ends)));
	for (int extent = 0; extent < EXTENTS; extent++)
		json_object_set_new(json, extent_names[extent],
		    describe_extent(
			regions, region, (enum extent)extent, reading));
	return (json);
}

static json_t *
describe_overhead(
    const struct regions *regions, const struct pmcd_reading *reading)
{
	json_t *costs = must(json_array());

	for (unsigned c = 1; c < regions->columns; c++) {
		const struct pmcd_count *count =
		    pmcd_reading_count(reading, c - 1);

		json_array_append_new(costs,
		    json_pack("{ss, so}", "event", pmcd_count_event(count),
			"value",
			count_if(pmcd_count_state(count) != PMCD_UNSUPPORTED,
			    regions->cost[c])));
	}
	return (must(json_pack("{so, so, so, so*, ss*}", "time_ns",
	    text_json_count(regions->cost[0]), "counts", costs, "lost",
	    text_json_count(regions->lost), "damaged",
	    regions->damaged ? json_true() : NULL, "reason",
	    regions->failure)));
}

/* The daemon's own text stays as it is, and the members go before its end. */
static char *
with_members(const struct regions *regions, const struct pmcd_reading *reading)
{
	const char *text = pmcd_reading_json(reading);
	json_t *list = must(json_array()), *members;
	char *added, *whole;

	for (const struct region *r = &regions->root;
	     (r = regions_next(r)) != NULL;)
		json_array_append_new(
		    list, describe_region(regions, r, reading));
	members = must(json_pack("{so, so}", "regions", list, "probe",
	    describe_overhead(regions, reading)));
	added =
	    must(json_dumps(members, JSON_COMPACT | JSON_REAL_PRECISION(15)));
	whole = formatted("%.*s,%s", (int)strlen(text) - 1, text, added + 1);
	json_decref(members);
	free(added);
	return (whole);
}

/* Under -I a region's row comes with the last lap, and so is its own lap. */
static void
append_row(json_t *rows, const char *prefix, const char *extent, json_t *row)
{
	json_object_set_new(row, "event",
	    json_sprintf("%s:%s%s%s", prefix, extent,
		*extent != '\0' ? ":" : "",
		json_string_value(json_object_get(row, "event"))));
	json_object_set_new(row, "lap", json_copy(row));
	json_array_append_new(rows, row);
}

static void
append_number(json_t *rows, const char *prefix, const char *extent,
    const char *name, uint64_t value)
{
	append_row(
	    rows, prefix, extent, make_row(name, PMCD_EXACT, value, 1, 1));
}

static char *
make_prefix(const struct region *region)
{
	char *path = region_path(region);
	char *longer = region->tid != 0 ?
	    formatted(REGION_ROW_PREFIX "%d:%s", (int)region->tid, path) :
	    formatted(REGION_ROW_PREFIX "%s", path);

	free(path);
	return (longer);
}

static void
append_region(json_t *rows, const struct regions *regions,
    const struct region *region, const struct pmcd_reading *reading)
{
	char *prefix = make_prefix(region);

	append_number(rows, prefix, "", "calls", region->calls);
	if (region->unended > 0)
		append_number(rows, prefix, "", "unended", region->unended);
	if (region->unmatched_ends > 0)
		append_number(
		    rows, prefix, "", "unbegun", region->unmatched_ends);
	for (int e = 0; e < EXTENTS && region->calls > 0; e++) {
		append_number(rows, prefix, extent_names[e], "time_ns",
		    region->cells[0].value[e]);
		for (unsigned c = 1; c < regions->columns; c++)
			append_row(rows, prefix, extent_names[e],
			    event_row(regions, region, c, (enum extent)e,
				pmcd_reading_count(reading, c - 1)));
	}
	free(prefix);
}

static char *
with_rows(const struct regions *regions, const struct pmcd_reading *reading)
{
	json_t *json = must(json_loads(pmcd_reading_json(reading), 0, NULL));
	json_t *rows = json_object_get(json, "counts");
	char *whole;

	for (const struct region *r = &regions->root;
	     (r = regions_next(r)) != NULL;)
		append_region(rows, regions, r, reading);
	append_number(rows, "probe", "", "time_ns", regions->cost[0]);
	if (regions->lost > 0)
		append_number(rows, "probe", "", "lost", regions->lost);
	whole = must(json_dumps(json, JSON_COMPACT));
	json_decref(json);
	return (whole);
}

struct pmcd_reading *
regions_add(
    struct printer *printer, int region_shm, struct pmcd_reading *reading)
{
	struct regions *regions = &printer->regions;
	char *text;

	regions_read_shm(
	    region_shm, regions, printer->options->regions_by_thread);
	if (regions->columns == 0)
		return (reading);
	regions_match_events(regions, reading);
	if (printer->format == &format_table) {
		pmcd_reading_free(printer->region_events);
		printer->region_events =
		    must(pmcd_reading_parse(pmcd_reading_json(reading)));
		return (reading);
	}
	text = (printer->options->json ? with_members : with_rows)(
	    regions, reading);
	regions_clear(regions);
	pmcd_reading_free(reading);
	if ((reading = pmcd_reading_parse(text)) == NULL)
		die("%s", pmcd_error_message());
	free(text);
	return (reading);
}
