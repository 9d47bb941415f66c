/* SPDX-License-Identifier: BSD-2-Clause */

/* Counters within a program that did not ask for them, and must not notice. */

#ifndef LIBPMCD_IMPLICIT_CONN_H
#define LIBPMCD_IMPLICIT_CONN_H

struct pmcd_self;

/* pmcd_self_open(), on the process's one connection, which it makes. */
struct pmcd_self *libpmcd_implicit_open(
    const char *address, const char *events);

/* For the child of a fork, at once. */
void libpmcd_implicit_forked(void);

#endif
