/* SPDX-License-Identifier: BSD-2-Clause */

/* The endpoint that Prometheus scrapes. */

#ifndef PMCCTL_EXPORT_HTTP_H
#define PMCCTL_EXPORT_HTTP_H

#include "pmcctl/base/options.h"

#define HTTP_DEFAULT_ADDRESS "127.0.0.1:9763"

/* Returns at SIGINT or SIGTERM. */
void http_serve(const struct options *);

#endif
