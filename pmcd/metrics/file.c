/* SPDX-License-Identifier: BSD-2-Clause */

/* Reads a file in the format of pmcd-metrics(5). */

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "events/syntax.h"
#include "base/line.h"
#include "metrics/definition.h"
#include "proto/text.h"
#include "proto/value.h"

#define HEADING "pmcd-metrics"
#define VERSION "1"
#define LINE_BYTES 4096
#define SEPARATORS " \t,"
#define NAME_CHARACTERS \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

struct reader {
	const char *path;
	int line;
	struct definition *open; /* not yet known to the others */
	int opened_at;
	bool skipping; /* the rest of a definition that has a mistake */
	struct string_list pmus; /* for the next value */
	struct fault fault;
};

#define refuse(reader, ...) fail(&(reader)->fault, FAULT_PARAMS, __VA_ARGS__)

static int
copy(struct reader *r, char **to, const char *text)
{
	return ((*to = strdup(text)) == NULL ? fail_memory(&r->fault) : 0);
}

/* Reports the reader's fault, which spoils the open definition. */
static void
blame(struct reader *r, int line)
{
	(void)refuse(r, "%.200s:%d: %s", r->path, line, r->fault.message);
	definitions_report(r->fault.message);
	r->skipping = true;
	if (r->open != NULL && r->open->problem[0] == '\0')
		strlcpy(r->open->problem, r->fault.message,
		    sizeof(r->open->problem));
}

static void
close_definition(struct reader *r)
{
	if (r->open != NULL && !r->skipping &&
	    (r->open->formulas == NULL || r->pmus.count > 0)) {
		(void)refuse(r, "%s needs a \"value\" line%s", r->open->name,
		    r->pmus.count > 0 ? " after its last \"pmu\" line" : "");
		blame(r, r->opened_at);
	}
	if (r->open != NULL)
		definitions_add(r->open);
	string_list_free(&r->pmus);
	r->open = NULL;
	r->skipping = false;
}

static int
check_name(struct reader *r, const char *name)
{
	if (isalpha((unsigned char)*name) && strlen(name) < METRIC_NAME_MAX &&
	    name[strspn(name, NAME_CHARACTERS)] == '\0')
		return (0);
	return (refuse(r,
	    "\"%.80s\" is not a name; start with a letter, and use up to %d "
	    "letters, digits, dots, dashes and underscores",
	    name, METRIC_NAME_MAX - 1));
}

static int
open_metric(struct reader *r, char *name)
{
	struct definition *definition;

	if (check_name(r, name) == -1)
		return (-1);
	if ((definition = calloc(1, sizeof(*definition))) == NULL)
		return (fail_memory(&r->fault));
	fault_set(&r->fault, FAULT_PARAMS, "%.200s:%d", r->path, r->line);
	if (copy(r, &definition->origin, r->fault.message) == -1 ||
	    copy(r, &definition->name, name) == -1) {
		free(definition->origin);
		free(definition);
		return (-1);
	}
	r->open = definition;
	r->opened_at = r->line;
	return (0);
}

static int
open_term(struct reader *r, char *name)
{
	if (open_metric(r, name) == -1)
		return (-1);
	r->open->term = true;
	return (0);
}

static int
add_words(struct reader *r, struct string_list *names, char *text,
    int (*check)(struct reader *, const char *))
{
	char *word;

	while ((word = strsep(&text, SEPARATORS)) != NULL) {
		if (*word == '\0')
			continue;
		if (check(r, word) == -1)
			return (-1);
		if (string_list_add(names, word) == -1)
			return (fail_memory(&r->fault));
	}
	return (0);
}

static int
add_aliases(struct reader *r, char *text)
{
	return (add_words(r, &r->open->aliases, text, check_name));
}

static int
add_groups(struct reader *r, char *text)
{
	return (add_words(r, &r->open->groups, text, check_name));
}

/* A misspelt PMU would only show as a metric that no CPU has. */
static int
check_pmu(struct reader *r, const char *name)
{
	struct x86_pmu pmu;

	if (syntax_is_glob(name))
		return (0);
	if (x86_describe(&pmu, name, &r->fault) == -1)
		return (-1);
	if (strcasecmp(name, pmu.name) == 0 || strcasecmp(name, pmu.id) == 0)
		return (0);
	return (refuse(
	    r, "write the PMU \"%.60s\" as %s or %s", name, pmu.name, pmu.id));
}

