/* SPDX-License-Identifier: BSD-2-Clause */

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/config.h"
#include "events/eventfile.h"
#include "events/syntax.h"
#include "base/log.h"
#include "metrics/definition.h"

/* The assembler includes the text, so that it needs no step in the build. */
__asm__(".pushsection .rodata\n"
	".globl definitions_builtin\n"
	".hidden definitions_builtin\n"
	"definitions_builtin: .incbin \"pmcd/metrics/builtin.metrics\"\n"
	".byte 0\n"
	".popsection\n");
extern char definitions_builtin[];

static struct definition *first;
static struct string_list problems;

bool
names_have(const struct string_list *names, const char *name)
{
	for (size_t i = 0; i < names->count; i++)
		if (syntax_same(names->items[i], name))
			return (true);
	return (false);
}

void
definitions_add(struct definition *added)
{
	struct definition **link = &first;

	for (; *link != NULL; link = &(*link)->next)
		(*link)->replaced |= (*link)->term == added->term &&
		    syntax_same((*link)->name, added->name);
	*link = added;
}

void
definitions_report(const char *problem)
{
	names_report(&problems, problem);
}

const char *
definitions_problem(size_t n)
{
	return (string_list_at(&problems, n));
}

static void
free_definition(struct definition *definition)
{
	struct formula *formula;

	while ((formula = definition->formulas) != NULL) {
		definition->formulas = formula->next;
		string_list_free(&formula->pmus);
		expression_free(&formula->expression);
		free(formula);
	}
	string_list_free(&definition->aliases);
	string_list_free(&definition->groups);
	free(definition->name);
	free(definition->origin);
	free(definition->description);
	free(definition->unit);
	free(definition);
}

static void
free_all(struct definition *next)
{
	struct definition *definition;

	while ((definition = next) != NULL) {
		next = definition->next;
		free_definition(definition);
	}
}

void
definitions_free(void)
{
	free_all(first);
	first = NULL;
	string_list_free(&problems);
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
load_file(FILE *file, const char *path)
{
	if (file == NULL) {
		report_unreadable(path);
		return;
	}
	definitions_read(file, path);
	fclose(file);
}

static int
is_metric_file(const struct dirent *entry)
{
	return (fnmatch("*.metrics", entry->d_name,
		    FNM_PERIOD | FNM_CASEFOLD) == 0);
}

static void
load_all(const char *folder)
{
	struct dirent **entries;
	char path[PATH_MAX + NAME_MAX + 1];
	int count;

	load_file(
	    fmemopen(definitions_builtin, strlen(definitions_builtin), "r"),
	    "builtin.metrics");
	count = scandir(folder, &entries, is_metric_file, alphasort);
	if (count == -1) {
		if (errno != ENOENT || strcmp(folder, CONFIG_METRIC_DIR) != 0)
			report_unreadable(folder);
		return;
	}
	for (int i = 0; i < count; i++) {
		snprintf(
		    path, sizeof(path), "%s/%s", folder, entries[i]->d_name);
		load_file(eventfile_open(path), path);
		free(entries[i]);
	}
	free(entries);
}

int
definitions_load(const char *folder)
{
	struct definition *old = first;
	unsigned shortages = fault_shortages();
	struct fault fault;

	first = NULL;
	string_list_free(&problems);
	load_all(folder);
	if (fault_since(shortages, &fault) == 0) {
		free_all(old);
		return (0);
	}
	log_error("cannot load the metrics: %s", fault.message);
	free_all(first);
	first = old;
	return (-1);
}

const struct definition *
definition_next(const struct definition *definition)
{
	definition = definition != NULL ? definition->next : first;
	while (definition != NULL && (definition->term || definition->replaced))
		definition = definition->next;
	return (definition);
}

const struct definition *
definition_find(const char *name, bool terms)
{
	const struct definition *found = NULL;

	for (const struct definition *d = first; d != NULL; d = d->next)
		if (!d->replaced && (terms || !d->term) &&
		    (syntax_same(d->name, name) ||
			names_have(&d->aliases, name)))
			found = d;
	return (found);
}

static bool
applies(const struct string_list *patterns, const struct x86_pmu *pmu)
{
	for (size_t i = 0; i < patterns->count; i++)
		if (fnmatch(patterns->items[i], pmu->name, FNM_CASEFOLD) == 0 ||
		    fnmatch(patterns->items[i], pmu->id, FNM_CASEFOLD) == 0)
			return (true);
	return (patterns->count == 0);
}

const struct formula *
definition_formula(
    const struct definition *definition, const struct x86_pmu *pmu)
{
	const struct formula *formula = definition->formulas;

	while (formula != NULL && !applies(&formula->pmus, pmu))
		formula = formula->next;
	return (formula);
}
