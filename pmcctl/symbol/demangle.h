/* SPDX-License-Identifier: BSD-2-Clause */

/* Turns the symbols of C++ and Rust into the names that their source has. */

#ifndef PMCCTL_SYMBOL_DEMANGLE_H
#define PMCCTL_SYMBOL_DEMANGLE_H

/* Both are for free(3).  They are equal for a symbol that is not mangled. */
struct demangled {
	char
	    *brief; /* without parameters or long lists of template arguments */
	char *full;
};

/* The symbol's version, which follows an "@", is left out. */
struct demangled demangle(const char *symbol);

/* The same for a C++ name that is not mangled. */
struct demangled demangle_plain(const char *name);

/* The same for a Go name, which has its type arguments in square brackets. */
struct demangled demangle_go(const char *name);

void demangled_free(struct demangled *);

#endif
