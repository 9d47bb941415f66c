/* SPDX-License-Identifier: BSD-2-Clause */

/* Sessions whose thread reads them by itself: the method self.open. */

#ifndef PMCD_METHOD_SELF_H
#define PMCD_METHOD_SELF_H

#include "method/table.h"

/* Regroups the events, so that one system call reads all of a source's. */
int self_arrange(struct event_list *, struct fault *);

#endif
