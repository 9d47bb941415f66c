/* SPDX-License-Identifier: BSD-2-Clause */

/* Starts a worker for each file of a recording, and another if one fails. */

#include <sys/param.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/signals.h"
#include "pmcctl/base/util.h"
#include "pmcctl/client/child.h"
#include "pmcctl/datafile/container.h"
#include "pmcctl/datafile/series.h"
#include "pmcctl/record/switching.h"
#include "pmcctl/record/switching_messages.h"
#include "proto/units.h"

/* One starts, one records, and one finds its names.  A switch waits for room.
 */
#define WORKERS_MAX 3

#define INTERVAL_MIN_MS 100
#define HANDOVER_NS (5 * NS_PER_S) /* for the old worker to answer */
#define RETRY_NS (250 * NS_PER_MS) /* after a worker could not start */

/*
 * A worker that ends early leaves a file, and a run of those would push the
 * good ones out.  So the pause after each doubles, between these bounds, and
 * halves for each minute that the worker lasted.
 */
#define PAUSE_MIN_NS (50 * NS_PER_MS)
#define PAUSE_MAX_NS (600 * NS_PER_S)
#define PAUSE_HALF_LIFE_NS (60 * NS_PER_S)

struct switching {
	struct worker next; /* what each worker is told */
	int (*record)(struct worker *);
	const char *output;  /* what each file's name starts with */
	int64_t interval_ns; /* or 0 */
	struct child command;
	pid_t workers[WORKERS_MAX]; /* 0 for a free place */
	int control;		    /* of the worker that is recording, or -1 */
	int64_t began_ns, due_ns, pause_ns;
	bool failing;	 /* the last worker to start or to exit has failed */
	char said[1024]; /* by the last worker as it started */
};

static volatile sig_atomic_t switch_asked;

static void
on_switch_signal(int number)
{
	(void)number;
	switch_asked = 1;
}

/* As in perf, a number needs its unit, and "m" is minutes where "M" is a size.
 */
static void
parse_trigger(struct switching *s, const char *text)
{
	uint64_t ms;

	if (strcmp(text, "signal") == 0)
		return;
	if (text[strspn(text, "0123456789")] != '\0') {
		if (proto_time_parse(text, 1, &ms) == 0) {
			if (ms < INTERVAL_MIN_MS || ms > INT32_MAX)
				die_usage("--switch-output takes a time from "
					  "100ms to 24d, not \"%s\"",
				    text);
			s->interval_ns = (int64_t)ms * NS_PER_MS;
			return;
		}
		if (proto_size_parse(text, &s->next.size_limit) == 0 &&
		    s->next.size_limit > 0)
			return;
	}
	die_usage(
	    "--switch-output takes a time such as 30s or 10m, a size such "
	    "as 100M, or signal; not \"%s\"",
	    text);
}

static void
reap(struct switching *s)
{
	int status;

	for (size_t i = 0; i < WORKERS_MAX; i++) {
		if (s->workers[i] == 0 ||
		    waitpid(s->workers[i], &status, WNOHANG) == 0)
			continue;
		s->workers[i] = 0;
		if (WIFSIGNALED(status) && !signals_interrupted())
			complain(
			    "the recording of a file was ended by signal %d",
			    WTERMSIG(status));
		s->failing = status != 0;
	}
}

/* Returns whether the descriptor, which may be -1, has something to read. */
static bool
wait_until(struct switching *s, int fd, int64_t deadline)
{
	struct pollfd pfd = { .fd = fd, .events = POLLIN };

	signals_wait(&pfd, deadline, s->command.pid);
	return (pfd.revents != 0);
}

static _Noreturn void
run_worker(struct switching *s, char *path, int control, int errors)
{
	struct worker *worker = &s->next;

	if (s->control != -1)
		close(s->control);
	signal(SIGUSR2, SIG_IGN);
	signals_restore();
	signals_catch(false);
	worker->control = control;
	worker->saved_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	dup2(errors, STDERR_FILENO);
	close(errors);
	series_require_room(s->output);
	worker->path = path;
	exit(s->record(worker));
}

/* Returns the cause that ends a message, without the file's changing name. */
static const char *
cause_in(const char *text)
{
	const char *colon = strrchr(text, ':');

	return (colon != NULL ? colon : text);
}

static void
say_if_new(struct switching *s, const char *text)
{
	if (strcmp(cause_in(text), cause_in(s->said)) != 0) {
		fputs(text, stderr);
		fflush(stderr);
	}
	strlcpy(s->said, text, sizeof(s->said));
}

/* A worker's standard error comes here until it is ready, or has failed. */
static int64_t
await_worker(struct switching *s, int control, int errors)
{
	char text[sizeof(s->said)];
	int64_t message = MESSAGE_NONE;
	ssize_t len;

	while (message == MESSAGE_NONE && !signals_interrupted()) {
		wait_until(s, control, NEVER);
		message = message_receive(control, MSG_DONTWAIT);
	}
	len = recv(errors, text, sizeof(text) - 1, MSG_DONTWAIT);
	text[MAX(len, 0)] = '\0';
	say_if_new(s, text);
	return (message);
}

