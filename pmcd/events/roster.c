/* SPDX-License-Identifier: BSD-2-Clause */

#include <errno.h>
#include <stdlib.h>

#include "events/roster.h"
#include "os/machine.h"

static struct roster roster;
static uint64_t expiry;

static void
clear(void)
{
	for (size_t i = 0; roster.events != NULL && i < roster.pmus.count; i++)
		string_list_free(&roster.events[i]);
	free(roster.events);
	roster.events = NULL;
	string_list_free(&roster.pmus);
}

const struct roster *
roster_get(void)
{
	if (machine_now() < expiry)
		return (&roster);
	clear();
	if (tree_list(TREE_PMUS, NULL, NULL, &roster.pmus) == -1 &&
	    !tree_absent())
		return (NULL);
	roster.events = calloc(roster.pmus.count + 1, sizeof(*roster.events));
	if (roster.events == NULL)
		return (NULL);
	for (size_t i = 0; i < roster.pmus.count; i++)
		if (tree_list(TREE_PMUS, roster.pmus.items[i], "events",
			&roster.events[i]) == -1 &&
		    !tree_absent())
			return (NULL);
	expiry = machine_now() + NS_PER_S;
	return (&roster);
}
