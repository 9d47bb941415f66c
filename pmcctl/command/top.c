/* SPDX-License-Identifier: BSD-2-Clause */

/* pmcctl top is a live view.  Off a terminal it prints frame after frame. */

#include <sys/param.h>

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/event_loop.h"
#include "pmcctl/base/signals.h"
#include "pmcctl/base/util.h"
#include "pmcctl/client/connection.h"
#include "pmcctl/command/command.h"
#include "pmcctl/text/counters_table.h"
#include "pmcctl/text/reply_fields.h"
#include "pmcctl/top/panes.h"
#include "pmcctl/top/screen.h"
#include "pmcctl/top/views.h"

#define INTERVAL_MS 1000
#define DEFAULT_EVENTS "cycles,instructions,cs,faults"
#define KEYS " q quit  1 CPUs  2 sessions  3 counters  0 all  j/k scroll "
#define RANKING_KEYS " q quit  </> sort column  r reverse  j/k scroll "

enum pane {
	PANE_CPUS,
	PANE_SESSIONS,
	PANE_COUNTERS,
	PANES
};

static const struct view {
	const char *name, *one_row, *rows;
	view_function *fill;
} views[] = {
	{ "process", "process", "processes", view_processes },
	{ "cgroup", "cgroup", "cgroups", view_cgroups },
	{ "cpu", "CPU", "CPUs", view_cpus },
};

static struct {
	const struct options *options;
	bool on_terminal;
	json_t *info;		    /* NULL while the daemon does not answer */
	bool on_module;		    /* the module has the PMU */
	struct lap_session session; /* for the pane of CPUs */
	const struct view *view;    /* NULL without --by */
	struct ranking ranking;
	json_t *rates;
	char *title, *panes[PANES];
	int only; /* a pane, or -1 for all */
	int scroll;
	int frames;
} top = { .only = -1 };

static int
open_session(void)
{
	return (lap_open(&top.session, top.options,
	    json_pack("{s{ss}sb}", "target", "cpus", "all", "per_cpu", 1),
	    DEFAULT_EVENTS));
}

/* The session ends with its connection, so a restart needs a new one. */
static void
write_cpus(FILE *out)
{
	json_t *reading = lap_read(&top.session, top.options);

	if (reading != NULL)
		pane_cpus(out, reading, top.session.seconds);
	else
		grid_paragraph(out, 0, "CPUs: %s",
		    open_session() == 0 ? "measuring" : connection_failure());
	json_decref(reading);
}

static void
write_sessions(FILE *out)
{
	json_t *list = connection_try_call(
	    top.options, "session.list", "{\"readings\":true}");

	if (list != NULL)
		pane_sessions(out, json_object_get(list, "sessions"),
		    top.session.id, &top.rates);
	json_decref(list);
}

static void
write_counters(FILE *out)
{
	json_t *list = connection_try_call(top.options, "counters.list",
	    top.on_module ? NULL : "{\"hardware\":false}");

	if (list != NULL)
		counters_print(out, list);
	json_decref(list);
}

/* Returns how many processes, cgroups or CPUs have a row of their own. */
static size_t
count_ranked(void)
{
	size_t count = 0;

	for (size_t i = 0; i < top.ranking.nrows; i++)
		count +=
		    !top.ranking.rows[i].total && !top.ranking.rows[i].rest;
	return (count);
}

static void
write_summary(FILE *out)
{
	const struct ranking *ranking = &top.ranking;
	size_t rows = count_ranked();

	if (ranking->nrows == 0) {
		grid_paragraph(out, 0, "%s",
		    ranking->note != NULL ? ranking->note : "Measuring.");
		return;
	}
	grid_paragraph(out, 0, "Rates a second of %zu %s, by %s%s%s%s", rows,
	    rows == 1 ? top.view->one_row : top.view->rows, ranking->sorted_by,
	    ranking->reversed ? " in reverse" : "",
	    ranking->note != NULL ? "; " : "",
	    ranking->note != NULL ? ranking->note : "");
}

static void
write_ranking(FILE *out)
{
	if (top.ranking.nrows > 0)
		ranking_print(&top.ranking, out,
		    (size_t)MAX(top.options->limit, 0),
		    top.on_terminal ? screen_width() : 0);
}

