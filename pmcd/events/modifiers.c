/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Interprets an event's modifiers, terms and qualifiers, in perf's, libpfm4's
 * or pmcstat's spelling, and so makes a query of a parsed event.
 */

#include <assert.h>
#include <string.h>

#include "events/resolver.h"
#include "proto/value.h"

#define UNSAMPLED "is for sampling, and pmcd does not implement it"
#define MISSING "is not implemented"

/* This refusal, unlike the others, does not apply to a sampled event. */
static const char sampling_only[] =
    "is for sampling, and this event is being counted";

/* perf's modifiers. */
static const struct letter {
	char letter;
	uint32_t flag;
	const char *meaning, *refusal;
} letters[] = {
	{ .letter = 'u', .flag = ENC_USER },
	{ .letter = 'k', .flag = ENC_KERNEL },
	{ .letter = 'h', .flag = ENC_HYPERVISOR },
	{ .letter = 'I', .flag = ENC_NOT_IDLE },
	{ .letter = 'G', .flag = ENC_GUEST_ONLY },
	{ .letter = 'H', .flag = ENC_HOST_ONLY },
	{ .letter = 'D', .flag = ENC_PINNED },
	{ .letter = 'W' },
	{ 'p', ENC_PRECISE_ONE, "precise", sampling_only },
	{ .letter = 'P', .flag = ENC_MOST_PRECISE },
	{ 'S', 0, "read on sample", UNSAMPLED },
	{ 'b', 0, "BPF aggregation", MISSING },
	{ 'R', 0, "retire latency", MISSING },
	{ 'X', 0, "do not regroup", MISSING },
	{ 'e', 0, "exclusive to perf, edge to libpfm4",
	    "is ambiguous; pmcd has no exclusive mode, and edge is :e=1" },
};

#define TERM (1 << PART_TERM)
#define WORD (1 << PART_WORD)
#define QUALIFIER (1 << PART_QUALIFIER)

/* Keys that set a flag, stand for one of perf's terms, or are refused. */
static const struct keyword {
	const char *key;
	int kinds;
	uint32_t flag;
	const char *term, *refusal;
} keywords[] = {
	{ "u", WORD, .flag = ENC_USER },
	{ "k", WORD, .flag = ENC_KERNEL },
	{ "usr", QUALIFIER, .flag = ENC_USER },
	{ "os", QUALIFIER, .flag = ENC_KERNEL },
	{ "h", WORD, .flag = ENC_HOST_ONLY },
	{ "mh", WORD, .flag = ENC_HOST_ONLY },
	{ "g", WORD, .flag = ENC_GUEST_ONLY },
	{ "mg", WORD, .flag = ENC_GUEST_ONLY },
	{ "pinned", WORD, .flag = ENC_PINNED },
	{ "e", WORD, .term = "edge" },
	{ "i", WORD, .term = "inv" },
	{ "c", WORD, .term = "cmask" },
	{ "t", WORD, .term = "any" },
	{ "intx", WORD, .term = "in_tx" },
	{ "intxcp", WORD, .term = "in_tx_cp" },
	{ "fe_thres", WORD, .term = "fe_thres" },
	{ "ldlat", WORD | QUALIFIER, .term = "ldlat" },
	{ "edge", QUALIFIER, .term = "edge" },
	{ "inv", QUALIFIER, .term = "inv" },
	{ "cmask", WORD | QUALIFIER, .term = "cmask" },
	{ "count", QUALIFIER, .term = "cmask" },
	{ "rsp", QUALIFIER, .term = "offcore_rsp" },
	{ "period", TERM | WORD, .refusal = sampling_only },
	{ "freq", TERM | WORD, .refusal = sampling_only },
	{ "time", TERM, .refusal = UNSAMPLED },
	{ "call-graph", TERM, .refusal = UNSAMPLED },
	{ "stack-size", TERM, .refusal = UNSAMPLED },
	{ "precise", WORD, .refusal = sampling_only },
	{ "hw_smpl", WORD, .refusal = UNSAMPLED },
	{ "l3miss", QUALIFIER, .term = "l3miss", .refusal = sampling_only },
	{ "opcount", QUALIFIER, .term = "opcount", .refusal = sampling_only },
	{ "randomize", QUALIFIER, .term = "randomize",
	    .refusal = sampling_only },
	{ "percore", TERM, .refusal = MISSING },
	{ "excl", WORD, .refusal = MISSING },
	{ "cpu", WORD, .refusal = "is not implemented (CPUs are a target)" },
};

