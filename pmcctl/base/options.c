/* SPDX-License-Identifier: BSD-2-Clause */

/* Lists every command's options, in one table that also yields the help. */

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "pmcctl/base/option_tables.h"
#include "pmcctl/base/util.h"

#define AT(member) offsetof(struct options, member)

const struct option_row option_rows[] = {
	/* clang-format off */
	{ OPTIONS_EVENTS, 'e', "event", "EVENTS", WORDS, AT(events),
	    "events, separated by commas; may be repeated" },
	{ OPTIONS_EVENTS, 'M', "metrics", "METRICS", WORDS, AT(metrics),
	    "metrics and groups of them, likewise" },
	{ OPTIONS_DETAIL | OPTIONS_PLAN, 0, "topdown", NULL, FLAG, AT(topdown),
	    "the same as -M topdown" },
	{ OPTIONS_DETAIL | OPTIONS_PLAN, 0, "td-level", "N", NATURAL,
	    AT(topdown_level), "the top-down tree to level N: -M TopdownLN" },
	{ OPTIONS_CATALOGUE, 'M', "metrics", NULL, FLAG, AT(list_metrics),
	    "list the metrics instead" },
	{ OPTIONS_CATALOGUE, 0, "install", NULL, FLAG, AT(install),
	    "install the vendor's files, or a folder's or URL's" },
	{ OPTIONS_LIST, 0, "raw-dump", NULL, FLAG, AT(raw_dump),
	    "print only the events' names, on one line" },
	{ OPTIONS_LIST, 0, "no-desc", NULL, FLAG, AT(no_desc),
	    "leave out the events' descriptions" },
	{ OPTIONS_DETAIL, 'd', "detailed", NULL, LEVEL, AT(detail),
	    "add cache events; -dd and -ddd add more" },
	{ OPTIONS_RECORD, 'e', "event", "EVENTS", WORDS, AT(events),
	    "events to sample; by default cycles, or cpu-clock" },
	{ OPTIONS_RECORD, 'c', "count", "PERIOD", TEXT, AT(period),
	    "take a sample after each so many events" },
	{ OPTIONS_RECORD, 'F', "freq", "HZ", TEXT, AT(frequency),
	    "take so many a second, or max; by default 4000" },
	{ OPTIONS_RECORD, 'g', "callers", NULL, FLAG, AT(callers),
	    "record call stacks; the same as --call-graph dwarf" },
	{ OPTIONS_RECORD, 0, "call-graph", "HOW", TEXT, AT(call_graph),
	    "dwarf[,BYTES] for unwind tables, or fp" },
	{ OPTIONS_RECORD, 0, "off-cpu", NULL, FLAG, AT(off_cpu),
	    "also record where threads block, and for how long" },
	{ OPTIONS_RECORD, 'd', "data", NULL, FLAG, AT(data_addresses),
	    "record the address that each sample accessed" },
	{ OPTIONS_RECORD, 'm', "mmap-pages", "SIZE", TEXT, AT(ring_size),
	    "the buffer on each CPU, in pages or as in 4M" },
	{ OPTIONS_RECORD, 0, "strict-freq", NULL, FLAG, AT(strict_frequency),
	    "fail rather than sample less often than -F asks" },
	{ OPTIONS_RECORD, 0, "switch-output", "WHEN", TEXT, AT(switch_output),
	    "start a new file each 10m, each 100M, or on signal" },
	{ OPTIONS_RECORD, 0, "switch-max-files", "N", POSITIVE,
	    AT(switch_max_files), "keep only the latest N of those files" },
	{ OPTIONS_TRACE, 'e', "event", "EVENTS", WORDS, AT(events),
	    "up to four events to count in each call" },
	{ OPTIONS_TRACE, 'F', "function", "GLOB", WORDS, AT(included),
	    "trace only these functions and their callees" },
	{ OPTIONS_TRACE, 'N', "exclude", "GLOB", WORDS, AT(excluded),
	    "leave out these functions and their callees" },
	{ OPTIONS_TRACE, 'D', "depth", "N", POSITIVE, AT(depth),
	    "leave out calls more than N deep" },
	{ OPTIONS_TRACE, 't', "min-time", "TIME", TEXT, AT(min_time),
	    "leave out calls shorter than this, as in 10us" },
	{ OPTIONS_TRACE, 'k', "kernel", "FUNCS", WORDS, AT(kernel),
	    "trace these kernel functions instead (root)" },
	{ OPTIONS_TRACE, 'a', "all-cpus", NULL, FLAG, AT(all_cpus),
	    "with -k, in every process" },
	{ OPTIONS_TRACE, 0, "disabled", NULL, FLAG, AT(disabled),
	    "start off; SIGUSR1 switches on, and SIGUSR2 off" },
	{ OPTIONS_TRACE, 0, "control", "fifo:IN,ACK", TEXT, AT(control),
	    "take the words enable and disable from a fifo" },
	{ OPTIONS_TRACE, 0, "buffer", "N", POSITIVE, AT(buffer),
	    "room for N entries and returns in each thread" },
	{ OPTIONS_RECORD | OPTIONS_TRACE, 'o', "output", "FILE", TEXT,
	    AT(output), "write there, not to pmcd.data" },
	{ OPTIONS_RECORD | OPTIONS_TRACE, 'q', "quiet", NULL, FLAG, AT(quiet),
	    "print no progress and no summary" },
	{ OPTIONS_INPUT, 'i', "input", "FILE", TEXT, AT(input),
	    "read that profile, not pmcd.data" },
	{ OPTIONS_PROFILE, 0, "base", "FILE", TEXT, AT(base),
	    "show what changed since that profile" },
	{ OPTIONS_INPUT, 'e', "event", "EVENT", TEXT, AT(event),
	    "show this one of the profile's events" },
	{ OPTIONS_PROFILE, 0, "format", "NAME", TEXT, AT(format),
	    "top, tree, folded, svg, pprof, script, chrome, ..." },
	{ OPTIONS_PROFILE, 0, "sort", "KEYS", TEXT, AT(sort),
	    "group by function, library, line, process, ..." },
	{ OPTIONS_PROFILE, 0, "children", NULL, FLAG, AT(children),
	    "order by total cost, which includes callees" },
	{ OPTIONS_PROFILE, 0, "callers", "FUNCTION", TEXT, AT(callers_of),
	    "show what calls that function" },
	{ OPTIONS_PROFILE, 0, "callees", "FUNCTION", TEXT, AT(callees_of),
	    "show what that function calls" },
	{ OPTIONS_PROFILE, 0, "limit", "N", NATURAL, AT(limit),
	    "show at most N rows (0: all)" },
	{ OPTIONS_PROFILE, 0, "percent-limit", "PCT", TEXT, AT(percent_limit),
	    "leave out rows below PCT percent" },
	{ OPTIONS_PROFILE, 'q', "quiet", NULL, FLAG, AT(quiet),
	    "print a table's rows alone, and no notes" },
	{ OPTIONS_SCRIPT, 'F', "fields", "FIELDS", WORDS, AT(fields),
	    "perf script's fields, as in comm,tid,ip,sym or +pid" },
	{ OPTIONS_SCRIPT, 'G', "hide-call-graph", NULL, FLAG, AT(hide_callers),
	    "give script one line for each sample" },
	{ OPTIONS_SCRIPT, 0, "ns", NULL, FLAG, AT(nanoseconds),
	    "give script's times in nanoseconds" },
	{ OPTIONS_SCRIPT, 0, "reltime", NULL, FLAG, AT(relative_time),
	    "give script's times from the first sample" },
	{ OPTIONS_SCRIPT, 0, "deltatime", NULL, FLAG, AT(delta_time),
	    "give script's times from the sample before" },
	{ OPTIONS_HEADER, 0, "header", NULL, FLAG, AT(header),
	    "first say what was recorded, where and when" },
	{ OPTIONS_HEADER, 0, "header-only", NULL, FLAG, AT(header_only),
	    "say only that" },
	{ OPTIONS_ANNOTATE, 0, "limit", "N", NATURAL, AT(limit),
	    "show at most N functions of that name (0: all)" },
	{ OPTIONS_ANNOTATE, 0, "percent-limit", "PCT", TEXT, AT(percent_limit),
	    "show only the code near PCT percent or more" },
	{ OPTIONS_ANNOTATE, 0, "source-dir", "DIR", TEXT, AT(source_dir),
	    "look there first for source files" },
	{ OPTIONS_ANNOTATE, 0, "objdump", "PROGRAM", TEXT, AT(objdump),
	    "disassemble with that, not objdump" },
	{ OPTIONS_ANNOTATE, 'M', "disassembler-style", "NAME", TEXT, AT(syntax),
	    "objdump's -M, such as intel" },
	{ OPTIONS_INPUT, 'c', "comms", "NAMES", WORDS, AT(commands),
	    "keep the samples of these commands" },
	{ OPTIONS_INPUT, 0, "cgroups", "PATHS", WORDS, AT(in_cgroups),
	    "keep those of these cgroups, and of any below" },
	{ OPTIONS_INPUT, 'C', "cpu", "CPUS", TEXT, AT(cpus),
	    "keep the samples of these CPUs, as in 0-3,8" },
	{ OPTIONS_INPUT, 0, "pid", "PIDS", WORDS, AT(pids),
	    "keep the samples of these processes" },
	{ OPTIONS_INPUT, 0, "tid", "TIDS", WORDS, AT(tids),
	    "keep the samples of these threads" },
	{ OPTIONS_INPUT, 'd', "dsos", "NAMES", WORDS, AT(libraries),
	    "keep those taken in these programs and libraries" },
	{ OPTIONS_INPUT, 'S', "symbols", "NAMES", WORDS, AT(functions),
	    "keep those taken in these functions" },
	{ OPTIONS_INPUT, 0, "focus", "NAMES", WORDS, AT(focus),
	    "keep those with these functions in their stacks" },
	{ OPTIONS_INPUT, 0, "time", "SPANS", TEXT, AT(time),
	    "keep those of 03:00,03:05, +1.5,+3 or 0%-10%" },
	{ OPTIONS_INPUT, 0, "full-names", NULL, FLAG, AT(full_names),
	    "show names with their parameters and templates" },
	{ OPTIONS_PROFILE | OPTIONS_SCRIPT, 0, "no-inline", NULL, FLAG,
	    AT(no_inline), "give inlined functions no frames of their own" },
	{ OPTIONS_RECORD | OPTIONS_TRACE | OPTIONS_INPUT, 0, "debug-dir",
	    "DIR", TEXT, AT(debug_dir),
	    "also look there for programs and debug files" },
	{ OPTIONS_EXPLAIN, 'l', "level", "N", POSITIVE, AT(depth),
	    "go down to level N of the tree; by default 3" },
	{ OPTIONS_EXPLAIN, 0, "unfold", NULL, FLAG, AT(unfold),
	    "also show the branches under their thresholds" },
	{ OPTIONS_EXPLAIN, 0, "format", "NAME", TEXT, AT(format),
	    "table, json or svg" },
	{ OPTIONS_EXPLAIN, 'o', "output", "FILE", TEXT, AT(output),
	    "write there; - is standard output" },
	{ OPTIONS_TARGET, 'a', "all-cpus", NULL, FLAG, AT(all_cpus),
	    "count everything on every CPU" },
	{ OPTIONS_TARGET, 'C', "cpu", "CPUS", TEXT, AT(cpus),
	    "count everything on these CPUs, as in 0-3,8" },
	{ OPTIONS_TARGET, 'p', "pid", "PIDS", WORDS, AT(pids),
	    "count these running processes" },
	{ OPTIONS_TARGET, 't', "tid", "TIDS", WORDS, AT(tids),
	    "count these running threads" },
	{ OPTIONS_TARGET, 'G', "cgroup", "PATTERN", WORDS, AT(cgroups),
	    "count each cgroup that matches; may be repeated" },
	{ OPTIONS_STAT | OPTIONS_START, 0, "for-each-cgroup", "LIST", TEXT,
	    AT(each_cgroup), "count each of these paths or regular expressions" },
	{ OPTIONS_STAT | OPTIONS_START | OPTIONS_TOP, 0, "no-rest", NULL, FLAG, AT(no_rest),
	    "do not count the rest of a pattern's parent" },
	{ OPTIONS_TARGET, 'i', "no-inherit", NULL, FLAG, AT(no_inherit),
	    "leave out new threads and children" },
	{ OPTIONS_READ, 0, "recent", NULL, FLAG, AT(recent),
	    "show the last minute or so, not the whole life" },
	{ OPTIONS_START, 0, "public", NULL, FLAG, AT(public),
	    "let every user read the session" },
	{ OPTIONS_STAT | OPTIONS_TOP, 'I', "interval-print", "MS", POSITIVE,
	    AT(interval_ms), "print the counts of each interval" },
	{ OPTIONS_STAT | OPTIONS_TOP, 0, "interval-count", "N", POSITIVE,
	    AT(interval_count), "stop after that many intervals" },
	{ OPTIONS_STAT | OPTIONS_EXPLAIN, 0, "timeout", "MS", POSITIVE,
	    AT(timeout_ms), "stop after that long" },
	{ OPTIONS_STAT, 'r', "repeat", "N", NATURAL, AT(repeat),
	    "run the command N times (0: until interrupted)" },
	{ OPTIONS_TOP, 0, "by", "WHAT", TEXT, AT(by),
	    "show a row for each process, cgroup or cpu" },
	{ OPTIONS_TOP, 'G', "cgroup", "PATTERN", WORDS, AT(cgroups),
	    "with --by cgroup, those that match; by default all" },
	{ OPTIONS_TOP, 0, "sort", "COLUMN", TEXT, AT(sort),
	    "with --by, put the largest of that column first" },
	{ OPTIONS_TOP, 0, "limit", "N", NATURAL, AT(limit),
	    "with --by, show at most N rows (0: all)" },
	{ OPTIONS_STAT, 0, "per-thread", NULL, FLAG, AT(per_thread),
	    "show each thread of -p, -t or -a apart" },
	{ OPTIONS_STAT, 0, "regions-by-thread", NULL, FLAG,
	    AT(regions_by_thread), "keep the regions of each thread apart" },
	{ OPTIONS_STAT, 0, "require", "LEVEL", TEXT, AT(require),
	    "exit 125 unless every event is exact, or counted" },
	{ OPTIONS_STAT, 0, "per-core", NULL, FLAG, AT(per_core),
	    "sum the CPUs of each core" },
	{ OPTIONS_STAT, 0, "per-die", NULL, FLAG, AT(per_die),
	    "sum the CPUs of each die" },
	{ OPTIONS_STAT, 0, "per-socket", NULL, FLAG, AT(per_socket),
	    "sum the CPUs of each socket" },
	{ OPTIONS_STAT, 0, "per-node", NULL, FLAG, AT(per_node),
	    "sum the CPUs of each NUMA node" },
	{ OPTIONS_STAT, 0, "summary", NULL, FLAG, AT(summary),
	    "with -I, end with the totals" },
	{ OPTIONS_STAT, 0, "no-csv-summary", NULL, FLAG, AT(no_csv_summary),
	    "with -x, give those no field \"summary\"" },
	{ OPTIONS_STAT, 0, "interval-clear", NULL, FLAG, AT(interval_clear),
	    "clear the screen before each interval" },
	{ OPTIONS_STAT, 0, "metric-only", NULL, FLAG, AT(metric_only),
	    "print only ratios and metrics, a column for each" },
	{ OPTIONS_STAT, 0, "no-big-num", NULL, FLAG, AT(no_big_num),
	    "do not group the digits of counts" },
	{ OPTIONS_STAT, 0, "log-fd", "FD", TEXT, AT(log_fd),
	    "report to that descriptor" },
	{ OPTIONS_STAT, 0, "quiet", NULL, FLAG, AT(quiet),
	    "print no report, unless to -o or --log-fd" },
	{ OPTIONS_STAT, 0, "pre", "SCRIPT", TEXT, AT(pre),
	    "run that in the shell before each run" },
	{ OPTIONS_STAT, 0, "post", "SCRIPT", TEXT, AT(post),
	    "run that in the shell after each run" },
	{ OPTIONS_STAT, 'S', "sync", NULL, FLAG, AT(sync),
	    "call sync(2) before each run" },
	{ OPTIONS_STAT, 'n', "null", NULL, FLAG, AT(null),
	    "count nothing, and only time the command" },
	{ OPTIONS_STAT, 'g', "group", NULL, FLAG, AT(group),
	    "put all the events in one group" },
	{ OPTIONS_RECORD, 0, "group", NULL, FLAG, AT(group),
	    "put all the events in one group" },
	{ OPTIONS_STAT | OPTIONS_RECORD, 0, "filter", "FILTER", WORDS,
	    AT(filters), "filter the last -e's tracepoints by their fields" },
	{ OPTIONS_STAT | OPTIONS_RECORD, 0, "all-user", NULL, FLAG,
	    AT(all_user), "count every event in user mode alone" },
	{ OPTIONS_STAT | OPTIONS_RECORD, 0, "all-kernel", NULL, FLAG,
	    AT(all_kernel), "count every event in kernel mode alone" },
	{ OPTIONS_STAT | OPTIONS_RECORD, 'D', "delay", "MS", TEXT, AT(delay),
	    "start that much later, or with -1 by --control" },
	{ OPTIONS_STAT | OPTIONS_RECORD, 0, "control", "fifo:IN,ACK", TEXT,
	    AT(control), "take enable and disable from there, or fd:N,M" },
	{ OPTIONS_COMPARE, 'e', "event", "EVENTS", WORDS, AT(events),
	    "compare only these events" },
	{ OPTIONS_COMPARE, 'M', "metrics", "METRICS", WORDS, AT(metrics),
	    "compare only these metrics" },
	{ OPTIONS_COMPARE | OPTIONS_BENCH, 0, "fail-above", "PCT", TEXT,
	    AT(fail_above),
	    "exit 1 if a count or time rose over PCT percent" },
	{ OPTIONS_COMPARE, 0, "drift", "PCT", TEXT, AT(drift),
	    "widen the intervals of times by this; by default 10" },
	{ OPTIONS_COMPARE | OPTIONS_BENCH, 'i', "ignore-failure", NULL, FLAG,
	    AT(ignore_failure), "also use the runs whose command failed" },
	{ OPTIONS_BENCH, 0, "judge", "NAMES", WORDS, AT(judged),
	    "judge only these, as in elapsed,instructions" },
	{ OPTIONS_BENCH, 'r', "runs", "N", POSITIVE, AT(rounds),
	    "run each command exactly N times" },
	{ OPTIONS_BENCH, 0, "precision", "PCT", TEXT, AT(precision),
	    "stop when changes are known to PCT; by default 1" },
	{ OPTIONS_BENCH, 0, "time-limit", "TIME", TEXT, AT(time_limit),
	    "or after this; by default 10s, 30s for --fail-above" },
	{ OPTIONS_BENCH, 'w', "warmup", "N", NATURAL, AT(warmup),
	    "first run N rounds unmeasured; by default 1" },
	{ OPTIONS_BENCH, 'p', "prepare", "CMD", WORDS, AT(prepare),
	    "run this before each run; one, or one a command" },
	{ OPTIONS_BENCH, 'n', "command-name", "NAME", WORDS, AT(names),
	    "what to call the next command in the report" },
	{ OPTIONS_BENCH, 'S', "shell", "PROGRAM", TEXT, AT(shell),
	    "run every command through this shell" },
	{ OPTIONS_BENCH, 0, "no-counters", NULL, FLAG, AT(no_counters),
	    "count no events, and use no daemon" },
	{ OPTIONS_BENCH, 0, "show-output", NULL, FLAG, AT(show_output),
	    "let the commands write to standard error" },
	{ OPTIONS_BENCH, 'q', "quiet", NULL, FLAG, AT(quiet),
	    "print no progress" },
	{ OPTIONS_BENCH, 'o', "output", "FILE", TEXT, AT(output),
	    "write the report to a file" },
	{ OPTIONS_BENCH, 0, "export-json", "FILE", TEXT, AT(export_json),
	    "also write JSON there" },
	{ OPTIONS_BENCH, 0, "export-csv", "FILE", TEXT, AT(export_csv),
	    "also write CSV there" },
	{ OPTIONS_BENCH, 0, "export-markdown", "FILE", TEXT,
	    AT(export_markdown), "also write Markdown there" },
	{ OPTIONS_BENCH, 0, "markdown", NULL, FLAG, AT(markdown),
	    "print Markdown, for a pull request" },
	{ OPTIONS_BENCH, 0, "csv", NULL, FLAG, AT(csv),
	    "print CSV with a header and fixed columns" },
	{ OPTIONS_PLAN, 0, "pmu", "NAME", TEXT, AT(pmu),
	    "another CPU's PMU, as in skx or GenuineIntel-6-55-4" },
	{ OPTIONS_EXPORT, 0, "listen", "HOST:PORT", TEXT, AT(listen),
	    "where to serve; 127.0.0.1:9763 by default" },
	{ OPTIONS_EXPORT, 0, "once", NULL, FLAG, AT(once),
	    "print once and exit, for the textfile collector" },
	{ OPTIONS_EXPORT, 0, "exclude", "FAMILIES", WORDS, AT(excluded),
	    "leave out these series, as in *_low,*_ratio" },
	{ OPTIONS_EXPORT, 0, "restricted", NULL, FLAG, AT(restricted),
	    "also serve the sessions that are kept to the group" },
	{ OPTIONS_EXPORT, 'o', "output", "FILE", TEXT, AT(output),
	    "with --once, replace this file at one stroke" },
	{ OPTIONS_REPORT | OPTIONS_EXPORT, 'A', "no-aggr", NULL, FLAG,
	    AT(per_cpu), "show each CPU apart" },
	{ OPTIONS_REPORT | OPTIONS_START, 0, "no-merge", NULL, FLAG, AT(no_merge), "show each instance of an uncore PMU apart" },
	{ OPTIONS_REPORT | OPTIONS_INPUT, 'o', "output", "FILE", TEXT,
	    AT(output), "write the report to a file" },
	{ OPTIONS_REPORT, 0, "append", NULL, FLAG, AT(append),
	    "add to that file rather than replace it" },
	{ OPTIONS_REPORT, 'x', "field-separator", "SEP", TEXT, AT(separator),
	    "print the fields of perf stat -x" },
	{ OPTIONS_REPORT, 0, "json-output", NULL, FLAG, AT(json_output),
	    "print the JSON of perf stat -j" },
	{ OPTIONS_REPORT | OPTIONS_PROFILE, 0, "csv", NULL, FLAG,
	    AT(csv), "print CSV with a header and fixed columns" },
	{ OPTIONS_JSON, 'j', "json", NULL, FLAG, AT(json),
	    "print JSON, one object a line" },
	{ OPTIONS_COMMON, 's', "socket", "PATH", TEXT, AT(socket),
	    "pmcd's socket; overrides PMCD_CONTROL" },
	{ OPTIONS_COMMON, 'h', "help", NULL, FLAG, AT(help),
	    "print this help" },
	{ OPTIONS_COMMON, 'V', "version", NULL, FLAG, AT(version),
	    "print the version" },
	/* clang-format on */
};

