/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Traces kernel functions by adding kprobe records to a sampler.  Each CPU has
 * one perf group: a count of context switches, the requested events, and two
 * kprobes for each function, which sample the whole group.
 */

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "os/linux/procfs.h"
#include "source/perf/deferred_close.h"
#include "source/perf/core_types.h"
#include "source/perf/fd_group.h"
#include "source/perf/record.h"
#include "source/perf/sampling.h"
#include "source/tracer.h"

#define KPROBE_TYPE "/sys/bus/event_source/devices/kprobe/type"
#define KPROBE_RETURN 1 /* in config */
#define MEMBERS_MAX (1 + PROTO_CALL_COUNTS + 2 * TRACER_FUNCTIONS_MAX)

struct cpu_group {
	unsigned size;
	int fds[MEMBERS_MAX];
	uint64_t lost;
};

/* A record buffer with no queues: the kprobes write to the sample rings. */
struct tracer {
	struct record_buffer buffer;
	uint32_t type;
	unsigned first_kprobe; /* its index in a group */
	struct sample_event sample_events[2 * TRACER_FUNCTIONS_MAX];
	unsigned ngroups;
	struct cpu_group groups[];
};

/* Returns -1 if the kernel had no room for the group. */
static int
count_losses(struct tracer *tracer, struct cpu_group *group)
{
	uint64_t words[1 + 2 * MEMBERS_MAX], lost = 0;

	if (read(group->fds[0], words, sizeof(words)) !=
	    (ssize_t)((1 + 2 * group->size) * sizeof(*words)))
		return (-1);
	for (unsigned i = 0; i < group->size; i++)
		lost += words[2 + 2 * i];
	tracer->buffer.sampler->sample_events[0].lost += lost - group->lost;
	group->lost = lost;
	return (0);
}

static void
tracer_begin(struct record_buffer *buffer, bool thorough)
{
	struct tracer *tracer = (void *)buffer;

	for (unsigned i = 0; thorough && i < tracer->ngroups; i++)
		count_losses(tracer, &tracer->groups[i]);
}

static void
tracer_end(struct record_buffer *buffer)
{
	(void)buffer;
}

/* The last close of a kprobe waits for every CPU to leave it. */
static void
tracer_close(struct record_buffer *buffer)
{
	struct tracer *tracer = (void *)buffer;

	for (unsigned g = 0; g < tracer->ngroups; g++) {
		const struct cpu_group *group = &tracer->groups[g];

		for (unsigned i = group->size; i-- > tracer->first_kprobe;) {
			perf_sampling_remove(
			    &tracer->sample_events[i - tracer->first_kprobe],
			    group->fds[i]);
			fd_group_run(&group->fds[i], false);
			deferred_close(&group->fds[i], 1);
		}
		for (unsigned i = 0;
		     i < group->size && i < tracer->first_kprobe; i++)
			close(group->fds[i]);
	}
	free(tracer);
}

static void
tracer_run(struct record_buffer *buffer, bool run)
{
	struct tracer *tracer = (void *)buffer;

	for (unsigned i = 0; i < tracer->ngroups; i++)
		fd_group_run(tracer->groups[i].fds, run);
}

static const struct record_buffer_ops tracer_ops = { .run = tracer_run,
	.begin = tracer_begin,
	.end = tracer_end,
	.close = tracer_close };

/* The group is pinned, as kprobes miss calls while it is multiplexed out. */
static int
add_member(struct cpu_group *group, struct perf_event_attr attr, int cpu)
{
	int fd;

	attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_LOST;
	attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC;
	attr.pinned = attr.disabled = group->size == 0;
	fd = perf_call_open(
	    &attr, -1, cpu, group->size > 0 ? group->fds[0] : -1, 0);
	if (fd != -1)
		group->fds[group->size++] = fd;
	return (fd);
}

/* On a hybrid CPU, only the code for that CPU's core type opens. */
static int
add_event(struct cpu_group *group, const struct event_spec *spec, int cpu,
    struct fault *fault)
{
	unsigned types = perf_core_types_on_cpu(&spec->encoding, 1, cpu);
	struct fault why;

	errno = ENOENT;
	for (int kind = 0; kind < CORE_TYPES_MAX; kind++)
		if ((types >> kind & 1) != 0 &&
		    add_member(
			group, perf_attr_of(&spec->encoding, kind), cpu) != -1)
			return (0);
	if (errno == EBUSY)
		return (fail(fault, FAULT_BUSY,
		    "kernel functions take \"%.80s\" from perf, which cannot "
		    "have the PMU now; run pmcctl backend perf",
		    spec->name));
	perf_explain_refusal(&why, errno, &spec->encoding);
	return (
	    fail(fault, why.kind, "\"%.80s\": %s", spec->name, why.message));
}

