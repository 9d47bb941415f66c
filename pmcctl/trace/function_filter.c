/* SPDX-License-Identifier: BSD-2-Clause */

/* Turns the patterns of -F and -N into the addresses that the hooks compare. */

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "pmcctl/symbol/demangle.h"
#include "pmcctl/symbol/symbols.h"
#include "pmcctl/trace/function_filter.h"

struct pattern {
	const char *text;
	enum filter_action action;
	bool matched;
};

struct matcher {
	struct filter *filter;
	struct hash_table actions; /* by address */
};

static void
add(struct filter *filter, const struct words *words, enum filter_action action)
{
	for (size_t i = 0; i < words->count; i++) {
		filter->patterns = grow(
		    filter->patterns, filter->count, sizeof(struct pattern));
		filter->patterns[filter->count++] =
		    (struct pattern){ words->items[i], action, false };
	}
}

void
filter_init(struct filter *filter, const struct options *options)
{
	*filter = (struct filter){ .debug_dir = options->debug_dir };
	add(filter, &options->included, FILTER_INCLUDE);
	add(filter, &options->excluded, FILTER_EXCLUDE);
}

void
filter_finish(struct filter *filter)
{
	for (size_t i = 0; i < filter->count; i++)
		if (!filter->patterns[i].matched)
			complain(
			    "no function matches \"%s\"; it needs a symbol "
			    "in a program or library that ran",
			    filter->patterns[i].text);
	free(filter->patterns);
}

/* A function matches by its short name or its full one.  Exclusion wins. */
static void
match_rules(void *arg, uint64_t address, const char *symbol)
{
	struct matcher *matcher = arg;
	struct filter *filter = matcher->filter;
	struct demangled name = demangle(symbol);
	char *bare = must(strndup(name.full, strcspn(name.full, "(")));

	for (size_t i = 0; i < filter->count; i++) {
		struct pattern *pattern = &filter->patterns[i];
		uint32_t key = (uint32_t)address, *action;

		if (strcmp(pattern->text, name.full) != 0 &&
		    strcmp(pattern->text, name.brief) != 0 &&
		    fnmatch(pattern->text, name.brief, 0) != 0 &&
		    fnmatch(pattern->text, bare, 0) != 0)
			continue;
		pattern->matched = true;
		action = hash_at(&matcher->actions, &key, sizeof(key));
		if (*action != FILTER_EXCLUDE)
			*action = pattern->action;
	}
	free(bare);
	demangled_free(&name);
}

static int
by_address(const void *left, const void *right)
{
	return (ORDER(((const struct rule *)left)->address,
	    ((const struct rule *)right)->address));
}

struct rule *
filter_rules(struct filter *filter, struct profile *profile, uint32_t object,
    size_t *count)
{
	struct matcher matcher = { filter, HASH_OF(uint32_t) };
	struct hash_table *actions = &matcher.actions;
	struct rule *rules;

	symbols_each(profile, object, filter->debug_dir, match_rules, &matcher);
	*count = actions->count;
	rules = must(calloc(*count + 1, sizeof(*rules)));
	for (uint32_t id = 0; id < *count; id++)
		rules[id] =
		    (struct rule){ *(const uint32_t *)hash_key(actions, id),
			    *(uint32_t *)hash_value(actions, id) };
	sort(rules, *count, sizeof(*rules), by_address);
	hash_free(actions);
	return (rules);
}
