/* SPDX-License-Identifier: BSD-2-Clause */

/* Switches a trace on and off: by SIGUSR1 and SIGUSR2, or through a fifo. */

#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/util.h"
#include "pmcctl/trace/on_off.h"

#define PREFIX "fifo:"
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

void
on_off_open(struct on_off *control, const char *text)
{
	char paths[2 * PATH_MAX], *acks = paths;

	*control = (struct on_off){ .commands = -1, .acks = -1 };
	if (text == NULL)
		return;
	if (strncmp(text, PREFIX, strlen(PREFIX)) != 0)
		die_usage(
		    "--control takes fifo:COMMANDS[,ACKS], not \"%s\"", text);
	strlcpy(paths, text + strlen(PREFIX), sizeof(paths));
	control->commands = open_fifo(strsep(&acks, ","));
	if (acks != NULL)
		control->acks = open_fifo(acks);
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

static void
run_request(struct on_off *control, void (*switch_to)(void *, bool), void *arg)
{
	bool on = strcmp(control->word, "enable") == 0;

	if (on || strcmp(control->word, "disable") == 0)
		switch_to(arg, on);
	else if (strcmp(control->word, "ping") != 0)
		complain("unknown request \"%s\"; the fifo takes enable, "
			 "disable and ping",
		    control->word);
	if (control->acks != -1 && write(control->acks, ACK, strlen(ACK)) == -1)
		complain("cannot acknowledge a request: %s", strerror(errno));
}

void
on_off_serve(struct on_off *control, void (*switch_to)(void *, bool), void *arg)
{
	static sig_atomic_t served;
	char text[256];
	ssize_t size = 0;

	if (served != nsignals) {
		served = nsignals;
		switch_to(arg, last_signal == SIGUSR1);
	}
	if (control->commands != -1)
		size = read(control->commands, text, sizeof(text));
	for (ssize_t i = 0; i < size; i++) {
		if (text[i] != '\n' && text[i] != '\0') {
			if (control->len < sizeof(control->word) - 1)
				control->word[control->len++] = text[i];
		} else if (control->len > 0) {
			control->word[control->len] = '\0';
			control->len = 0;
			run_request(control, switch_to, arg);
		}
	}
}
