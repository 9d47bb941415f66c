/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_INSTALL_GATHER_H
#define PMCCTL_INSTALL_GATHER_H

#include "pmcctl/install/store.h"

/* The files that are ready to be installed.  It starts zeroed but for cpu. */
struct gathering {
	const char *cpu; /* as the maps name it */
	char *stages[STORE_KINDS];
	size_t files[STORE_KINDS]; /* how many each has, besides its map */
};

/*
 * Copies files into the open store's hidden folders, and checks them: all that
 * a folder has, or the CPU's from a URL, or with NULL from their makers.  Dies
 * unless it gets some, and all of them are sound.
 */
void gather(struct gathering *, const char *folder_or_url);

#endif
