/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Where stat shows parts of its target apart, each has a session.  One more, on
 * the whole target, keeps the time and tells of the target's end.
 */

#ifndef PMCCTL_STAT_PARTS_H
#define PMCCTL_STAT_PARTS_H

#include <jansson.h>

#include "pmcctl/base/options.h"

struct part {
	struct pmcd_session *session;
	json_t *labels;	 /* members for each of its rows */
	json_t *reading; /* only while the readings are being joined */
	struct pmcd_reading *newest, *printed;
	struct pmcd_reading *sent; /* the latest from its subscription */
	bool ended;		   /* so that one is its last */
};

struct parts {
	const struct options *options;
	struct part *items;
	size_t count, ended;

	/* Adds the rows to show of one list, "counts" or "metrics". */
	void (*join)(json_t *rows, const struct parts *, const char *list);
};

/*
 * Opens a session that is not yet started, and takes ownership of the spec and
 * the labels.  This and the next two fail as libpmcd does, without complaining.
 */
int parts_add(
    struct parts *, struct pmcd *, struct pmcd_spec *, json_t *labels);

/* Starts or stops the sessions. */
int parts_switch(struct parts *, bool on);

/*
 * Given a reading of the whole target, returns one that has the parts' rows
 * instead.
 */
struct pmcd_reading *parts_read(
    struct parts *, const struct pmcd_reading *whole, unsigned flags);

void parts_each_session(const struct parts *,
    void (*visit)(struct pmcd *, const struct pmcd_session *), struct pmcd *);
void parts_take_notification(struct parts *, const struct pmcd_message *);

/* Whether every part's subscription has brought its last reading. */
bool parts_have_ended(const struct parts *);

/*
 * Like parts_read(), but from those last readings, marked as partial for the
 * reason.  Returns NULL if one is missing.
 */
struct pmcd_reading *parts_salvage(
    struct parts *, const struct pmcd_reading *whole, const char *reason);

/* For a join: returns a row of a part's reading, with its labels, or NULL. */
json_t *part_row(const struct part *, const char *list, size_t index);

/* Frees the sessions, and closes them unless the daemon is lost. */
void parts_close(struct parts *, bool lost);

#endif
