/* SPDX-License-Identifier: BSD-2-Clause */

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <jansson.h>

#include "pmcctl/runs.h"
#include "pmcctl/util.h"
#include "proto/text.h"

#define ADVICE "write the file with pmcctl stat --json -o FILE"

struct source {
	const char *path;
	const char *at, *end;
	int line;
	long runs;
};

static char *
slurp(const char *path, size_t *len)
{
	FILE *in = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
	char *text = NULL;
	size_t size = 0;
	ssize_t got;

	/* Stops early only at a NUL, which is in no JSON text. */
	if (in == NULL ||
	    ((got = getdelim(&text, &size, '\0', in)) == -1 && !feof(in)))
		die("cannot read %s: %s", path, strerror(errno));
	if (got > 0 && text[got - 1] == '\0')
		die("%s is binary or UTF-16, not JSON in UTF-8; " ADVICE, path);
	if (in != stdin)
		fclose(in);
	*len = got > 0 ? (size_t)got : 0;
	return (must(text != NULL ? text : malloc(1)));
}

static void
advance(struct source *source, size_t len)
{
	while (len-- > 0)
		source->line += *source->at++ == '\n';
}

/* Files that were joined with cat(1) may have a mark before any line. */
static bool
find_value(struct source *source)
{
	while (source->at < source->end) {
		size_t len = strspn(source->at, " \t\r\n");

		if (len == 0)
			len = proto_text_bom(
			    source->at, source->end - source->at);
		if (len == 0)
			return (true);
		advance(source, len);
	}
	return (false);
}

static bool
has_laps(const struct pmcd_reading *reading)
{
	const struct pmcd_count *count;

	for (size_t i = 0; (count = pmcd_reading_count(reading, i)) != NULL;
	     i++)
		if (pmcd_count_lap(count) != NULL)
			return (true);
	return (false);
}

static void
add_run(struct rows *rows, struct source *source, const json_t *json)
{
	char *text = must(json_dumps(json, JSON_ENCODE_ANY));
	struct pmcd_reading *reading = pmcd_reading_parse(text);
	bool interval;

	free(text);
	if (reading == NULL)
		die("%s:%d: %s; " ADVICE, source->path, source->line,
		    pmcd_error_message());
	interval = has_laps(reading);
	rows_add(rows, reading, 0);
	pmcd_reading_free(reading);
	if (interval)
		die("%s:%d: this is an interval, not a run; write the file "
		    "without -I",
		    source->path, source->line);
	source->runs++;
}

static void
take_value(struct rows *rows, struct source *source)
{
	json_error_t error;
	json_t *json, *item;
	size_t i;

	json = json_loadb(source->at, source->end - source->at,
	    JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &error);
	if (json == NULL)
		die("%s:%d: %s; " ADVICE, source->path,
		    source->line + error.line - 1, error.text);
	json_array_foreach(json, i, item)
		add_run(rows, source, item);
	if (!json_is_array(json))
		add_run(rows, source, json);
	json_decref(json);
	advance(source, error.position);
}

long
runs_load(struct rows *rows, const char *path)
{
	size_t len;
	char *text = slurp(path, &len);
	struct source source = { path, text, text + len, 1, 0 };

	while (find_value(&source))
		take_value(rows, &source);
	free(text);
	if (source.runs == 0)
		die("%s holds no runs; " ADVICE, path);
	return (source.runs);
}
