/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A tree of processes and threads whose counts are known to the last event.
 *
 *	tasks [uid]
 *	tasks add FLOPS		only does so many additions, by itself
 *
 * The first process only passes orders on, and is not meant to be counted.
 * It answers each line of its input with a number when the order is done:
 *
 *	new			a process of its own; gives the pid
 *	fork TID, thread TID	that task makes another; gives the id
 *	work TID CPU PAGES FLOPS	so many page faults and additions there
 *	exit TID		the task ends; a main thread must be the last
 *	storm TID THREADS GAP LIFE LIMIT
 *				that task makes up to LIMIT threads or, with 0,
 *				processes, GAP microseconds apart.  Each lives
 *				for LIFE microseconds or, with 0, stays
 *	born			how many the storm has made
 *	calm			ends the storm; gives the same
 *	release CPU PAGES FLOPS	each that stayed does that work, and ends
 *
 * All the tasks share one address space, which is locked into memory.  So
 * none takes a fault to start, to copy a page or to end.
 */

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <err.h>
#include <grp.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TASKS_MAX 8192
#define STACK_SIZE 8192
#define WORDS_MAX 5

enum order {
	NONE,
	FORK,
	THREAD,
	WORK,
	STORM,
	EXIT
};

static struct task {
	atomic_int tid; /* The kernel clears it when the task ends. */
	atomic_int order;
	char *stack;
	long life_us;
	bool stormborn;
} tasks[TASKS_MAX];

static struct {
	bool threads;
	long gap_us, life_us, limit;
	atomic_int born, calm;
	struct task *parent;
} storm;

static long pages, flops, page_size;
static int newest;

static int task_main(void *);

static void
await_change(atomic_int *word, int from)
{
	while (*word == from)
		syscall(SYS_futex, word, FUTEX_WAIT, from, NULL);
}

static void
set_order(struct task *task, enum order order)
{
	task->order = order;
	syscall(SYS_futex, &task->order, FUTEX_WAKE, 2);
}

/* Only one task at a time may call this. */
static int
create(bool thread, bool stormborn)
{
	int flags = CLONE_VM | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID |
	    (thread ? CLONE_THREAD | CLONE_SIGHAND : SIGCHLD);
	struct task *task = tasks;
	int tid;

	while (task->tid != 0)
		if (++task == tasks + TASKS_MAX)
			errx(1, "too many tasks");
	if (task->stack == NULL)
		task->stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (task->stack == MAP_FAILED)
		err(1, "mmap");
	task->order = NONE;
	task->stormborn = stormborn;
	task->life_us = stormborn ? storm.life_us : 0;
	tid = clone(task_main, task->stack + STACK_SIZE, flags, task,
	    &task->tid, NULL, &task->tid);
	if (tid == -1)
		err(1, "clone");
	return (tid);
}

static void
work(void)
{
	size_t size = (pages + 1) * page_size;
	volatile double sum = 0;
	volatile char *memory;

	memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
	    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		err(1, "mmap");
	/* This fails only in a kernel without huge pages. */
	(void)madvise((void *)memory, size, MADV_NOHUGEPAGE);
	for (long i = 0; i < pages; i++)
		memory[i * page_size] = 1;
	munmap((void *)memory, size);
	for (long i = 0; i < flops; i++)
		sum = sum + 1;
}

static void
run_storm(void)
{
	while (!storm.calm && storm.born < storm.limit) {
		create(storm.threads, true);
		storm.born++;
		if (storm.gap_us != 0)
			usleep(storm.gap_us);
	}
}

static int
task_main(void *argument)
{
	struct task *self = argument;

	if (self->life_us != 0)
		return (usleep(self->life_us));
	for (;; set_order(self, NONE)) {
		await_change(&self->order, NONE);
		if (self->order == EXIT)
			return (0);
		if (self->order == WORK)
			work();
		else if (self->order == STORM)
			run_storm();
		else
			newest = create(self->order == THREAD, false);
	}
}

static struct task *
find(long tid)
{
	for (int i = 0; tid > 0 && i < TASKS_MAX; i++)
		if (tasks[i].tid == tid)
			return (&tasks[i]);
	errx(2, "there is no task %ld", tid);
}

