/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Measures itself, by following the steps that its arguments give.
 *
 *	begin NAME, end NAME	a region; "-" stands for NULL
 *	empty N			N regions named "empty"
 *	names N			N regions, each with a name of its own
 *	nest N			N regions named "deep", one inside the other
 *	timed N			a region named "loop" round N instructions
 *	touch N, loop N		N new pages; N instructions
 *	threads N, child N	the steps up to "join 0", in N of those
 *	open EVENTS, close 0	the thread's own counters
 *	read 0			prints their growth, as JSON
 *	pause 0			prints "paused", and waits for a line
 *	raise N			a signal
 */

#include <sys/mman.h>
#include <sys/wait.h>

#include <err.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <pmcd.h>

#include "spin.h"

#define THREADS_MAX 64

static struct pmcd *pmcd;
static __thread struct pmcd_self *self;
static __thread struct pmcd_total last[PMCD_SELF_MAX];

static void *follow(void *);

static long
number(char **step)
{
	return (strtol(step[1], NULL, 10));
}

static void
begin(char **step)
{
	pmcd_region_begin(strcmp(step[1], "-") == 0 ? NULL : step[1]);
}

static void
end(char **step)
{
	pmcd_region_end(strcmp(step[1], "-") == 0 ? NULL : step[1]);
}

static void
empty(char **step)
{
	for (long left = number(step); left > 0; left--) {
		pmcd_region_begin("empty");
		pmcd_region_end("empty");
	}
}

static void
names(char **step)
{
	char name[32];

	for (long left = number(step); left > 0; left--) {
		snprintf(name, sizeof(name), "name%ld", left);
		pmcd_region_begin(name);
		pmcd_region_end(name);
	}
}

static void
nest(char **step)
{
	for (long left = number(step); left > 0; left--)
		pmcd_region_begin("deep");
	for (long left = number(step); left > 0; left--)
		pmcd_region_end("deep");
}

static inline __attribute__((always_inline)) void
spin(long instructions)
{
	long turns = instructions / 2;

	SPIN(turns);
}

static void
loop(char **step)
{
	spin(number(step));
}

static void
timed(char **step)
{
	long instructions = number(step);

	pmcd_region_begin("loop");
	spin(instructions);
	pmcd_region_end("loop");
}

/* Unsanitized, as shadow memory would add page faults to the known ones. */
static __attribute__((no_sanitize("address"))) void
touch(char **step)
{
	size_t page = (size_t)getpagesize(), size = number(step) * page;
	volatile char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
	    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	/* This fails only in a kernel without huge pages. */
	(void)madvise((void *)memory, size, MADV_NOHUGEPAGE);
	for (size_t at = 0; at < size; at += page)
		memory[at] = 1;
	munmap((void *)memory, size);
}

static void
threads(char **step)
{
	pthread_t ids[THREADS_MAX];
	long count = number(step);

	for (long i = 0; i < count; i++)
		if (i == THREADS_MAX ||
		    pthread_create(&ids[i], NULL, follow, step + 2) != 0)
			errx(1, "cannot create a thread");
	for (long i = 0; i < count; i++)
		pthread_join(ids[i], NULL);
}

static void
child(char **step)
{
	for (long left = number(step); left > 0; left--) {
		pid_t pid = fork();
		int status;

		if (pid == 0) {
			follow(step + 2);
			_exit(0);
		}
		if (pid == -1 || waitpid(pid, &status, 0) == -1 || status != 0)
			errx(1, "a child failed");
	}
}

static void
open_self(char **step)
{
	if ((pmcd == NULL && (pmcd = pmcd_connect(NULL)) == NULL) ||
	    (self = pmcd_self_open(pmcd, step[1])) == NULL ||
	    pmcd_self_read(self, last) == -1)
		errx(1, "%s: %s", pmcd_error_name(), pmcd_error_message());
}

static void
close_self(char **step)
{
	(void)step;
	pmcd_self_close(self);
	self = NULL;
}

static void
read_self(char **step)
{
	static const char *const paths[] = { "none", "rdpmc", "syscall",
		"socket" };
	struct pmcd_total now[PMCD_SELF_MAX];

	(void)step;
	if (pmcd_self_read(self, now) == -1) {
		printf("\"%s\"\n", pmcd_error_name());
		return;
	}
	flockfile(stdout);
	for (size_t i = 0; i < pmcd_self_size(self); i++)
		printf("%c{\"path\":\"%s\",\"count\":%" PRIu64
		       ",\"enabled\":%" PRIu64 ",\"running\":%" PRIu64 "}",
		    i == 0 ? '[' : ',', paths[pmcd_self_path(self, i)],
		    now[i].count - last[i].count,
		    now[i].enabled_ns - last[i].enabled_ns,
		    now[i].running_ns - last[i].running_ns);
	puts("]");
	funlockfile(stdout);
	(void)pmcd_self_read(self, last); /* the next read will say so */
}

static void
await_line(char **step)
{
	char line[16];

	(void)step;
	puts("paused");
	if (fgets(line, sizeof(line), stdin) == NULL)
		errx(1, "the input ended");
}

static void
raise_signal(char **step)
{
	raise((int)number(step));
}

static const struct {
	const char *name;
	void (*run)(char **);
} verbs[] = { { "begin", begin }, { "end", end }, { "empty", empty },
	{ "names", names }, { "nest", nest }, { "timed", timed },
	{ "touch", touch }, { "loop", loop }, { "threads", threads },
	{ "child", child }, { "open", open_self }, { "close", close_self },
	{ "read", read_self }, { "pause", await_line },
	{ "raise", raise_signal } };

static void *
follow(void *first)
{
	for (char **step = first; *step != NULL && strcmp(*step, "join") != 0;
	     step += 2) {
		size_t i = 0;

		while (step[1] == NULL || strcmp(verbs[i].name, *step) != 0)
			if (++i == sizeof(verbs) / sizeof(verbs[0]))
				errx(2,
				    "\"%s\" is no step, or lacks its argument",
				    *step);
		verbs[i].run(step);
		if (verbs[i].run == threads || verbs[i].run == child)
			while (strcmp(*step, "join") != 0)
				step += 2;
	}
	return (NULL);
}

int
main(int argc, char *argv[])
{
	(void)argc;
	setvbuf(stdout, NULL, _IOLBF, 0);
	follow(argv + 1);
	return (0);
}
