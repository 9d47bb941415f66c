/* SPDX-License-Identifier: BSD-2-Clause */

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "events/catalogue.h"
#include "events/format.h"
#include "events/generic.h"
#include "proto/value.h"

#define DOUBTS_MAX 6 /* each costs a search of the catalogues */

/*
 * The cheap ones come first, so that common names load no catalogue.  And a:b
 * is a tracepoint only if it is nothing else.
 */
static resolver *const resolvers[] = { software_resolve, breakpoint_resolve,
	ibs_resolve, core_resolve, pmu_resolve, pmu_resolve_alias,
	vendor_resolve, tracepoint_resolve };

/* Whether the catalogues have the event, and with a word, that unit mask. */
static int
look_up(const char *head, const char *word)
{
	char name[2 * EVENT_TEXT_MAX];
	const struct lookup lookup = { x86_host(), 0, name };
	struct x86_event event;
	struct fault fault;
	int found;

	snprintf(name, sizeof(name), "%s.%s", head, word);
	found = catalogue_find(&lookup, &event, &fault);
	return (found == -1 && fault.kind != FAULT_UNKNOWN_EVENT ? 1 : found);
}

/*
 * Marks the words that could be modifiers but are unit masks of this event, as
 * in L2_RQSTS:M:E:S:I.  Words in lower case are always modifiers.
 */
static int
find_masks(struct phrase *phrase, struct fault *fault)
{
	uint64_t config;
	uint32_t type;
	int doubts = 0;

	for (size_t i = 0; i < phrase->count && !phrase->slashes; i++) {
		struct part *part = &phrase->parts[i];

		if (part->kind != PART_WORD || part->value != NULL ||
		    !isupper((unsigned char)part->key[0]) ||
		    query_is_mask(part) || software_knows(phrase->head) ||
		    generic_find(phrase->head, false, &type, &config) ||
		    format_raw(phrase->head, false, &config))
			continue;
		if (++doubts > DOUBTS_MAX)
			return (fail(fault, FAULT_BAD_EVENT,
			    "\"%.160s\" has more than %d words that may be modifiers or unit masks; write modifiers in one word, and masks after dots",
			    phrase->text, DOUBTS_MAX));
		if (look_up(phrase->head, part->key) == 1)
			part->kind = PART_MASK;
	}
	return (0);
}

static int
resolve(const struct query *query, struct event_list *list, struct fault *fault)
{
	char name[EVENT_TEXT_MAX];

	for (size_t i = 0; i < nitems(resolvers); i++) {
		int found;

		/* A known event with an unknown mask is no tracepoint. */
		if (resolvers[i] == tracepoint_resolve &&
		    query->mask_count == 1 &&
		    (strchr(query->head, '.') != NULL ||
			look_up(query->head, query->masks[0]) != 0))
			break;
		found = resolvers[i](query, list, fault);
		if (found != 0)
			return (found == 1 ? 0 : -1);
	}
	if (query->slashes && query->term_count > 0 &&
	    strchr(query->head, '.') == NULL)
		return (fail(fault, FAULT_UNKNOWN_EVENT,
		    "there is no PMU or event \"%.100s\" on this machine; "
		    "\"pmcctl events\" lists them",
		    query->head));
	strlcpy(name, query->head, sizeof(name));
	for (size_t i = 0; i < query->mask_count; i++) {
		strlcat(name, ":", sizeof(name));
		strlcat(name, query->masks[i], sizeof(name));
	}
	return (suggest(name, query->tracing, fault));
}

static unsigned
new_group(const struct event_list *list)
{
	for (size_t i = list->count; i > 0; i--)
		if (list->specs[i - 1].group != 0)
			return (list->specs[i - 1].group + 1);
	return (1);
}

/* Binds the events from the given one on.  One weak member weakens all. */
static int
make_group(struct event_list *list, size_t first, struct fault *fault)
{
	unsigned group = new_group(list);
	bool weak = false;

	if (list->count - first > GROUP_MAX)
		return (fail(fault, FAULT_BAD_EVENT,
		    "the group of \"%.100s\" comes to %zu events, and a group "
		    "holds at most %d; split it",
		    list->specs[first].name, list->count - first, GROUP_MAX));
	for (size_t i = first; i < list->count; i++)
		weak |= list->specs[i].weak;
	for (size_t i = first; i < list->count; i++) {
		list->specs[i].group = group;
		list->specs[i].weak = weak;
	}
	return (0);
}

static int
add_item(struct event_list *list, const struct item *item, bool tracing,
    struct fault *fault)
{
	size_t first = list->count;
	struct phrase phrase;
	struct query query;

	for (size_t i = 0; i < item->count; i++) {
		if (syntax_phrase(item->events[i], &phrase, fault) == -1 ||
		    find_masks(&phrase, fault) == -1 ||
		    query_build(&query, &phrase, item->letters, list->sampling,
			fault) == -1)
			return (-1);
		query.tracing = tracing;
		if (resolve(&query, list, fault) == -1)
			return (-1);
	}
	return (item->braces ? make_group(list, first, fault) : 0);
}

int
event_parse(struct event_list *list, const char *text, bool tracing,
    struct fault *fault)
{
	unsigned shortages = fault_shortages();
	size_t before = list->count;
	struct item item;
	int result = 0;

	while (result == 0 && text != NULL)
		if (syntax_item(&text, &item, fault) == -1 ||
		    add_item(list, &item, tracing, fault) == -1)
			result = -1;
	if (fault_since(shortages, fault) == 0 && result == 0)
		return (0);
	event_list_truncate(list, before);
	return (-1);
}
