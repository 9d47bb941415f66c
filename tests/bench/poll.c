/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * usage: poll socket daemon-pid client-cpu server-cpu
 *
 * Times session.read of four events on all CPUs, with a client that does not
 * parse replies, and prints the figures as JSON for poll_cost.py.  The floor is
 * a process that blocks in read(2), reads the same events as one group for
 * each CPU, and writes back a reply of the daemon's.
 */

#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <linux/perf_event.h>

#include <err.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "proto/value.h"

#define BATCH 100
#define ROUNDS 300
#define CLIENTS 1000
#define SPELL_NS 200000000
#define SPELLS 10
#define TEXT_MAX 4096

#define OPEN                                                                   \
	"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"session.open\","           \
	"\"params\":{\"target\":{\"cpus\":\"all\"},\"events\":[\"cpu-clock\"," \
	"\"context-switches\",\"cpu-migrations\",\"page-faults\"]}}\n"
#define READ                                                         \
	"{\"jsonrpc\":\"2.0\",\"id\":2,\"method\":\"session.read\"," \
	"\"params\":{\"session\":%llu}}\n"

static const int configs[] = { PERF_COUNT_SW_CPU_CLOCK,
	PERF_COUNT_SW_CONTEXT_SWITCHES, PERF_COUNT_SW_CPU_MIGRATIONS,
	PERF_COUNT_SW_PAGE_FAULTS };

struct client {
	int fd;
	uint64_t asked_at;
	char request[128];
};

static struct client clients[CLIENTS];
static char reply[TEXT_MAX];

static uint64_t
now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return ((uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec);
}

static void
pin(pid_t pid, int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(pid, sizeof(set), &set) == -1)
		err(1, "cannot move to CPU %d", cpu);
}

static void
say(int fd, const char *text)
{
	if (write(fd, text, strlen(text)) != (ssize_t)strlen(text))
		err(1, "write");
}

static void
hear(int fd)
{
	ssize_t len = read(fd, reply, sizeof(reply) - 1);

	if (len <= 0 || reply[len - 1] != '\n')
		errx(1, "a reply did not come whole");
	reply[len] = '\0';
}

static unsigned long long
number_after(const char *key)
{
	const char *at = strstr(reply, key);

	if (at == NULL)
		errx(1, "no %s in %s", key, reply);
	return (strtoull(at + strlen(key), NULL, 10));
}

static void
join(struct client *client, const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	strlcpy(address.sun_path, path, sizeof(address.sun_path));
	if ((client->fd = socket(AF_UNIX, SOCK_STREAM, 0)) == -1 ||
	    connect(client->fd, (struct sockaddr *)&address, sizeof(address)) ==
		-1)
		err(1, "%s", path);
	say(client->fd, OPEN);
	hear(client->fd);
	snprintf(client->request, sizeof(client->request), READ,
	    number_after("\"session\":"));
}

/* Opens the events on a CPU as one group, and returns its leader. */
static int
open_group(int cpu)
{
	int leader = -1;

	for (size_t i = 0; i < nitems(configs); i++) {
		struct perf_event_attr attr = { .size = sizeof(attr),
			.type = PERF_TYPE_SOFTWARE,
			.config = (uint64_t)configs[i],
			.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
			    PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_GROUP,
			.disabled = leader == -1 };
		int fd = (int)syscall(
		    SYS_perf_event_open, &attr, -1, cpu, leader, 0);

		if (fd == -1)
			err(1, "perf_event_open");
		if (leader == -1)
			leader = fd;
	}
	if (ioctl(leader, PERF_EVENT_IOC_ENABLE, 0) == -1)
		err(1, "cannot start the events");
	return (leader);
}

static _Noreturn void
serve_floor(int fd, int ncpus)
{
	static int leaders[CPU_SETSIZE];
	char request[TEXT_MAX];

	for (int cpu = 0; cpu < ncpus; cpu++)
		leaders[cpu] = open_group(cpu);
	while (read(fd, request, sizeof(request)) > 0) {
		for (int cpu = 0; cpu < ncpus; cpu++)
			if (read(leaders[cpu], request, sizeof(request)) <= 0)
				err(1, "read");
		say(fd, reply);
	}
	_exit(0);
}

/* With no CPUs to read, it is the bare round trip. */
static int
start_floor(int ncpus, int cpu)
{
	int pair[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == -1 ||
	    (pid = fork()) == -1)
		err(1, "cannot start the floor");
	if (pid == 0) {
		close(pair[0]);
		serve_floor(pair[1], ncpus);
	}
	close(pair[1]);
	pin(pid, cpu);
	return (pair[0]);
}

