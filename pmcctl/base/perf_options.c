/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Says what pmcctl does with each option of perf 6.1's stat, record, report,
 * script, diff and list: implements it, accepts it, or refuses it.
 */

#include <string.h>

#include "pmcctl/base/option_tables.h"
#include "pmcctl/base/util.h"

/* In the order of their bits. */
static const char *const commands[] = { "stat", "record", "report", "script",
	"diff", "list" };

enum {
	STAT = 1 << 0,
	RECORD = 1 << 1,
	REPORT = 1 << 2,
	SCRIPT = 1 << 3,
	DIFF = 1 << 4,
	LIST = 1 << 5,
	GLOBAL = 1 << 6, /* before the command */
	MEASURE = STAT | RECORD,
	TABLES = REPORT | DIFF,
	LISTINGS = REPORT | SCRIPT,
	READ = REPORT | SCRIPT | DIFF
};

#define SAME IMPLEMENTED, NULL, NULL, NULL
#define MEANS(option) IMPLEMENTED, option, NULL, NULL
#define MEANS_IF(values, option) IMPLEMENTED, option, values, NULL
#define MEANS_BOTH_IF(values, option, also) IMPLEMENTED, option, values, also
#define ACCEPT(why) ACCEPTED, why, NULL, NULL
#define ACCEPT_IF(values, why) ACCEPTED, why, values, NULL
#define REFUSE(nearest) REFUSED, nearest, NULL, NULL

/* clang-format off */
#define ALWAYS_STORED	ACCEPT("every sample has it")
#define BUILD_IDS	ACCEPT("a profile holds its own names and build ids")
#define TUNING		ACCEPT("it tunes perf's recorder, and changes no result")
#define REASONS		ACCEPT("the reason for a missing count is always given")
#define DESCRIPTIONS	ACCEPT("each event's whole description is shown")
#define USE_ANNOTATE	REFUSE("pmcctl annotate shows source and instructions")
#define USE_JSON	REFUSE("script --json prints each sample for a program to read")
#define USE_HELP	REFUSE("help lists the commands, and help perf their options")
#define USE_TIME	REFUSE("--time keeps the samples of a span of time")
#define USE_SORT	REFUSE("--sort chooses the columns, and --csv prints them for a program")
#define USE_FOCUS	REFUSE("--focus keeps the stacks that hold a function")
#define NO_BRANCHES	REFUSE("pmcd reads no branch records; record -g gives call stacks, and -e branch-misses samples branches")
#define NO_PT		REFUSE("pmcd has no instruction trace; pmcctl trace logs each call")
#define NO_BPF		REFUSE("pmcd runs no BPF; stat -a counts the kernel with the rest")
#define NO_GUESTS	REFUSE("a guest's symbols are not read; run pmcd in the guest")
#define NO_REGISTERS	REFUSE("registers are not stored; -g unwinds stacks with them")
#define NO_PAGES	REFUSE("pages are not looked up; -d records virtual addresses")
#define NO_RAW		REFUSE("a tracepoint's fields are not stored; --filter selects by them, and -g gives the stack")
#define NO_SIDE_BAND	REFUSE("a profile keeps only samples; report --sort process,library shows where they ran, and its notes tell of losses")
#define KERNEL_NAMES	REFUSE("kernel names come from the running kernel; record as root or in pmcd's group")
#define ONE_ADDRESS	REFUSE("samples are weighed by period; -e ibs-op gives latencies on AMD, and record -d addresses")

