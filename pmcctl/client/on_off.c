/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Switches a measurement on and off: at given times, on requests through a fifo
 * or a descriptor, or by SIGUSR1 and SIGUSR2.
 */

#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/signals.h"
#include "pmcctl/base/util.h"
#include "pmcctl/client/on_off.h"

#define ACK "ack\n"

static volatile sig_atomic_t last_signal, nsignals;

/* Opens for reading and writing, so that it never blocks or reaches its end. */
static int
open_fifo(const char *path)
{
	struct stat st;
	int fd;

	if (stat(path, &st) == -1 || !S_ISFIFO(st.st_mode))
		die("%s is not a fifo; make it with mkfifo", path);
	if ((fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC)) == -1)
		die("cannot open %s: %s", path, strerror(errno));
	return (fd);
}

static int
take_descriptor(const char *text)
{
	uint64_t fd;

	if (proto_u64_parse(text, &fd) == -1 || fd > INT_MAX ||
	    fcntl((int)fd, F_GETFD) == -1)
		die_usage("--control: \"%s\" is not an open descriptor", text);
	return ((int)fd);
}

static void
open_control(struct on_off *control, const char *text)
{
	char *copy = must(strdup(text)), *rest = copy;
	const char *kind = strsep(&rest, ":");
	bool fifo = strcmp(kind, "fifo") == 0;
	int (*take)(const char *) = fifo ? open_fifo : take_descriptor;

	if (rest == NULL || (!fifo && strcmp(kind, "fd") != 0))
		die_usage("--control takes fifo:COMMANDS[,ACKS] or fd:N[,M], "
			  "not \"%s\"",
		    text);
	control->commands = take(strsep(&rest, ","));
	if (rest != NULL)
		control->acks = take(rest);
	free(copy);
}

/* The text is a time, or spans such as 10-20,30-40. */
static void
parse_delay(struct on_off *control, const char *text)
{
	const char *at = text;

	do {
		size_t n = control->ntimes++;
		char *end;
		long ms = strtol(at, &end, 10);

		if (*at < '0' || *at > '9' || ms > INT_MAX ||
		    (n > 0 && ms < control->times[n - 1]) ||
		    (*end != '\0' && *end != (n % 2 == 0 ? '-' : ',')))
			die_usage("-D takes milliseconds, -1, or rising spans "
				  "such as 10-20,30-40, not \"%s\"",
			    text);
		control->times = grow(control->times, n, sizeof(int));
		control->times[n] = (int)ms;
		at = end;
	} while (*at++ != '\0');
}

void
on_off_open(struct on_off *control, const struct options *options)
{
	*control = (struct on_off){ .commands = -1,
		.acks = -1,
		.like_perf = strcmp(options->command, "trace") != 0 };
	if (options->delay != NULL && strcmp(options->delay, "-1") != 0)
		parse_delay(control, options->delay);
	else if (options->delay != NULL && options->control == NULL)
		die_usage("-D -1 needs --control, or nothing would be counted");
	if (options->control != NULL)
		open_control(control, options->control);
}

void
on_off_close(struct on_off *control)
{
	free(control->times);
	control->times = NULL;
}

void
on_off_begin(struct on_off *control)
{
	control->start_ns = monotonic_ns();
	control->next = 0;
	control->stopped = false;
}

int64_t
on_off_deadline(const struct on_off *control)
{
	if (control->next == control->ntimes)
		return (NEVER);
	return (control->start_ns + control->times[control->next] * NS_PER_MS);
}

void
on_off_announce(const struct options *options, bool on)
{
	if (!options->as_perf || options->quiet)
		return;
	fprintf(stderr, "Events %s\n", on ? "enabled" : "disabled");
	fflush(stderr);
}

static void
on_signal(int number)
{
	last_signal = number;
	nsignals = (nsignals + 1) % SIG_ATOMIC_MAX;
}

void
on_off_catch_signals(void)
{
	struct sigaction action = { .sa_handler = on_signal,
		.sa_flags = SA_RESTART };

	sigaction(SIGUSR1, &action, NULL);
	sigaction(SIGUSR2, &action, NULL);
}

static bool
is_request(const struct on_off *control, const char *request)
{
	return (control->len == strlen(request) &&
	    memcmp(control->word, request, control->len) == 0);
}

/* Clients of perf read five bytes for an acknowledgement. */
static void
run_request(struct on_off *control, void (*switch_to)(void *, bool), void *arg)
{
	bool on = is_request(control, "enable");

	if (on || is_request(control, "disable"))
		switch_to(arg, on);
	else if (control->like_perf && is_request(control, "stop"))
		control->stopped = true;
	else if (!is_request(control, "ping"))
		complain("unknown request \"%.*s\"; the fifo takes enable, "
			 "disable%s and ping, each for all the events",
		    (int)control->len, control->word,
		    control->like_perf ? ", stop" : "");
	control->len = 0;
	if (control->acks != -1 &&
	    write(control->acks, ACK, strlen(ACK) + control->like_perf) == -1)
		complain("cannot acknowledge a request: %s", strerror(errno));
}

/* A descriptor that was given to us may block, and may reach its end. */
static void
serve_requests(
    struct on_off *control, void (*switch_to)(void *, bool), void *arg)
{
	struct pollfd pfd = { .fd = control->commands, .events = POLLIN };
	char text[256];
	ssize_t size;

	if (pfd.fd == -1 || poll(&pfd, 1, 0) != 1)
		return;
	size = read(pfd.fd, text, sizeof(text));
	if (size == 0 || (size == -1 && errno != EAGAIN && errno != EINTR))
		control->commands = -1;
	for (ssize_t i = 0; i < size; i++) {
		if (text[i] == '\n' || text[i] == '\r' || text[i] == '\0') {
			if (control->len > 0)
				run_request(control, switch_to, arg);
		} else if (control->len < sizeof(control->word))
			control->word[control->len++] = text[i];
	}
	/* As in perf, the last request needs no newline. */
	if (is_request(control, "enable") || is_request(control, "disable") ||
	    is_request(control, "stop") || is_request(control, "ping"))
		run_request(control, switch_to, arg);
}

void
on_off_serve(struct on_off *control, void (*switch_to)(void *, bool), void *arg)
{
	static sig_atomic_t served;

	if (served != nsignals) {
		served = nsignals;
		switch_to(arg, last_signal == SIGUSR1);
	}
	while (monotonic_ns() >= on_off_deadline(control))
		switch_to(arg, control->next++ % 2 == 0);
	serve_requests(control, switch_to, arg);
}
