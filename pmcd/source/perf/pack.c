/* SPDX-License-Identifier: BSD-2-Clause */

/* Opens and reads the kernel groups that instances on a CPU share. */

#include <sys/ioctl.h>

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/cgroup.h"
#include "source/perf/pack.h"
#include "source/perf/paced_close.h"

/* The kernel lets no group's read grow past 16 KiB. */
#define READ_WORDS_MAX 2048

static int
open_dummy(const struct pack *pack, int leader)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
		    PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_GROUP |
		    PERF_FORMAT_ID,
		.disabled = leader == -1,
		.exclude_kernel = 1,
		.exclude_hv = 1 };

	return (perf_call_open(&attr, pack->cgroup_fd, pack->cpu, leader,
	    pack->cgroup_fd != -1 ? PERF_FLAG_PID_CGROUP : 0));
}

struct pack *
pack_open(const struct instance *instance)
{
	const struct event_group *group = instance->group;
	struct pack *pack = calloc(1, sizeof(*pack));

	if (pack == NULL)
		return (NULL);
	pack->held = true;
	pack->cpu = instance->cpu;
	pack->cgroup_fd =
	    group->cgroup != NULL ? cgroup_status(group->cgroup).fd : -1;
	pack->hardware = event_group_is_hardware(group);
	if ((pack->leader = open_dummy(pack, -1)) != -1)
		return (pack);
	free(pack);
	return (NULL);
}

static void
close_if_unused(struct pack *pack)
{
	if (pack->instances > 0 || pack->held)
		return;
	paced_close(&pack->leader, 1);
	free(pack);
}

void
pack_release(struct pack *pack)
{
	pack->held = false;
	close_if_unused(pack);
}

int
pack_start(struct pack *pack)
{
	assert(pack->instances > 0);
	if (!pack->started && fd_group_run(&pack->leader, true) == -1)
		return (-1);
	pack->started = true;
	pack_expire(pack);
	return (0);
}

/* Gives the value, the enabled time and the running time of one event. */
static bool
read_alone(int fd, uint64_t words[3])
{
	return (read(fd, words, 3 * sizeof(*words)) == 3 * sizeof(*words));
}

static bool
have_run(const int *fds, unsigned count)
{
	uint64_t words[3];

	for (unsigned i = 0; i < count; i++)
		if (!read_alone(fds[i], words) || words[2] == 0)
			return (false);
	return (true);
}

/*
 * When an event joins a running group, newer kernels schedule again only the
 * groups of that event's own PMU.  The clocks and tracepoints each have one, so
 * they would never start.  Adding an event of the leader's PMU starts them.
 */
static int
wake_software(const struct pack *pack, const int *fds, unsigned count)
{
	int fd;

	if (have_run(fds, count))
		return (0);
	if ((fd = open_dummy(pack, pack->leader)) == -1)
		return (-1);
	close(fd);
	return (pack->cgroup_fd != -1 || have_run(fds, count) ? 0 : -1);
}

int
pack_add(struct pack *pack, const int *fds, unsigned count)
{
	if (pack->nevents + count > PACK_EVENTS_MAX ||
	    (pack->started && !pack->hardware &&
		wake_software(pack, fds, count) == -1))
		return (-1);
	for (unsigned i = 0; i < count; i++) {
		struct packed_event *event = &pack->events[pack->nevents + i];

		*event = (struct packed_event){ .fd = fds[i] };
		if (ioctl(fds[i], PERF_EVENT_IOC_ID, &event->id) == -1)
			return (-1);
	}
	pack->nevents += count;
	pack->instances++;
	pack_expire(pack);
	return (0);
}

/* An instance's events lie side by side. */
static struct packed_event *
find(struct pack *pack, int fd)
{
	struct packed_event *event = pack->events;

	while (event->fd != fd) {
		event++;
		assert(event < pack->events + pack->nevents);
	}
	return (event);
}

/* Closing may be put off, so the events give up their counters now. */
void
pack_remove(struct pack *pack, const int *fds, unsigned count)
{
	struct packed_event *first = find(pack, fds[0]);

	for (unsigned i = 0; pack->hardware && i < count; i++)
		fd_group_run(&fds[i], false);
	pack->nevents -= count;
	pack->instances--;
	memmove(first, first + count,
	    (size_t)(pack->events + pack->nevents - first) * sizeof(*first));
	close_if_unused(pack);
}

/*
 * The kernel lists a group in the order of joining, with any events that are
 * still to be closed.  It breaks the group up when the CPU goes offline, and
 * then each event has its last value to itself.
 */
static enum read_result
read_kernel(struct pack *pack)
{
	static uint64_t words[READ_WORDS_MAX];
	ssize_t len = read(pack->leader, words, sizeof(words));
	const uint64_t *pair = words + 3, *end;
	uint64_t alone[3];

	if (len < (ssize_t)(3 * sizeof(*words)))
		return (READ_FAILED);
	end = words + (size_t)len / sizeof(*words);
	pack->enabled_ns = words[1];
	pack->running_ns = words[2];
	for (unsigned i = 0; i < pack->nevents; i++) {
		struct packed_event *event = &pack->events[i];

		while (pair + 2 <= end && pair[1] != event->id)
			pair += 2;
		if (pair + 2 > end && !read_alone(event->fd, alone))
			return (READ_FAILED);
		event->value = pair + 2 <= end ? pair[0] : alone[0];
	}
	return (READ_OK);
}

enum read_result
pack_read(
    struct pack *pack, const int *fds, unsigned count, struct raw_count *totals)
{
	const struct packed_event *first = find(pack, fds[0]);

	if (pack->generation != generation_current())
		pack->result = read_kernel(pack);
	pack->generation = generation_current();
	for (unsigned i = 0; pack->result == READ_OK && i < count; i++) {
		totals[i].raw += first[i].value;
		totals[i].enabled_ns += pack->enabled_ns;
		totals[i].running_ns += pack->running_ns;
	}
	return (pack->result);
}

void
pack_expire(struct pack *pack)
{
	pack->generation = 0;
}
