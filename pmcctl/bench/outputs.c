/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Opens bench's output files before the rounds, so that a wrong path wastes no
 * time, and replaces their contents only when there are results.
 */

#include <sys/stat.h>

#include <errno.h>
#include <string.h>

#include "pmcctl/bench/outputs.h"

static bool
is_same_file(FILE *a, FILE *b)
{
	struct stat first, second;

	return (fstat(fileno(a), &first) == 0 &&
	    fstat(fileno(b), &second) == 0 && S_ISREG(first.st_mode) &&
	    first.st_dev == second.st_dev && first.st_ino == second.st_ino);
}

static void
add_output(struct outputs *outputs, const char *path, bench_format *format)
{
	FILE *stream;

	if (path == NULL)
		return;
	stream = strcmp(path, "-") == 0 ? stdout : results_open(path);
	for (size_t i = 0; stream != stdout && i < outputs->count; i++)
		if (is_same_file(stream, outputs->files[i].stream))
			die_usage(
			    "two reports would go to %s; give each a file of its own",
			    path);
	outputs->files[outputs->count++] =
	    (struct output_file){ path, stream, format };
}

void
outputs_open(struct outputs *outputs, const struct options *options)
{
	bench_format *format = bench_print_table;

	if (options->json + options->csv + options->markdown > 1)
		die_usage("choose one format: --json, --csv or --markdown; "
			  "--export-json and the like write others too");
	if (options->json)
		format = bench_print_json;
	else if (options->csv)
		format = bench_print_csv;
	else if (options->markdown)
		format = bench_print_markdown;
	outputs->count = 0;
	add_output(
	    outputs, options->output != NULL ? options->output : "-", format);
	add_output(outputs, options->export_json, bench_print_json);
	add_output(outputs, options->export_csv, bench_print_csv);
	add_output(outputs, options->export_markdown, bench_print_markdown);
}

static int
write_report(const struct output_file *file, const struct bench_report *report)
{
	FILE *out = file->stream;
	int result;

	if (out != stdout && results_begin(out, file->path) == -1)
		return (-1);
	file->format(out, report);
	result =
	    check_written(out, out == stdout ? "standard output" : file->path);
	clearerr(out); /* it has been reported */
	return (result);
}

int
outputs_close(struct outputs *outputs, const struct bench_report *report)
{
	int result = 0;

	for (size_t i = 0; i < outputs->count; i++) {
		const struct output_file *file = &outputs->files[i];

		if (report != NULL && write_report(file, report) == -1)
			result = -1;
		if (file->stream != stdout)
			fclose(file->stream);
	}
	return (result);
}
