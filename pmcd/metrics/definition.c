/* SPDX-License-Identifier: BSD-2-Clause */

/* Holds the definitions of pmcd's own files, and finds them by name and PMU. */

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "events/data_file.h"
#include "metrics/definition.h"
#include "proto/text.h"

#define NAME_CHARACTERS \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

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

int
definition_check_name(const char *name, struct fault *fault)
{
	if (isalpha((unsigned char)*name) && strlen(name) < METRIC_NAME_MAX &&
	    name[strspn(name, NAME_CHARACTERS)] == '\0')
		return (0);
	return (fail(fault, FAULT_PARAMS,
	    "\"%.80s\" is not a name; start with a letter, and use up to %d "
	    "letters, digits, dots, dashes and underscores",
	    name, METRIC_NAME_MAX - 1));
}

struct definition *
definition_new(const char *name, const char *origin, enum author author,
    struct fault *fault)
{
	struct definition *definition;
	char clean[FAULT_MESSAGE_MAX];

	proto_text_clean(clean, sizeof(clean), origin);
	if (definition_check_name(name, fault) == -1)
		return (NULL);
	if ((definition = calloc(1, sizeof(*definition))) == NULL ||
	    (definition->name = strdup(name)) == NULL ||
	    (definition->origin = strdup(clean)) == NULL) {
		definition_list_free(definition);
		(void)fail_memory(fault);
		return (NULL);
	}
	definition->author = author;
	definition->scale = 1;
	return (definition);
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

const struct string_list *
definitions_own_problems(void)
{
	return (&problems);
}

void
definition_list_free(struct definition *next)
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
		string_list_free(&definition->locate);
		expression_free(&definition->threshold);
		free(definition->parent);
		free(definition->name);
		free(definition->origin);
		free(definition->description);
		free(definition->unit);
		free(definition);
	}
}

void
definitions_free_own(void)
{
	data_file_reloads++;
	definition_list_free(first);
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
		definition_list_free(old);
		return (0);
	}
	log_error("cannot load the metrics: %s", fault.message);
	definition_list_free(first);
	first = old;
	return (-1);
}

const struct definition *
definition_first_own(void)
{
	return (first);
}

struct definition *
definition_find_own(const char *name, bool terms)
{
	struct definition *found = NULL;

	for (struct definition *d = first; d != NULL; d = d->next)
		if (!d->replaced && (terms || !d->term) &&
		    (syntax_same(d->name, name) ||
			name_list_has(&d->aliases, name)))
			found = d;
	return (found);
}

struct definition *
definition_find_builtin(const char *name)
{
	struct definition *d = first;

	while (d != NULL && strcmp(d->name, name) != 0)
		d = d->next;
	return (d);
}

bool
definition_owns_name(const struct definition *own, const char *name)
{
	return (own != NULL &&
	    (own->author == AUTHOR_USER || syntax_same(own->name, name)));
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
