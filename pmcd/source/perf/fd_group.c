/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Opens, reads and closes groups of perf descriptors, and explains why the
 * kernel refuses an event.
 */

#include <sys/ioctl.h>

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "arch/pmu.h"
#include "events/filter.h"
#include "os/cgroup.h"
#include "os/linux/perf_call.h"
#include "os/linux/procfs.h"
#include "source/perf/deferred_close.h"
#include "source/perf/fd_group.h"
#include "source/perf/paced_close.h"
#include "source/perf/record.h"
#include "source/perf/sampling.h"

#define PMUS "/sys/bus/event_source/devices/"
#define DO_NOT_FIT                                                          \
	"the events of a group do not fit on the counters together; split " \
	"the group, or add :W to allow that"

/* Gives the path of a file of the first core type's PMU, if there is one. */
static bool
core_path(char path[PATH_MAX], const char *file)
{
	const char *name;

	for (size_t n = 0; (name = arch.kernel_pmu(n)) != NULL; n++) {
		snprintf(path, PATH_MAX, PMUS "%s/%s", name, file);
		if (access(path, F_OK) == 0)
			return (true);
	}
	return (false);
}

const char *
perf_missing_pmu(void)
{
	static int found = -1; /* The kernel detects it only at boot. */
	char path[PATH_MAX];

	if (found == -1)
		found = core_path(path, "");
	if (found)
		return (NULL);
	return ("the kernel found no PMU; a virtual machine needs one passed "
		"through by its host");
}

long
perf_core_number(const char *file, long fallback)
{
	char path[PATH_MAX];

	return (
	    core_path(path, file) ? procfs_number(path, fallback) : fallback);
}

