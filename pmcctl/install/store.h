/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The folder into which event files are installed.  Each kind of files is in a
 * hidden folder, to which a link with the kind's name leads.  New files go into
 * a new hidden folder, and one rename(2) then replaces the link.  All failures
 * are fatal.
 */

#ifndef PMCCTL_INSTALL_STORE_H
#define PMCCTL_INSTALL_STORE_H

#include <stdbool.h>
#include <stddef.h>

enum store_kind {
	STORE_INTEL,
	STORE_LINUX_X86,
	STORE_LINUX_ARM,
	STORE_KINDS
};

extern const char *const store_kind_names[STORE_KINDS];

/*
 * Makes the folder if need be, and locks it.  At exit, every hidden folder that
 * no link leads to is removed, even one that a killed pmcctl left.
 */
void store_open(const char *folder);

/* Makes an empty hidden folder, and returns its path, for free(3). */
char *store_stage(void);

/* Writes a file below that, with the folders on its way. */
void store_write(const char *stage, const char *name, const char *, size_t);
bool store_is_staged(const char *stage, const char *name);

/* Whether the files that are installed now include this one. */
bool store_is_installed(enum store_kind, const char *name);

/* Returns where an installed file would be, for free(3). */
char *store_installed_path(enum store_kind, const char *name);

/* Installs the hidden folder of each kind that has one. */
void store_commit(char *const stages[STORE_KINDS]);

#endif
