/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The search for the names of one object.  A profile has few addresses and an
 * object many symbols, so the addresses are sorted and the symbols stream past.
 */

#ifndef PMCCTL_SYMBOL_SEARCH_H
#define PMCCTL_SYMBOL_SEARCH_H

#include <gelf.h>

#include "pmcctl/profile/profile.h"

struct search {
	struct profile *profile;
	struct object *object;
	const char *debug_dir;
	struct frame **frames; /* by address */
	size_t count;
};

/* The index of the first frame at or above an address; count if none is. */
size_t search_from(const struct search *, uint64_t address);

/* The profile's copy of a symbol's name, demangled and without its version. */
const char *search_name(const struct search *, const char *symbol);

/* Each returns why frames may be left without a name, or NULL. */
const char *search_file(struct search *);
const char *search_vdso(struct search *);
const char *search_kernel(struct search *);
const char *search_jit(struct search *);

/* Names frames from SHT_SYMTAB or SHT_DYNSYM.  False if that is absent. */
bool elf_name_functions(struct search *, Elf *, GElf_Word type);

/* Calls back with each function in either table. */
void elf_each_function(
    Elf *, void (*)(void *, uint64_t address, const char *symbol), void *);

/* Gives the name "[plt]" to the stubs that lead to other libraries. */
void elf_name_stubs(struct search *, Elf *);

/* Finds frames' source lines.  False if the image has no DWARF data. */
bool elf_name_lines(struct search *, Elf *);

#endif
