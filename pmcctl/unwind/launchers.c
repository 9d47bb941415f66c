/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Finds where a C library calls main() and threads' functions.  The functions
 * that do so are static, and so have no symbols in a stripped library.  But
 * each shares a source file with an exported function, and lies between that
 * and the exported functions on either side.
 */

#include <sys/param.h>

#include <string.h>

#include "pmcctl/symbol/search.h"
#include "pmcctl/unwind/launchers.h"

static void
find_exported(void *arg, const GElf_Sym *symbol, const char *name)
{
	static const struct {
		const char *name;
		enum launcher_kind kind;
	} known[] = {
		{ "__libc_start_main", LAUNCHER_OF_MAIN },
		{ "__libc_start1", LAUNCHER_OF_MAIN }, /* FreeBSD */
		{ "pthread_create", LAUNCHER_OF_THREADS },
	};
	struct launchers *launchers = arg;

	for (size_t i = 0; i < nitems(known); i++)
		if (strcmp(name, known[i].name) == 0)
			launchers->kinds[known[i].kind] =
			    (struct launcher){ symbol->st_value,
				    symbol->st_value + symbol->st_size, 0,
				    UINT64_MAX };
}

static void
stop_at_neighbour(void *arg, const GElf_Sym *symbol, const char *name)
{
	struct launcher *launcher = arg;

	(void)name;
	if (GELF_ST_BIND(symbol->st_info) == STB_LOCAL)
		return;
	if (symbol->st_value < launcher->exported)
		launcher->start =
		    MAX(launcher->start, symbol->st_value + symbol->st_size);
	else if (symbol->st_value >= launcher->exported_end)
		launcher->end = MIN(launcher->end, symbol->st_value);
}

void
launchers_find(struct launchers *launchers, Elf *elf)
{
	*launchers = (struct launchers){ 0 };
	elf_each_function(elf, find_exported, launchers);
	for (size_t i = 0; i < LAUNCHER_KINDS; i++)
		elf_each_function(elf, stop_at_neighbour, &launchers->kinds[i]);
}

bool
launchers_hold(const struct launchers *launchers, uint64_t address)
{
	const struct launcher *of_main = &launchers->kinds[LAUNCHER_OF_MAIN];
	const struct launcher *of_threads =
	    &launchers->kinds[LAUNCHER_OF_THREADS];

	if (address >= of_main->start && address < of_main->end)
		return (true);
	/* pthread_create() itself runs in the thread that called it. */
	return (address >= of_threads->start && address < of_threads->end &&
	    (address < of_threads->exported ||
		address >= of_threads->exported_end));
}
