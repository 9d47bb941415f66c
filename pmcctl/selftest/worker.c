/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A child process does work of known length on request.  It sleeps in between,
 * so a session on it counts almost nothing else.
 */

#include <sys/mman.h>
#include <sys/socket.h>

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/os.h"
#include "pmcctl/base/util.h"
#include "pmcctl/selftest/arch.h"
#include "pmcctl/selftest/worker.h"
#include "proto/clock.h"

struct order {
	int64_t cpu;
	uint64_t turns, system_calls, page_faults;
};

struct answer {
	int error;
	int64_t cpu_ns;
};

static pid_t child;
static int channel;

/* Each page is mapped alone, so that no fault can bring in a second. */
static int
fault_pages(uint64_t count)
{
	for (; count > 0; count--) {
		char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANON, -1, 0);

		if (page == MAP_FAILED)
			return (-1);
		*(volatile char *)page = 1;
		munmap(page, 1);
	}
	return (0);
}

static struct answer
carry_out(const struct order *order)
{
	uint64_t before = proto_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	struct answer answer = { 0 };

	if (os_run_on((int)order->cpu) == -1 ||
	    fault_pages(order->page_faults) == -1)
		return ((struct answer){ .error = errno });
	if (order->turns > 0)
		selftest_arch.loop(order->turns);
	for (uint64_t left = order->system_calls; left > 0; left--)
		getppid();
	answer.cpu_ns =
	    (int64_t)(proto_clock_ns(CLOCK_THREAD_CPUTIME_ID) - before);
	return (answer);
}

static void
serve(int fd)
{
	struct order order;

	while (recv(fd, &order, sizeof(order), MSG_WAITALL) == sizeof(order)) {
		struct answer answer = carry_out(&order);

		if (send(fd, &answer, sizeof(answer), MSG_NOSIGNAL) == -1)
			break;
	}
}

void
worker_start(void)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == -1 ||
	    (child = fork()) == -1)
		die("cannot start a process to measure: %s", strerror(errno));
	if (child == 0) {
		close(ends[0]);
		serve(ends[1]);
		_exit(EXIT_SUCCESS);
	}
	close(ends[1]);
	channel = ends[0];
}

pid_t
worker_pid(void)
{
	return (child);
}

static struct answer
ask(struct order order)
{
	struct answer answer;

	if (send(channel, &order, sizeof(order), MSG_NOSIGNAL) == -1 ||
	    recv(channel, &answer, sizeof(answer), MSG_WAITALL) !=
		sizeof(answer))
		die("the process that was being measured has ended");
	if (answer.error != 0)
		die("cannot work on CPU %d: %s", (int)order.cpu,
		    strerror(answer.error));
	return (answer);
}

int64_t
worker_run(const struct work *work)
{
	struct order order = { .turns = work->turns,
		.system_calls = work->system_calls,
		.page_faults = work->page_faults };
	int64_t cpu_ns = 0;

	for (size_t i = 0; i < work->ncpus; i++) {
		order.cpu = work->cpus[i];
		cpu_ns += ask(order).cpu_ns;
	}
	return (cpu_ns);
}
