/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Stands between libevent and the host, to learn when the daemon is idle and to
 * choose the clock for its timers.
 */

#include <sys/epoll.h>
#include <sys/ioctl.h>

#include <linux/perf_event.h>

#include <dlfcn.h>
#include <time.h>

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

static bool
is_the_daemons(int fd)
{
	uint64_t id;

	return (fd != control_fd() &&
	    !(loop_repeatable && ioctl(fd, PERF_EVENT_IOC_ID, &id) == 0));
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
		called |= events[i].data.fd == control_fd();
		if (is_the_daemons(events[i].data.fd))
			events[kept++] = events[i];
	}
	if (idle && called && kept == 0)
		control_turn();
	return (kept);
}