static int
add_kprobe(struct tracer *tracer, struct cpu_group *group,
    struct sample_event *sample_event, const char *function, int cpu,
    struct fault *fault)
{
	struct perf_event_attr attr = { .type = tracer->type,
		.config = sample_event->kprobe_kind == PROTO_RECORD_RETURN ?
		    KPROBE_RETURN :
		    0,
		.kprobe_func = (uintptr_t)function };
	int fd;

	perf_record_request_kprobe(&attr);
	if ((fd = add_member(group, attr, cpu)) != -1 &&
	    perf_sampling_add(sample_event, fd, cpu) == 0)
		return (0);
	if (errno == ENOENT || errno == EADDRNOTAVAIL)
		return (fail(fault, FAULT_BAD_EVENT,
		    "the kernel has no one function called %s; "
		    "/proc/kallsyms lists those that were not inlined",
		    function));
	if (errno == EINVAL || errno == EILSEQ || errno == EBUSY)
		return (fail(fault, FAULT_BAD_EVENT,
		    "the kernel does not allow a probe on %s; choose its "
		    "caller or a callee",
		    function));
	perf_call_explain(fault, errno);
	return (-1);
}

/* A pinned group shows whether it fits only once it has been switched on. */
static int
check_fit(struct tracer *tracer, struct cpu_group *group, struct fault *fault)
{
	int result;

	fd_group_run(group->fds, true);
	result = count_losses(tracer, group);
	fd_group_run(group->fds, false);
	if (result == 0)
		return (0);
	return (fail(fault, FAULT_BUSY,
	    "pinned events hold the counters that this trace needs; count "
	    "fewer events"));
}

static int
open_group(struct tracer *tracer, const struct tracer_request *request, int cpu,
    struct fault *fault)
{
	struct cpu_group *group = &tracer->groups[tracer->ngroups++];

	if (add_member(group,
		(struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
		    .config = PERF_COUNT_SW_CONTEXT_SWITCHES },
		cpu) == -1) {
		perf_call_explain(fault, errno);
		return (-1);
	}
	for (size_t i = 0; i < request->events->count; i++)
		if (add_event(group, &request->events->specs[i], cpu, fault) ==
		    -1)
			return (-1);
	if (check_fit(tracer, group, fault) == -1)
		return (-1);
	for (unsigned i = 0; i < 2 * request->nfunctions; i++)
		if (add_kprobe(tracer, group, &tracer->sample_events[i],
			request->functions[i / 2], cpu, fault) == -1)
			return (-1);
	return (0);
}

int
tracer_open(const struct target *target, const struct tracer_request *request,
    struct fault *fault)
{
	long type = procfs_number(KPROBE_TYPE, -1);
	struct tracer *tracer;

	if (type == -1)
		return (fail(fault, FAULT_UNSUPPORTED,
		    "this kernel has no kprobe PMU; tracing its functions "
		    "needs one built with CONFIG_KPROBE_EVENTS"));
	if (sampler_find(target->sampler, &tracer_ops) != NULL)
		return (fail(fault, FAULT_PARAMS,
		    "that session is already tracing; open another"));
	tracer = calloc(1,
	    sizeof(*tracer) +
		cpus_count(&target->cpus) * sizeof(struct cpu_group));
	if (tracer == NULL)
		return (fail_memory(fault));
	tracer->buffer = (struct record_buffer){ .ops = &tracer_ops,
		.sampler = target->sampler };
	tracer->type = (uint32_t)type;
	tracer->first_kprobe = 1 + (unsigned)request->events->count;
	for (unsigned i = 0; i < 2 * request->nfunctions; i++)
		tracer->sample_events[i] =
		    (struct sample_event){ .sampler = target->sampler,
			    .index = (int)i / 2,
			    .kprobe_kind = i % 2 == 0 ? PROTO_RECORD_CALL :
							PROTO_RECORD_RETURN,
			    .ncounts = (unsigned)request->events->count };
	CPUS_FOREACH(cpu, &target->cpus)
		if (open_group(tracer, request, cpu, fault) == -1) {
			tracer_close(&tracer->buffer);
			return (-1);
		}
	sampler_add(target->sampler, &tracer->buffer);
	return (0);
}