/* With --by the panes are these, and writing them does not ask the daemon. */
static void (*const ranking_writers[PANES])(
    FILE *) = { write_summary, write_ranking };

static void (*const writers[PANES])(FILE *) = {
	[PANE_CPUS] = write_cpus,
	[PANE_SESSIONS] = write_sessions,
	[PANE_COUNTERS] = write_counters,
};

static void
write_panes(void)
{
	for (int i = 0; i < PANES; i++) {
		void (*write)(FILE *) =
		    top.view != NULL ? ranking_writers[i] : writers[i];
		size_t size;
		FILE *out;

		free(top.panes[i]);
		out = must(open_memstream(&top.panes[i], &size));
		if (top.info != NULL && write != NULL)
			write(out);
		if (fclose(out) == EOF)
			die("out of memory");
	}
}

static int
fill_ranking(void)
{
	ranking_clear(&top.ranking);
	if (top.info != NULL &&
	    top.view->fill(&top.ranking, top.options, top.info) == 0)
		return (0);
	ranking_clear(&top.ranking);
	top.ranking.note = formatted("%s", connection_failure());
	return (-1);
}

/* Returns the title line, for free(3). */
static char *
make_title(const json_t *daemon)
{
	const json_t *pmu = json_object_get(top.info, "pmu");
	const json_t *health = json_object_get(daemon, "health");
	const char *what = member_text(pmu, "title", "PMU");
	const char *source = member_text(daemon, "backend", NULL);

	if (!member_flag(pmu, "present")) {
		what = "no PMU; software events";
		source = member_text(
		    json_object_get(top.info, "backend"), "active", "?");
	}
	return (formatted("pmcd %s  CPUs %s  %s %s%s  %s session%s",
	    member_text(daemon, "version", "?"),
	    member_text(top.info, "cpus", "?"), what,
	    source != NULL ? "through " : "not in use",
	    source != NULL ? source : "",
	    describe(json_object_get(health, "sessions")),
	    member_number(health, "sessions") == 1 ? "" : "s"));
}

static const json_t *
start_time(const json_t *daemon)
{
	return (
	    json_object_get(json_object_get(daemon, "health"), "start_time"));
}

/*
 * To describe a free PMU the daemon has to take it, and someone's perf could
 * fail at that instant.  So info is asked for only once in the daemon's life.
 */
static void
update_title(void)
{
	json_t *list = connection_try_call(
	    top.options, "session.list", "{\"daemon\":true,\"standing\":true}");
	const json_t *daemon = json_object_get(list, "daemon");
	char *title;

	if (!json_equal(start_time(daemon), start_time(top.info))) {
		json_decref(top.info);
		top.info = list != NULL ?
		    connection_try_call(top.options, "info", NULL) :
		    NULL;
	}
	top.on_module = strcmp(member_text(daemon, "backend", ""), "kmod") == 0;
	title = top.info != NULL ? make_title(daemon) :
				   formatted("%s", connection_failure());
	free(top.title);
	top.title = cleaned(title);
	free(title);
	json_decref(list);
}

static void
gather(void)
{
	update_title();
	if (top.view != NULL)
		fill_ranking();
	write_panes();
}

static void
draw(void)
{
	screen_enter();
	screen_draw(top.title, top.panes + (top.only == -1 ? 0 : top.only),
	    top.only == -1 ? PANES : 1, &top.scroll,
	    top.view != NULL ? RANKING_KEYS : KEYS);
}

/* A ranking's text depends on its order, and on the terminal's width. */
static void
redraw(void)
{
	if (top.view != NULL)
		write_panes();
	draw();
}

static void
on_tick(int fd, short what, void *arg)
{
	(void)fd, (void)what, (void)arg;
	gather();
	if (signals_interrupted())
		return;
	if (top.on_terminal) {
		draw();
	} else {
		printf("%s\n\n", top.title);
		for (int i = 0; i < PANES; i++)
			if (top.view == NULL || *top.panes[i] != '\0')
				printf("%s\n", top.panes[i]);
	}
	if (fflush(stdout) == EOF ||
	    ++top.frames == top.options->interval_count)
		loop_stop();
}

static void
take_key(char key)
{
	if (top.view == NULL && key >= '0' && key <= '0' + PANES)
		top.only = key - '1';
	else if (top.view != NULL && (key == '<' || key == '>'))
		ranking_move_sort(&top.ranking, key == '<' ? -1 : 1);
	else if (top.view != NULL && key == 'r')
		top.ranking.reversed = !top.ranking.reversed;
	else
		return;
	top.scroll = 0;
}

