/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_BASE_OPTIONS_H
#define PMCCTL_BASE_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>

#include "pmcd.h"

/* The sets of options that a command may take. */
enum {
	OPTIONS_COMMON = 1 << 0,
	OPTIONS_JSON = 1 << 1,
	OPTIONS_EVENTS = 1 << 2,
	OPTIONS_TARGET = 1 << 3,
	OPTIONS_REPORT = 1 << 4,
	OPTIONS_STAT = 1 << 5,
	OPTIONS_START = 1 << 6,
	OPTIONS_COMPARE = 1 << 7,
	OPTIONS_PLAN = 1 << 8,
	OPTIONS_CATALOGUE = 1 << 9,
	OPTIONS_LIST = 1 << 24,
	OPTIONS_HEADER = 1 << 25,
	OPTIONS_DETAIL = 1 << 10,
	OPTIONS_RECORD = 1 << 11,
	OPTIONS_PROFILE = 1 << 12,
	OPTIONS_EXPORT = 1 << 13,
	OPTIONS_TOP = 1 << 14,
	OPTIONS_TRACE = 1 << 15,
	OPTIONS_WRAPPER = 1 << 16, /* options end at the first operand */
	OPTIONS_INPUT = 1 << 17,   /* which profile to read, and what of it */
	OPTIONS_SCRIPT = 1 << 18,
	OPTIONS_ANNOTATE = 1 << 19,
	OPTIONS_READ = 1 << 20,
	OPTIONS_BENCH = 1 << 21,
	OPTIONS_EXPLAIN = 1 << 22
};

struct words {
	const char **items;
	size_t count;
	size_t *events_before; /* the number of -e options before each item */
};

struct options {
	const char *command; /* NULL until it is known */
	bool as_perf;	     /* the program was called by that name */
	const char *socket;
	bool help, version, json;

	struct words events, metrics;
	bool topdown, list_metrics, install;
	int topdown_level;
	bool raw_dump, no_desc;

	struct words filters;
	bool group, all_user, all_kernel;
	const char *delay;

	/* event_options_resolve() sets these. */
	const char **event_cgroups; /* for each of the events; or NULL */
	struct words command_times; /* user_time and system_time */

	unsigned detail;
	bool all_cpus, no_inherit;
	const char *cpus, *each_cgroup;
	struct words cgroups;
	bool no_rest;
	struct words pids, tids;

	bool per_cpu, no_merge, recent, csv, append;
	const char *separator, *output;

	int interval_ms, interval_count, timeout_ms, repeat;
	const char *require;
	bool per_core, per_die, per_socket, per_node;
	bool json_output, metric_only, no_big_num, interval_clear;
	bool summary, no_csv_summary, null, sync;
	const char *log_fd, *pre, *post;
	bool per_thread, regions_by_thread;
	const char *by;

	bool public;
	const char *fail_above, *drift;
	bool ignore_failure;
	const char *pmu;
	const char *listen;
	bool once, restricted;

	int rounds, warmup;
	const char *time_limit, *precision, *shell;
	struct words prepare, names, judged;
	bool no_counters, show_output, markdown;
	const char *export_json, *export_csv, *export_markdown;

	const char *period, *frequency, *call_graph, *debug_dir;
	bool callers, off_cpu, quiet;
	bool data_addresses, strict_frequency;
	const char *ring_size;
	const char *switch_output;
	int switch_max_files;

	struct words included, excluded, kernel;
	int depth, buffer;
	const char *min_time;
	bool disabled;
	const char *control;

	const char *input, *base, *event, *format, *sort, *percent_limit;
	bool children;
	int limit; /* -1 unless given */
	const char *callers_of, *callees_of;

	struct words commands, libraries, functions, focus, in_cgroups;
	const char *time;
	bool full_names, no_inline;

	struct words fields;
	bool hide_callers, nanoseconds, relative_time, delta_time;
	bool header, header_only;

	const char *objdump, *syntax, *source_dir;

	bool unfold;

	char **operands; /* ends with NULL */
	int noperands;
};

/*
 * Adds to the options, and dies if they are malformed.  argv[0] is skipped.
 * The options of perf's command of the same name are known too.
 */
void options_parse(struct options *, unsigned sets, int argc, char **argv);

/* Appends a word that comes after so many -e options. */
void words_add(struct words *, const char *word, size_t events_before);

/* Parses a percentage, or dies.  A NULL text gives the default, "absent". */
double options_percent(const char *option, const char *text, double absent);

/*
 * Parses a time such as 1.5ms into nanoseconds, or dies.  A bare number is in
 * the given unit, and is refused if that is 0.
 */
int64_t options_duration(const char *option, const char *text, int64_t unit_ns);

/* Whether the list of -C, such as "0-3,8", has a CPU.  Dies if malformed. */
bool options_has_cpu(const char *list, int cpu);

void options_print_help(unsigned sets);

/*
 * Dies with advice if perf takes the word after that command, or after "", as
 * the name of something that pmcctl lacks.  The word may be NULL.
 */
void options_refuse_perf_command(const char *command, const char *word);

/* Prints what becomes of each option of perf's commands. */
void options_print_perf(void);

#endif
