/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The tables from which a Go program prints its own stack traces.  They have
 * every function, line and inlined call, and stripping leaves them in.
 */

#ifndef PMCCTL_SYMBOL_GO_TABLES_H
#define PMCCTL_SYMBOL_GO_TABLES_H

#include "pmcctl/symbol/binary.h"

/* The releases of Go in which the tables changed. */
enum go_version {
	GO_1_16,
	GO_1_18,
	GO_1_20
};

struct go_tables {
	enum go_version version;
	size_t word;	  /* the size of a pointer */
	unsigned quantum; /* of which each instruction's size is a multiple */
	uint64_t count;	  /* of functions */
	uint64_t text;	  /* the address to which their starts are relative */

	/* Each runs from the start of a table to the end of its section. */
	Elf_Data names, units, files, values, functions;
	Elf_Data function_data; /* empty if it was not found */
};

/* Returns false if it is not a Go program, or is older than Go 1.16. */
bool go_tables_find(struct go_tables *, Elf *);

/* A function's place in the code, and in the table of functions. */
struct go_function {
	uint64_t start, size;
	uint64_t fields; /* where its entry goes on after the start address */
};

/* The index is below "count".  Functions are in the order of their starts. */
struct go_function go_function_at(const struct go_tables *, uint64_t index);

/* Returns a size of 0 if no function has the name. */
struct go_function go_function_named(const struct go_tables *, const char *);

#endif
