/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Finds the processes that a client names on FreeBSD, lists their threads and
 * checks their owner.  A process is pinned by a kqueue that waits for its exit.
 * Until that fires, whatever was read by its pid was read from that process.
 */

#include <sys/param.h>
#include <sys/event.h>
#include <sys/sysctl.h>

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/freebsd/kinfo.h"
#include "os/freebsd/process.h"
#include "proto/clock.h"

static int
fail_lookup(const struct process *process, struct fault *fault)
{
	const char *what = process->whole ? "process" : "thread";

	if (errno == ESRCH)
		return (fail(fault, FAULT_NO_TARGET,
		    "there is no %s %d; it may have exited", what,
		    process->asked));
	return (fail(fault, FAULT_RESOURCES, "cannot look at %s %d: %s", what,
	    process->asked, strerror(errno)));
}

/* The id that is kept is the pid, even for a thread. */
static int
pin_one(struct process *process, struct fault *fault)
{
	struct kinfo_proc row;
	struct kevent change;

	if (kinfo_process(process->asked, &row) == -1 ||
	    (process->pin = kqueue()) == -1)
		return (fail_lookup(process, fault));
	process->id = row.ki_pid;
	EV_SET(&change, row.ki_pid, EVFILT_PROC, EV_ADD, NOTE_EXIT, 0, NULL);
	if (kevent(process->pin, &change, 1, NULL, 0, NULL) == 0)
		return (0);
	fail_lookup(process, fault);
	close(process->pin);
	return (-1);
}

int
process_pin(struct process *list, size_t count,
    const struct peer *peer __unused, struct fault *fault)
{
	size_t pinned = 0;

	while (pinned < count && pin_one(&list[pinned], fault) == 0)
		pinned++;
	if (pinned < count)
		process_unpin(list, pinned);
	return (pinned < count ? -1 : 0);
}

void
process_unpin(struct process *list, size_t count)
{
	while (count > 0)
		close(list[--count].pin);
}

static int
add_threads(const struct process *process, const struct kinfo_proc *rows,
    size_t count, const struct peer *owner, struct tasks *tasks,
    struct fault *fault)
{
	struct pollfd exit = { .fd = process->pin, .events = POLLIN };
	size_t before = tasks->count;
	const char *why;

	if (count == 0 || rows->ki_stat == SZOMB || poll(&exit, 1, 0) != 0)
		count = 0;
	else if (owner != NULL &&
	    (why = kinfo_ownership_error(rows, owner)) != NULL)
		return (fail(fault, FAULT_DENIED,
		    "process %d %s; only root may count it", process->id, why));
	for (size_t i = 0; i < count; i++)
		if ((process->whole || rows[i].ki_tid == process->asked) &&
		    tasks_append(tasks,
			(struct task){ rows[i].ki_pid, rows[i].ki_tid },
			fault) == -1)
			return (-1);
	errno = ESRCH;
	return (tasks->count > before ? 0 : fail_lookup(process, fault));
}

int
process_threads(const struct process *process, const struct peer *owner,
    struct tasks *tasks, struct fault *fault)
{
	size_t count;
	struct kinfo_proc *rows = kinfo_threads(process->id, &count);
	int result;

	if (rows == NULL)
		return (fail_lookup(process, fault));
	result = add_threads(process, rows, count, owner, tasks, fault);
	free(rows);
	return (result);
}

static uint64_t
boot_time(void)
{
	struct timeval time = { 0 };
	size_t size = sizeof(time);

	sysctlbyname("kern.boottime", &time, &size, NULL, 0);
	return (kinfo_ns(time));
}

/*
 * The kernel's start time includes the time of boot, which moves when the clock
 * is set.  A thread has no start time, so it is never recognized again.
 */
uint64_t
process_birth(pid_t id)
{
	uint64_t boot = boot_time();
	struct kinfo_proc row;

	if (kinfo_process(id, &row) == -1 || row.ki_pid != id ||
	    boot_time() != boot)
		return (0);
	return (kinfo_ns(row.ki_start) - boot + 1);
}

struct birth_mark
process_birth_mark(uint64_t ago_ns)
{
	uint64_t now = proto_clock_ns(CLOCK_UPTIME);

	return (
	    (struct birth_mark){ .birth = now > ago_ns ? now - ago_ns : 0 });
}

/* If the kernel has none yet, a random one matches no other boot. */
void
process_boot_id(char id[BOOT_ID_SIZE])
{
	uint64_t bits[2];
	size_t size = sizeof(bits);

	if (sysctlbyname("kern.boot_id", bits, &size, NULL, 0) == -1)
		arc4random_buf(bits, sizeof(bits));
	snprintf(
	    id, BOOT_ID_SIZE, "%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
}
