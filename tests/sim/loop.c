/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Stands between the daemon's loop and the host, to learn when the daemon is
 * idle, and to keep the host's clock and tasks out of a repeatable run.
 */

#include <sys/epoll.h>
#include <sys/timerfd.h>

#include <dlfcn.h>
#include <time.h>

#include "os/linux/perf_call.h"
#include "os/machine.h"
#include "tests/sim/control.h"
#include "tests/sim/sim.h"

bool loop_repeatable;

/* The real time that the virtual clock has caught up with; 0 if it stands. */
static uint64_t followed;

static int
host_time(clockid_t clock, struct timespec *now)
{
	static int (*real)(clockid_t, struct timespec *);

	if (real == NULL)
		real = dlsym(RTLD_NEXT, "clock_gettime");
	return (real(clock, now));
}

int
clock_gettime(clockid_t clock, struct timespec *now)
{
	if (!loop_repeatable || clock != CLOCK_MONOTONIC)
		return (host_time(clock, now));
	*now = (struct timespec){ (time_t)(sim.now / NS_PER_S),
		(long)(sim.now % NS_PER_S) };
	return (0);
}

/* Or a timer just ahead of a stopped clock would keep the daemon busy. */
int
timerfd_settime(
    int fd, int flags, const struct itimerspec *when, struct itimerspec *old)
{
	static __typeof__(timerfd_settime) *real;

	if (real == NULL)
		real = dlsym(RTLD_NEXT, "timerfd_settime");
	return (loop_repeatable ? 0 : real(fd, flags, when, old));
}

static uint64_t
host_ns(void)
{
	struct timespec now;

	host_time(CLOCK_MONOTONIC, &now);
	return (now.tv_sec * NS_PER_S + now.tv_nsec);
}

void
loop_follow(bool on)
{
	followed = on ? host_ns() : 0;
}

void
loop_catch_up(void)
{
	uint64_t before = followed;

	if (before != 0) {
		followed = host_ns();
		sim_advance(followed - before);
	}
}

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*): the linker chose these. */
__typeof__(perf_call_open) __real_perf_call_open, __wrap_perf_call_open;

/* What the host's other tasks do must not reach a repeatable run. */
int
__wrap_perf_call_open(struct perf_event_attr *attr, pid_t pid, int cpu,
    int group, unsigned long flags)
{
	return (__real_perf_call_open(
	    attr, loop_repeatable && pid == -1 ? 0 : pid, cpu, group, flags));
}
/* NOLINTEND(*-reserved-identifier,cert-dcl*) */

/* The listener's events are off while there is a controller. */
static void
watch_control(int set)
{
	static int watched = -1;
	struct epoll_event event = { .events = EPOLLIN,
		.data.fd = control_fd() };

	if (watched == control_fd())
		return;
	epoll_ctl(set, EPOLL_CTL_DEL, watched, NULL);
	watched = control_fd();
	sim_require(epoll_ctl(set, EPOLL_CTL_ADD, watched, &event) == 0,
	    "the control socket cannot be watched");
}

int
epoll_wait(int set, struct epoll_event *events, int most, int timeout)
{
	static int (*real)(int, struct epoll_event *, int, int);
	bool called = control_is_busy(), idle = timeout != 0;
	int count, kept = 0;

	if (real == NULL)
		real = dlsym(RTLD_NEXT, "epoll_wait");
	watch_control(set);
	if (idle && (called || followed != 0))
		timeout = called ? 0 : 1;
	if ((count = real(set, events, most, timeout)) == -1)
		return (-1);
	loop_catch_up();
	for (int i = 0; i < count; i++) {
		if (events[i].data.fd == control_fd())
			called = true;
		else
			events[kept++] = events[i];
	}
	if (idle && called && kept == 0)
		control_turn();
	return (kept);
}