static int
perform(struct task *task, enum order order)
{
	set_order(task, order);
	await_change(&task->order, order);
	return (newest);
}

/* Takes a CPU, pages and flops. */
static void
have_work(struct task *task, const long *words)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(words[0], &set);
	if (sched_setaffinity(task->tid, sizeof(set), &set) == -1)
		err(1, "CPU %ld", words[0]);
	pages = words[1];
	flops = words[2];
	perform(task, WORK);
}

static void
await_end(int tid)
{
	while (tid != 0 && sched_getscheduler(tid) != -1)
		usleep(100);
}

static void
end(struct task *task)
{
	int tid = task->tid;

	set_order(task, EXIT);
	await_end(tid);
}

static void
start_storm(const long *words)
{
	storm.parent = find(words[0]);
	storm.threads = words[1];
	storm.gap_us = words[2];
	storm.life_us = words[3];
	storm.limit = words[4];
	storm.born = storm.calm = 0;
	set_order(storm.parent, STORM);
}

static int
calm(void)
{
	storm.calm = 1;
	await_change(&storm.parent->order, STORM);
	for (int i = 0; i < TASKS_MAX; i++)
		if (tasks[i].life_us != 0)
			await_end(tasks[i].tid);
	return (storm.born);
}

static void
release(const long *words)
{
	for (struct task *task = tasks; task < tasks + TASKS_MAX; task++) {
		if (task->tid != 0 && task->stormborn) {
			have_work(task, words);
			end(task);
		}
	}
}

static int
obey(const char *verb, const long *words)
{
	if (strcmp(verb, "new") == 0)
		return (create(false, false));
	if (strcmp(verb, "fork") == 0)
		return (perform(find(words[0]), FORK));
	if (strcmp(verb, "thread") == 0)
		return (perform(find(words[0]), THREAD));
	if (strcmp(verb, "born") == 0)
		return (storm.born);
	if (strcmp(verb, "calm") == 0)
		return (calm());
	if (strcmp(verb, "work") == 0)
		have_work(find(words[0]), words + 1);
	else if (strcmp(verb, "exit") == 0)
		end(find(words[0]));
	else if (strcmp(verb, "storm") == 0)
		start_storm(words);
	else if (strcmp(verb, "release") == 0)
		release(words);
	else
		errx(2, "unknown order %s", verb);
	return (0);
}

static void
kill_all(void)
{
	for (int i = 0; i < TASKS_MAX; i++) {
		int tid = tasks[i].tid;

		if (tid != 0)
			kill(tid, SIGKILL);
	}
}

static void
become_user(uid_t id)
{
	if (setgroups(0, NULL) == -1 || setgid(id) == -1 || setuid(id) == -1 ||
	    prctl(PR_SET_DUMPABLE, 1) == -1)
		err(1, "cannot become user %u", id);
}

int
main(int argc, char **argv)
{
	char line[256], *rest;
	long words[WORDS_MAX];
	const char *verb;

	page_size = getpagesize();
	if (argc == 3 && strcmp(argv[1], "add") == 0) {
		flops = strtol(argv[2], NULL, 10);
		work();
		return (0);
	}
	if (mlockall(MCL_CURRENT) == -1)
		err(1, "mlockall");
	if (argc > 1)
		become_user(strtoul(argv[1], NULL, 10));
	/* Orphans come here, and no task is ever a zombie. */
	if (prctl(PR_SET_CHILD_SUBREAPER, 1) == -1 ||
	    signal(SIGCHLD, SIG_IGN) == SIG_ERR || atexit(kill_all) != 0)
		err(1, "cannot look after the tasks");
	/* A task's stack has no room for the dynamic linker to bind these. */
	work();
	set_order(tasks, NONE);
	usleep(1);
	setlinebuf(stdout);
	while (fgets(line, sizeof(line), stdin) != NULL) {
		rest = line;
		verb = strsep(&rest, " \n");
		for (int i = 0; i < WORDS_MAX; i++)
			words[i] = rest == NULL ? 0 : strtol(rest, &rest, 10);
		printf("%d\n", obey(verb, words));
	}
	if (storm.parent != NULL && !storm.calm)
		calm();
	return (0);
}
