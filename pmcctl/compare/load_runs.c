/* SPDX-License-Identifier: BSD-2-Clause */

/* Reads back the files that stat --json wrote. */

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <jansson.h>

#include "pmcctl/base/util.h"
#include "pmcctl/compare/change.h"
#include "proto/text.h"

#define ADVICE "write the file with pmcctl stat --json -o FILE"

struct run_file {
	const char *path;
	const char *at, *end;
	int line;
	long runs;
};

static char *
read_file(const char *path, size_t *len)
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
advance(struct run_file *file, size_t len)
{
	while (len-- > 0)
		file->line += *file->at++ == '\n';
}

/* Files that were joined with cat(1) may have a byte-order mark on any line. */
static bool
find_value(struct run_file *file)
{
	while (file->at < file->end) {
		size_t len = strspn(file->at, " \t\r\n");

		if (len == 0)
			len = proto_text_bom(file->at, file->end - file->at);
		if (len == 0)
			return (true);
		advance(file, len);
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
add_run(struct rows *rows, struct run_file *file, const json_t *json)
{
	char *text = must(json_dumps(json, JSON_ENCODE_ANY));
	struct pmcd_reading *reading = pmcd_reading_parse(text);
	bool interval;

	free(text);
	if (reading == NULL)
		die("%s:%d: %s; " ADVICE, file->path, file->line,
		    pmcd_error_message());
	interval = has_laps(reading);
	rows_add(rows, reading, 0);
	pmcd_reading_free(reading);
	if (interval)
		die("%s:%d: this is an interval, not a run; write the file "
		    "without -I",
		    file->path, file->line);
	file->runs++;
}

static void
take_value(struct rows *rows, struct run_file *file)
{
	json_error_t error;
	json_t *json, *item;
	size_t i;

	json = json_loadb(file->at, file->end - file->at,
	    JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &error);
	if (json == NULL)
		die("%s:%d: %s; " ADVICE, file->path,
		    file->line + error.line - 1, error.text);
	json_array_foreach(json, i, item)
		add_run(rows, file, item);
	if (!json_is_array(json))
		add_run(rows, file, json);
	json_decref(json);
	advance(file, error.position);
}

long
runs_load(struct rows *rows, const char *path)
{
	size_t len;
	char *text = read_file(path, &len);
	struct run_file file = { path, text, text + len, 1, 0 };

	while (find_value(&file))
		take_value(rows, &file);
	free(text);
	if (file.runs == 0)
		die("%s holds no runs; " ADVICE, path);
	return (file.runs);
}
