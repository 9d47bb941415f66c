/* SPDX-License-Identifier: BSD-2-Clause */

/* What the readers of the two formats of vendors' metric files share.
 */

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "events/data_file.h"
#include "metrics/constants.h"
#include "metrics/vendor_metrics.h"
#include "proto/text.h"

#define TEXT_MAX 2048 /* bytes kept of a description */

const char *
vendor_text(const json_t *entry, const char *key)
{
	const char *text = json_string_value(json_object_get(entry, key));

	return (text != NULL ? text : "");
}

int
vendor_copy(char **to, const char *text, struct fault *fault)
{
	char clean[TEXT_MAX];

	if (*text == '\0')
		return (0);
	*to = strdup(proto_text_clean(clean, sizeof(clean), text));
	return (*to == NULL ? fail_memory(fault) : 0);
}

/* Intel's files have #NA for an empty list. */
int
vendor_add_words(
    struct string_list *list, const char *text, struct fault *fault)
{
	char clean[TEXT_MAX], *word;
	char *rest = proto_text_clean(clean, sizeof(clean), text);

	while ((word = strsep(&rest, "; ")) != NULL)
		if (*word != '\0' && *word != '#' &&
		    !name_list_has(list, word) &&
		    string_list_add(list, word) == -1)
			return (fail_memory(fault));
	return (0);
}

struct definition *
vendor_find(const struct vendor_metrics *metrics, const char *name)
{
	struct definition *d = metrics->first;

	while (d != NULL && !syntax_same(d->name, name))
		d = d->next;
	return (d);
}

struct definition *
vendor_define(struct vendor_metrics *metrics, const json_t *entry,
    const char *name, const char *path)
{
	struct fault fault;
	struct definition *d =
	    definition_new(name, path, AUTHOR_VENDOR, &fault);
	const struct definition *own = definition_find_own(name, false);

	if (d == NULL) {
		fault_set(&fault, fault.kind, "%.200s: MetricName: %s", path,
		    fault.message);
		data_file_report(&metrics->problems, fault.message);
		return (NULL);
	}
	d->replaced = vendor_find(metrics, name) != NULL ||
	    definition_owns_name(own, name);
	*(metrics->last != NULL ? &metrics->last->next : &metrics->first) = d;
	metrics->last = d;
	if ((d->formulas = calloc(1, sizeof(*d->formulas))) == NULL) {
		(void)fail_memory(&fault);
		return (NULL);
	}
	if (vendor_copy(&d->description, vendor_text(entry, "BriefDescription"),
		&fault) == -1 ||
	    vendor_add_words(
		&d->groups, vendor_text(entry, "MetricGroup"), &fault) == -1)
		return (NULL);
	return (d);
}

void
vendor_mistake(struct vendor_metrics *metrics, struct definition *d,
    const char *key, struct fault *fault)
{
	fault_set(fault, fault->kind, "%.200s: %s: %s: %s", d->origin, d->name,
	    key, fault->message);
	data_file_report(&metrics->problems, fault->message);
	if (d->problem[0] == '\0')
		strlcpy(d->problem, fault->message, sizeof(d->problem));
}

const char *
vendor_translate(const struct translation *row, const char *name)
{
	while (row->theirs != NULL && strcasecmp(row->theirs, name) != 0)
		row++;
	return (row->ours);
}

int
vendor_add_ours(struct expression *out, const char *ours, struct fault *fault)
{
	struct step step = { .kind = STEP_CONSTANT, .name = (char *)ours };

	if (isdigit((unsigned char)*ours))
		return (expression_add_number(out, strtod(ours, NULL), fault));
	if (!constant_exists(ours)) {
		step.kind = STEP_REFERENCE;
		step.target = definition_find_builtin(ours);
	}
	return (expression_add(out, step, fault));
}

int
vendor_add_missing(
    struct expression *out, struct fault *fault, const char *format, ...)
{
	char why[FAULT_MESSAGE_MAX];
	va_list ap;

	va_start(ap, format);
	vsnprintf(why, sizeof(why), format, ap);
	va_end(ap);
	return (expression_add_name(out, STEP_MISSING, why, fault));
}

int
vendor_add_shown(struct expression *out, const char *name, double divisor,
    struct fault *fault)
{
	int step = expression_add_name(out, STEP_REFERENCE, name, fault);

	if (step == -1 || divisor == 1)
		return (step);
	return (expression_add_operation(out, OP_DIVIDE, step,
	    expression_add_number(out, divisor, fault), fault));
}
