/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The search for the names of one object.  A profile has few addresses and an
 * object many symbols, so the addresses are sorted and the symbols stream past.
 * A frame keeps any name or line that it already has.
 */

#ifndef PMCCTL_SYMBOL_SEARCH_H
#define PMCCTL_SYMBOL_SEARCH_H

#include "pmcctl/symbol/binary.h"
#include "pmcctl/symbol/demangle.h"

struct search {
	struct profile *profile;
	struct object *object;
	const char *debug_dir;
	struct frame **frames; /* by address */
	size_t count;
	bool offline; /* no server may be asked, as a recording is under way */
};

/* The profile's copies of a function's names, as a frame has them. */
struct names {
	const char *function, *full_name;
};

/* The index of the first frame at or above an address; count if none is. */
size_t search_from(const struct search *, uint64_t address);

/* Whether any frame is without a function, or without a source line. */
bool search_lacks_names(const struct search *);
bool search_lacks_lines(const struct search *);

/* Frees the names that it is given. */
struct names search_names(const struct search *, struct demangled);

void frame_set_function(
    struct frame *, struct names, uint64_t start, uint64_t size);

/* Keeps the first reason why the object's debug sections cannot be read. */
void search_note_debug(struct search *, const char *why);

/* Each returns why frames may be left without a name, or NULL. */
const char *search_file(struct search *);
const char *search_vdso(struct search *);
const char *search_kernel(struct search *);
const char *search_jit(struct search *);

/* Names frames from the symbols with a size in SHT_SYMTAB or SHT_DYNSYM. */
void elf_name_functions(struct search *, Elf *, GElf_Word type);

/*
 * Names frames from the symbols without a size.  "code" is the image that has
 * .eh_frame, and has been through elf_bound_functions().
 */
void elf_name_labels(struct search *, Elf *, Elf *code, GElf_Word type);

/* Calls back with each function in either table. */
void elf_each_function(
    Elf *, void (*)(void *, const GElf_Sym *, const char *symbol), void *);

/* Gives nameless frames the bounds that their functions have in .eh_frame. */
void elf_bound_functions(struct search *, Elf *);

/* Calls back with the range of each function in .eh_frame. */
void elf_each_range(
    Elf *, void (*)(void *, uint64_t start, uint64_t size), void *);

/* Gives names such as "puts@plt" to the stubs that lead to other libraries. */
void elf_name_stubs(struct search *, Elf *);

/* Finds functions, lines and inlined calls in a Go program's own tables. */
void elf_name_go(struct search *, Elf *);

/* Finds lines and inlined calls in DWARF.  It alters the image in memory. */
void elf_name_lines(struct search *, const struct binary *);

#endif
