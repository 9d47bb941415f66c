/* SPDX-License-Identifier: BSD-2-Clause */

/* pmcctl top is a live view.  Off a terminal it prints frame after frame. */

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

#define INTERVAL_MS 1000
#define DEFAULT_EVENTS "cycles,instructions,cs,faults"
#define DEFAULT_METRIC "ipc"
#define KEYS " q quit  1 CPUs  2 sessions  3 counters  0 all  j/k scroll "

enum pane {
	PANE_CPUS,
	PANE_SESSIONS,
	PANE_COUNTERS,
	PANES
};

static struct {
	const struct options *options;
	bool on_terminal;
	json_t *info;	 /* NULL while the daemon does not answer */
	bool on_module;	 /* the module has the PMU */
	json_t *session; /* the id of top's own, on all CPUs */
	double elapsed_ns;
	json_t *rates;
	char *title, *panes[PANES];
	int only; /* a pane, or -1 for all */
	int scroll;
	int frames;
} top = { .only = -1 };

static json_t *
try_call(const char *method, json_t *params)
{
	char *text = must(json_dumps(must(params), 0));
	json_t *result = connection_try_call(top.options, method, text);

	json_decref(params);
	free(text);
	return (result);
}

static bool
open_session(void)
{
	const struct options *options = top.options;
	json_t *params = must(json_pack("{s{ss} sb so* so*}", "target", "cpus",
	    "all", "per_cpu", 1, "events", param_words(&options->events),
	    "metrics", param_words(&options->metrics)));
	json_t *result;

	if (options->events.count + options->metrics.count == 0)
		json_object_update_new(params,
		    json_pack("{s[s]s[s]}", "events", DEFAULT_EVENTS, "metrics",
			DEFAULT_METRIC));
	result = try_call("session.open", params);
	json_decref(top.session);
	top.session = json_incref(json_object_get(result, "session"));
	top.elapsed_ns = 0;
	json_decref(result);
	return (top.session != NULL);
}

/* The session ends with its connection, so a restart needs a new one. */
static void
write_cpus(FILE *out)
{
	json_t *reading = NULL;
	double elapsed_ns;

	if (top.session != NULL)
		reading = try_call("session.read",
		    json_pack("{sOsb}", "session", top.session, "lap", 1));
	if (reading == NULL) {
		char *why = cleaned(
		    open_session() ? "measuring" : connection_failure());

		fprintf(out, "CPUs: %s\n", why);
		free(why);
		return;
	}
	elapsed_ns = member_number(reading, "elapsed_ns");
	pane_cpus(out, reading, (elapsed_ns - top.elapsed_ns) / NS_PER_S);
	top.elapsed_ns = elapsed_ns;
	json_decref(reading);
}

static void
write_sessions(FILE *out)
{
	json_t *list = connection_try_call(
	    top.options, "session.list", "{\"readings\":true}");

	if (list != NULL)
		pane_sessions(out, json_object_get(list, "sessions"),
		    top.session, &top.rates);
	json_decref(list);
}

static void
write_counters(FILE *out)
{
	json_t *list = try_call(
	    "counters.list", json_pack("{sb}", "hardware", top.on_module));

	if (list != NULL)
		counters_print(out, list);
	json_decref(list);
}

static void (*const writers[PANES])(FILE *) = {
	[PANE_CPUS] = write_cpus,
	[PANE_SESSIONS] = write_sessions,
	[PANE_COUNTERS] = write_counters,
};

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
	return (formatted("pmcd %s  CPUs %s  %s %s%s  %s sessions",
	    member_text(daemon, "version", "?"),
	    member_text(top.info, "cpus", "?"), what,
	    source != NULL ? "through " : "not in use",
	    source != NULL ? source : "",
	    describe(json_object_get(health, "sessions"))));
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
gather(void)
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
	for (int i = 0; i < PANES; i++) {
		size_t size;
		FILE *out;

		free(top.panes[i]);
		out = must(open_memstream(&top.panes[i], &size));
		if (top.info != NULL)
			writers[i](out);
		if (fclose(out) == EOF)
			die("out of memory");
	}
	json_decref(list);
}

static void
draw(void)
{
	screen_enter();
	screen_draw(top.title, top.panes + (top.only == -1 ? 0 : top.only),
	    top.only == -1 ? PANES : 1, &top.scroll, KEYS);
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
			printf("%s\n", top.panes[i]);
	}
	if (fflush(stdout) == EOF ||
	    ++top.frames == top.options->interval_count)
		loop_stop();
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
		/* Arrows end in A or B.  Other sequences may hold digits. */
		if (keys[i] >= '0' && keys[i] <= '0' + PANES &&
		    keys[0] != '\033') {
			top.only = keys[i] - '1';
			top.scroll = 0;
		}
		top.scroll += (keys[i] == 'j' || keys[i] == 'B') -
		    (keys[i] == 'k' || keys[i] == 'A');
	}
	draw();
}

static void
on_signal(int number, short what, void *arg)
{
	(void)what, (void)arg;
	if (number == SIGTSTP) {
		screen_leave();
		raise(SIGSTOP);
	}
	draw();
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
	connection_open(options, FALLBACK_NONE);
	/* Without the right to whole CPUs, the other panes are still of use. */
	if (!open_session() &&
	    options->events.count + options->metrics.count > 0)
		die("%s", connection_failure());
	loop_open();
	loop_add(-1, 0, &interval, on_tick, NULL);
	gather();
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
