/* SPDX-License-Identifier: BSD-2-Clause */

/* Asks the daemon for what a page needs. */

#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/client/connection.h"
#include "pmcctl/export/new_rows.h"
#include "pmcctl/export/prometheus.h"
#include "pmcctl/export/readings.h"
#include "pmcctl/export/reply_tree.h"
#include "pmcctl/export/series.h"

/* What to ask the daemon for. */
struct query {
	bool per_cpu, recent, standing;
};

/* The result lasts until the next call. */
static const json_t *
try_call(const struct options *options, struct query query)
{
	char params[96];

	snprintf(params, sizeof(params),
	    "{\"daemon\":true,\"readings\":true%s%s%s}",
	    query.per_cpu ? ",\"per_cpu\":true" : "",
	    query.recent ? ",\"recent\":true" : "",
	    query.standing ? ",\"standing\":true" : "");
	return (connection_try_load(
	    options, "session.list", params, reply_tree_load));
}

/*
 * Asks for less after a refusal, or returns false.  Users' public sessions must
 * not crowd out the standing ones, and an older daemon has no recent windows.
 */
static bool
reduce(struct query *query)
{
	bool too_large = strcmp(pmcd_error_name(), "limit") == 0;

	if (too_large && !query->standing)
		query->standing = true;
	else if (query->recent &&
	    (too_large || strcmp(pmcd_error_name(), "invalid-params") == 0))
		query->recent = false;
	else
		return (false);
	return (true);
}

struct prometheus_page
prometheus_scrape(
    const struct options *options, bool per_cpu, const void *server)
{
	struct query query = { .per_cpu = per_cpu };
	const struct bytes *page;
	const json_t *list;
	bool up;

	for (int i = RECENT_RATE; i < FAMILIES; i++)
		query.recent |= !series_is_excluded((enum family)i);
	while ((list = try_call(options, query)) == NULL && reduce(&query))
		continue;
	up = list != NULL;
	series_add_count(UP, up);
	if (up && server != NULL)
		new_rows_note_scrape(server, json_object_get(list, "sessions"));
	if (up) {
		series_add_count(OMITTED, query.standing);
		readings_to_series(options, list, server != NULL);
	}
	page = series_finish_page();
	return ((struct prometheus_page){ (char *)page->data, page->size, up });
}