/* Returns the socket of a worker whose session is running, or -1. */
static int
start_worker(struct switching *s, pid_t *pid)
{
	char *path = series_next_path(s->output);
	int control[2], errors[2];
	int64_t message;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control) == -1 ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, errors) == -1)
		die("cannot make a socket: %s", strerror(errno));
	if ((*pid = signals_fork()) == 0) {
		close(control[0]);
		close(errors[0]);
		run_worker(s, path, control[1], errors[1]);
	}
	free(path);
	if (*pid == -1) {
		*pid = 0;
		dprintf(
		    errors[1], "pmcctl: cannot fork: %s\n", strerror(errno));
	}
	close(control[1]);
	close(errors[1]);
	message = await_worker(s, control[0], errors[0]);
	close(errors[0]);
	if (message != MESSAGE_READY && message != MESSAGE_READY_ALONE) {
		close(control[0]);
		return (-1);
	}
	/* A daemon that has been there is waited for, and not replaced. */
	s->next.may_fall_back = message == MESSAGE_READY_ALONE;
	return (control[0]);
}

/* Stops the worker that is recording, and returns when its samples end. */
static int64_t
relieve_worker(struct switching *s)
{
	int64_t latest = monotonic_ns() + HANDOVER_NS, message = MESSAGE_END;

	if (s->control == -1)
		return (monotonic_ns());
	message_send(s->control, latest);
	while (monotonic_ns() < latest &&
	    (message = message_receive(s->control, MSG_DONTWAIT)) < 0)
		wait_until(s, s->control, latest);
	close(s->control);
	s->control = -1;
	return (message > 0 ? message : MIN(latest, monotonic_ns()));
}

/* If the new worker fails, the old one goes on.  Returns -1 then. */
static int
switch_output(struct switching *s)
{
	pid_t *place = s->workers;
	bool resumed;
	int control;

	s->due_ns = monotonic_ns() + RETRY_NS;
	while (*place != 0)
		if (++place == s->workers + WORKERS_MAX)
			return (-1);
	if ((control = start_worker(s, place)) == -1)
		return (-1);
	if (s->control != -1)
		s->pause_ns = PAUSE_MIN_NS;
	resumed = s->control == -1 && s->began_ns != 0;
	s->began_ns = relieve_worker(s);
	message_send(s->control = control, s->began_ns);
	if (resumed && !s->next.options->quiet && !s->next.options->json)
		complain("recording again");
	s->due_ns = s->interval_ns != 0 ? s->began_ns + s->interval_ns : NEVER;
	s->failing = false;
	return (0);
}

static void
take_message(struct switching *s)
{
	int64_t message = message_receive(s->control, MSG_DONTWAIT);
	int64_t now = monotonic_ns();

	if (message == MESSAGE_FULL)
		s->due_ns = now;
	if (message < 0)
		return;
	close(s->control);
	s->control = -1;
	s->pause_ns >>= MIN(MAX(now - s->began_ns, 0) / PAUSE_HALF_LIFE_NS, 62);
	s->pause_ns = MAX(s->pause_ns, PAUSE_MIN_NS);
	s->due_ns = now + s->pause_ns;
	s->pause_ns = MIN(2 * s->pause_ns, PAUSE_MAX_NS);
}

/* SIGUSR2 may come just before a wait, so none lasts over a second. */
static void
keep_recording(struct switching *s)
{
	bool wrapping = s->command.pid != 0;

	while (
	    !signals_interrupted() && !(wrapping && child_reap(&s->command))) {
		int64_t now = monotonic_ns();

		reap(s);
		if (switch_asked || now >= s->due_ns) {
			switch_asked = 0;
			switch_output(s);
		} else if (wait_until(
			       s, s->control, MIN(s->due_ns, now + NS_PER_S))) {
			take_message(s);
		}
	}
}

/* A worker that has had a signal gives up on a daemon that does not answer. */
static void
stop_workers(struct switching *s)
{
	bool signalled = false;

	if (s->control != -1)
		shutdown(s->control, SHUT_WR);
	for (size_t i = 0; i < WORKERS_MAX; i++) {
		for (reap(s); s->workers[i] != 0; reap(s)) {
			for (size_t n = i; n < WORKERS_MAX; n++)
				if (signals_interrupted() && !signalled &&
				    s->workers[n] != 0)
					kill(s->workers[n], SIGTERM);
			signalled = signals_interrupted();
			wait_until(s, -1, NEVER);
		}
	}
}

int
switching_run(const struct options *options, int (*record)(struct worker *))
{
	static struct switching s = { .control = -1, .pause_ns = PAUSE_MIN_NS };
	struct sigaction action = { .sa_handler = on_switch_signal,
		.sa_flags = SA_RESTART };
	bool wrapping = options->noperands > 0;

	s.next = (struct worker){ .options = options, .may_fall_back = true };
	s.next.handover = mmap(NULL, sizeof(*s.next.handover),
	    PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
	if (s.next.handover == MAP_FAILED)
		die("out of memory");
	s.record = record;
	s.output = options->output;
	parse_trigger(&s, options->switch_output);
	signals_catch(wrapping);
	if (wrapping)
		child_fork(&s.command, options->operands);
	sigaction(SIGUSR2, &action, NULL);
	if (switch_output(&s) == -1)
		child_abandon(&s.command);
	else if (!wrapping || child_release(&s.command) == 0)
		keep_recording(&s);
	stop_workers(&s);
	child_wait(&s.command);
	return (child_exit_status(s.command.status, s.failing));
}
