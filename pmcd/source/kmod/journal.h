/* SPDX-License-Identifier: BSD-2-Clause */

/* Hands the module's log to the ledgers and plans that it concerns. */

#ifndef PMCD_SOURCE_KMOD_JOURNAL_H
#define PMCD_SOURCE_KMOD_JOURNAL_H

void journal_drain(void);

#endif
