/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_SYMBOL_SYMBOLS_H
#define PMCCTL_SYMBOL_SYMBOLS_H

#include "pmcctl/profile/profile.h"

/*
 * Looks on this machine for what the profile lacks, and in the folder unless
 * that is NULL.  It uses only what it can tell is the code that ran.
 */
void symbols_find(struct profile *, const char *debug_dir);

/* Notes each object that lacks names, or that has changed since it got them. */
void symbols_explain(struct profile *);

#endif
