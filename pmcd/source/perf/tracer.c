/* SPDX-License-Identifier: BSD-2-Clause */

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "os/linux/closer.h"
#include "os/linux/procfs.h"
#include "source/perf/group.h"
#include "source/perf/sampling.h"
#include "source/perf/record.h"
#include "source/tracer.h"

#define KPROBE_TYPE "/sys/bus/event_source/devices/kprobe/type"
#define KPROBE_RETURN 1 /* in config */
#define MEMBERS_MAX (1 + PROTO_CALL_COUNTS + 2 * TRACER_FUNCTIONS_MAX)

struct group {
	unsigned size;
	int fds[MEMBERS_MAX];
	uint64_t lost;
};

/* An outlet with no queues: its kprobes write to the sampler's other rings. */
struct tracer {
	struct record_buffer outlet;
	uint32_t type;
	unsigned first_kprobe; /* in a group */
	struct sample_event sample_events[2 * TRACER_FUNCTIONS_MAX];
	unsigned ngroups;
	struct group groups[];
};

/* Returns -1 if the kernel had no room for the group. */
static int
count_losses(struct tracer *tracer, struct group *group)
{
	uint64_t words[1 + 2 * MEMBERS_MAX], lost = 0;

	if (read(group->fds[0], words, sizeof(words)) !=
	    (ssize_t)((1 + 2 * group->size) * sizeof(*words)))
		return (-1);
	for (unsigned i = 0; i < group->size; i++)
		lost += words[2 + 2 * i];
	tracer->outlet.sampler->sample_events[0].lost += lost - group->lost;
	group->lost = lost;
	return (0);
}

static void
tracer_begin(struct record_buffer *outlet, bool thorough)
{
	struct tracer *tracer = (void *)outlet;

	for (unsigned i = 0; thorough && i < tracer->ngroups; i++)
		count_losses(tracer, &tracer->groups[i]);
}

static void
tracer_end(struct record_buffer *outlet)
{
	(void)outlet;
}

/* The last close of a kprobe waits for every CPU to leave it. */
static void
tracer_close(struct record_buffer *outlet)
{
	struct tracer *tracer = (void *)outlet;

	for (unsigned g = 0; g < tracer->ngroups; g++) {
		const struct group *group = &tracer->groups[g];

		for (unsigned i = group->size; i-- > tracer->first_kprobe;) {
			perf_outlet_remove(
			    &tracer->sample_events[i - tracer->first_kprobe],
			    group->fds[i]);
			perf_group_run(&group->fds[i], false);
			close_later(group->fds[i]);
		}
		for (unsigned i = 0;
		     i < group->size && i < tracer->first_kprobe; i++)
			close(group->fds[i]);
	}
	free(tracer);
}

static void
tracer_run(struct record_buffer *outlet, bool run)
{
	struct tracer *tracer = (void *)outlet;

	for (unsigned i = 0; i < tracer->ngroups; i++)
		perf_group_run(tracer->groups[i].fds, run);
}

static const struct record_buffer_ops tracer_ops = { .run = tracer_run,
	.begin = tracer_begin,
	.end = tracer_end,
	.close = tracer_close };

/* Pinned, because kprobes miss calls while their group waits for its turn. */
static int
add_member(struct group *group, struct perf_event_attr attr, int cpu)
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

/* On a hybrid CPU, only the code for that kind of core opens. */
static int
add_counter(struct group *group, const struct event_spec *spec, int cpu,
    struct fault *fault)
{
	struct fault why;

	errno = ENOENT;
	for (int kind = 0; kind < KINDS_MAX; kind++)
		if (spec->encoding.codes[kind].valid &&
		    add_member(group,
			perf_group_describe(&spec->encoding, kind), cpu) != -1)
			return (0);
	if (errno == EBUSY)
		return (fail(fault, FAULT_BUSY,
		    "kernel functions take \"%.80s\" from perf, which cannot "
		    "have the PMU now; run pmcctl backend perf",
		    spec->name));
	perf_group_explain(&why, errno, &spec->encoding);
	return (
	    fail(fault, why.kind, "\"%.80s\": %s", spec->name, why.message));
}

static int
add_kprobe(struct tracer *tracer, struct group *group,
    struct sample_event *sample_event, const char *function, int cpu,
    struct fault *fault)
{
	struct perf_event_attr attr = { .type = tracer->type,
		.config = sample_event->hook == PROTO_RECORD_RETURN ?
		    KPROBE_RETURN :
		    0,
		.kprobe_func = (uintptr_t)function };
	int fd;

	perf_record_hook(&attr);
	if ((fd = add_member(group, attr, cpu)) != -1 &&
	    perf_outlet_add(sample_event, fd, cpu) == 0)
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
check_fit(struct tracer *tracer, struct group *group, struct fault *fault)
{
	int result;

	perf_group_run(group->fds, true);
	result = count_losses(tracer, group);
	perf_group_run(group->fds, false);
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
	struct group *group = &tracer->groups[tracer->ngroups++];

	if (add_member(group,
		(struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
		    .config = PERF_COUNT_SW_CONTEXT_SWITCHES },
		cpu) == -1) {
		perf_call_explain(fault, errno);
		return (-1);
	}
	for (size_t i = 0; i < request->events->count; i++)
		if (add_counter(
			group, &request->events->specs[i], cpu, fault) == -1)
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
	    sizeof(*tracer) + cpus_count(&target->cpus) * sizeof(struct group));
	if (tracer == NULL)
		return (fail_memory(fault));
	tracer->outlet = (struct record_buffer){ .ops = &tracer_ops,
		.sampler = target->sampler };
	tracer->type = (uint32_t)type;
	tracer->first_kprobe = 1 + (unsigned)request->events->count;
	for (unsigned i = 0; i < 2 * request->nfunctions; i++)
		tracer->sample_events[i] =
		    (struct sample_event){ .sampler = target->sampler,
			    .index = (int)i / 2,
			    .hook = i % 2 == 0 ? PROTO_RECORD_CALL :
						 PROTO_RECORD_RETURN,
			    .ncounts = (unsigned)request->events->count };
	CPUS_FOREACH(cpu, &target->cpus)
		if (open_group(tracer, request, cpu, fault) == -1) {
			tracer_close(&tracer->outlet);
			return (-1);
		}
	sampler_add(target->sampler, &tracer->outlet);
	return (0);
}
