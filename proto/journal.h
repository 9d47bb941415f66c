/* SPDX-License-Identifier: BSD-2-Clause */

/* Logging to systemd's journal through standard error. */

#ifndef PROTO_JOURNAL_H
#define PROTO_JOURNAL_H

#include <stdbool.h>

/*
 * Whether standard error leads to the journal, which takes a syslog priority
 * such as <4> at the start of a line.
 */
bool proto_stderr_is_journal(void);

#endif
