/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_SYMBOL_SYMBOLS_H
#define PMCCTL_SYMBOL_SYMBOLS_H

#include "pmcctl/profile/profile.h"

/*
 * Looks on this machine for what the profile lacks, and in the folder unless
 * that is NULL.  It uses only what it can tell is the code that ran.
 */
void symbols_find(struct profile *, const char *debug_dir);

/* Looks now, asking no server, for the objects whose ids are true in the array.
 */
void symbols_find_some(struct profile *, const char *debug_dir, const bool *);

/* Calls back with the address and the symbol of each function of a file. */
void symbols_each(struct profile *, uint32_t object, const char *debug_dir,
    void (*)(void *, uint64_t address, const char *symbol), void *);

/* Notes each object that lacks names, or that has changed since it got them. */
void symbols_explain(struct profile *);

#endif
