/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The result of session.list, as "pmcctl export" reads it.  What jansson parses
 * must have the same outline, and whatever is sent, each line of the exposition
 * must be a comment or a series.
 */

#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "libpmcd/message.h"
#include "pmcctl/export/exposition.h"
#include "pmcctl/export/outline.h"
#include "pmcctl/service.h"
#include "support/pmcctl.h"

#define LABEL "[a-z]+=\"([^\"\\\n]|\\\\[\"\\n])*\""
#define LINE                                                   \
	"^(# (HELP|TYPE) .*|pmcd_[a-z_]+([{]" LABEL "(," LABEL \
	")*[}])? [-+.e0-9]+)$"

static struct fuzz_input input;

WRAP(service_ask_text);

char *
wrap_service_ask_text(
    const struct options *options, const char *method, const char *params)
{
	(void)options, (void)method, (void)params;
	return (fuzz_string(input));
}

static void
check_same(const struct outline *node, const json_t *json)
{
	size_t count = 0;

	require(json != NULL);
	if (json_is_string(json))
		require(node->kind == '"' &&
		    strcmp(node->text, json_string_value(json)) == 0);
	if (json_is_number(json))
		require(strtod(node->text, NULL) == json_number_value(json));
	require((node->kind == 't') == json_is_true(json));
	OUTLINE_FOREACH(inner, node) {
		check_same(inner,
		    json_is_array(json) ? json_array_get(json, count) :
					  json_object_get(json, inner->key));
		count++;
	}
	require(count == json_array_size(json) + json_object_size(json));
}

/* Brackets in strings count too, so this errs on the deep side. */
static bool
may_be_deep(const char *text)
{
	int opened = 0;

	for (; *text != '\0'; text++)
		opened += *text == '[' || *text == '{';
	return (opened >= PROTO_DEPTH_MAX);
}

static void
check_outline(char *text)
{
	json_t *json = json_loads(text, JSON_REJECT_DUPLICATES, NULL);
	bool deep = may_be_deep(text);
	struct outline *root = outline_parse(text);

	require(root != NULL || json == NULL || deep);
	if (root != NULL && json != NULL)
		check_same(root, json);
	json_decref(json);
	free(root);
}

static void
check_lines(struct exposition made)
{
	static regex_t pattern;
	char *text = fuzz_string((struct fuzz_input){
		 (const uint8_t *)made.text, made.length }),
	     *rest = text, *line;

	if (pattern.re_nsub == 0)
		require(regcomp(&pattern, LINE, REG_EXTENDED) == 0);
	while ((line = strsep(&rest, "\n")) != NULL && rest != NULL)
		require(regexec(&pattern, line, 0, NULL, 0) == 0);
	require(line != NULL && *line == '\0');
	free(text);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct options options;
	char *text, *line;

	input = (struct fuzz_input){ data, size };
	text = fuzz_string(input);
	require(asprintf(&line, "{\"id\":1,\"result\":%s}", text) != -1);
	pmcd_message_free(libpmcd_message_skim(line, strlen(line)));
	check_outline(text);
	check_lines(exposition_make(&options, false));
	free(line);
	free(text);
	return (0);
}