struct perf_event_attr
perf_attr_of(const struct encoding *encoding, int kind)
{
	const struct code *code = &encoding->codes[kind];
	/*
	 * The kernel refuses to filter IBS by mode; arch.decode_raw() does
	 * that.
	 */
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
 * A group on tasks is read member by member, because reading it whole fails for
 * as long as any child's copy differs, as it does while the child forks or
 * exits.  So is a sampling group, whose reads end with a count of lost records.
 */
static bool
is_read_whole(const struct event_group *group)
{
	return (group->size > 1 &&
	    (event_group_is_granted(group) ||
		(group->tasks == NULL && group->sampler == NULL)));
}

bool
perf_is_pinned(const struct event_group *group)
{
	for (unsigned i = 0; i < group->size; i++)
		if ((group->members[i].flags & ENC_PINNED) != 0)
			return (true);
	return (false);
}

static int
open_at_precision(const struct event_group *group, struct location where,
    unsigned member, int leader, int precision)
{
	struct perf_event_attr attr =
	    perf_attr_of(&group->members[member], where.kind);

	if (group->sampler != NULL)
		perf_record_request_samples(
		    &attr, event_group_sample_event(group, member));
	if (precision > 0)
		attr.precise_ip = precision;
	if (leader == -1) {
		attr.disabled = 1;
		attr.pinned = perf_is_pinned(group);
	}
	if (is_read_whole(group) && where.leader == NULL)
		attr.read_format |= PERF_FORMAT_GROUP;
	if (group->tasks != NULL) {
		attr.inherit = group->tasks->inherit;
		attr.enable_on_exec =
		    leader == -1 && group->tasks->on_exec && !where.copy;
		return (perf_call_open(&attr, where.tid, where.cpu, leader, 0));
	}
	if (group->cgroup != NULL)
		return (perf_call_open(&attr, cgroup_status(group->cgroup).fd,
		    where.cpu, leader, PERF_FLAG_PID_CGROUP));
	return (perf_call_open(&attr, -1, where.cpu, leader, 0));
}

/* The precision that :P can have depends on the event, so each is tried. */
static int
open_member(const struct event_group *group, struct location where,
    unsigned member, int leader)
{
	const struct encoding *encoding = &group->members[member];
	int fd, precision = 0;

	if (encoding->class == EVENT_CORE &&
	    (encoding->flags & ENC_MOST_PRECISE) != 0)
		precision = ENC_PRECISE / ENC_PRECISE_ONE;
	do
		fd = open_at_precision(group, where, member, leader, precision);
	while (fd == -1 && (errno == EINVAL || errno == EOPNOTSUPP) &&
	    precision-- > 0);
	return (fd);
}

static bool
opens_alone(
    const struct event_group *group, struct location where, unsigned member)
{
	int fd = open_member(group, where, member, -1);

	if (fd != -1)
		close(fd);
	return (fd != -1);
}

static bool
opens_without_cgroup(
    const struct event_group *group, struct location where, unsigned member)
{
	struct event_group bare = *group;

	bare.cgroup = NULL;
	return (opens_alone(&bare, where, member));
}

void
perf_explain_refusal(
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

static bool
opens_on_self(const struct encoding *encoding, int kind)
{
	struct encoding trial = *encoding;
	uint64_t period =
	    arch.make_trial != NULL ? arch.make_trial(&trial.codes[kind]) : 0;
	struct perf_event_attr attr = perf_attr_of(&trial, kind);
	int fd;

	attr.disabled = 1;
	attr.sample_period = period;
	if ((fd = perf_call_open(&attr, 0, -1, -1, 0)) != -1)
		close(fd);
	return (fd != -1);
}

const char *
perf_obstacle(const struct encoding *encoding)
{
	static struct fault fault;

	errno = ENOENT;
	for (int kind = 0; kind < CORE_TYPES_MAX; kind++)
		if (encoding->codes[kind].valid &&
		    opens_on_self(encoding, kind))
			return (NULL);
	perf_explain_refusal(&fault, errno, encoding);
	return (fault.message);
}

static int
apply_filter(int fd, const struct encoding *encoding, struct fault *fault)
{
	const char *filter = filter_of(encoding);

	if (filter == NULL || ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter) == 0)
		return (0);
	return (fail(fault, FAULT_BAD_EVENT,
	    "the kernel refuses the filter \"%.200s\" (%s); the tracepoint's "
	    "file \"format\" under /sys/kernel/tracing/events lists its fields",
	    filter, strerror(errno)));
}

int
fd_group_open(int *fds, const struct event_group *group, struct location where,
    struct refusal *refusal)
{
	const int *leader = where.leader;

	if (arch.overflows != NULL &&
	    arch.overflows(group->members, group->size, where.kind)) {
		refusal->member = group->size - 1;
		fault_set(&refusal->fault, FAULT_BAD_EVENT, DO_NOT_FIT);
		errno = EINVAL;
		return (-1);
	}
	for (unsigned i = 0; i < group->size; i++) {
		int error;

		fds[i] =
		    open_member(group, where, i, leader != NULL ? *leader : -1);
		if (leader == NULL)
			leader = fds;
		if (fds[i] != -1 &&
		    apply_filter(fds[i], &group->members[i], &refusal->fault) ==
			-1) {
			fd_group_close(fds, group, i + 1);
			refusal->member = i;
			errno = EINVAL;
			return (-1);
		}
		if (fds[i] != -1 &&
		    (group->sampler == NULL ||
			perf_sampling_add(event_group_sample_event(group, i),
			    fds[i], where.cpu) == 0))
			continue;
		error = errno;
		fd_group_close(fds, group, i + (fds[i] != -1));
		refusal->member = i;
		if (i > 0 && error == EINVAL && opens_alone(group, where, i))
			fault_set(&refusal->fault, FAULT_BAD_EVENT, DO_NOT_FIT);
		else if (error == ENODEV && group->tasks == NULL &&
		    group->members[i].class == EVENT_SOFTWARE)
			fault_set(&refusal->fault, FAULT_NO_TARGET,
			    "CPU %d is offline; leave it out", where.cpu);
		else if (error == ENOENT && group->cgroup != NULL &&
		    opens_without_cgroup(group, where, i))
			fault_set(&refusal->fault, FAULT_NO_TARGET,
			    "perf does not know this cgroup; unmount any "
			    "version 1 perf_event hierarchy, and enable a "
			    "controller in the root's cgroup.subtree_control");
		else
			perf_explain_refusal(
			    &refusal->fault, error, &group->members[i]);
		errno = error;
		return (-1);
	}
	return (0);
}

/* The last close of a tracepoint waits some 70 ms for every CPU to leave it. */
void
fd_group_close(const int *fds, const struct event_group *group, unsigned count)
{
	bool slow = false;

	for (unsigned i = 0; i < count; i++) {
		unsigned member = i % group->size;

		slow |= group->members[member].class == EVENT_TRACEPOINT;
		if (group->sampler != NULL)
			perf_sampling_remove(
			    event_group_sample_event(group, member), fds[i]);
	}
	if (slow)
		deferred_close(fds, count);
	else
		paced_close(fds, count);
}

int
fd_group_run(const int *fds, bool run)
{
	return (ioctl(
	    fds[0], run ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0));
}

static enum read_result
read_words(int fd, uint64_t *words, size_t count)
{
	ssize_t len = read(fd, words, count * sizeof(*words));

	if (len == 0)
		return (READ_EVICTED);
	return (
	    len == (ssize_t)(count * sizeof(*words)) ? READ_OK : READ_FAILED);
}

enum read_result
fd_group_read(
    const int *fds, const struct event_group *group, struct raw_count *totals)
{
	bool whole = is_read_whole(group);
	size_t count = 3 + (whole ? group->size : group->sampler != NULL);
	uint64_t words[3 + GROUP_MAX];

	for (unsigned i = 0; i < group->size; i++) {
		enum read_result result = READ_OK;

		if (!whole || i == 0)
			result = read_words(fds[i], words, count);
		if (result != READ_OK)
			return (result);
		totals[i].raw += words[whole ? 3 + i : 0];
		totals[i].enabled_ns += words[1];
		totals[i].running_ns += words[2];
	}
	return (READ_OK);
}
