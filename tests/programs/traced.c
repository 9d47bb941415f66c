/* SPDX-License-Identifier: BSD-2-Clause */

/* Makes calls whose number and nesting are known.  See main() for the modes. */

#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <err.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "spin.h"

#define TRACED static __attribute__((noinline))
#define UNTRACED static __attribute__((no_instrument_function))
#define PAGE 4096L
#define THREADS 8

static volatile long sink;
static volatile sig_atomic_t nsignals;
static sigjmp_buf landing;
static char *program;

TRACED long
fib(long n)
{
	return (n < 2 ? n : fib(n - 1) + fib(n - 2));
}

TRACED void
leaf(void)
{
	sink++;
}

TRACED void
run_fib(long n)
{
	sink = fib(n);
}

TRACED void *
worker(void *n)
{
	sink = fib(*(long *)n);
	return (NULL);
}

UNTRACED void
in_threads(int count, long n)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, worker, &n) != 0)
			errx(1, "pthread_create");
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

TRACED void
run_threads(long n)
{
	in_threads(THREADS, n);
}

TRACED void
run_relay(long n)
{
	while (n-- > 0) {
		in_threads(1, 2);
		usleep(100);
	}
}

TRACED void
touch(volatile char *pages, long n)
{
	for (long i = 0; i < n; i++)
		pages[i * PAGE] = 1;
}

TRACED void
run_touch(long n)
{
	char *pages = mmap(NULL, n * PAGE, PROT_READ | PROT_WRITE,
	    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		err(1, "mmap");
	madvise(pages, n * PAGE, MADV_NOHUGEPAGE);
	touch(pages, n);
	/* Enough steps to reach new pages of the probes' own. */
	sink = fib(18);
}

/* Prints the times at which it began and ended. */
TRACED void
run_sleep(long ms)
{
	for (int i = 0; i < 2; i++) {
		struct timespec now;

		clock_gettime(CLOCK_MONOTONIC, &now);
		printf("%jd%09ld\n", (intmax_t)now.tv_sec, now.tv_nsec);
		usleep(i == 0 ? ms * 1000 : 0);
	}
}

/* Two instructions a turn. */
TRACED void
run_spin(long n)
{
	SPIN(n);
}

TRACED void
dive(long n, void (*bottom)(void))
{
	if (n > 1)
		dive(n - 1, bottom);
	else
		bottom();
	sink++;
}

TRACED void
run_deep(long n)
{
	dive(n, leaf);
}

TRACED void
jump(void)
{
	siglongjmp(landing, 1);
}

/* Its frame reaches below those that the jump left. */
TRACED void
landed(void)
{
	volatile char large[PAGE];

	large[0] = 1;
	sink += large[0];
}

TRACED void
run_longjmp(long n)
{
	for (volatile long i = 0; i < n; i++) {
		if (sigsetjmp(landing, 0) == 0)
			dive(3, jump);
		landed();
	}
}

TRACED void
handler(int number)
{
	leaf();
	nsignals++;
	if (number == SIGPROF)
		siglongjmp(landing, 1);
}

UNTRACED void
set_timer(int which, int number, long us)
{
	struct sigaction action = { .sa_handler = handler,
		.sa_flags = SA_ONSTACK };

	sigaction(number, &action, NULL);
	setitimer(which, &(struct itimerval){ { 0, us }, { 0, us } }, NULL);
}

/* Most of the time goes on the hooks, so that is where most signals land. */
TRACED void
run_signals(long n)
{
	long rounds = 0;

	set_timer(ITIMER_REAL, SIGALRM, 200);
	for (; nsignals < n; rounds++)
		sink = fib(5);
	set_timer(ITIMER_REAL, SIGALRM, 0);
	printf("%d %ld\n", nsignals, rounds);
}

/* The handler's stack is above that of the calls that it interrupts. */
UNTRACED void
run_altstack(long n)
{
	char stack[16 * PAGE];

	sigaltstack(
	    &(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	run_signals(n);
	sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL);
}

TRACED void
run_escapes(long n)
{
	if (sigsetjmp(landing, 1) == 0)
		set_timer(ITIMER_PROF, SIGPROF, 1000);
	while (nsignals < n)
		sink = fib(5);
	set_timer(ITIMER_PROF, SIGPROF, 0);
	landed();
	printf("%d\n", nsignals);
}

TRACED void
run_fork(long n)
{
	pid_t child = fork();

	sink = fib(n);
	if (child == 0)
		_exit(0);
	waitpid(child, NULL, 0);
}

TRACED void
run_exec(long n)
{
	sink = fib(n);
	execl(program, program, "fib", "5", NULL);
	err(1, "exec");
}

TRACED void
run_crash(long n)
{
	sink = fib(n);
	raise(SIGKILL);
}

TRACED void
run_exit(long status)
{
	usleep(20000);
	exit((int)status);
}

/* Runs fib() of each number that it reads, and answers. */
TRACED void
run_serve(long n)
{
	char line[32];

	while (fgets(line, sizeof(line), stdin) != NULL) {
		printf("%ld\n", fib(n + strtol(line, NULL, 10)));
		fflush(stdout);
	}
}

int
main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(long);
	} modes[] = { { "altstack", run_altstack }, { "crash", run_crash },
		{ "deep", run_deep }, { "escapes", run_escapes },
		{ "exec", run_exec }, { "exit", run_exit }, { "fib", run_fib },
		{ "fork", run_fork }, { "longjmp", run_longjmp },
		{ "relay", run_relay }, { "serve", run_serve },
		{ "signals", run_signals }, { "sleep", run_sleep },
		{ "spin", run_spin }, { "threads", run_threads },
		{ "touch", run_touch } };

	program = argv[0];
	for (size_t i = 0; i < sizeof(modes) / sizeof(*modes) && argc == 3; i++)
		if (strcmp(argv[1], modes[i].name) == 0) {
			modes[i].run(strtol(argv[2], NULL, 10));
			return (0);
		}
	errx(2, "usage: traced mode number");
}
