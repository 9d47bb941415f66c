/* SPDX-License-Identifier: BSD-2-Clause */

/* Walks and frees the list of events in a request. */

#include <stdlib.h>

#include "core/event_list.h"

void
event_list_truncate(struct event_list *list, size_t count)
{
	while (list->count > count) {
		struct event_spec *spec = &list->specs[--list->count];

		free(spec->name);
		free(spec->sum_name);
		free(spec->cpus);
		free(spec->unsupported);
	}
	if (count == 0) {
		free(list->specs);
		list->specs = NULL;
	}
}

void
event_list_free(struct event_list *list)
{
	event_list_truncate(list, 0);
}

bool
event_leads(const struct event_list *list, unsigned index)
{
	unsigned group = list->specs[index].group;

	while (group != 0 && index > 0)
		if (list->specs[--index].group == group)
			return (false);
	return (true);
}

unsigned
event_next_member(const struct event_list *list, unsigned index)
{
	unsigned group = list->specs[index].group;

	while (group != 0 && ++index < list->count)
		if (list->specs[index].group == group)
			return (index);
	return ((unsigned)list->count);
}
