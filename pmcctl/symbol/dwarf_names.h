/* SPDX-License-Identifier: BSD-2-Clause */

/* Gives the names of the functions and files that DWARF describes. */

#ifndef PMCCTL_SYMBOL_DWARF_NAMES_H
#define PMCCTL_SYMBOL_DWARF_NAMES_H

#include <elfutils/libdw.h>

#include "pmcctl/symbol/search.h"

/*
 * Takes a function or an inlined call.  The function is NULL if it has no name.
 * The cache is a HASH_OF(struct names) that lasts no longer than the DWARF.
 */
struct names names_of_die(
    struct search *, struct hash_table *cache, Dwarf_Die *unit, Dwarf_Die *);

/* Returns the profile's copy of a unit's file name, which may be NULL. */
const char *source_of_unit(struct search *, Dwarf_Die *unit, const char *name);

#endif