static const struct letter *
find_letter(char c)
{
	for (size_t i = 0; i < nitems(letters); i++)
		if (letters[i].letter == c)
			return (&letters[i]);
	return (NULL);
}

static const struct keyword *
find_keyword(const struct part *part)
{
	for (size_t i = 0; i < nitems(keywords); i++)
		if ((keywords[i].kinds & 1 << part->kind) != 0 &&
		    strcasecmp(keywords[i].key, part->key) == 0)
			return (&keywords[i]);
	return (NULL);
}

static bool
is_letters(const struct part *part)
{
	if (part->kind != PART_WORD || part->value != NULL)
		return (false);
	for (const char *p = part->key; *p != '\0'; p++)
		if (find_letter(*p) == NULL)
			return (false);
	return (true);
}

bool
modifiers_is_mask(const struct part *part)
{
	if (part->kind == PART_MASK)
		return (true);
	return (part->kind == PART_WORD && part->value == NULL &&
	    !is_letters(part) && find_keyword(part) == NULL);
}

/* Whether :e means edge, as it does if the event is in libpfm4's spelling. */
static bool
e_is_edge(const struct parsed_event *parsed)
{
	if (parsed->slashes)
		return (false);
	for (size_t i = 0; i < parsed->count; i++)
		if (parsed->parts[i].value != NULL ||
		    modifiers_is_mask(&parsed->parts[i]))
			return (true);
	return (parsed->prefix != NULL || strchr(parsed->head, '.') != NULL);
}

static bool
refuses(const struct query *query, const char *refusal)
{
	return (
	    refusal != NULL && (refusal != sampling_only || !query->sampling));
}

static int
add_precision(struct query *query, uint64_t levels, struct fault *fault)
{
	if (levels > (~query->flags & ENC_PRECISE) / ENC_PRECISE_ONE)
		return (query_fail(query, fault, "precision goes up to :ppp"));
	query->flags += (uint32_t)levels * ENC_PRECISE_ONE;
	return (0);
}

static int
take_letters(struct query *query, const char *text, struct fault *fault)
{
	for (const char *p = text; *p != '\0'; p++) {
		const struct letter *letter = find_letter(*p);

		if (letter == NULL)
			return (query_fail(query, fault,
			    "\"%.40s\" is not a list of modifiers; choose from "
			    "u k h I G H D W",
			    text));
		if (refuses(query, letter->refusal))
			return (
			    query_fail(query, fault, "the modifier :%c (%s) %s",
				*p, letter->meaning, letter->refusal));
		if (*p == 'p') {
			if (add_precision(query, 1, fault) == -1)
				return (-1);
			continue;
		}
		if (strchr(p + 1, *p) != NULL)
			return (query_fail(query, fault,
			    "the modifier :%c is given twice", *p));
		query->flags |= letter->flag;
		query->weak |= *p == 'W';
	}
	return (0);
}

static int
take_value(const struct query *query, const struct part *part, uint64_t *value,
    struct fault *fault)
{
	const char *text = part->value;

	*value = 1;
	if (text == NULL || syntax_number(text, value))
		return (0);
	if (strlen(text) == 1 && strchr("ytYTnfNF", *text) != NULL) {
		*value = strchr("ytYT", *text) != NULL;
		return (0);
	}
	return (query_fail(query, fault,
	    "%.40s takes a number of up to 64 bits, not \"%.40s\"", part->key,
	    text));
}

static int
take_term(struct query *query, const char *key, const struct part *part,
    struct fault *fault)
{
	struct term *term = &query->terms[query->term_count];

	for (size_t i = 0; i < query->term_count; i++)
		if (strcasecmp(query->terms[i].key, key) == 0)
			return (query_fail(
			    query, fault, "%.40s is given twice", key));
	assert(query->term_count < PARTS_MAX);
	query->term_count++;
	term->key = key;
	term->bare = part->value == NULL;
	return (take_value(query, part, &term->value, fault));
}

