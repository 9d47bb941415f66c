/* SPDX-License-Identifier: BSD-2-Clause */

/* Collects the checks' verdicts, and prints them and the bug report's block. */

#include <sys/utsname.h>

#include <string.h>

#include "pmcctl/selftest/verdict.h"
#include "pmcctl/text/escape.h"
#include "pmcctl/text/grid.h"
#include "pmcctl/text/reply_fields.h"

static const char *const result_names[] = { "passed", "FAILED", "skipped" };
static const char *const result_keys[] = { "passed", "failed", "skipped" };

static json_t *checks;
static int totals[nitems(result_names)];
static bool as_json;

struct verdict
verdict(enum result result, const char *format, ...)
{
	struct verdict made = { .result = result };
	va_list ap;

	va_start(ap, format);
	vsnprintf(made.detail, sizeof(made.detail), format, ap);
	va_end(ap);
	return (made);
}

void
verdicts_begin(bool json)
{
	as_json = json;
	checks = must(json_array());
}

static void
print_check(enum result result, const json_t *check)
{
	printf("%-8s%-9s%-12s %-13s%s\n", result_names[result],
	    member_text(check, "source", "-"), member_text(check, "core", "-"),
	    member_text(check, "check", ""), member_text(check, "detail", ""));
}

void
verdicts_add(const char *source, const char *core, const char *name,
    struct verdict found)
{
	json_t *check = must(json_pack("{ss ss? ss? ss so}", "check", name,
	    "source", source, "core", core, "result", result_keys[found.result],
	    "detail", text_json(found.detail)));

	totals[found.result]++;
	if (!as_json) {
		print_check(found.result, check);
		fflush(stdout);
	}
	if (json_array_append_new(checks, check) == -1)
		die("out of memory");
}

/* The host's and the user's names are left out, as the block is published. */
static json_t *
describe_machine(json_t *info)
{
	struct utsname system = { 0 };
	json_t *machine;
	char *kernel;

	uname(&system);
	kernel = formatted(
	    "%s %s %s", system.sysname, system.release, system.version);
	machine = must(json_pack("{ss sO? so sO? sO? sO? sO?}", "pmcctl",
	    PMCD_VERSION, "pmcd", json_object_get(info, "version"), "kernel",
	    text_json(kernel), "cpus", json_object_get(info, "cpus"), "pmu",
	    json_object_get(info, "pmu"), "backend",
	    json_object_get(info, "backend"), "rights",
	    json_object_get(json_object_get(info, "caller"), "rights")));
	free(kernel);
	return (machine);
}

static void
print_block(json_t *machine)
{
	const char *key;
	json_t *value;
	size_t i;

	puts("\nFor a bug report, paste this block:\n\n```");
	json_object_foreach(machine, key, value)
		grid_paragraph(stdout, 9, "%-9s%s", key, describe(value));
	json_array_foreach(checks, i, value)
		if (strcmp(member_text(value, "result", ""), "failed") == 0)
			print_check(RESULT_FAILED, value);
	printf("%d passed, %d failed, %d skipped\n```\n", totals[RESULT_PASSED],
	    totals[RESULT_FAILED], totals[RESULT_SKIPPED]);
}

int
verdicts_end(json_t *info)
{
	json_t *machine = describe_machine(info);

	if (as_json)
		text_json_line(stdout,
		    must(json_pack("{si si si sO sO}", "passed",
			totals[RESULT_PASSED], "failed", totals[RESULT_FAILED],
			"skipped", totals[RESULT_SKIPPED], "checks", checks,
			"machine", machine)));
	else
		print_block(machine);
	json_decref(machine);
	json_decref(checks);
	if (totals[RESULT_FAILED] > 0)
		return (EXIT_FAILURE);
	if (totals[RESULT_PASSED] > 0)
		return (EXIT_SUCCESS);
	fflush(stdout);
	complain("no check could run; each one's line says why");
	return (EXIT_FAILURE);
}
