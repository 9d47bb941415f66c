/* SPDX-License-Identifier: BSD-2-Clause */

/* Names from the sections of one ELF image.  Frames keep those they have. */

#ifndef PMCCTL_SYMBOL_ELF_H
#define PMCCTL_SYMBOL_ELF_H

#include <gelf.h>

#include "pmcctl/symbol/search.h"

/* From SHT_SYMTAB or SHT_DYNSYM.  False if the image has no such table. */
bool elf_name_functions(struct search *, Elf *, GElf_Word type);

/* Calls back with each function in either table. */
void elf_each_function(
    Elf *, void (*)(void *, uint64_t address, const char *symbol), void *);

/* Calls the stubs that lead to other libraries "[plt]". */
void elf_name_stubs(struct search *, Elf *);

/* False if the image has no debugging information. */
bool elf_name_lines(struct search *, Elf *);

#endif
