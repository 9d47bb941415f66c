/* SPDX-License-Identifier: BSD-2-Clause */

/* Holds the definitions of metrics, and finds them by name and by PMU. */

#include <fnmatch.h>
#include <stdlib.h>

#include "base/log.h"
#include "events/data_file.h"
#include "metrics/definition.h"

static struct definition *first;
static struct string_list problems;

bool
name_list_has(const struct string_list *names, const char *name)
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
	data_file_report(&problems, problem);
}

const char *
definitions_problem(size_t n)
{
	return (string_list_at(&problems, n));
}

static void
free_all(struct definition *next)
{
	struct definition *definition;
	struct formula *formula;

	while ((definition = next) != NULL) {
		next = definition->next;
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
}

void
definitions_free(void)
{
	data_file_reloads++;
	free_all(first);
	first = NULL;
	string_list_free(&problems);
}

int
definitions_replace(void (*load)(const char *), const char *folder)
{
	struct definition *old = first;
	unsigned shortages = fault_shortages();
	struct fault fault;

	data_file_reloads++;
	first = NULL;
	string_list_free(&problems);
	load(folder);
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
			name_list_has(&d->aliases, name)))
			found = d;
	return (found);
}

static bool
applies(const struct string_list *patterns, const struct arch_pmu *pmu)
{
	for (size_t i = 0; i < patterns->count; i++)
		if (fnmatch(patterns->items[i], pmu->name, FNM_CASEFOLD) == 0 ||
		    fnmatch(patterns->items[i], pmu->id, FNM_CASEFOLD) == 0)
			return (true);
	return (patterns->count == 0);
}

const struct formula *
definition_formula(
    const struct definition *definition, const struct arch_pmu *pmu)
{
	const struct formula *formula = definition->formulas;

	while (formula != NULL && !applies(&formula->pmus, pmu))
		formula = formula->next;
	return (formula);
}
