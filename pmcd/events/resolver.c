/* SPDX-License-Identifier: BSD-2-Clause */

/* What all resolvers do with a query: check it, and add its event to a list. */

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "events/resolver.h"

void
query_join_masks(const struct query *query, const char *name,
    const char *separator, char text[EVENT_TEXT_MAX])
{
	strlcpy(text, name, EVENT_TEXT_MAX);
	for (size_t i = 0; i < query->mask_count; i++) {
		strlcat(text, separator, EVENT_TEXT_MAX);
		strlcat(text, query->masks[i], EVENT_TEXT_MAX);
	}
}

struct event_spec *
query_add(const struct query *query, struct event_list *list, const char *name,
    struct fault *fault)
{
	struct event_spec *specs, *spec;

	if (list->count >= EVENT_LIST_MAX) {
		fault_set(fault, FAULT_LIMIT,
		    "a request may name at most %d events; split it",
		    EVENT_LIST_MAX);
		return (NULL);
	}
	if (query->label != NULL || name == NULL)
		name = query->label != NULL ? query->label : query->text;
	specs = reallocarray(list->specs, list->count + 1, sizeof(*specs));
	if (specs != NULL) {
		list->specs = specs;
		spec = memset(&specs[list->count], 0, sizeof(*spec));
		spec->name = strdup(name);
	}
	if (specs == NULL || spec->name == NULL) {
		(void)fail_memory(fault);
		return (NULL);
	}
	list->count++;
	spec->scale = 1;
	spec->weak = query->weak;
	spec->rate = query->rate;
	spec->modes_named = (query->flags & ENC_MODES) != 0;
	spec->encoding.flags =
	    query->flags | (spec->modes_named ? 0 : ENC_MODES);
	return (spec);
}

unsigned
event_new_group(const struct event_list *list)
{
	unsigned highest = 0;

	for (size_t i = 0; i < list->count; i++)
		if (list->specs[i].group > highest)
			highest = list->specs[i].group;
	return (highest + 1);
}

int
query_no_masks(const struct query *query, struct fault *fault)
{
	if (query->mask_count == 0)
		return (0);
	return (query_fail(query, fault,
	    "%.40s has no modifier or unit mask \"%.40s\"; modifiers "
	    "are u k h I G H D W",
	    query->head, query->masks[0]));
}

int
query_no_terms(const struct query *query, struct fault *fault)
{
	if (query->term_count > 0)
		return (query_fail(query, fault,
		    "%.40s has no term \"%.40s\"; remove it", query->head,
		    query->terms[0].key));
	return (query_no_masks(query, fault));
}

int
query_unsupported(
    struct event_spec *spec, struct fault *fault, const char *format, ...)
{
	va_list ap;
	int length;

	free(spec->unsupported);
	va_start(ap, format);
	length = vasprintf(&spec->unsupported, format, ap);
	va_end(ap);
	if (length != -1)
		return (0);
	spec->unsupported = NULL;
	return (fail_memory(fault));
}