const size_t option_nrows = nitems(option_rows);

/* A command that reads a profile needs no daemon, and leaves -s to perf. */
char
option_letter(const struct option_row *row, unsigned sets)
{
	if (row->offset == AT(socket) && (sets & OPTIONS_INPUT) != 0)
		return (0);
	return (row->letter);
}

double
options_percent(const char *option, const char *text, double absent)
{
	double percent;
	char *end;

	if (text == NULL)
		return (absent);
	percent = strtod(text, &end);
	if (end == text || (*end != '\0' && strcmp(end, "%") != 0) ||
	    !isfinite(percent) || percent < 0)
		die_usage("%s takes a percentage such as 5 or 0.5, not \"%s\"",
		    option, text);
	return (percent);
}

int64_t
options_duration(const char *option, const char *text, int64_t unit_ns)
{
	static const struct {
		const char *suffix;
		int64_t ns;
	} units[] = { { "ns", 1 }, { "us", 1000 }, { "µs", 1000 },
		{ "ms", NS_PER_MS }, { "s", NS_PER_S }, { "m", 60 * NS_PER_S },
		{ "min", 60 * NS_PER_S }, { "h", 3600 * NS_PER_S } };
	char *suffix;
	double number = strtod(text, &suffix), ns = 0;

	suffix += strspn(suffix, " ");
	if (*suffix == '\0')
		ns = number * (double)unit_ns;
	for (size_t i = 0; i < nitems(units); i++)
		if (strcmp(suffix, units[i].suffix) == 0)
			ns = number * (double)units[i].ns;
	if (!(ns >= 1 && ns < 1e17))
		die_usage("%s takes a time above zero, such as 10us, 1.5ms, "
			  "30s or 2m, not \"%s\"",
		    option, text);
	return ((int64_t)ns);
}

