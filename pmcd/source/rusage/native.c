/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * FreeBSD has no perf events.  A task's software events come from its resource
 * usage, and a CPU's clock is the clock.
 */

#include <stdlib.h>

#include "core/event_group.h"
#include "source/rusage/sideband.h"
#include "source/rusage/tracker.h"
#include "os/machine.h"
#include "source/native.h"

/* The module throttles what is too much for a CPU. */
#define FREQUENCY_MAX 100000

#define NO_MODULE                                                           \
	"on FreeBSD only the module counts hardware events; run \"kldload " \
	"pmcd\", and pmcd as root with the backend auto"

struct usage_lane {
	bool running;
	uint64_t generation; /* of the last read */
	uint32_t task_gaps;  /* the watch's, as last seen */
	struct meter meters[];
};

static const char *
missing_pmu(void)
{
	return (NO_MODULE);
}

static const char *
set_meter(struct meter *meter, const struct encoding *encoding, bool on_tasks)
{
	if (encoding->class == EVENT_CORE)
		return (NO_MODULE);
	return (meter_init(meter, encoding, on_tasks));
}

static const char *
obstacle(const struct encoding *encoding)
{
	return (set_meter(&(struct meter){ 0 }, encoding, true));
}

static void
update(struct instance *instance)
{
	const struct tasks *tasks = instance->group->tasks;
	struct usage_lane *ul = instance->handle;
	struct account account = { .total.of[USAGE_TIME] = machine_now() };
	struct tracker_status status = { 0 };
	bool waiting = false;

	if (tasks != NULL) {
		account = *watch_account(tasks->tracker);
		status = *tracker_status(tasks->tracker);
		waiting = tasks->on_exec && status.exec_at == 0;
	}
	for (unsigned i = 0; i < instance->group->size; i++) {
		meter_update(&ul->meters[i], &account, ul->running && !waiting);
		if (status.gaps != ul->task_gaps)
			count_gap(&ul->meters[i].tally, status.gap);
	}
	ul->task_gaps = status.gaps;
}

static const char *
check_member(struct meter *meter, const struct event_group *counter, unsigned i)
{
	const struct tasks *tasks = counter->tasks;
	const char *why = set_meter(meter, &counter->members[i], tasks != NULL);

	if (why != NULL)
		return (why);
	if (event_group_sample_event(counter, i) != NULL)
		return ("on FreeBSD only hardware events can be sampled");
	if (tasks != NULL && !tasks->whole && tasks->inherit)
		return ("FreeBSD does not say which thread created what; count "
			"the process, or add --no-inherit");
	return (NULL);
}

static int
usage_open(struct instance *instance, struct refusal *refusal)
{
	const struct event_group *counter = instance->group;
	struct usage_lane *ul =
	    calloc(1, sizeof(*ul) + counter->size * sizeof(ul->meters[0]));

	if (ul == NULL)
		return (fail_memory(&refusal->fault));
	for (unsigned i = 0; i < counter->size; i++) {
		const char *why = check_member(&ul->meters[i], counter, i);

		if (why != NULL) {
			free(ul);
			refusal->member = i;
			return (fail(
			    &refusal->fault, FAULT_UNSUPPORTED, "%s", why));
		}
	}
	instance->handle = ul;
	return (0);
}

static void
usage_close(struct instance *instance)
{
	free(instance->handle);
}

static void
usage_run(struct instance *instance, bool run)
{
	struct usage_lane *ul = instance->handle;

	update(instance);
	ul->running = run;
}

static const struct count *
usage_read(struct instance *instance, unsigned member)
{
	struct usage_lane *ul = instance->handle;

	if (ul->generation != generation_current())
		update(instance);
	ul->generation = generation_current();
	return (&ul->meters[member].tally);
}

/* init() gives it no_source's other methods, as it has no more to do. */
static struct source usage_source;

static int
init(struct event_base *base __unused, struct fault *fault __unused)
{
	usage_source = no_source;
	usage_source.name = "rusage";
	usage_source.open = usage_open;
	usage_source.close = usage_close;
	usage_source.run = usage_run;
	usage_source.read = usage_read;
	return (0);
}

static void
fini(void)
{
}

static bool
in_use(void)
{
	return (false);
}

/* A session on tasks has its watch's kqueue. */
static size_t
descriptors(size_t threads, size_t events __unused, bool sampling __unused)
{
	return (threads > 0);
}

static uint64_t
frequency_max(void)
{
	return (FREQUENCY_MAX);
}

const struct native native = {
	.source = &usage_source,
	.init = init,
	.fini = fini,
	.in_use = in_use,
	.missing_pmu = missing_pmu,
	.obstacle = obstacle,
	.sideband = trail_open,
	.descriptors = descriptors,
	.frequency_max = frequency_max,
};