static int
compare(const void *a, const void *b)
{
	uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

	return ((x > y) - (x < y));
}

/* The three servers take turns in short batches, and so meet the same noise. */
static void
time_round_trips(int server_cpu)
{
	static const char *const names[] = { "pmcd", "floor", "bare" };
	static uint64_t times[nitems(names)][BATCH * ROUNDS];
	const size_t count = nitems(times[0]);
	int fds[nitems(names)] = { clients[0].fd };

	say(fds[0], clients[0].request);
	hear(fds[0]);
	(void)number_after("\"value\":\"");
	fds[1] = start_floor((int)sysconf(_SC_NPROCESSORS_ONLN), server_cpu);
	fds[2] = start_floor(0, server_cpu);
	for (size_t i = 0; i < nitems(names) * count; i++) {
		size_t batch = i / BATCH, way = batch % nitems(names);
		uint64_t began = now_ns();

		say(fds[way], clients[0].request);
		hear(fds[way]);
		times[way][batch / nitems(names) * BATCH + i % BATCH] =
		    now_ns() - began;
	}
	for (size_t way = 0; way < nitems(names); way++) {
		qsort(times[way], count, sizeof(times[0][0]), compare);
		printf("\"%s\":{\"median\":%ju,\"p99\":%ju},", names[way],
		    (uintmax_t)times[way][count / 2],
		    (uintmax_t)times[way][count * 99 / 100]);
	}
}

/* The daemon uses read(2) for counters alone. */
static uint64_t
kernel_reads(pid_t daemon)
{
	char path[64];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/io", (int)daemon);
	if ((file = fopen(path, "re")) == NULL)
		err(1, "%s", path);
	reply[fread(reply, 1, sizeof(reply) - 1, file)] = '\0';
	fclose(file);
	return (number_after("syscr: "));
}

struct traffic {
	uint64_t ns, replies, stale, reads;
};

static void
ask(struct client *client)
{
	client->asked_at = now_ns();
	say(client->fd, client->request);
}

/* For a spell, each of so many clients asks again as soon as it is answered. */
static void
crowd(struct traffic *traffic, int epoll, int count, pid_t daemon)
{
	uint64_t reads = kernel_reads(daemon), began = now_ns();
	struct epoll_event ready[64];

	for (int i = 0; i < count; i++)
		ask(&clients[i]);
	while (count > 0) {
		int n = epoll_wait(epoll, ready, nitems(ready), -1);

		if (n == -1)
			err(1, "epoll_wait");
		for (int i = 0; i < n; i++) {
			struct client *client = ready[i].data.ptr;

			hear(client->fd);
			traffic->replies++;
			traffic->stale +=
			    number_after("\"time_ns\":\"") < client->asked_at;
			if (now_ns() - began < SPELL_NS)
				ask(client);
			else
				count--;
		}
	}
	traffic->ns += now_ns() - began;
	traffic->reads += kernel_reads(daemon) - reads;
}

static void
time_crowds(const char *path, pid_t daemon)
{
	struct traffic traffic[2] = { 0 };
	int epoll = epoll_create1(0);

	for (int i = 0; i < CLIENTS; i++) {
		struct epoll_event event = { EPOLLIN, { .ptr = &clients[i] } };

		if (i > 0)
			join(&clients[i], path);
		if (epoll_ctl(epoll, EPOLL_CTL_ADD, clients[i].fd, &event) ==
		    -1)
			err(1, "epoll_ctl");
	}
	for (int spell = 0; spell < 2 * SPELLS; spell++)
		crowd(&traffic[spell % 2], epoll, spell % 2 ? CLIENTS : 1,
		    daemon);
	for (int i = 0; i < 2; i++)
		printf("\"%s\":{\"ns\":%ju,\"replies\":%ju,\"stale\":%ju,"
		       "\"reads\":%ju},",
		    i == 0 ? "one" : "many", (uintmax_t)traffic[i].ns,
		    (uintmax_t)traffic[i].replies, (uintmax_t)traffic[i].stale,
		    (uintmax_t)traffic[i].reads);
}

int
main(int argc, char **argv)
{
	int numbers[3];

	if (argc != 5)
		errx(2, "usage: poll socket daemon-pid client-cpu server-cpu");
	for (size_t i = 0; i < nitems(numbers); i++)
		numbers[i] = (int)strtol(argv[2 + i], NULL, 10);
	pin(0, numbers[1]);
	pin(numbers[0], numbers[2]);
	join(&clients[0], argv[1]);
	printf("{");
	time_round_trips(numbers[2]);
	time_crowds(argv[1], numbers[0]);
	printf("\"clients\":%d}\n", CLIENTS);
	return (0);
}
