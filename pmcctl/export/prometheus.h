/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_EXPORT_PROMETHEUS_H
#define PMCCTL_EXPORT_PROMETHEUS_H

#include "pmcctl/base/options.h"

struct prometheus_page {
	const char *text; /* lasts until the next is made */
	size_t length;
	bool up; /* if not, connection_failure() says why */
};

/*
 * Asks the daemon for its sessions, and returns the page.  The last argument is
 * the connection of a Prometheus server, or NULL for any other reader.  A
 * server's page has the counts of new cgroups at zero; new_rows.h says why.
 */
struct prometheus_page prometheus_scrape(
    const struct options *, bool per_cpu, const void *server);

/* Serves the page over HTTP, and returns at SIGINT or SIGTERM. */
void http_serve(const struct options *);

#endif