/*
 * Returns the key that a byte completes, or 0.  An arrow is a sequence that
 * ends in A to D, and stands for the key that does the same.  One read may
 * hold several keys, or part of one.
 */
static char
decode_key(char byte)
{
	static bool after_escape, in_sequence;
	bool starts = after_escape && (byte == '[' || byte == 'O');

	after_escape = byte == '\033';
	if (starts || after_escape) {
		in_sequence = starts;
		return (0);
	}
	if (!in_sequence)
		return (byte);
	in_sequence = byte < '@'; /* digits and semicolons do not end it */
	if (byte >= 'A' && byte <= 'D')
		return ("kj><"[byte - 'A']);
	return (0);
}

static void
on_keys(int fd, short what, void *arg)
{
	char keys[32];
	ssize_t count = read(fd, keys, sizeof(keys));

	(void)what, (void)arg;
	if (count <= 0 || memchr(keys, 'q', (size_t)count) != NULL)
		loop_stop();
	for (ssize_t i = 0; i < count; i++) {
		char key = decode_key(keys[i]);

		take_key(key);
		top.scroll += (key == 'j') - (key == 'k');
	}
	redraw();
}

static void
on_signal(int number, short what, void *arg)
{
	(void)what, (void)arg;
	if (number == SIGTSTP) {
		screen_leave();
		raise(SIGSTOP);
	}
	redraw();
}

static const struct view *
find_view(const struct options *options)
{
	if (options->by == NULL &&
	    (options->sort != NULL || options->limit != -1))
		die_usage(
		    "--sort and --limit need --by process, cgroup or cpu");
	if (options->cgroups.count > 0 &&
	    (options->by == NULL || strcmp(options->by, "cgroup") != 0))
		die_usage("-G is for --by cgroup");
	if (options->by == NULL)
		return (NULL);
	for (size_t i = 0; i < nitems(views); i++)
		if (strcmp(views[i].name, options->by) == 0)
			return (&views[i]);
	die_usage("--by takes process, cgroup or cpu, not \"%s\"", options->by);
}

/* Without the right to whole CPUs, the other panes are still of use. */
static void
start_panes(const struct options *options)
{
	if (open_session() == -1 &&
	    options->events.count + options->metrics.count > 0)
		die("%s", connection_failure());
	gather();
}

/*
 * The first filling opens the sessions.  The second shows which columns there
 * are, though its lap is too short to be worth showing.
 */
static void
start_ranking(const struct options *options)
{
	update_title();
	for (int i = 0; i < 2; i++)
		if (fill_ranking() == -1)
			die("%s", top.ranking.note);
	if (count_ranked() == 0 && top.ranking.note != NULL)
		die("%s", top.ranking.note);
	if (top.ranking.ncolumns == 0)
		die("this machine counts none of those events; pmcctl events "
		    "says why");
	ranking_sort_by(&top.ranking, options->sort);
	ranking_clear(&top.ranking);
	write_panes();
}

int
command_top(const struct options *options)
{
	int ms = options->interval_ms > 0 ? options->interval_ms : INTERVAL_MS;
	const struct timeval interval = { ms / 1000, ms % 1000 * 1000 };
	const char *term = getenv("TERM");

	top.options = options;
	top.on_terminal =
	    isatty(STDOUT_FILENO) && term != NULL && strcmp(term, "dumb") != 0;
	top.view = find_view(options);
	connection_open(options, FALLBACK_NONE);
	loop_open();
	if (top.view != NULL)
		start_ranking(options);
	else
		start_panes(options);
	loop_add(-1, 0, &interval, on_tick, NULL);
	if (top.on_terminal) {
		atexit(screen_leave);
		loop_add(SIGWINCH, EV_SIGNAL, NULL, on_signal, NULL);
		loop_add(SIGTSTP, EV_SIGNAL, NULL, on_signal, NULL);
		if (isatty(STDIN_FILENO))
			loop_add(STDIN_FILENO, EV_READ, NULL, on_keys, NULL);
		draw();
	}
	loop_run();
	screen_leave();
	return (EXIT_SUCCESS);
}