static int
take_sampling(
    struct query *query, const char *key, uint64_t value, struct fault *fault)
{
	struct sample_rate *rate = &query->rate;

	if (strcmp(key, "precise") == 0)
		return (add_precision(query, value, fault));
	if (value == 0 || rate->period != 0 || rate->frequency != 0)
		return (query_fail(
		    query, fault, "give one period or one freq, above 0"));
	*(strcmp(key, "freq") == 0 ? &rate->frequency : &rate->period) = value;
	return (0);
}

static int
take_keyword(struct query *query, const struct keyword *keyword,
    const struct part *part, struct fault *fault)
{
	uint64_t value;

	if (refuses(query, keyword->refusal))
		return (query_fail(query, fault, "\"%s\" %s; remove it",
		    keyword->key, keyword->refusal));
	if (keyword->term != NULL)
		return (take_term(query, keyword->term, part, fault));
	if (take_value(query, part, &value, fault) == -1)
		return (-1);
	if (keyword->refusal == sampling_only)
		return (take_sampling(query, keyword->key, value, fault));
	if (value > 1)
		return (
		    query_fail(query, fault, "%s takes 0 or 1", keyword->key));
	if (value == 1)
		query->flags |= keyword->flag;
	else
		query->denied |= keyword->flag & ENC_MODES;
	return (0);
}

static int
take_mask(struct query *query, const char *mask, struct fault *fault)
{
	if (query->mask_count == PARTS_MAX)
		return (query_fail(
		    query, fault, "more than %d unit masks", PARTS_MAX));
	query->masks[query->mask_count++] = mask;
	return (0);
}

static int
take_part(struct query *query, const struct parsed_event *parsed,
    struct part *part, struct fault *fault)
{
	const struct keyword *keyword = find_keyword(part);
	bool edge = strcmp(part->key, "e") == 0 && e_is_edge(parsed);

	if (is_letters(part) && !edge)
		return (take_letters(query, part->key, fault));
	if (keyword != NULL)
		return (take_keyword(query, keyword, part, fault));
	if (modifiers_is_mask(part))
		return (parsed->slashes ?
			take_letters(query, part->key, fault) :
			take_mask(query, part->key, fault));
	if (part->kind == PART_WORD)
		return (query_fail(
		    query, fault, "there is no modifier \"%.40s\"", part->key));
	if (part->kind == PART_TERM && strcmp(part->key, "name") != 0)
		return (take_term(query, part->key, part, fault));
	if (part->value == NULL || *part->value == '\0')
		return (query_fail(
		    query, fault, "%.40s needs a value after =", part->key));
	if (part->kind == PART_TERM) {
		query->label = part->value;
		return (0);
	}
	/* The only qualifier that is not a keyword is mask=a+b. */
	while (part->value != NULL)
		if (take_mask(query, strsep(&part->value, "+"), fault) == -1)
			return (-1);
	return (0);
}

int
modifiers_build_query(struct query *query, struct parsed_event *parsed,
    const char *group_letters, bool sampling, struct fault *fault)
{
	*query = (struct query){ .text = parsed->text,
		.prefix = parsed->prefix,
		.head = parsed->head,
		.slashes = parsed->slashes,
		.sampling = sampling };
	for (size_t i = 0; i < parsed->count; i++)
		if (take_part(query, parsed, &parsed->parts[i], fault) == -1)
			return (-1);
	if (take_letters(query, group_letters, fault) == -1)
		return (-1);
	if (query->denied != 0 && (query->flags & ENC_MODES) == 0)
		query->flags |= (ENC_USER | ENC_KERNEL) & ~query->denied;
	if ((query->flags & query->denied) != 0 ||
	    (query->denied != 0 && (query->flags & ENC_MODES) == 0))
		return (query_fail(query, fault,
		    "its modifiers turn off the modes that it would count; "
		    "write :u, :k or neither"));
	if ((query->flags & ENC_SIDES) == ENC_SIDES)
		query->flags &= ~ENC_SIDES;
	/* A count has no skid, so :P must not keep it from being shared. */
	if (!sampling)
		query->flags &= ~ENC_MOST_PRECISE;
	return (0);
}
