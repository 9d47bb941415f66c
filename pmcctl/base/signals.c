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

static sigset_t original_mask, all_signals, waiting_mask;
static int64_t grace_ns, stop_at = NEVER;
static volatile sig_atomic_t interrupted, unseen, gave_up;
static void (*give_up)(void);
static int wake_fd = -1;

static void
on_alarm(int number)
{
	int saved = errno;

	(void)number;
	gave_up = 1;
	if (give_up != NULL)
		give_up();
	errno = saved;
}

/* SIGALRM is left alone until now, so a command inherits it as we got it. */
static void
begin_to_stop(void)
{
	struct sigaction action = { .sa_handler = on_alarm,
		.sa_flags = SA_RESTART };
	int saved = errno;

	sigemptyset(&action.sa_mask);
	sigaction(SIGALRM, &action, NULL);
	/* An event loop has no last counts to wait for. */
	if (wake_fd != -1 && write(wake_fd, "", 1) == 1)
		on_alarm(0);
	else
		alarm(PATIENCE_S);
	errno = saved;
}

static void
on_signal(int number, siginfo_t *info, void *context)
{
	/* A terminal signals the group, but for a hangup only the leader. */
	bool for_us_alone = info->si_code == SI_USER ||
	    info->si_code == SI_QUEUE ||
	    (number == SIGHUP && getsid(0) == getpid());

	(void)context;
	unseen = 1;
	for (size_t i = 0; i < nitems(signals); i++)
		if (signals[i].number == number && signals[i].stops) {
			if (!interrupted)
				begin_to_stop();
			interrupted = 1;
			signals[i].to_pass_on = for_us_alone;
		}
}

static void
catch_signal(size_t i)
{
	struct sigaction action = { .sa_sigaction = on_signal,
		.sa_mask = all_signals,
		.sa_flags = SA_SIGINFO | SA_NOCLDSTOP | SA_RESTART };

	sigaction(signals[i].number, &action, NULL);
	sigdelset(&waiting_mask, signals[i].number);
}

static void
save_originals(void)
{
	sigemptyset(&all_signals);
	for (size_t i = 0; i < nitems(signals); i++) {
		sigaddset(&all_signals, signals[i].number);
		sigaction(signals[i].number, NULL, &signals[i].original);
	}
	sigprocmask(SIG_BLOCK, &all_signals, &original_mask);
	waiting_mask = original_mask;
	sigdelset(&waiting_mask, SIGALRM);
}

/*
 * Ignored signals stay ignored, for nohup(1).  But a script's "stat -a &"
 * starts with SIGINT ignored, and "kill -INT" must still end it.
 */
void
signals_catch(bool wrapping)
{
	save_originals();
	grace_ns = wrapping ? NS_PER_S : 0;
	for (size_t i = 0; i < nitems(signals); i++)
		if (signals[i].original.sa_handler != SIG_IGN ||
		    !signals[i].stops ||
		    (!wrapping && signals[i].number == SIGINT))
			catch_signal(i);
	sigprocmask(SIG_SETMASK, &waiting_mask, NULL);
}

void
signals_catch_for_loop(int fd)
{
	save_originals();
	wake_fd = fd;
	for (size_t i = 0; i < nitems(signals); i++)
		if (signals[i].original.sa_handler != SIG_IGN &&
		    signals[i].stops && signals[i].number != SIGQUIT)
			catch_signal(i);
	sigprocmask(SIG_SETMASK, &waiting_mask, NULL);
}

void
signals_on_giving_up(void (*function)(void))
{
	give_up = function;
}

bool
signals_gave_up(void)
{
	return (gave_up != 0);
}

pid_t
signals_fork(void)
{
	sigset_t before;
	pid_t pid;

	sigprocmask(SIG_BLOCK, &all_signals, &before);
	if ((pid = fork()) != 0)
		sigprocmask(SIG_SETMASK, &before, NULL);
	return (pid);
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
	signals_wait_any(pfd, pfd != NULL ? 1 : 0, deadline, child);
}

void
signals_wait_any(
    struct pollfd *pfds, nfds_t count, int64_t deadline, pid_t child)
{
	int64_t now = monotonic_ns();
	int64_t left = deadline > now ? deadline - now : 0;
	struct timespec ts = { left / NS_PER_S, left % NS_PER_S };

	sigprocmask(SIG_BLOCK, &all_signals, NULL);
	if (!unseen &&
	    ppoll(pfds, count, deadline == NEVER ? NULL : &ts, &waiting_mask) ==
		-1 &&
	    errno != EINTR)
		die("cannot wait: %s", strerror(errno));
	unseen = 0;
	if (interrupted && stop_at == NEVER)
		stop_at = monotonic_ns() + grace_ns;
	for (size_t i = 0; i < nitems(signals); i++) {
		if (signals[i].to_pass_on && child > 0)
			kill(child, signals[i].number);
		signals[i].to_pass_on = 0;
	}
	sigprocmask(SIG_SETMASK, &waiting_mask, NULL);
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
