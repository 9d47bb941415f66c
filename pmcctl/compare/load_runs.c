/* SPDX-License-Identifier: BSD-2-Clause */

/* Reads back the files that stat --json wrote. */

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <jansson.h>

#include "pmcctl/base/util.h"
#include "pmcctl/compare/change.h"
#include "pmcctl/text/reply_fields.h"

#define ADVICE "write the file with pmcctl stat --json -o FILE"

/*
 * Limits on one run, so that endless input is refused.  A piece is what lies
 * between two commas or brackets, and takes the parser up to 200 bytes.
 */
#define RUN_BYTES_MAX (64 << 20)
#define RUN_PIECES_MAX (1 << 20)
#define PIECE_BYTES_MAX (1 << 20)

struct run_file {
	const char *path;
	FILE *in;
	int next; /* the byte that is to be taken, or EOF */
	long line;
	bool keep_failed;
	long bytes, pieces, piece_bytes; /* since the last run */
};

static _Noreturn void
refuse(const struct run_file *file, const char *why)
{
	die("%s:%ld: %s; " ADVICE, file->path, file->line, why);
}

static void
advance(struct run_file *file)
{
	file->line += file->next == '\n';
	if ((file->next = getc(file->in)) == EOF && ferror(file->in))
		die("cannot read %s: %s", file->path, strerror(errno));
	if (file->next == '\0' || file->next >= 0xfe)
		die("%s is binary or UTF-16, not JSON in UTF-8; " ADVICE,
		    file->path);
	if (file->next == ',' || file->next == '[' || file->next == '{') {
		file->pieces++;
		file->piece_bytes = 0;
	}
	if (++file->bytes > RUN_BYTES_MAX || file->pieces > RUN_PIECES_MAX ||
	    ++file->piece_bytes > PIECE_BYTES_MAX)
		refuse(file, "this is too long to be a run");
}

static bool
take(struct run_file *file, int byte)
{
	if (file->next != byte)
		return (false);
	advance(file);
	return (true);
}

/* Files that were joined with cat(1) may have a byte-order mark on any line. */
static void
skip_space(struct run_file *file)
{
	for (;;) {
		if (file->next != EOF && strchr(" \t\r\n", file->next) != NULL)
			advance(file);
		else if (!take(file, 0xef))
			return;
		else if (!take(file, 0xbb) || !take(file, 0xbf))
			refuse(file, "this is not JSON");
	}
}

/* Gives the parser one byte at a time, so that it takes none after the run. */
static size_t
feed(void *buffer, size_t size, void *arg)
{
	struct run_file *file = arg;

	(void)size;
	if (file->next == EOF)
		return (0);
	*(unsigned char *)buffer = (unsigned char)file->next;
	advance(file);
	return (1);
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
check_ending(const struct run_file *file, const json_t *ending)
{
	const char *how = member_text(ending, "how", "");
	char what[80] = "was not measured to its end";

	if (strcmp(how, "exit") == 0 && member_number(ending, "status") == 0)
		return;
	if (strcmp(how, "exit") == 0)
		snprintf(what, sizeof(what), "exited with status %g",
		    member_number(ending, "status"));
	else if (strcmp(how, "signal") == 0)
		snprintf(what, sizeof(what), "was killed by signal %g",
		    member_number(ending, "signal"));
	else if (strcmp(how, "timeout") == 0)
		strlcpy(what, "ran out of time", sizeof(what));
	else if (strcmp(how, "interrupt") == 0)
		strlcpy(what, "was interrupted", sizeof(what));
	die("%s:%ld: this run's command %s, so it may not have done its work; "
	    "measure it again, or give --ignore-failure",
	    file->path, file->line, what);
}

static void
add_run(struct runs *runs, struct run_file *file, json_t *json)
{
	const json_t *ending = json_object_get(json, "ending");
	struct pmcd_reading *reading;
	bool interval;
	char *text;

	if (ending == NULL)
		runs->unchecked = true;
	else if (!file->keep_failed)
		check_ending(file, ending);
	run_add_time_rows(json);
	text = must(json_dumps(json, 0));
	reading = pmcd_reading_parse(text);
	free(text);
	json_decref(json);
	if (reading == NULL)
		refuse(file, pmcd_error_message());
	interval = has_laps(reading);
	rows_add(&runs->rows, reading, 0);
	pmcd_reading_free(reading);
	if (interval)
		die("%s:%ld: this is an interval, not a run; write the file "
		    "without -I",
		    file->path, file->line);
	for (size_t i = 0; runs->count == 0 && i < runs->rows.count; i++)
		if (*runs->rows.items[i].thread != '\0')
			die("%s:%ld: threads differ from run to run; write the "
			    "file without --per-thread",
			    file->path, file->line);
		else if (*runs->rows.items[i].area != '\0')
			die("%s:%ld: only totals are compared; write the file "
			    "without --per-core and the like",
			    file->path, file->line);
	runs->count++;
}

static void
take_run(struct runs *runs, struct run_file *file)
{
	json_error_t error;
	json_t *json;

	if (file->next != '{')
		refuse(file, "not a reading, which is a JSON object");
	json = json_load_callback(feed, file,
	    JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &error);
	if (json == NULL)
		refuse(file, error.text);
	add_run(runs, file, json);
	file->bytes = file->pieces = file->piece_bytes = 0;
	skip_space(file);
}

/* An array of runs is what jq --slurp makes. */
static void
take_array(struct runs *runs, struct run_file *file)
{
	skip_space(file);
	if (file->next != ']')
		do {
			skip_space(file);
			take_run(runs, file);
		} while (take(file, ','));
	if (!take(file, ']'))
		refuse(file, "',' or ']' expected");
	skip_space(file);
}

void
runs_load(struct runs *runs, bool keep_failed)
{
	const char *path = runs->path;
	struct run_file file = {
		.path = path, .line = 1, .keep_failed = keep_failed
	};

	file.in = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
	if (file.in == NULL)
		die("cannot read %s: %s", path, strerror(errno));
	advance(&file);
	skip_space(&file);
	while (file.next != EOF)
		(take(&file, '[') ? take_array : take_run)(runs, &file);
	if (file.in != stdin)
		fclose(file.in);
	if (runs->count == 0)
		die("%s holds no runs; " ADVICE, path);
}
