/* SPDX-License-Identifier: BSD-2-Clause */

/* Makes the debug sections of a file ready to be read, however it packs them.
 */

#ifndef PMCCTL_SYMBOL_DEBUG_SECTIONS_H
#define PMCCTL_SYMBOL_DEBUG_SECTIONS_H

#include <elfutils/libdw.h>

#include "pmcctl/symbol/search.h"

struct debug_sections {
	Dwarf *dwarf; /* NULL if there is none that can be read */
	void **buffers;
	size_t nbuffers;
};

/*
 * Opens the sections that names and lines need.  The image in memory loses the
 * others.  The search gets a note if they cannot be read.
 */
void debug_sections_open(struct debug_sections *, struct search *, Elf *);
void debug_sections_close(struct debug_sections *);

/* The symbols that Fedora and others leave in .gnu_debugdata. */
struct mini_debug {
	Elf *elf; /* NULL if there are none */
	char *image;
};

/* Returns -1 if the section is there, but cannot be read. */
int mini_debug_open(struct mini_debug *, Elf *);
void mini_debug_close(struct mini_debug *);

#endif
