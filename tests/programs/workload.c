/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A program whose counts are known in advance.  It runs the "verb argument"
 * pairs on its command line:
 *
 *	workload touch 50000 child 1000
 *
 * With none, it says "ready" and takes a pair from each line of its input,
 * answering each with a number when it is done, so that a test can read
 * counters while it stands still.
 */

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <err.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define WORKERS_MAX 1024
#define CHUNK_PAGES 4096

static struct worker {
	sem_t go;
	pid_t tid;
} workers[WORKERS_MAX];
static int worker_count;
static const char *worker_pages;
static sem_t worker_done;

static long
number(const char *text)
{
	const char *problem;
	long value;

	value = strtonum(text, 0, INT_MAX, &problem);
	if (problem != NULL)
		errx(2, "%s is %s", text, problem);
	return (value);
}

/* Takes exactly one page fault for each page. */
static long
touch(const char *pages)
{
	size_t page = getpagesize(), size = CHUNK_PAGES * page;
	volatile char *memory;

	for (long left = number(pages); left > 0; left -= CHUNK_PAGES) {
		memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (memory == MAP_FAILED)
			err(1, "mmap");
		/* This fails only in a kernel without huge pages. */
		(void)madvise((void *)memory, size, MADV_NOHUGEPAGE);
		for (long i = 0; i < left && i < CHUNK_PAGES; i++)
			memory[i * page] = 1;
		munmap((void *)memory, size);
	}
	return (0);
}

static void *
touch_main(void *pages)
{
	touch(pages);
	return (NULL);
}

/* Touches pages in a new thread. */
static long
thread(const char *pages)
{
	pthread_t id;

	if (pthread_create(&id, NULL, touch_main, (void *)pages) != 0)
		errx(1, "cannot create a thread");
	return (pthread_join(id, NULL));
}

static long
in_child(long (*job)(const char *), const char *argument)
{
	pid_t pid;
	int status;

	if ((pid = fork()) == 0)
		_exit(job(argument));
	if (pid == -1 || waitpid(pid, &status, 0) == -1 || status != 0)
		errx(1, "the child failed");
	return (0);
}

/* Touches pages in a child process. */
static long
child(const char *pages)
{
	return (in_child(touch, pages));
}

/* Becomes another program. */
static long
become(const char *path)
{
	execl(path, path, (char *)NULL);
	err(1, "%s", path);
}

/* Runs a program in a child, and waits for it. */
static long
spawn(const char *path)
{
	return (in_child(become, path));
}

static void *
worker_main(void *argument)
{
	struct worker *worker = argument;

	worker->tid = gettid();
	while (sem_post(&worker_done) == 0 && sem_wait(&worker->go) == 0)
		touch(worker_pages);
	err(1, "semaphore");
}

/* Starts threads that stay.  Answers with the id of the last. */
static long
hire(const char *count)
{
	struct worker *worker;
	pthread_t id;
	pid_t last = 0;

	for (long left = number(count); left > 0; left--) {
		if (worker_count == WORKERS_MAX)
			errx(2, "too many workers");
		worker = &workers[worker_count++];
		sem_init(&worker->go, 0, 0);
		if (pthread_create(&id, NULL, worker_main, worker) != 0)
			errx(1, "cannot create a thread");
		sem_wait(&worker_done);
		last = worker->tid;
	}
	return (last);
}

/* Has each of those threads touch that many pages. */
static long
work(const char *pages)
{
	worker_pages = pages;
	for (int i = 0; i < worker_count; i++) {
		sem_post(&workers[i].go);
		sem_wait(&worker_done);
	}
	return (0);
}

/* Uses that many milliseconds of CPU time. */
static long
spin(const char *ms)
{
	clock_t end = clock() + number(ms) * (CLOCKS_PER_SEC / 1000);

	while (clock() < end)
		continue;
	return (0);
}

/* Sleeps that many times, for a millisecond each. */
static long
nap(const char *times)
{
	for (long left = number(times); left > 0; left--)
		usleep(1000);
	return (0);
}

/* Makes a page executable that many times, as a JIT compiler would. */
static long
compile(const char *times)
{
	size_t size = getpagesize();
	void *page;

	page = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (page == MAP_FAILED)
		err(1, "mmap");
	for (long left = number(times); left > 0; left--) {
		if (mprotect(page, size, PROT_READ | PROT_WRITE) == -1 ||
		    mprotect(page, size, PROT_READ | PROT_EXEC) == -1)
			err(1, "mprotect");
		if (left % 50 == 0)
			usleep(2000);
	}
	return (munmap(page, size));
}

static long
pin(const char *cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(number(cpu), &set);
	if (sched_setaffinity(0, sizeof(set), &set) == -1)
		err(1, "CPU %s", cpu);
	return (0);
}

static long
dumpable(const char *flag)
{
	if (prctl(PR_SET_DUMPABLE, number(flag)) == -1)
		err(1, "prctl");
	return (0);
}

/* Gives up what a setuid exec gained, and becomes its user's own again. */
static long
renounce(const char *flag)
{
	if (setreuid(getuid(), getuid()) == -1)
		err(1, "setreuid");
	return (dumpable(flag));
}

/*
 * Takes "descriptor path".  Connects an inherited socket, so that whoever
 * else holds it speaks with this process's identity.
 */
static long
dial(const char *argument)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	char *path;
	int fd;

	fd = strtol(argument, &path, 10);
	strlcpy(address.sun_path, path + strspn(path, " "),
	    sizeof(address.sun_path));
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) == -1)
		err(1, "%s", address.sun_path);
	return (close(fd));
}

static long
run(const char *name, const char *argument)
{
	static const struct {
		const char *name;
		long (*run)(const char *);
	} verbs[] = {
		{ "become", become },
		{ "child", child },
		{ "compile", compile },
		{ "dial", dial },
		{ "dumpable", dumpable },
		{ "hire", hire },
		{ "nap", nap },
		{ "pin", pin },
		{ "renounce", renounce },
		{ "spawn", spawn },
		{ "spin", spin },
		{ "thread", thread },
		{ "touch", touch },
		{ "work", work },
	};

	if (argument == NULL)
		errx(2, "%s needs an argument", name);
	for (size_t i = 0; i < sizeof(verbs) / sizeof(verbs[0]); i++)
		if (strcmp(name, verbs[i].name) == 0)
			return (verbs[i].run(argument));
	errx(2, "unknown verb %s", name);
}

static void
obey_input(void)
{
	char line[PATH_MAX], *argument;
	const char *name;

	setlinebuf(stdout);
	puts("ready");
	while (fgets(line, sizeof(line), stdin) != NULL) {
		line[strcspn(line, "\n")] = '\0';
		argument = line;
		name = strsep(&argument, " ");
		printf("%ld\n", run(name, argument));
	}
}

int
main(int argc, char **argv)
{
	sem_init(&worker_done, 0, 0);
	if (argc == 1)
		obey_input();
	for (int i = 1; i < argc; i += 2)
		run(argv[i], argv[i + 1]);
	return (0);
}
