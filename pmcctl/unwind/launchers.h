/* SPDX-License-Identifier: BSD-2-Clause */

/* The code of a C library that calls main(), or a new thread's function. */

#ifndef PMCCTL_UNWIND_LAUNCHERS_H
#define PMCCTL_UNWIND_LAUNCHERS_H

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

enum launcher_kind {
	LAUNCHER_OF_MAIN,
	LAUNCHER_OF_THREADS,
	LAUNCHER_KINDS
};

/* All zero if the library has none. */
struct launchers {
	struct launcher {
		uint64_t exported, exported_end; /* the function beside it */
		uint64_t start, end;		 /* the code around that */
	} kinds[LAUNCHER_KINDS];
};

void launchers_find(struct launchers *, Elf *);
bool launchers_hold(const struct launchers *, uint64_t address);

#endif
