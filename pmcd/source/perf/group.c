/* SPDX-License-Identifier: BSD-2-Clause */

#include <sys/ioctl.h>

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "os/cgroup.h"
#include "os/linux/closer.h"
#include "source/perf/syscall.h"
#include "os/linux/procfs.h"
#include "source/perf/source.h"
#include "source/perf/group.h"
#include "source/perf/sampling.h"
#include "source/perf/record.h"
#include "x86/ibs.h"

#define PMUS "/sys/bus/event_source/devices/"

const char *
perf_missing_pmu(void)
{
	static int found = -1; /* The kernel looks only as it boots. */

	if (found == -1)
		found = access(PMUS "cpu", F_OK) == 0 ||
		    access(PMUS "cpu_core", F_OK) == 0;
	if (found)
		return (NULL);
	return ("the kernel found no PMU; a virtual machine needs one passed "
		"through by its host");
}

/* A hybrid CPU has no PMU called cpu. */
long
perf_core_number(const char *file, long fallback)
{
	char plain[128], hybrid[128];

	snprintf(plain, sizeof(plain), PMUS "cpu/%s", file);
	snprintf(hybrid, sizeof(hybrid), PMUS "cpu_core/%s", file);
	return (procfs_number(plain, procfs_number(hybrid, fallback)));
}

struct perf_event_attr
perf_group_describe(const struct encoding *encoding, int kind)
{
	const struct code *code = &encoding->codes[kind];
	/* The kernel refuses to filter IBS by mode; ibs_take() does that. */
	uint32_t flags = encoding->flags | (code_is_ibs(code) ? ENC_MODES : 0);

	return ((struct perf_event_attr){ .type = code->type,
	    .config = code->config[0],
	    .config1 = code->config[1],
	    .config2 = code->config[2],
	    .bp_type = (uint32_t)code->bp_type,
	    .read_format =
		PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
	    .precise_ip = (flags & ENC_PRECISE) / ENC_PRECISE_ONE,
	    .exclude_user = (flags & ENC_USER) == 0,
	    .exclude_kernel = (flags & ENC_KERNEL) == 0,
	    .exclude_hv = (flags & ENC_HYPERVISOR) == 0,
	    .exclude_idle = (flags & ENC_NOT_IDLE) != 0,
	    .exclude_host = (flags & ENC_GUEST_ONLY) != 0,
	    .exclude_guest = (flags & ENC_HOST_ONLY) != 0 });
}

/*
 * A group on tasks is read member by member: reading it whole fails for as long
 * as any child's copy differs, as it does while the child forks or exits.
 * So is one that samples, whose reads end with a count of lost records.
 */
static bool
is_read_whole(const struct event_group *counter)
{
	return (counter->size > 1 &&
	    (event_group_is_granted(counter) ||
		(counter->tasks == NULL && counter->sampler == NULL)));
}

bool
perf_group_is_pinned(const struct event_group *counter)
{
	for (unsigned i = 0; i < counter->size; i++)
		if ((counter->members[i].flags & ENC_PINNED) != 0)
			return (true);
	return (false);
}

static unsigned
most_precise(const struct encoding *encoding)
{
	long level = perf_core_number("caps/max_precise", 0);

	return (
	    encoding->class == EVENT_CORE && level > 0 ? (unsigned)level : 0);
}

static int
open_member(const struct event_group *counter, struct site site,
    unsigned member, int leader)
{
	struct perf_event_attr attr =
	    perf_group_describe(&counter->members[member], site.kind);

	if (counter->sampler != NULL)
		perf_record_sample(
		    &attr, event_group_sample_event(counter, member));
	if ((counter->members[member].flags & ENC_MOST_PRECISE) != 0)
		attr.precise_ip = most_precise(&counter->members[member]);
	if (leader == -1) {
		attr.disabled = 1;
		attr.pinned = perf_group_is_pinned(counter);
	}
	if (is_read_whole(counter))
		attr.read_format |= PERF_FORMAT_GROUP;
	if (counter->tasks != NULL) {
		attr.inherit = counter->tasks->inherit;
		attr.enable_on_exec = leader == -1 && counter->tasks->on_exec;
		return (perf_call_open(&attr, site.tid, site.cpu, leader, 0));
	}
	if (counter->cgroup != NULL)
		return (perf_call_open(&attr, cgroup_fd(counter->cgroup),
		    site.cpu, leader, PERF_FLAG_PID_CGROUP));
	return (perf_call_open(&attr, -1, site.cpu, leader, 0));
}

static bool
opens_alone(
    const struct event_group *counter, struct site site, unsigned member)
{
	int fd = open_member(counter, site, member, -1);

	if (fd != -1)
		close(fd);
	return (fd != -1);
}

static bool
opens_without_cgroup(
    const struct event_group *counter, struct site site, unsigned member)
{
	struct event_group bare = *counter;

	bare.cgroup = NULL;
	return (opens_alone(&bare, site, member));
}

void
perf_group_explain(
    struct fault *fault, int error, const struct encoding *encoding)
{
	bool core = encoding->class == EVENT_CORE;

