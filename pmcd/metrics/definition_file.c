/* SPDX-License-Identifier: BSD-2-Clause */

/* Reads the built-in and installed metric files; see pmcd-metrics(5). */

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/config.h"
#include "base/line.h"
#include "events/data_file.h"
#include "metrics/constants.h"
#include "metrics/vendor_metrics.h"
#include "proto/text.h"

#define HEADING "pmcd-metrics"
#define VERSION "1"
#define LINE_BYTES 4096
#define SEPARATORS " \t,"

/* The assembler includes the text, so that it needs no step in the build. */
__asm__(".pushsection .rodata\n"
	".globl definitions_builtin\n"
	".hidden definitions_builtin\n"
	"definitions_builtin: .incbin \"pmcd/metrics/builtin.metrics\"\n"
	".byte 0\n"
	".popsection\n");
extern char definitions_builtin[];

enum key {
	METRIC,
	TERM,
	ALIAS,
	DESCRIPTION,
	UNIT,
	GROUP,
	PMU,
	VALUE,
	SHARE,
	PARENT,
	THRESHOLD,
	LOCATE,
	KEYS
};

static const char *const keys[KEYS] = { "metric", "term", "alias",
	"description", "unit", "group", "pmu", "value", "share", "parent",
	"threshold", "locate" };

struct reader {
	const char *path;
	enum author author;
	int line;
	struct definition *open; /* being read, and not yet added */
	int opened_at;
	bool skipping;		 /* the open definition has a mistake */
	struct string_list pmus; /* the patterns for the next value */
	struct fault fault;
};

#define refuse(reader, ...) fail(&(reader)->fault, FAULT_PARAMS, __VA_ARGS__)

static int
copy(struct reader *r, char **to, const char *text)
{
	return ((*to = strdup(text)) == NULL ? fail_memory(&r->fault) : 0);
}

/* Reports the reader's fault, and marks the open definition as unusable. */
static void
report_mistake(struct reader *r, int line)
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
		report_mistake(r, r->opened_at);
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
	return (definition_check_name(name, &r->fault));
}

