/* SPDX-License-Identifier: BSD-2-Clause */

/* A growing list of strings. */

#include <stdlib.h>
#include <string.h>

#include "events/string_list.h"

int
string_list_add(struct string_list *list, const char *name)
{
	char **items =
	    reallocarray(list->items, list->count + 1, sizeof(*items));

	if (items == NULL)
		return (-1);
	list->items = items;
	if ((items[list->count] = strdup(name)) == NULL)
		return (-1);
	list->count++;
	return (0);
}

void
string_list_free(struct string_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i]);
	free(list->items);
	*list = (struct string_list){ 0 };
}

const char *
string_list_at(const struct string_list *list, size_t n)
{
	return (n < list->count ? list->items[n] : NULL);
}