static const struct perf_option rows[] = {
	{ GLOBAL, 'v', "version", NO_VALUE, SAME },
	{ GLOBAL, 0, "no-pager", NO_VALUE, ACCEPT("no pager is run") },
	{ GLOBAL, 0, "buildid-dir", VALUE, BUILD_IDS },
	{ GLOBAL, 'p', "paginate", NO_VALUE, REFUSE("send the output to a pager through a pipe") },
	{ GLOBAL, 0, "debug", VALUE, REFUSE("the reason for each failure is always given") },
	{ GLOBAL, 0, "debugfs-dir", VALUE, REFUSE("pmcd finds tracepoints where tracefs is mounted") },
	{ GLOBAL, 0, "exec-path", ATTACHED_VALUE, USE_HELP },
	{ GLOBAL, 0, "html-path", NO_VALUE, USE_HELP },
	{ GLOBAL, 0, "list-cmds", NO_VALUE, USE_HELP },
	{ GLOBAL, 0, "list-opts", NO_VALUE, USE_HELP },

	{ MEASURE, 'e', "event", VALUE, SAME },
	{ MEASURE, 0, "filter", VALUE, SAME },
	{ MEASURE, 'a', "all-cpus", NO_VALUE, SAME },
	{ MEASURE, 'C', "cpu", VALUE, SAME },
	{ MEASURE, 'G', "cgroup", VALUE, SAME },
	{ MEASURE, 'p', "pid", VALUE, SAME },
	{ MEASURE, 't', "tid", VALUE, SAME },
	{ MEASURE, 'i', "no-inherit", NO_VALUE, SAME },
	{ MEASURE, 0, "inherit", NO_VALUE, ACCEPT("children are followed by default") },
	{ MEASURE, 'o', "output", VALUE, SAME },
	{ MEASURE, 'D', "delay", VALUE, SAME },
	{ MEASURE, 0, "control", VALUE, SAME },
	{ MEASURE, 0, "all-user", NO_VALUE, SAME },
	{ MEASURE, 0, "all-kernel", NO_VALUE, SAME },
	{ MEASURE, 'v', "verbose", NO_VALUE, REASONS },

	{ STAT, 'A', "no-aggr", NO_VALUE, SAME },
	{ STAT, 0, "per-core", NO_VALUE, SAME },
	{ STAT, 0, "per-die", NO_VALUE, SAME },
	{ STAT, 0, "per-socket", NO_VALUE, SAME },
	{ STAT, 0, "per-node", NO_VALUE, SAME },
	{ STAT, 0, "per-thread", NO_VALUE, SAME },
	{ STAT, 0, "for-each-cgroup", VALUE, SAME },
	{ STAT, 0, "no-merge", NO_VALUE, SAME },
	{ STAT, 'd', "detailed", NO_VALUE, SAME },
	{ STAT, 'g', "group", NO_VALUE, SAME },
	{ STAT, 'n', "null", NO_VALUE, SAME },
	{ STAT, 'M', "metrics", VALUE, SAME },
	{ STAT, 0, "metric-only", NO_VALUE, SAME },
	{ STAT, 0, "topdown", NO_VALUE, SAME },
	{ STAT, 0, "td-level", VALUE, SAME },
	{ STAT, 'I', "interval-print", VALUE, SAME },
	{ STAT, 0, "interval-count", VALUE, SAME },
	{ STAT, 0, "interval-clear", NO_VALUE, SAME },
	{ STAT, 0, "summary", NO_VALUE, SAME },
	{ STAT, 0, "no-csv-summary", NO_VALUE, SAME },
	{ STAT, 0, "timeout", VALUE, SAME },
	{ STAT, 'r', "repeat", VALUE, SAME },
	{ STAT, 0, "pre", VALUE, SAME },
	{ STAT, 0, "post", VALUE, SAME },
	{ STAT, 'S', "sync", NO_VALUE, SAME },
	{ STAT, 'x', "field-separator", VALUE, SAME },
	{ STAT, 'j', "json-output", NO_VALUE, SAME },
	{ STAT, 0, "json", NO_VALUE, MEANS("json-output") },
	{ STAT, 0, "append", NO_VALUE, SAME },
	{ STAT, 0, "log-fd", VALUE, SAME },
	{ STAT, 0, "quiet", NO_VALUE, SAME },
	{ STAT, 0, "no-big-num", NO_VALUE, SAME },
	{ STAT, 'B', "big-num", NO_VALUE, ACCEPT("a table's digits are grouped by default") },
	{ STAT, 0, "scale", NO_VALUE, ACCEPT("an event that took turns is estimated by default") },
	{ STAT, 0, "hybrid-merge", NO_VALUE, ACCEPT("an event is summed over all kinds of core") },
	{ STAT, 0, "metric-no-group", NO_VALUE, ACCEPT("pmcd places a metric's events itself") },
	{ STAT, 0, "metric-no-merge", NO_VALUE, ACCEPT("pmcd places a metric's events itself") },
	{ STAT, 0, "bpf-counters", NO_VALUE, ACCEPT("pmcd shares counters without BPF") },
	{ STAT, 0, "bpf-attr-map", VALUE, ACCEPT("pmcd shares counters without BPF") },
	{ STAT, 'b', "bpf-prog", VALUE, NO_BPF },
	{ STAT, 0, "no-scale", NO_VALUE, REFUSE("--csv has each unscaled count in its column \"raw\"") },
	{ STAT, 0, "table", NO_VALUE, REFUSE("with -r, --csv prints each run") },
	{ STAT, 'T', "transaction", NO_VALUE, REFUSE("name the events, as in -e cpu/tx-start/,cpu/cycles-t/") },
	{ STAT, 0, "smi-cost", NO_VALUE, REFUSE("count -a -e msr/smi/,msr/aperf/,cycles") },
	{ STAT, 0, "iostat", ATTACHED_VALUE, REFUSE("count the uncore's events, which pmcctl events uncore lists") },
	{ STAT, 0, "percore-show-thread", NO_VALUE, REFUSE("--per-core sums each core, and -A shows each CPU") },
	{ STAT | LIST, 0, "cputype", VALUE, REFUSE("name the kind of core in the event, as in cpu_atom/cycles/") },

	{ RECORD, 'c', "count", VALUE, SAME },
	{ RECORD, 'F', "freq", VALUE, SAME },
	{ RECORD, 0, "strict-freq", NO_VALUE, SAME },
	{ RECORD, 'g', "callers", NO_VALUE, SAME },
	{ RECORD, 0, "call-graph", VALUE, SAME },
	{ RECORD, 0, "no-call-graph", NO_VALUE, REFUSE("without -g and --call-graph, no stacks are recorded") },
	{ RECORD, 0, "off-cpu", NO_VALUE, SAME },
	{ RECORD, 'd', "data", NO_VALUE, SAME },
	{ RECORD, 'm', "mmap-pages", VALUE, SAME },
	{ RECORD, 0, "group", NO_VALUE, SAME },
	{ RECORD, 'q', "quiet", NO_VALUE, SAME },
	{ RECORD, 0, "switch-output", ATTACHED_VALUE, MEANS_IF("", "switch-output=signal") },
	{ RECORD, 0, "switch-output", ATTACHED_VALUE, SAME },
	{ RECORD, 0, "switch-max-files", VALUE, SAME },
	{ RECORD, 'T', "timestamp", NO_VALUE, ALWAYS_STORED },
	{ RECORD, 'P', "period", NO_VALUE, ALWAYS_STORED },
	{ RECORD, 0, "sample-cpu", NO_VALUE, ALWAYS_STORED },
	{ RECORD, 0, "sample-identifier", NO_VALUE, ALWAYS_STORED },
	{ RECORD, 0, "timestamp-boundary", NO_VALUE, ACCEPT("every sample has its time") },
	{ RECORD, 'k', "clockid", VALUE, ACCEPT_IF("1|mono|monotonic|CLOCK_MONOTONIC", "that is the clock of every sample") },
	{ RECORD, 'k', "clockid", VALUE, REFUSE("samples have the times of CLOCK_MONOTONIC") },
	{ RECORD, 'B', "no-buildid", NO_VALUE, BUILD_IDS },
	{ RECORD, 'N', "no-buildid-cache", NO_VALUE, BUILD_IDS },
	{ RECORD, 0, "buildid-all", NO_VALUE, BUILD_IDS },
	{ RECORD, 0, "buildid-mmap", NO_VALUE, BUILD_IDS },
	{ RECORD, 'z', "compression-level", ATTACHED_VALUE, ACCEPT("a profile stores each distinct stack once") },
	{ RECORD, 0, "no-bpf-event", NO_VALUE, ACCEPT("BPF programs are not followed") },
	{ RECORD, 0, "no-buffering", NO_VALUE, ACCEPT("samples are written ten times a second") },
	{ RECORD, 0, "aio", ATTACHED_VALUE, TUNING },
	{ RECORD, 0, "affinity", VALUE, TUNING },
	{ RECORD, 0, "mmap-flush", VALUE, TUNING },
	{ RECORD, 0, "threads", ATTACHED_VALUE, TUNING },
	{ RECORD, 0, "num-thread-synthesize", VALUE, TUNING },
	{ RECORD, 0, "proc-map-timeout", VALUE, TUNING },
	{ RECORD, 0, "tail-synthesize", NO_VALUE, TUNING },
	{ RECORD, 0, "synth", VALUE, TUNING },
	{ RECORD, 0, "all-cgroups", NO_VALUE, REFUSE("-G samples one cgroup") },
	{ RECORD, 0, "debuginfod", ATTACHED_VALUE, REFUSE("name the servers in DEBUGINFOD_URLS") },
	{ RECORD, 'b', "branch-any", NO_VALUE, NO_BRANCHES },
	{ RECORD, 'j', "branch-filter", VALUE, NO_BRANCHES },
	{ RECORD, 'S', "snapshot", ATTACHED_VALUE, NO_PT },
	{ RECORD, 0, "aux-sample", ATTACHED_VALUE, NO_PT },
	{ RECORD, 'I', "intr-regs", ATTACHED_VALUE, NO_REGISTERS },
	{ RECORD, 0, "user-regs", ATTACHED_VALUE, NO_REGISTERS },
	{ RECORD, 0, "phys-data", NO_VALUE, NO_PAGES },
	{ RECORD, 0, "data-page-size", NO_VALUE, NO_PAGES },
	{ RECORD, 0, "code-page-size", NO_VALUE, NO_PAGES },
	{ RECORD, 'W', "weight", NO_VALUE, ONE_ADDRESS },
	{ RECORD, 0, "transaction", NO_VALUE, REFUSE("sample the aborts, as in -e cpu/tx-abort/") },
	{ RECORD, 'R', "raw-samples", NO_VALUE, NO_RAW },
	{ RECORD, 0, "exclude-perf", NO_VALUE, REFUSE("--filter 'comm != \"pmcd\" && comm != \"pmcctl\"' leaves the tools out") },
	{ RECORD, 0, "clang-path", VALUE, NO_BPF },
	{ RECORD, 0, "clang-opt", VALUE, NO_BPF },
	{ RECORD, 0, "vmlinux", VALUE, KERNEL_NAMES },
	{ RECORD, 0, "kcore", NO_VALUE, KERNEL_NAMES },
	{ RECORD, 'n', "no-samples", NO_VALUE, REFUSE("pmcctl stat counts without sampling") },
	{ RECORD, 's', "stat", NO_VALUE, REFUSE("stat --per-thread counts each thread") },
	{ RECORD, 0, "running-time", NO_VALUE, REFUSE("pmcctl stat shows for how long each event was counted") },
	{ RECORD, 0, "per-thread", NO_VALUE, REFUSE("-t samples threads, and -i leaves out their children") },
	{ RECORD, 'u', "uid", VALUE, REFUSE("-p \"$(pgrep -d, -u USER)\" samples a user's processes") },
	{ RECORD, 'r', "realtime", VALUE, REFUSE("pmcd reads the samples; -m gives it a larger buffer") },
	{ RECORD, 0, "switch-events", NO_VALUE, REFUSE("--off-cpu records each wait") },
	{ RECORD, 0, "namespaces", NO_VALUE, REFUSE("-G samples a container's cgroup") },
	{ RECORD, 0, "user-callchains", NO_VALUE, REFUSE("--all-user samples user mode alone") },
	{ RECORD, 0, "kernel-callchains", NO_VALUE, REFUSE("--all-kernel samples the kernel alone") },
	{ RECORD, 0, "overwrite", NO_VALUE, REFUSE("--switch-output with --switch-max-files keeps the latest samples") },
	{ RECORD, 0, "max-size", VALUE, REFUSE("--switch-output with --switch-max-files bounds the space used") },
	{ RECORD, 0, "switch-output-event", VALUE, REFUSE("--switch-output starts a new file by time or at a signal") },
	{ RECORD, 0, "timestamp-filename", NO_VALUE, REFUSE("write -o \"name.$(date +%s)\"") },
	{ RECORD, 0, "dry-run", NO_VALUE, REFUSE("pmcctl plan checks events without counting them") },

	{ LISTINGS, 'i', "input", VALUE, SAME },
	{ LISTINGS, 'c', "comms", VALUE, SAME },
	{ LISTINGS, 'C', "cpu", VALUE, SAME },
	{ TABLES, 'd', "dsos", VALUE, SAME },
	{ READ, 'S', "symbols", VALUE, SAME },
	{ READ, 0, "pid", VALUE, SAME },
	{ READ, 0, "tid", VALUE, SAME },
	{ READ, 0, "time", VALUE, SAME },
	{ READ, 0, "symfs", VALUE, MEANS("debug-dir") },
	{ LISTINGS, 0, "no-inline", NO_VALUE, SAME },
	{ TABLES, 's', "sort", VALUE, SAME },
	{ TABLES, 'q', "quiet", NO_VALUE, SAME },
	{ READ, 'f', "force", NO_VALUE, ACCEPT("any profile that can be read is used") },
	{ LISTINGS, 0, "inline", NO_VALUE, ACCEPT("inlined functions are shown by default") },
	{ LISTINGS, 0, "demangle", NO_VALUE, ACCEPT("names are demangled") },
	{ LISTINGS, 0, "demangle-kernel", NO_VALUE, ACCEPT("names are demangled") },
	{ TABLES, 'm', "modules", NO_VALUE, ACCEPT("the functions of modules are named") },
	{ TABLES, 0, "percentage", VALUE, ACCEPT_IF("relative", "shares are of what passes the filters") },
	{ TABLES, 0, "percentage", VALUE, REFUSE("shares are of what passes the filters, and the heading says how much of the whole that is") },
	{ LISTINGS, 0, "no-demangle", NO_VALUE, REFUSE("--full-names tells overloads and instances apart") },
	{ READ, 'v', "verbose", NO_VALUE, REFUSE("script prints each sample's address, and notes say why a name is missing") },
	{ READ, 'D', "dump-raw-trace", NO_VALUE, USE_JSON },
	{ READ, 0, "kallsyms", VALUE, KERNEL_NAMES },
	{ LISTINGS, 'k', "vmlinux", VALUE, KERNEL_NAMES },
	{ TABLES, 't', "field-separator", VALUE, REFUSE("--csv prints the table for a program") },
	{ LISTINGS, 'I', "show-info", NO_VALUE, REFUSE("pmcctl info describes the machine") },
	{ LISTINGS, 0, "max-stack", VALUE, REFUSE("script -G gives the innermost frame alone, and report --callers shows one level") },
	{ LISTINGS, 0, "full-source-path", NO_VALUE, REFUSE("report --sort file,line shows whole paths") },
	{ LISTINGS, 0, "itrace", ATTACHED_VALUE, NO_PT },
	{ LISTINGS, 0, "stitch-lbr", NO_VALUE, NO_BRANCHES },
	{ LISTINGS, 0, "switch-on", VALUE, USE_TIME },
	{ LISTINGS, 0, "switch-off", VALUE, USE_TIME },
	{ LISTINGS, 0, "show-on-off-events", NO_VALUE, USE_TIME },

	{ REPORT, 0, "children", NO_VALUE, SAME },
	{ REPORT, 0, "percent-limit", VALUE, SAME },
	{ REPORT, 'g', "call-graph", OPTIONAL_VALUE, MEANS_IF("|graph|caller|graph,caller", "format=tree") },
	{ REPORT, 'g', "call-graph", OPTIONAL_VALUE, MEANS_BOTH_IF("graph,0.5|graph,0.5,caller", "format=tree", "percent-limit=0.5") },
	{ REPORT, 'g', "call-graph", OPTIONAL_VALUE, MEANS_IF("folded", "format=folded") },
	{ REPORT, 'g', "call-graph", OPTIONAL_VALUE, ACCEPT_IF("none", "the table shows no stacks") },
	{ REPORT, 'g', "call-graph", OPTIONAL_VALUE, REFUSE("-g alone shows each function under its caller, --percent-limit prunes that, and --callers FUNCTION turns it round") },
	{ REPORT, 'G', "inverted", NO_VALUE, MEANS("format=tree") },
	{ REPORT, 0, "no-call-graph", NO_VALUE, ACCEPT("the table shows no stacks") },
	{ REPORT, 0, "stdio", NO_VALUE, ACCEPT("a report is text") },
	{ REPORT, 0, "stdio-color", OPTIONAL_VALUE, ACCEPT_IF("never|auto", "a report has no colours") },
	{ REPORT, 0, "stdio-color", OPTIONAL_VALUE, REFUSE("--format svg draws a flame graph in colour") },
	{ REPORT, 'n', "show-nr-samples", NO_VALUE, ACCEPT("the table has the number of samples") },
	{ REPORT, 0, "no-children", NO_VALUE, ACCEPT("rows are ordered by their own cost by default") },
	{ REPORT, 0, "header", NO_VALUE, ACCEPT("a table's heading says what was recorded") },
	{ REPORT, 0, "skip-empty", NO_VALUE, ACCEPT("a profile has no dummy events") },
	{ REPORT, 0, "ignore-vmlinux", NO_VALUE, ACCEPT("vmlinux is not read") },
	{ REPORT, 0, "disable-order", NO_VALUE, ACCEPT("the order of samples changes no table") },
	{ REPORT, 0, "tui", NO_VALUE, REFUSE("--format svg draws a flame graph that can be zoomed and searched") },
	{ REPORT, 0, "gtk", NO_VALUE, REFUSE("--format svg draws a flame graph that can be zoomed and searched") },
	{ REPORT, 0, "header-only", NO_VALUE, REFUSE("script --header-only says what was recorded") },
	{ REPORT, 0, "stats", NO_VALUE, REFUSE("script --header-only says what was recorded") },
	{ REPORT, 0, "tasks", NO_VALUE, REFUSE("--sort process,thread lists the tasks") },
	{ REPORT, 0, "mmaps", NO_VALUE, REFUSE("--sort process,library lists what each process ran") },
	{ REPORT, 'T', "threads", NO_VALUE, REFUSE("--sort thread shows each thread") },
	{ REPORT, 0, "hierarchy", NO_VALUE, REFUSE("--format tree --sort command,function nests the rows") },
	{ REPORT, 'F', "fields", VALUE, USE_SORT },
	{ REPORT, 'w', "column-widths", VALUE, USE_SORT },
	{ REPORT, 0, "pretty", VALUE, USE_SORT },
	{ REPORT, 0, "show-total-period", NO_VALUE, REFUSE("--csv has the sum of periods in its column \"self\"") },
	{ REPORT, 0, "show-cpu-utilization", NO_VALUE, REFUSE("--sort library shows the kernel's share") },
	{ REPORT, 0, "showcpuutilization", NO_VALUE, REFUSE("--sort library shows the kernel's share") },
	{ REPORT, 'p', "parent", VALUE, USE_FOCUS },
	{ REPORT, 'x', "exclude-other", NO_VALUE, USE_FOCUS },
	{ REPORT, 0, "ignore-callees", VALUE, REFUSE("--callers FUNCTION charges a function's callees to it") },
	{ REPORT, 0, "symbol-filter", VALUE, REFUSE("--symbols keeps the samples of whole names") },
	{ REPORT, 'U', "hide-unresolved", NO_VALUE, REFUSE("--dsos keeps the samples of some programs and libraries") },
	{ REPORT, 0, "socket-filter", VALUE, REFUSE("-C keeps the samples of some CPUs") },
	{ REPORT, 0, "group", NO_VALUE, REFUSE("each event has a table, and --csv has them all in one") },
	{ REPORT, 0, "group-sort-idx", VALUE, REFUSE("-e shows one event's table") },
	{ REPORT, 0, "show-ref-call-graph", NO_VALUE, REFUSE("record -g gives each event its own stacks") },
	{ REPORT, 0, "source", NO_VALUE, USE_ANNOTATE },
	{ REPORT, 0, "asm-raw", NO_VALUE, USE_ANNOTATE },
	{ REPORT, 'M', "disassembler-style", VALUE, USE_ANNOTATE },
	{ REPORT, 0, "objdump", VALUE, USE_ANNOTATE },
	{ REPORT, 0, "prefix", VALUE, USE_ANNOTATE },
	{ REPORT, 0, "prefix-strip", VALUE, USE_ANNOTATE },
	{ REPORT, 0, "percent-type", VALUE, USE_ANNOTATE },
	{ REPORT, 'b', "branch-stack", NO_VALUE, NO_BRANCHES },
	{ REPORT, 0, "branch-history", NO_VALUE, NO_BRANCHES },
	{ REPORT, 0, "total-cycles", NO_VALUE, NO_BRANCHES },
	{ REPORT, 0, "mem-mode", NO_VALUE, ONE_ADDRESS },
	{ REPORT, 0, "raw-trace", NO_VALUE, NO_RAW },
	{ REPORT, 0, "samples", VALUE, USE_JSON },
	{ REPORT, 0, "time-quantum", VALUE, USE_TIME },
	{ REPORT, 0, "ns", NO_VALUE, REFUSE("script --ns gives each sample's time") },

	{ SCRIPT, 'F', "fields", VALUE, SAME },
	{ SCRIPT, 'G', "hide-call-graph", NO_VALUE, SAME },
	{ SCRIPT, 0, "dsos", VALUE, SAME },
	{ SCRIPT, 0, "ns", NO_VALUE, SAME },
	{ SCRIPT, 0, "reltime", NO_VALUE, SAME },
	{ SCRIPT, 0, "deltatime", NO_VALUE, SAME },
	{ SCRIPT, 0, "header", NO_VALUE, SAME },
	{ SCRIPT, 0, "header-only", NO_VALUE, SAME },
	{ SCRIPT, 'a', "all-cpus", NO_VALUE, ACCEPT("every sample of the profile is printed") },
	{ SCRIPT, 's', "script", VALUE, USE_JSON },
	{ SCRIPT, 'g', "gen-script", VALUE, USE_JSON },
	{ SCRIPT, 'l', "list", NO_VALUE, USE_JSON },
	{ SCRIPT, 0, "dlfilter", VALUE, USE_JSON },
	{ SCRIPT, 0, "dlarg", VALUE, USE_JSON },
	{ SCRIPT, 0, "list-dlfilters", NO_VALUE, USE_JSON },
	{ SCRIPT, 0, "dump-unsorted-raw-trace", NO_VALUE, USE_JSON },
	{ SCRIPT, 'd', "debug-mode", NO_VALUE, NO_SIDE_BAND },
	{ SCRIPT, 'L', "Latency", NO_VALUE, NO_RAW },
	{ SCRIPT, 0, "per-event-dump", NO_VALUE, REFUSE("-e EVENT -o FILE writes one event's samples") },
	{ SCRIPT, 0, "stop-bt", VALUE, REFUSE("report --format folded --callees FUNCTION starts stacks at a function") },
	{ SCRIPT, 0, "addr-range", VALUE, USE_ANNOTATE },
	{ SCRIPT, 0, "show-kernel-path", NO_VALUE, KERNEL_NAMES },
	{ SCRIPT, 0, "insn-trace", ATTACHED_VALUE, NO_PT },
	{ SCRIPT, 0, "call-trace", ATTACHED_VALUE, NO_PT },
	{ SCRIPT, 0, "call-ret-trace", ATTACHED_VALUE, NO_PT },
	{ SCRIPT, 0, "xed", ATTACHED_VALUE, NO_PT },
	{ SCRIPT, 0, "graph-function", VALUE, NO_PT },
	{ SCRIPT, 0, "max-blocks", VALUE, NO_BRANCHES },
	{ SCRIPT, 0, "show-switch-events", NO_VALUE, REFUSE("record --off-cpu makes each wait a sample") },
	{ SCRIPT, 0, "show-task-events", NO_VALUE, NO_SIDE_BAND },
	{ SCRIPT, 0, "show-mmap-events", NO_VALUE, NO_SIDE_BAND },
	{ SCRIPT, 0, "show-namespace-events", NO_VALUE, NO_SIDE_BAND },
	{ SCRIPT, 0, "show-cgroup-events", NO_VALUE, NO_SIDE_BAND },
	{ SCRIPT, 0, "show-lost-events", NO_VALUE, NO_SIDE_BAND },
	{ SCRIPT, 0, "show-round-events", NO_VALUE, NO_SIDE_BAND },
	{ SCRIPT, 0, "show-bpf-events", NO_VALUE, NO_SIDE_BAND },
	{ SCRIPT, 0, "show-text-poke-events", NO_VALUE, NO_SIDE_BAND },
	{ SCRIPT, 0, "guestmount", VALUE, NO_GUESTS },
	{ SCRIPT, 0, "guestvmlinux", VALUE, NO_GUESTS },
	{ SCRIPT, 0, "guestkallsyms", VALUE, NO_GUESTS },
	{ SCRIPT, 0, "guestmodules", VALUE, NO_GUESTS },
	{ SCRIPT, 0, "guest-code", NO_VALUE, NO_GUESTS },

	{ DIFF, 'C', "comms", VALUE, SAME },
	{ DIFF, 0, "cpu", VALUE, SAME },
	{ DIFF, 'c', "compute", VALUE, ACCEPT_IF("delta|delta-abs", "both shares and the change are shown") },
	{ DIFF, 'c', "compute", VALUE, REFUSE("the column \"Of base\" is the ratio, and --csv has both costs") },
	{ DIFF, 'p', "period", NO_VALUE, REFUSE("--csv has both sums of periods") },
	{ DIFF, 'F', "formula", NO_VALUE, REFUSE("--csv has both sums of periods") },
	{ DIFF, 'b', "baseline-only", NO_VALUE, REFUSE("rows that the base lacks are marked \"new\"") },
	{ DIFF, 'o', "order", VALUE, REFUSE("the largest change comes first, and --output names a file") },
	{ DIFF, 0, "cycles-hist", NO_VALUE, NO_BRANCHES },
	{ DIFF, 0, "stream", NO_VALUE, NO_BRANCHES },

	{ LIST, 0, "raw-dump", NO_VALUE, SAME },
	{ LIST, 0, "no-desc", NO_VALUE, SAME },
	{ LIST, 'd', "desc", NO_VALUE, DESCRIPTIONS },
	{ LIST, 'v', "long-desc", NO_VALUE, DESCRIPTIONS },
	{ LIST, 0, "deprecated", NO_VALUE, ACCEPT("every event that pmcd knows is listed") },
	{ LIST, 0, "details", NO_VALUE, REFUSE("pmcctl events shows each event's code and counters") },
	{ LIST, 0, "debug", NO_VALUE, REFUSE("pmcctl events says why an event is not available") },
};

