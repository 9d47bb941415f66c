/* SPDX-License-Identifier: BSD-2-Clause */

/* The process-wide connection that regions and pmcctl's hook count through. */

#ifndef LIBPMCD_IMPLICIT_CONN_H
#define LIBPMCD_IMPLICIT_CONN_H

struct pmcd_self;

/* Calls pmcd_self_open() on that connection, which it makes if need be. */
struct pmcd_self *libpmcd_implicit_open(
    const char *address, const char *events);

/* The child of a fork must call this at once. */
void libpmcd_implicit_forked(void);

#endif
