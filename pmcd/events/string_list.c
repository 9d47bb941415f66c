/* SPDX-License-Identifier: BSD-2-Clause */

#include <stdlib.h>
#include <string.h>

#include "events/string_list.h"
#include "base/log.h"

#define PROBLEMS_MAX 32

int
string_list_add(struct string_list *names, const char *name)
{
	char **items =
	    reallocarray(names->items, names->count + 1, sizeof(*items));

	if (items == NULL)
		return (-1);
	names->items = items;
	if ((items[names->count] = strdup(name)) == NULL)
		return (-1);
	names->count++;
	return (0);
}

void
string_list_free(struct string_list *names)
{
	for (size_t i = 0; i < names->count; i++)
		free(names->items[i]);
	free(names->items);
	*names = (struct string_list){ 0 };
}

const char *
string_list_at(const struct string_list *names, size_t n)
{
	return (n < names->count ? names->items[n] : NULL);
}

void
names_report(struct string_list *problems, const char *problem)
{
	if (problems->count == PROBLEMS_MAX)
		return;
	if (problems->count == PROBLEMS_MAX - 1)
		problem = "the files have more mistakes than these";
	log_warn("%s", problem);
	(void)string_list_add(problems, problem);
}
