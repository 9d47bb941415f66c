/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Parses a list of events: offers each to the resolvers in turn, and binds the
 * members of groups.  Also lists what every known name resolves to.
 */

#include <assert.h>
#include <ctype.h>
#include <string.h>

#include "events/arch.h"
#include "events/data_file.h"
#include "events/filter.h"
#include "events/search.h"
#include "events/sysfs_format.h"
#include "events/vendor/uncore.h"
#include "proto/value.h"

#define AMBIGUOUS_MAX 6 /* each costs a search of the catalogues */
#define EVENTS_PER_STEP 8

struct search {
	const char *pattern;
	bool tracing;
	event_visitor *visit;
	void *argument;
};

/*
 * The cheap resolvers come first, so that common names load no catalogue.
 * Tracepoints come after all, because a:b may also be an event and its unit
 * mask.
 */
static event_resolver *const resolvers[] = { software_resolve,
	breakpoint_resolve, arch_resolve_sampling, arch_resolve_core,
	pmu_resolve, pmu_resolve_alias, arch_resolve_vendor, uncore_resolve };

/*
 * Marks the words that could be modifiers but are unit masks of this event, as
 * in L2_RQSTS:M:E:S:I.  Words in lower case are always modifiers.
 */
static int
find_masks(struct parsed_event *parsed, struct fault *fault)
{
	uint64_t config;
	uint32_t type;
	int ambiguous = 0;

	for (size_t i = 0; i < parsed->count && !parsed->slashes; i++) {
		struct part *part = &parsed->parts[i];

		if (part->kind != PART_WORD || part->value != NULL ||
		    !isupper((unsigned char)part->key[0]) ||
		    modifiers_is_mask(part) ||
		    software_find(parsed->head) != -1 ||
		    generic_find(parsed->head, false, &type, &config) ||
		    format_raw(parsed->head, false, &config))
			continue;
		if (++ambiguous > AMBIGUOUS_MAX)
			return (fail(fault, FAULT_BAD_EVENT,
			    "\"%.160s\" has more than %d words that may be modifiers or unit masks; write modifiers in one word, and masks after dots",
			    parsed->text, AMBIGUOUS_MAX));
		if (arch_find_mask(parsed->head, part->key) == 1 ||
		    uncore_has_mask(parsed->head, part->key))
			part->kind = PART_MASK;
	}
	return (0);
}

/*
 * Returns 0, -1 or RESOLVE_AGAIN.  The query's events begin at first, for it
 * may have added some already.
 */
static int
resolve(const struct query *query, struct event_list *list, size_t first,
    struct fault *fault)
{
	char name[EVENT_TEXT_MAX];
	int found = 0;

	for (size_t i = 0;
	     i < nitems(resolvers) && found == 0 && query->glob->part == 0; i++)
		found = resolvers[i](query, list, fault);
	/* A known event with an unknown mask is no tracepoint. */
	if (found == 0 && query->mask_count == 1 &&
	    strchr(query->head, '.') == NULL &&
	    (query->glob->part > 0 ||
		arch_find_mask(query->head, query->masks[0]) == 0))
		found = tracepoint_resolve(query, list, fault);
	if (found == -1 || found == RESOLVE_AGAIN)
		return (found);
	if (list->count > first && query->filter != NULL &&
	    filter_of(&list->specs[first].encoding) == NULL)
		return (query_fail(
		    query, fault, "only a tracepoint can have a filter"));
	if (list->count > first)
		return (0);
	if (query->slashes && query->term_count > 0 &&
	    strchr(query->head, '.') == NULL)
		return (fail(fault, FAULT_UNKNOWN_EVENT,
		    "there is no PMU or event \"%.100s\" on this machine; "
		    "\"pmcctl events\" lists them",
		    query->head));
	query_join_masks(query, query->head, ":", name);
	return (search_unknown_event(name, query->tracing, fault));
}

/* Whether a query that has failed here might succeed on another host. */
static bool
depends_on_host(const struct query *query, const struct fault *fault)
{
	uint64_t config;
	uint32_t type;

	if (fault->kind != FAULT_BAD_EVENT)
		return (fault->kind == FAULT_UNKNOWN_EVENT ||
		    fault->kind == FAULT_UNSUPPORTED);
	return (software_find(query->head) == -1 &&
	    !generic_find(query->head, false, &type, &config));
}

/* Replaces what a failed query has added with one unsupported event. */
static int
add_absent(const struct query *query, struct event_list *list, size_t first,
    struct fault *fault)
{
	struct event_spec *spec;

	event_list_truncate(list, first);
	if ((spec = query_add(query, list, NULL, fault)) == NULL)
		return (-1);
	spec->encoding.class = EVENT_PMU;
	spec->encoding.codes[0].type = TYPE_NONE;
	return (query_unsupported(spec, fault, "%s", fault->message));
}

/* The kernel keeps a group to one PMU: one core type, or one instance. */
static bool
may_share_group(const struct event_spec *a, const struct event_spec *b)
{
	if (a->sum_name != NULL && b->sum_name != NULL)
		return (strcmp(a->pmu, b->pmu) == 0);
	return (a->encoding.class != EVENT_CORE ||
	    b->encoding.class != EVENT_CORE ||
	    encoding_core_types(&a->encoding) ==
		encoding_core_types(&b->encoding));
}

/* Makes a group of the ungrouped events from first on that may share one. */
static int
take_members(
    struct event_list *list, size_t first, bool weak, struct fault *fault)
{
	struct event_spec *members[GROUP_MAX];
	unsigned group = event_new_group(list);
	size_t size = 0;