static int
open_definition(struct reader *r, char *name, bool term)
{
	char origin[256];

	snprintf(origin, sizeof(origin), "%.200s:%d", r->path, r->line);
	if ((r->open = definition_new(name, origin, r->author, &r->fault)) ==
	    NULL)
		return (-1);
	r->open->term = term;
	r->opened_at = r->line;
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

/* Unchecked, a misspelt PMU would only look like a metric for other CPUs. */
static int
check_pmu(struct reader *r, const char *name)
{
	struct arch_pmu pmu;

	if (syntax_is_glob(name) || arch_is_foreign_pmu(name))
		return (0);
	if (arch_find_pmu(name, &pmu, &r->fault) == -1)
		return (-1);
	if (strcasecmp(name, pmu.name) == 0 || strcasecmp(name, pmu.id) == 0)
		return (0);
	return (refuse(
	    r, "write the PMU \"%.60s\" as %s or %s", name, pmu.name, pmu.id));
}

static int
set_text(struct reader *r, char **field, const char *key, const char *text)
{
	char clean[LINE_BYTES];

	if (*field != NULL)
		return (refuse(r, "%s already has a %s", r->open->name, key));
	return (copy(r, field, proto_text_clean(clean, sizeof(clean), text)));
}

/*
 * Only earlier definitions can be named, so references cannot form a cycle.  A
 * vendor's metric is left to be found when it is used.
 */
static int
link_references(struct reader *r, struct expression *expression)
{
	for (size_t i = 0; i < expression->count; i++) {
		struct step *step = &expression->steps[i];

		if (step->kind != STEP_REFERENCE ||
		    (step->target = definition_find_own(step->name, true)) !=
			NULL)
			continue;
		if (constant_exists(step->name))
			step->kind = STEP_CONSTANT;
		else if (definition_find(step->name) == NULL)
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
	if (expression_parse(&formula->expression, text, NULL, &r->fault) == -1)
		return (-1);
	return (link_references(r, &formula->expression));
}

static int
set_share(struct reader *r, const char *text)
{
	r->open->share = strcasecmp(text, "yes") == 0;
	if (r->open->share || strcasecmp(text, "no") == 0)
		return (0);
	return (refuse(r, "\"share\" takes yes or no, not \"%.40s\"", text));
}

static int
set_parent(struct reader *r, const char *name)
{
	const struct definition *parent;

	if (r->open->level > 0)
		return (refuse(r, "%s already has a parent", r->open->name));
	r->open->level = 1;
	r->open->share = true;
	if (strcasecmp(name, "top") == 0)
		return (0);
	parent = definition_find(name);
	if (parent == NULL || parent->level == 0 ||
	    parent->level == METRIC_LEVEL_MAX)
		return (refuse(r,
		    "no node of the top-down tree called %.80s, above level %d, "
		    "comes before this line",
		    name, METRIC_LEVEL_MAX));
	if (copy(r, &r->open->parent, name) == -1)
		return (-1);
	r->open->level = parent->level + 1;
	return (0);
}

static int
set_threshold(struct reader *r, const char *text)
{
	struct expression *threshold = &r->open->threshold;

	if (threshold->count > 0)
		return (refuse(r, "%s already has a threshold", r->open->name));
	if (expression_parse(threshold, text, NULL, &r->fault) == -1)
		return (-1);
	for (size_t i = 0; i < threshold->count; i++)
		if (threshold->steps[i].kind == STEP_EVENT)
			return (refuse(r,
			    "a threshold compares metrics; write $%.80s",
			    threshold->steps[i].name));
	return (0);
}

static int
take_key(struct reader *r, enum key key, char *text)
{
	switch (key) {
	case ALIAS:
		return (add_words(r, &r->open->aliases, text, check_name));
	case DESCRIPTION:
		return (set_text(r, &r->open->description, keys[key], text));
	case UNIT:
		return (set_text(r, &r->open->unit, keys[key], text));
	case GROUP:
		return (add_words(r, &r->open->groups, text, check_name));
	case PMU:
		return (add_words(r, &r->pmus, text, check_pmu));
	case SHARE:
		return (set_share(r, text));
	case PARENT:
		return (set_parent(r, text));
	case THRESHOLD:
		return (set_threshold(r, text));
	case LOCATE:
		return (add_words(r, &r->open->locate, text, check_name));
	default:
		return (add_value(r, text));
	}
}

static int
take_line(struct reader *r, const char *word, char *rest)
{
	enum key key = 0;

	while (key < KEYS && strcasecmp(keys[key], word) != 0)
		key++;
	if (key == METRIC || key == TERM)
		close_definition(r);
	if (r->skipping)
		return (0);
	if (key == KEYS)
		return (refuse(r,
		    "unknown key \"%.60s\"; a line starts with metric, term, "
		    "alias, description, unit, group, pmu, value, share, "
		    "parent, threshold or locate",
		    word));
	if (*rest == '\0')
		return (refuse(r, "nothing follows \"%s\"", keys[key]));
	if (key == METRIC || key == TERM)
		return (open_definition(r, rest, key == TERM));
	if (r->open == NULL)
		return (refuse(
		    r, "\"%s\" needs a \"metric\" line before it", keys[key]));
	return (take_key(r, key, rest));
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
definitions_read(FILE *file, const char *path, enum author author)
{
	struct reader r = { .path = path, .author = author, .line = 1 };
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
			report_mistake(&r, r.line);
		}
	}
	if (got == -1)
		report_mistake(&r, r.line);
	close_definition(&r);
}

static void
report_unreadable(const char *path)
{
	struct fault fault;

	fault_set(&fault, fault_of_errno(FAULT_PARAMS),
	    "cannot read %.300s: %s", path, strerror(errno));
	definitions_report(fault.message);
}

static void
load_file(FILE *file, const char *path, enum author author)
{
	if (file == NULL) {
		report_unreadable(path);
		return;
	}
	definitions_read(file, path, author);
	fclose(file);
}

static int
is_metric_file(const struct dirent *entry)
{
	return (fnmatch("*.metrics", entry->d_name,
		    FNM_PERIOD | FNM_CASEFOLD) == 0);
}

/* A threshold may name a later metric, so this comes after all the files. */
static void
check_thresholds(void)
{
	struct fault fault;

	for (const struct definition *d = definition_first_own(); d != NULL;
	     d = d->next)
		for (size_t i = 0; i < d->threshold.count; i++) {
			const char *name = d->threshold.steps[i].name;

			if (name == NULL || d->problem[0] != '\0' ||
			    definition_find(name) != NULL)
				continue;
			fault_set(&fault, FAULT_PARAMS,
			    "%s: the threshold of %s names %.80s, which is no metric",
			    d->origin, d->name, name);
			definitions_report(fault.message);
		}
}

static void
load_all(const char *folder)
{
	struct dirent **entries;
	char path[PATH_MAX + NAME_MAX + 1];
	int count;

	load_file(
	    fmemopen(definitions_builtin, strlen(definitions_builtin), "r"),
	    "builtin.metrics", AUTHOR_PMCD);
	count = scandir(folder, &entries, is_metric_file, alphasort);
	if (count == -1) {
		if (errno != ENOENT || strcmp(folder, CONFIG_METRIC_DIR) != 0)
			report_unreadable(folder);
		return;
	}
	for (int i = 0; i < count; i++) {
		snprintf(
		    path, sizeof(path), "%s/%s", folder, entries[i]->d_name);
		load_file(data_file_open(path), path, AUTHOR_USER);
		free(entries[i]);
	}
	free(entries);
	check_thresholds();
}

int
definitions_load(const char *folder)
{
	int result = definitions_replace(load_all, folder);

	/* Any that were read meanwhile saw only some of the new names. */
	vendor_metrics_forget();
	return (result);
}