static int
add_pmus(struct reader *r, char *text)
{
	return (add_words(r, &r->pmus, text, check_pmu));
}

static int
set_text(struct reader *r, char **field, const char *key, const char *text)
{
	char clean[LINE_BYTES];

	if (*field != NULL)
		return (refuse(r, "%s already has a %s", r->open->name, key));
	return (copy(r, field, proto_text_clean(clean, sizeof(clean), text)));
}

static int
set_description(struct reader *r, char *text)
{
	return (set_text(r, &r->open->description, "description", text));
}

static int
set_unit(struct reader *r, char *text)
{
	return (set_text(r, &r->open->unit, "unit", text));
}

/* Only what came before can be named, so no definition leads back to itself. */
static int
link_references(struct reader *r, struct expression *expression)
{
	for (size_t i = 0; i < expression->count; i++) {
		struct step *step = &expression->steps[i];

		if (step->kind == STEP_REFERENCE &&
		    (step->target = definition_find(step->name, true)) == NULL)
			return (refuse(r,
			    "no metric or term called %.80s comes before this "
			    "line; to subtract, put spaces round the sign",
			    step->name));
	}
	return (0);
}

static int
add_value(struct reader *r, char *text)
{
	struct formula **link = &r->open->formulas, *formula;

	for (; *link != NULL; link = &(*link)->next)
		if ((*link)->pmus.count == 0)
			return (refuse(r,
			    "%s already has a value for every PMU; put values "
			    "with a \"pmu\" line before it",
			    r->open->name));
	if ((*link = formula = calloc(1, sizeof(*formula))) == NULL)
		return (fail_memory(&r->fault));
	formula->pmus = r->pmus;
	r->pmus = (struct string_list){ 0 };
	if (expression_parse(&formula->expression, text, &r->fault) == -1)
		return (-1);
	return (link_references(r, &formula->expression));
}

static const struct key {
	const char *name;
	int (*take)(struct reader *, char *);
	bool opens;
} keys[] = {
	{ "metric", open_metric, true },
	{ "term", open_term, true },
	{ "alias", add_aliases, false },
	{ "description", set_description, false },
	{ "unit", set_unit, false },
	{ "group", add_groups, false },
	{ "pmu", add_pmus, false },
	{ "value", add_value, false },
};

static int
take_line(struct reader *r, const char *word, char *rest)
{
	const struct key *key = keys;

	while (key < keys + nitems(keys) && strcasecmp(key->name, word) != 0)
		key++;
	if (key < keys + nitems(keys) && key->opens)
		close_definition(r);
	if (r->skipping)
		return (0);
	if (key == keys + nitems(keys))
		return (refuse(r,
		    "unknown key \"%.60s\"; a line starts with metric, term, "
		    "alias, description, unit, group, pmu or value",
		    word));
	if (*rest == '\0')
		return (refuse(r, "nothing follows \"%s\"", key->name));
	if (r->open == NULL && !key->opens)
		return (refuse(
		    r, "\"%s\" needs a \"metric\" line before it", key->name));
	return (key->take(r, rest));
}

static int
take_heading(struct reader *r, const char *word, const char *version)
{
	if (strcasecmp(word, HEADING) != 0)
		return (refuse(
		    r, "the file must start with \"" HEADING " " VERSION "\""));
	if (strcmp(version, VERSION) != 0)
		return (refuse(r,
		    "this pmcd reads version " VERSION
		    " of the format, not \"%.20s\"",
		    version));
	return (0);
}

void
definitions_read(FILE *file, const char *path)
{
	struct reader r = { .path = path, .line = 1 };
	char line[LINE_BYTES], *word, *rest;
	bool headed = false;
	int got;

	for (; (got = line_read(file, line, sizeof(line), &r.fault)) == 1;
	     r.line++) {
		if ((word = line_split(line, &rest)) == NULL)
			continue;
		/* Files that were joined with cat(1) have several headings. */
		if (!headed || strcasecmp(word, HEADING) == 0) {
			close_definition(&r);
			if ((got = take_heading(&r, word, rest)) == -1)
				break;
			headed = true;
		} else if (take_line(&r, word, rest) == -1) {
			blame(&r, r.line);
		}
	}
	if (got == -1)
		blame(&r, r.line);
	close_definition(&r);
}