/* Reads a number of a list of CPUs, and moves past it.  Returns -1 for none. */
static long
take_cpu(const char **at)
{
	char *end;
	long cpu;

	if (**at < '0' || **at > '9')
		return (-1);
	cpu = strtol(*at, &end, 10);
	*at = end;
	return (cpu);
}

bool
options_has_cpu(const char *list, int cpu)
{
	const char *at = list;
	bool found = false;

	do {
		long low = take_cpu(&at), high = low;

		if (*at == '-') {
			at++;
			high = take_cpu(&at);
		}
		if (low == -1 || high < low || (*at != ',' && *at != '\0'))
			die_usage("\"%s\" is not a list of CPUs, such as 0-3,8",
			    list);
		found |= cpu >= low && cpu <= high;
	} while (*at++ == ',');
	return (found);
}

void
options_print_help(unsigned sets)
{
	for (size_t i = 0; i < option_nrows; i++) {
		const struct option_row *row = &option_rows[i];
		char name[32];

		if ((row->set & sets) == 0)
			continue;
		snprintf(name, sizeof(name), "%s %s", row->name,
		    row->argument != NULL ? row->argument : "");
		if (option_letter(row, sets) != 0)
			printf("  -%c, ", row->letter);
		else
			printf("      ");
		printf("--%-20s %s\n", name, row->help);
	}
}
