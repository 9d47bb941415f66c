/* SPDX-License-Identifier: BSD-2-Clause */

/* Finds the rows of cgroups that some Prometheus server has yet to scrape. */

#include <sys/queue.h>

#include "pmcctl/base/util.h"
#include "pmcctl/export/new_rows.h"
#include "pmcctl/text/reply_fields.h"

/* A public reading may be this old. */
#define READING_AGE_NS NS_PER_S

/* What one scrape had. */
struct scrape {
	int64_t time;  /* 0 before the first */
	double newest; /* the highest epoch so far; a later row's is higher */
	json_t *uncounted; /* has a key for each row that had no value */
};

struct server {
	TAILQ_ENTRY(server) link;
	const void *connection;
	struct scrape last;
};

/* The one that scraped longest ago comes first. */
static TAILQ_HEAD(, server) servers = TAILQ_HEAD_INITIALIZER(servers);

/* Every server has had the rows of the first of these.  It only moves on. */
static struct scrape common, latest;

static void
assign(struct scrape *to, const struct scrape *from)
{
	json_incref(from->uncounted);
	json_decref(to->uncounted);
	*to = *from;
}

static char *
key_of(const json_t *row)
{
	return (formatted("%s %s", member_text(row, "epoch", ""),
	    member_text(row, "event", "")));
}

/* A row can get a new epoch and keep its total, but it is then too old. */
bool
new_rows_has(const json_t *row)
{
	bool was_uncounted;
	char *key;

	if (common.time == 0 || json_object_get(row, "cgroup") == NULL ||
	    member_number(row, "elapsed_ns") >
		(double)(latest.time - common.time + READING_AGE_NS))
		return (false);
	key = key_of(row);
	was_uncounted = json_object_get(common.uncounted, key) != NULL;
	free(key);
	return (was_uncounted || member_number(row, "epoch") > common.newest);
}

static void
note_row(const json_t *row)
{
	double epoch = member_number(row, "epoch");

	if (epoch > latest.newest)
		latest.newest = epoch;
	if (json_is_null(json_object_get(row, "value"))) {
		char *key = key_of(row);

		json_object_set_new(latest.uncounted, key, json_true());
		free(key);
	}
}

static void
note_rows(const json_t *sessions)
{
	const json_t *session, *row;
	size_t i, j;

	json_decref(latest.uncounted);
	latest.uncounted = must(json_object());
	json_array_foreach(sessions, i, session) {
		const json_t *reading = json_object_get(session, "reading");

		json_array_foreach(json_object_get(reading, "counts"), j, row)
			if (json_object_get(row, "cgroup") != NULL)
				note_row(row);
	}
}

static void
remove_server(struct server *server)
{
	TAILQ_REMOVE(&servers, server, link);
	json_decref(server->last.uncounted);
	free(server);
}

void
new_rows_forget(const void *connection)
{
	struct server *server;

	TAILQ_FOREACH(server, &servers, link)
		if (server->connection == connection)
			break;
	if (server != NULL)
		remove_server(server);
}

void
new_rows_note_scrape(const void *connection, const json_t *sessions)
{
	int64_t now = monotonic_ns();
	struct server *server, *next;

	for (server = TAILQ_FIRST(&servers); server != NULL &&
	     now - server->last.time > SERVER_PATIENCE_S * NS_PER_S;
	     server = next) {
		next = TAILQ_NEXT(server, link);
		remove_server(server);
	}
	assign(&common, server != NULL ? &server->last : &latest);
	latest.time = now;
	note_rows(sessions);

	new_rows_forget(connection);
	server = must(calloc(1, sizeof(*server)));
	server->connection = connection;
	assign(&server->last, &latest);
	TAILQ_INSERT_TAIL(&servers, server, link);
}