	for (size_t i = first; i < list->count; i++) {
		struct event_spec *spec = &list->specs[i];
		bool joins = spec->group == 0;

		for (size_t m = 0; m < size && joins; m++)
			joins = may_share_group(members[m], spec);
		if (!joins)
			continue;
		if (size == GROUP_MAX)
			return (fail(fault, FAULT_BAD_EVENT,
			    "the group of \"%.100s\" comes to %zu events, and a "
			    "group holds at most %d; split it",
			    list->specs[first].name, size + list->count - i,
			    GROUP_MAX));
		members[size++] = spec;
		spec->group = group;
		spec->weak = weak;
	}
	return (0);
}

/* Groups the events from the given one on.  One weak member makes all weak. */
static int
make_groups(struct event_list *list, size_t first, struct fault *fault)
{
	bool weak = false;

	assert(first < list->count);
	if (arch_lead_group(list, first, fault) == -1)
		return (-1);
	for (size_t i = first; i < list->count; i++)
		weak |= list->specs[i].weak;
	for (size_t i = first; i < list->count; i++)
		if (list->specs[i].group == 0 &&
		    take_members(list, i, weak, fault) == -1)
			return (-1);
	return (0);
}

void
event_parser_free(struct event_parser *parser)
{
	walk_free(&parser->glob);
	parser->glob = (struct walk){ 0 };
}

/* Resolves the next event of a list, or some of a glob, and steps over it. */
static int
take_event(struct event_parser *parser, struct event_list *list, bool tracing,
    struct fault *fault)
{
	const char *after = parser->rest;
	struct parsed_event parsed;
	struct query query;
	struct item item;
	int result;

	if (parser->glob.part == 0)
		parser->event_first = list->count;
	if (parser->member == 0)
		parser->item_first = parser->event_first;
	if (syntax_next_item(&after, &item, fault) == -1 ||
	    syntax_parse_event(item.events[parser->member], &parsed, fault) ==
		-1 ||
	    find_masks(&parsed, fault) == -1 ||
	    modifiers_build_query(
		&query, &parsed, item.letters, list->sampling, fault) == -1)
		return (-1);
	query.tracing = tracing;
	query.listing = parser->listing;
	query.glob = &parser->glob;
	if ((result = resolve(&query, list, parser->event_first, fault)) ==
	    RESOLVE_AGAIN)
		return (0);
	event_parser_free(parser);
	if (result == -1 && list->lenient && depends_on_host(&query, fault))
		result = add_absent(&query, list, parser->event_first, fault);
	if (result == -1 || ++parser->member < item.count)
		return (result);
	parser->member = 0;
	parser->rest = after;
	if (parser->loose)
		return (0);
	return (item.braces ?
		make_groups(list, parser->item_first, fault) :
		arch_lead_events(list, parser->item_first, fault));
}

static int
parse(struct event_parser parser, struct event_list *list, bool tracing,
    struct fault *fault)
{
	unsigned shortages = fault_shortages();
	size_t before = list->count;
	int result = 0;

	while (result == 0 && parser.rest != NULL)
		result = take_event(&parser, list, tracing, fault);
	event_parser_free(&parser);
	if (fault_since(shortages, fault) == 0 && result == 0)
		return (0);
	event_list_truncate(list, before);
	return (-1);
}

int
event_parse_step(struct event_parser *parser, struct event_list *list,
    const json_t *texts, bool tracing, struct fault *fault)
{
	unsigned shortages = fault_shortages();
	int result = 0;

	if (parser->reloads != data_file_reloads) {
		event_parser_free(parser);
		event_list_free(list);
		*parser = (struct event_parser){ .reloads = data_file_reloads };
	}
	for (int n = 0; n < EVENTS_PER_STEP && result == 0; n++) {
		if (parser->rest == NULL)
			parser->rest = json_string_value(
			    json_array_get(texts, parser->texts++));
		if (parser->rest == NULL)
			break;
		result = take_event(parser, list, tracing, fault);
	}
	if (fault_since(shortages, fault) == -1 || result == -1)
		return (-1);
	return (parser->rest != NULL || parser->texts < json_array_size(texts));
}

int
event_parse(struct event_list *list, const char *text, bool tracing,
    struct fault *fault)
{
	return (
	    parse((struct event_parser){ .rest = text }, list, tracing, fault));
}

int
event_parse_loose(struct event_list *list, const char *text, bool tracing,
    struct fault *fault)
{
	return (parse((struct event_parser){ .rest = text, .loose = true },
	    list, tracing, fault));
}

static void
visit_match(const struct event_info *row, void *argument)
{
	const struct search *search = argument;
	struct event_info info = *row;
	struct event_list list = { .sampling = true };
	struct fault fault;
	struct event_spec refused = { .scale = 1,
		.unsupported = fault.message };

	if (search->pattern != NULL &&
	    !search_matches(search->pattern, row->name) &&
	    !search_matches(search->pattern, row->alias) &&
	    !search_matches(search->pattern, row->description))
		return;
	/* A name that cannot be used as it stands is listed with the reason. */
	info.spec =
	    parse((struct event_parser){ .rest = row->name, .listing = true },
		&list, search->tracing, &fault) == 0 ?
	    list.specs :
	    &refused;
	search->visit(&info, search->argument);
	event_list_free(&list);
}

bool
event_list_step(struct walk *walk, const char *pattern, event_visitor *visit,
    void *argument)
{
	struct search search = { pattern, walk->tracing, visit, argument };

	return (walk_step(walk, visit_match, &search));
}