/* perf's other commands, and the words that make one of these into another. */
static const struct {
	const char *command, *words; /* the latter are separated by "|" */
	const char *nearest;
} other_commands[] = {
	{ NULL, "annotate", "pmcctl annotate -i perf.data shows source and instructions" },
	{ NULL, "top", "pmcctl top watches counts, and record -a followed by report shows functions" },
	{ NULL, "evlist", "script --header-only says what was recorded" },
	{ NULL, "trace|ftrace|probe", "pmcctl trace logs the calls of a program's functions, or the kernel's" },
	{ NULL, "sched|lock|timechart", "record --off-cpu shows where threads wait" },
	{ NULL, "mem|c2c", "record -d records addresses, and -e ibs-op latencies on AMD" },
	{ NULL, "archive|buildid-cache|buildid-list|inject", "a profile holds its own names, also those of a JIT compiler's code" },
	{ NULL, "data", "script --json and report --format pprof convert a profile" },
	{ NULL, "test", "pmcctl selftest checks this machine's counters" },
	{ "stat", "record|report", "pmcctl stat --json -o FILE stores counts, and pmcctl compare reads them" },
	{ "script", "record|report|flamegraph", "report --format svg draws a flame graph, and script --json prints each sample for a program to read" },
};
/* clang-format on */

