/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Prometheus takes a series' first sample for its baseline, so increase() would
 * leave out all that a new cgroup did before its first scrape.  A new row is
 * therefore served as zero until each server has had it once.  All servers get
 * the same answer, since one that had a zero after a count would take it for a
 * reset, and nothing tells for sure which requests come from the same server.
 *
 * A server is known by its connection, which may be any address that is unique.
 */

#ifndef PMCCTL_EXPORT_NEW_ROWS_H
#define PMCCTL_EXPORT_NEW_ROWS_H

#include <jansson.h>
#include <stdbool.h>

/* A server that has not scraped for this long is no longer waited for. */
#define SERVER_PATIENCE_S 120

/* Notes a server's scrape, given the sessions of the daemon's reply. */
void new_rows_note_scrape(const void *connection, const json_t *sessions);

/*
 * Takes a row of that scrape, or an element of a reading's list of cgroups, and
 * returns whether to serve it as zero.
 */
bool new_rows_has(const json_t *row);

/* Stops waiting for a server, whose connection has closed. */
void new_rows_forget(const void *connection);

#endif
