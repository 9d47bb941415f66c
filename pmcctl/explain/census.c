/* SPDX-License-Identifier: BSD-2-Clause */

/* Finds the threads of a target, and adds up what they have been doing. */

#include <sys/param.h>

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/util.h"
#include "pmcctl/client/target.h"
#include "pmcctl/explain/census.h"

#define PERIOD_NS (5 * NS_PER_MS)
#define COST_RATIO 30 /* of the period to the CPU time that a look takes */

struct known_thread {
	struct thread_times times;
	uint64_t started;
	unsigned look; /* in which it was last seen, from 1 */
	bool excluded; /* it was there before the start, and is not a target */
};

struct look {
	struct census *census;
	pid_t *processes; /* that are yet to be visited */
	size_t nprocesses;
	unsigned alive, runnable, uninterruptible;
};

/* The daemon has accepted the list, so it is like "0-3,8". */
static bool
is_in_list(const char *list, int cpu)
{
	char *end;

	for (;; list = end + 1) {
		long first = strtol(list, &end, 10);
		long last = *end == '-' ? strtol(end + 1, &end, 10) : first;

		if (end == list || (cpu >= first && cpu <= last))
			return (true);
		if (*end != ',')
			return (false);
	}
}

static struct known_thread *
known(struct census *census, pid_t tid)
{
	return (hash_at(&census->threads, &tid, sizeof(tid)));
}

static void
add_growth(struct thread_times *sum, const struct thread_times *now,
    const struct thread_times *before)
{
	sum->running += fmax(now->running - before->running, 0);
	sum->waiting += fmax(now->waiting - before->waiting, 0);
	sum->user += fmax(now->user - before->user, 0);
	sum->kernel += fmax(now->kernel - before->kernel, 0);
}

/* A session counts only those children that are forked after it opens. */
static void
visit_child(void *arg, pid_t pid)
{
	struct look *look = arg;
	struct known_thread *child = known(look->census, pid);

	child->excluded |= look->census->looks == 1 && child->look == 0;
	if (child->excluded)
		return;
	look->processes =
	    grow(look->processes, look->nprocesses, sizeof(*look->processes));
	look->processes[look->nprocesses++] = pid;
}

static void
visit_thread(void *arg, pid_t tid)
{
	struct look *look = arg;
	struct census *census = look->census;
	const struct options *options = census->options;
	struct known_thread *before = known(census, tid);
	struct os_thread now;

	if (before->look == census->looks || !os_thread(tid, &now))
		return;
	/* An older thread may join a cgroup, and its past does not count. */
	if (before->started != now.started)
		before->times = now.started < census->started ?
		    now.times :
		    (struct thread_times){ 0 };
	if (census->looks > 1 &&
	    (options->cpus == NULL || is_in_list(options->cpus, now.cpu))) {
		add_growth(&census->seen, &now.times, &before->times);
		look->alive += !now.ended;
		look->runnable += now.runnable;
		look->uninterruptible += now.uninterruptible;
	}
	*before = (struct known_thread){ now.times, now.started, census->looks,
		false };
	if (!options->no_inherit && target_kind(options) != TARGET_CPUS)
		os_each_child(tid, visit_child, look);
}

static void
visit_process(void *arg, pid_t pid)
{
	struct look *look = arg;
	const struct words *cgroups = &look->census->options->cgroups;

	if (pid != getpid() &&
	    (cgroups->count == 0 || os_in_cgroup(pid, cgroups->items[0])))
		os_each_thread(pid, visit_thread, look);
}

static void
visit_target(struct look *look)
{
	const struct options *options = look->census->options;

	if (target_kind(options) == TARGET_CPUS)
		os_each_process(visit_process, look);
	else if (target_kind(options) == TARGET_NONE)
		visit_process(look, look->census->command);
	target_each_id(&options->pids, "process", visit_process, look);
	target_each_id(&options->tids, "thread", visit_thread, look);
	for (size_t i = 0; i < look->nprocesses; i++)
		visit_process(look, look->processes[i]);
	free(look->processes);
}

static int64_t
own_cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (timespec_ns(now));
}

/* Looks are unevenly spaced, lest they fall into step with the program. */
void
census_look(struct census *census)
{
	struct look look = { .census = census };
	int64_t now = monotonic_ns(), cpu = own_cpu_ns(), period;
	double span = (double)(now - census->looked_at);

	census->looks++;
	census->looked_at = now;
	visit_target(&look);
	census->runnable += span * look.runnable;
	if (look.runnable > 0)
		census->active += span;
	else if (look.uninterruptible > 0)
		census->uninterruptible += span;
	else if (look.alive > 0)
		census->sleeping += span;
	period = (own_cpu_ns() - cpu) * COST_RATIO;
	census->due = now +
	    (int64_t)((double)MAX(period, PERIOD_NS) *
		(0.5 + erand48(census->seed)));
}

void
census_begin(
    struct census *census, const struct options *options, pid_t command)
{
	struct os_thread own;

	*census =
	    (struct census){ .started =
				 os_thread(getpid(), &own) ? own.started : 0,
		    .options = options,
		    .command = command,
		    .threads = HASH_OF(struct known_thread),
		    .looked_at = monotonic_ns() };
	census_look(census);
}

void
census_free(struct census *census)
{
	hash_free(&census->threads);
}