	if (error == ENOSPC)
		fault_set(fault, FAULT_BUSY,
		    "a CPU has only four debug registers, and other "
		    "breakpoints hold them; set fewer, or stop the debugger");
	else if (error == EBUSY)
		fault_set(fault, FAULT_BUSY,
		    "another program holds the counters that this needs; stop "
		    "it, or try again later");
	else if (error != ENOENT && error != EOPNOTSUPP && error != EINVAL &&
	    error != ENODEV && error != ENXIO)
		perf_call_explain(fault, error);
	else if (core && perf_missing_pmu() != NULL)
		fault_set(fault, FAULT_UNSUPPORTED, "%s", perf_missing_pmu());
	else if ((encoding->flags & ENC_PRECISE) != 0 && error != ENOENT)
		fault_set(fault, FAULT_UNSUPPORTED,
		    "the kernel has no PEBS or IBS that makes this event so "
		    "precise; use fewer :p, or :P");
	else if (error == ENOENT)
		fault_set(fault, FAULT_UNSUPPORTED,
		    "the kernel has no such event%s",
		    core ? " for this CPU" : "");
	else
		fault_set(fault, FAULT_UNSUPPORTED,
		    "the kernel cannot count it with these modifiers, terms or "
		    "target (%s)",
		    strerror(error));
}

const char *
perf_obstacle(const struct encoding *encoding)
{
	struct perf_event_attr attr =
	    perf_group_describe(encoding, encoding->codes[0].valid ? 0 : 1);
	static struct fault fault;
	int fd;

	attr.disabled = 1;
	if (code_is_ibs(&encoding->codes[0]))
		attr.sample_period = ibs_periods(x86_host(), IBS_FETCH).usual;
	if ((fd = perf_call_open(&attr, 0, -1, -1, 0)) != -1) {
		close(fd);
		return (NULL);
	}
	perf_group_explain(&fault, errno, encoding);
	return (fault.message);
}

int
perf_group_open(int *fds, const struct event_group *counter, struct site site,
    struct refusal *refusal)
{
	for (unsigned i = 0; i < counter->size; i++) {
		int error;

		fds[i] = open_member(counter, site, i, i > 0 ? fds[0] : -1);
		if (fds[i] != -1 &&
		    (counter->sampler == NULL ||
			perf_outlet_add(event_group_sample_event(counter, i),
			    fds[i], site.cpu) == 0))
			continue;
		error = errno;
		perf_group_close(fds, counter, i + (fds[i] != -1));
		refusal->member = i;
		if (i > 0 && error == EINVAL && opens_alone(counter, site, i))
			fault_set(&refusal->fault, FAULT_BAD_EVENT,
			    "the events of a group do not fit on the counters "
			    "together; split the group, or add :W to allow that");
		else if (error == ENODEV && counter->tasks == NULL &&
		    counter->members[i].class == EVENT_SOFTWARE)
			fault_set(&refusal->fault, FAULT_NO_TARGET,
			    "CPU %d is offline; leave it out", site.cpu);
		else if (error == ENOENT && counter->cgroup != NULL &&
		    opens_without_cgroup(counter, site, i))
			fault_set(&refusal->fault, FAULT_NO_TARGET,
			    "perf does not know this cgroup; unmount any "
			    "version 1 perf_event hierarchy, and enable a "
			    "controller in the root's cgroup.subtree_control");
		else
			perf_group_explain(
			    &refusal->fault, error, &counter->members[i]);
		errno = error;
		return (-1);
	}
	return (0);
}

/* The last close of a tracepoint waits some 70 ms for every CPU to leave it. */
void
perf_group_close(
    const int *fds, const struct event_group *counter, unsigned count)
{
	while (count-- > 0) {
		if (counter->sampler != NULL)
			perf_outlet_remove(event_group_sample_event(
					       counter, count % counter->size),
			    fds[count]);
		if (counter->members[count % counter->size].class ==
		    EVENT_TRACEPOINT)
			close_later(fds[count]);
		else
			close(fds[count]);
	}
}

int
perf_group_run(const int *fds, bool run)
{
	return (ioctl(
	    fds[0], run ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0));
}

static enum group_read
read_words(int fd, uint64_t *words, size_t count)
{
	ssize_t len = read(fd, words, count * sizeof(*words));

	if (len == 0)
		return (GROUP_EVICTED);
	return (len == (ssize_t)(count * sizeof(*words)) ? GROUP_READ :
							   GROUP_BROKEN);
}

enum group_read
perf_group_read(const int *fds, const struct event_group *counter,
    struct raw_count *samples)
{
	bool whole = is_read_whole(counter);
	size_t count = 3 + (whole ? counter->size : counter->sampler != NULL);
	uint64_t words[3 + GROUP_MAX];

	for (unsigned i = 0; i < counter->size; i++) {
		enum group_read result = GROUP_READ;

		if (!whole || i == 0)
			result = read_words(fds[i], words, count);
		if (result != GROUP_READ)
			return (result);
		samples[i].raw += words[whole ? 3 + i : 0];
		samples[i].enabled_ns += words[1];
		samples[i].running_ns += words[2];
	}
	return (GROUP_READ);
}
