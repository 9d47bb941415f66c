/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Implements the rusage source, which is FreeBSD's native one.  A task's
 * software events come from its resource usage, and a CPU's clock event is the
 * elapsed time.
 */

#include <stdlib.h>

#include "core/event_group.h"
#include "os/machine.h"
#include "source/native.h"
#include "source/rusage/sideband.h"
#include "source/rusage/tracker.h"

/* The module throttles a CPU that cannot keep up with its samples. */
#define FREQUENCY_MAX 100000

#define NO_MODULE                                                                \
	"on FreeBSD only a pmcd that runs as root counts hardware events, and "  \
	"only through its module; \"kldload pmcd\" fails while hwpmc is loaded " \
	"(\"kldunload hwpmc\"), and on a machine with no PMU, as most virtual "  \
	"ones are"

struct usage_instance {
	bool running;
	uint64_t generation;   /* of the last read */
	uint32_t tracker_gaps; /* the tracker's gaps, as last seen */
	struct usage_count members[];
};

static const char *
missing_pmu(void)
{
	return (NO_MODULE);
}

static const char *
init_member(
    struct usage_count *uc, const struct encoding *encoding, bool on_tasks)
{
	if (encoding->class == EVENT_CORE)
		return (NO_MODULE);
	return (usage_count_init(uc, encoding, on_tasks));
}

static const char *
obstacle(const struct encoding *encoding)
{
	return (init_member(&(struct usage_count){ 0 }, encoding, true));
}

static void
update(struct instance *instance)
{
	const struct tasks *tasks = instance->group->tasks;
	struct usage_instance *ui = instance->handle;
	struct account account = { .total.of[USAGE_TIME] = machine_now() };
	struct tracker_status status = { 0 };
	bool waiting = false;

	if (tasks != NULL) {
		account = *tracker_account(tasks->tracker);
		status = *tracker_status(tasks->tracker);
		waiting = tasks->on_exec && status.exec_at == 0;
	}
	for (unsigned i = 0; i < instance->group->size; i++) {
		usage_count_update(
		    &ui->members[i], &account, ui->running && !waiting);
		if (status.gaps != ui->tracker_gaps)
			count_gap(&ui->members[i].count, status.gap);
	}
	ui->tracker_gaps = status.gaps;
}

static const char *
check_member(
    struct usage_count *uc, const struct event_group *group, unsigned i)
{
	const struct tasks *tasks = group->tasks;
	const struct sample_event *sample_event =
	    event_group_sample_event(group, i);
	const char *why = init_member(uc, &group->members[i], tasks != NULL);

	if (sample_event != NULL && sample_event->off_cpu)
		return ("FreeBSD does not report a thread's switches, so its "
			"time off the CPU cannot be recorded");
	if (why != NULL)
		return (why);
	if (sample_event != NULL)
		return ("on FreeBSD only hardware events can be sampled");
	if (tasks != NULL && !tasks->whole && tasks->inherit)
		return ("FreeBSD does not say which thread created what; count "
			"the process, or add --no-inherit");
	return (NULL);
}

static int
usage_open(struct instance *instance, struct refusal *refusal)
{
	const struct event_group *group = instance->group;
	struct usage_instance *ui =
	    calloc(1, sizeof(*ui) + group->size * sizeof(ui->members[0]));

	if (ui == NULL)
		return (fail_memory(&refusal->fault));
	for (unsigned i = 0; i < group->size; i++) {
		const char *why = check_member(&ui->members[i], group, i);

		if (why != NULL) {
			free(ui);
			refusal->member = i;
			return (fail(
			    &refusal->fault, FAULT_UNSUPPORTED, "%s", why));
		}
	}
	instance->handle = ui;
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
	struct usage_instance *ui = instance->handle;

	update(instance);
	ui->running = run;
}

static const struct count *
usage_read(struct instance *instance, unsigned member)
{
	struct usage_instance *ui = instance->handle;

	if (ui->generation != generation_current())
		update(instance);
	ui->generation = generation_current();
	coverage_confirm(&instance->coverage);
	return (&ui->members[member].count);
}

/* The methods that init() does not set are those of no_source. */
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

/* A session on tasks has one descriptor, which is its tracker's kqueue. */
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
	.sideband = rusage_sideband_open,
	.descriptors = descriptors,
	.frequency_max = frequency_max,
};
