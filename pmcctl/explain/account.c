/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Explains a run without a PMU.  A moment in which no thread could run counts
 * as blocked, and the other moments are divided as the threads' time was:
 * running, faulting, and waiting for a CPU.
 */

#include <sys/mman.h>

#include <math.h>
#include <unistd.h>

#include "pmcctl/client/target.h"
#include "pmcctl/explain/account.h"
#include "pmcctl/text/grid.h"
#include "pmcctl/text/reply_fields.h"

#define TRIAL_PAGES 256 /* too few to be given a huge page */
#define TRIALS 8
#define MOSTLY_SEEN 0.95 /* of the running time */

/* In the order of ACCOUNT_EVENTS. */
enum {
	ROW_CLOCK,
	ROW_FAULTS,
	ROW_MAJOR_FAULTS,
	ROW_SWITCHES
};

static double
count_of(const json_t *reading, size_t row)
{
	return (fmax(0,
	    member_number(
		json_array_get(json_object_get(reading, "counts"), row),
		"value")));
}

static double
fraction(double part, double whole)
{
	return (whole > 0 ? fmin(part / whole, 1) : 0);
}

/* No event times a fault, so this measures what a fresh page costs here. */
static double
fault_ns(void)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE), size = TRIAL_PAGES * page;
	struct timespec start, end;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
	for (int trial = 0; trial < TRIALS; trial++) {
		char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANON, -1, 0);

		if (memory == MAP_FAILED)
			return (0);
		for (size_t at = 0; at < size; at += page)
			((volatile char *)memory)[at] = 1;
		munmap(memory, size);
	}
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
	return ((double)(timespec_ns(end) - timespec_ns(start)) /
	    (TRIALS * TRIAL_PAGES));
}

static double
seconds(struct timeval time)
{
	return ((double)time.tv_sec + (double)time.tv_usec / 1e6);
}

static double
kernel_fraction(const struct census *census, const struct rusage *usage)
{
	double user = census->seen.user, kernel = census->seen.kernel;

	if (usage != NULL) {
		user = seconds(usage->ru_utime);
		kernel = seconds(usage->ru_stime);
	}
	return (fraction(kernel, user + kernel));
}

/*
 * The scheduler's figure is exact for the threads that the census saw.  For
 * the part of the work that came and went between looks, the samples serve.
 */
static double
waiting_ns(const struct census *census, double running)
{
	double unseen = 1 - fraction(census->seen.running, running);

	return (census->seen.waiting +
	    unseen *
		fmax(census->runnable - running - census->seen.waiting, 0));
}

/*
 * Returns the part of the time in which any thread could run.  If the threads'
 * times are known, the samples need only say how many were runnable together,
 * which for a single thread makes the result exact.  Running time beyond what
 * the samples allow is that of orphans, and is taken to be one thread's.
 */
static double
active_part(
    const struct census *census, double running, double ready, double elapsed)
{
	double sampled =
	    census->active + census->uninterruptible + census->sleeping;

	if (census->active == 0)
		return (fraction(ready, elapsed * NS_PER_S));
	if (census->runnable > census->active &&
	    census->seen.running < MOSTLY_SEEN * running)
		return (fraction(
		    census->active + fmax(running - census->runnable, 0),
		    sampled));
	return (fraction(
	    ready * census->active / census->runnable, elapsed * NS_PER_S));
}

/* No vendor gives thresholds here, so the largest share always leads on. */
static struct node *
add(struct node *parent, const char *name, double part)
{
	struct node *node = node_add(parent, name, 100 * part);

	node->state = formatted("estimated");
	for (struct node *s = parent->children; s != NULL; s = s->next)
		s->over = s == parent->children;
	return (node);
}

static void
add_blocked(struct explanation *e, const struct census *census, double part)
{
	double stuck = fraction(census->uninterruptible,
	    census->uninterruptible + census->sleeping);
	struct os_thread own;
	struct node *node;

	if (!os_thread(getpid(), &own)) {
		add(&e->root, "off_cpu", part);
		explanation_note(e,
		    formatted("This system does not tell waiting for a CPU "
			      "from being blocked."));
		return;
	}
	node = add(&e->root, "blocked", part);
	add(node, "sleeping", part * (1 - stuck));
	add(node, "uninterruptible", part * stuck);
}

void
account_build(struct explanation *e, const json_t *reading,
    const struct census *census, const struct rusage *usage)
{
	const struct options *options = census->options;
	/* The clock of a whole CPU also counts while that is idle. */
	double running = target_kind(options) == TARGET_CPUS &&
		!target_has_cgroups(options) ?
	    census->seen.running :
	    count_of(reading, ROW_CLOCK);
	double waiting = waiting_ns(census, running), ready = running + waiting;
	double active = active_part(census, running, ready, e->seconds);
	double on_cpu = active * fraction(running, ready);
	double faults = count_of(reading, ROW_FAULTS), each = fault_ns();
	double faulting = fraction(faults * each, running);
	double kernel = fmax(kernel_fraction(census, usage), faulting);
	struct node *node = add(&e->root, "running", on_cpu * (1 - faulting));

	add(node, "user_code", on_cpu * (1 - kernel));
	add(node, "kernel_code", on_cpu * (kernel - faulting));
	add(&e->root, "faulting", on_cpu * faulting);
	if (waiting > 0 || census->seen.running > 0)
		add(&e->root, "waiting_for_cpu", active - on_cpu);
	add_blocked(e, census, 1 - active);
	explanation_note(e,
	    formatted(
		"CPUs kept busy: %.2f. Context switches: %s. Page faults: "
		"%s (%s major), taken to cost %.1f us each, as a fresh "
		"page does here.",
		e->seconds > 0 ? running / NS_PER_S / e->seconds : 0,
		NUMBER(count_of(reading, ROW_SWITCHES), 0), NUMBER(faults, 0),
		NUMBER(count_of(reading, ROW_MAJOR_FAULTS), 0), each / 1000));
}