const struct perf_option *
perf_option_next(const char *command, const struct perf_option *row)
{
	unsigned bit = command == NULL ? GLOBAL : 0;

	for (size_t i = 0; i < nitems(commands) && command != NULL; i++)
		if (strcmp(commands[i], command) == 0)
			bit = 1U << i;
	for (row = row != NULL ? row + 1 : rows; row < rows + nitems(rows);
	     row++)
		if ((row->commands & bit) != 0)
			return (row);
	return (NULL);
}

static bool
is_among(const char *values, const char *value)
{
	do {
		size_t len = strcspn(values, "|");

		if (len == strlen(value) && strncmp(values, value, len) == 0)
			return (true);
		values += len;
	} while (*values++ == '|');
	return (false);
}

const struct perf_option *
perf_option_for(const struct perf_option *row, const char *value)
{
	while (row->values != NULL &&
	    !is_among(row->values, value != NULL ? value : ""))
		row++;
	return (row);
}

void
options_refuse_perf_command(const char *command, const char *word)
{
	for (size_t i = 0; i < nitems(other_commands) && word != NULL; i++) {
		const char *its = other_commands[i].command;

		if (strcmp(its != NULL ? its : "", command) == 0 &&
		    is_among(other_commands[i].words, word))
			die_usage("perf %s%s%s is not supported: %s", command,
			    its != NULL ? " " : "", word,
			    other_commands[i].nearest);
	}
}

static void
print_row(const char *command, const struct perf_option *row)
{
	static const char *const verdicts[] = { [IMPLEMENTED] = "implemented",
		[ACCEPTED] = "accepted",
		[REFUSED] = "refused" };

	printf("%-7s", command);
	if (row->letter != 0)
		printf("-%c, ", row->letter);
	else
		printf("    ");
	printf("--%-24s%s", row->name, verdicts[row->handling]);
	if (row->values != NULL)
		printf(" for %s%s",
		    strcspn(row->values, "|") == 0 ? "no value" : "",
		    row->values);
	if (row->text != NULL)
		printf(row->handling == IMPLEMENTED ? " as --%s" : ": %s",
		    row->text);
	if (row->also != NULL)
		printf(" --%s", row->also);
	putchar('\n');
}

void
options_print_perf(void)
{
	puts(
	    "Under its own name pmcctl keeps a few letters for itself.  pmcctl(1) lists\n"
	    "them, under DIFFERENCES FROM PERF.\n");
	for (size_t i = 0; i < nitems(commands); i++)
		for (const struct perf_option *row = NULL;
		     (row = perf_option_next(commands[i], row)) != NULL;)
			print_row(commands[i], row);
}
