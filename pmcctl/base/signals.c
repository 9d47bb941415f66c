/* SPDX-License-Identifier: BSD-2-Clause */

/* Catches signals during a measurement, and passes them on to the command. */

#include <sys/resource.h>

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/signals.h"
#include "pmcctl/base/util.h"

static struct {
	const int number;
	const bool stops;
	struct sigaction original;
	volatile sig_atomic_t to_pass_on;
} signals[] = {
	{ .number = SIGINT, .stops = true },
	{ .number = SIGQUIT, .stops = true },
	{ .number = SIGTERM, .stops = true },
	{ .number = SIGHUP, .stops = true },
	{ .number = SIGCHLD }, /* only ends the wait */
	{ .number = SIGPIPE }, /* these two become write errors */
	{ .number = SIGXFSZ },
};

static sigset_t original_mask, waiting_mask;
static int64_t grace_ns, stop_at = NEVER;
static volatile sig_atomic_t interrupted;

static void
on_signal(int number, siginfo_t *info, void *context)
{
	/* A terminal signals the group, but for a hangup only the leader. */
	bool for_us_alone = info->si_code == SI_USER ||
	    info->si_code == SI_QUEUE ||
	    (number == SIGHUP && getsid(0) == getpid());

	(void)context;
	for (size_t i = 0; i < nitems(signals); i++)
		if (signals[i].number == number && signals[i].stops) {
			interrupted = 1;
			signals[i].to_pass_on = for_us_alone;
		}
}

void
signals_catch(bool wrapping)
{
	struct sigaction action = { .sa_sigaction = on_signal,
		.sa_flags = SA_SIGINFO | SA_NOCLDSTOP };

	sigemptyset(&action.sa_mask);
	for (size_t i = 0; i < nitems(signals); i++)
		sigaddset(&action.sa_mask, signals[i].number);
	sigprocmask(SIG_BLOCK, &action.sa_mask, &original_mask);
	waiting_mask = original_mask;
	grace_ns = wrapping ? NS_PER_S : 0;
	for (size_t i = 0; i < nitems(signals); i++) {
		int number = signals[i].number;

		/*
		 * Ignored signals stay ignored, for nohup(1).  But a script's
		 * "stat -a &" starts with SIGINT ignored, and "kill -INT" must
		 * still end it.
		 */
		sigaction(number, NULL, &signals[i].original);
		if (signals[i].original.sa_handler == SIG_IGN &&
		    signals[i].stops && (wrapping || number != SIGINT))
			continue;
		sigaction(number, &action, NULL);
		sigdelset(&waiting_mask, number);
	}
}

void
signals_restore(void)
{
	for (size_t i = 0; i < nitems(signals); i++)
		sigaction(signals[i].number, &signals[i].original, NULL);
	sigprocmask(SIG_SETMASK, &original_mask, NULL);
}

void
signals_wait(struct pollfd *pfd, int64_t deadline, pid_t child)
{
	int64_t now = monotonic_ns();
	int64_t left = deadline > now ? deadline - now : 0;
	struct timespec ts = { left / NS_PER_S, left % NS_PER_S };

	if (ppoll(pfd, pfd != NULL ? 1 : 0, deadline == NEVER ? NULL : &ts,
		&waiting_mask) == -1 &&
	    errno != EINTR)
		die("cannot wait: %s", strerror(errno));
	if (interrupted && stop_at == NEVER)
		stop_at = monotonic_ns() + grace_ns;
	for (size_t i = 0; i < nitems(signals); i++) {
		if (signals[i].to_pass_on && child > 0)
			kill(child, signals[i].number);
		signals[i].to_pass_on = 0;
	}
}

bool
signals_interrupted(void)
{
	return (interrupted != 0);
}

int64_t
signals_deadline(void)
{
	return (stop_at);
}

void
signals_die(int number)
{
	static const struct rlimit no_core;
	sigset_t set;

	setrlimit(RLIMIT_CORE, &no_core);
	signal(number, SIG_DFL);
	sigemptyset(&set);
	sigaddset(&set, number);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	raise(number);
}
