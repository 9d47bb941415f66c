/* SPDX-License-Identifier: BSD-2-Clause */

/* The self-test's checks of hardware events, against loops of known length. */

#include <math.h>
#include <string.h>

#include "pmcctl/selftest/arch.h"
#include "pmcctl/selftest/checks.h"
#include "pmcctl/text/grid.h"

/*
 * Real counters add an instruction and a branch for each interrupt, and the
 * worker runs some instructions of its own round the loop.
 */
#define OVERCOUNT 1e-3
#define UNDERCOUNT 1e-4
#define OVERHEAD 5000

/* These lengths are in milliseconds, roughly. */
#define LOOP_MS 10
#define PERIOD_MS 4
#define MULTIPLEX_MS 300

#define MIGRATION_TURNS 10000000 /* in all */
#define WRAPS 3
#define SAMPLES 20
#define LONG_PERIOD 2000000000 /* beyond any loop, and within 31 bits */
#define SYSTEM_CALLS 20000
#define CALL_USER_MOST 40 /* instructions for each system call */
#define CALL_KERNEL_LEAST 20
#define TURNS_PER_CYCLE_MOST 32 /* even for the slow reference clock */
#define ESTIMATE_MARGIN 0.02
#define TRIES 3
#define EVENTS_SIZE (ROWS_MAX * 48)

static bool
is_close(double seen, double truth)
{
	return (seen >= truth * (1 - UNDERCOUNT) &&
	    seen <= truth * (1 + OVERCOUNT) + OVERHEAD);
}

static struct measurement
loop_of(const struct subject *subject, const char *events, uint64_t ms)
{
	return ((struct measurement){ .source = subject->source,
	    .events = events,
	    .work = { &subject->cpu, 1, .turns = subject->turns * ms } });
}

static double
turns_of(const struct measurement *m)
{
	return ((double)(m->work.turns * m->work.ncpus));
}

static double
instructions_of(const struct measurement *m)
{
	return (turns_of(m) * TURN_INSTRUCTIONS);
}

static double
general_events_of(const struct measurement *m)
{
	return (turns_of(m) * selftest_arch.each_turn);
}

static struct verdict
count(struct subject *subject)
{
	struct measurement m =
	    loop_of(subject, "instructions:u,branches:u", LOOP_MS);

	/* An Arm core need not count branches. */
	if (!measure_work(&m))
		return (
		    m.rows[0].exact && isnan(m.rows[1].value) && !m.crowded ?
			verdict(passed_if(is_close(
				    m.rows[0].value, instructions_of(&m))),
			    "%s instructions for %s; branches are not counted",
			    NUMBER(m.rows[0].value, 0),
			    NUMBER(instructions_of(&m), 0)) :
			m.why);
	subject->instructions = m.rows[0].value;
	subject->branches = m.rows[1].value;
	return (verdict(
	    passed_if(is_close(subject->instructions, instructions_of(&m)) &&
		is_close(subject->branches, turns_of(&m))),
	    "%s instructions for %s, and %s branches for %s",
	    NUMBER(subject->instructions, 0), NUMBER(instructions_of(&m), 0),
	    NUMBER(subject->branches, 0), NUMBER(turns_of(&m), 0)));
}

/*
 * Equal events would share one counter, but sampled ones with different periods
 * cannot.  So if that many copies are all exact, each had a counter to itself.
 */
static void
list_copies(char events[EVENTS_SIZE], const char *event, int copies)
{
	size_t used = 0;

	for (int i = 0; i < copies; i++)
		used += (size_t)snprintf(events + used, EVENTS_SIZE - used,
		    "%s%s/period=%d/u", i > 0 ? "," : "", event,
		    LONG_PERIOD + i * 4096);
}

static struct verdict
judge_copies(const struct measurement *m, int copies, double truth)
{
	double worst = truth;
	int right = 0;

	for (int i = 0; i < copies; i++) {
		right += is_close(m->rows[i].value, truth);
		if (fabs(m->rows[i].value - truth) > fabs(worst - truth))
			worst = m->rows[i].value;
	}
	return (verdict(passed_if(right == copies),
	    "%d of %d counters are right; the furthest has %s for %s", right,
	    copies, NUMBER(worst, 0), NUMBER(truth, 0)));
}

static void
every_counter(const struct subject *subject, const char *event, int counters,
    int each_turn)
{
	char events[EVENTS_SIZE];
	struct measurement m = loop_of(subject, events, LOOP_MS);
	int copies = counters < ROWS_MAX ? counters : ROWS_MAX;

	m.period = LONG_PERIOD;
	for (;; copies--) {
		list_copies(events, event, copies);
		if (measure_work(&m))
			break;
		if (!m.crowded || copies <= 1) {
			verdicts_add(
			    subject->source, subject->core, event, m.why);
			return;
		}
	}
	verdicts_add(subject->source, subject->core, event,
	    judge_copies(&m, copies, turns_of(&m) * each_turn));
	if (copies < counters)
		verdicts_add(subject->source, subject->core, event,
		    verdict(RESULT_SKIPPED,
			"%d of the %d counters could not be had; the NMI "
			"watchdog, firmware or an erratum may keep them",
			counters - copies, counters));
}

/* Some fixed counters count only cycles, of unknown number. */
static struct verdict
cycles(const struct subject *subject)
{
	bool both = subject->fixed >= 3;
	struct measurement m = loop_of(
	    subject, both ? "cycles:u,ref-cycles:u" : "cycles:u", LOOP_MS);
	double least = turns_of(&m) / TURNS_PER_CYCLE_MOST;

	if (!measure_work(&m))
		return (m.why);
	return (verdict(passed_if(m.rows[0].value >= least &&
			    (!both || m.rows[1].value >= least)),
	    "%s%s%s for %s instructions", NUMBER(m.rows[0].value, 0),
	    both ? ", and reference cycles " : "",
	    both ? NUMBER(m.rows[1].value, 0) : "",
	    NUMBER(instructions_of(&m), 0)));
}

static struct verdict
modes(const struct subject *subject)
{
	static const char events[] = "instructions:u,instructions:k";
	struct measurement loop = loop_of(subject, events, LOOP_MS);
	struct measurement calls = loop_of(subject, events, 0);

	calls.work.system_calls = SYSTEM_CALLS;
	if (!measure_work(&loop))
		return (loop.why);
	if (!measure_work(&calls))
		return (calls.why);
	return (verdict(
	    passed_if(is_close(loop.rows[0].value, instructions_of(&loop)) &&
		loop.rows[1].value < instructions_of(&loop) / 2 &&
		calls.rows[0].value <= SYSTEM_CALLS * CALL_USER_MOST &&
		calls.rows[1].value >= SYSTEM_CALLS * CALL_KERNEL_LEAST),
	    "user and kernel: %s and %s in a loop, %s and %s in system calls",
	    NUMBER(loop.rows[0].value, 0), NUMBER(loop.rows[1].value, 0),
	    NUMBER(calls.rows[0].value, 0), NUMBER(calls.rows[1].value, 0)));
}

/* Half a period is added, so that small errors cannot change the number. */
static bool
overflow(const struct subject *subject, struct measurement *m,
    const char *event, uint64_t each_turn, uint64_t overflows)
{
	*m = loop_of(subject, event, overflows * PERIOD_MS + PERIOD_MS / 2);
	m->period = subject->turns * PERIOD_MS * each_turn;
	for (int tries = 1; measure_work(m); tries++)
		if (m->throttled == 0 || tries == TRIES)
			return (true);
	return (false);
}

/* A sampling counter starts one period below its highest value. */
static struct verdict
wrap(const struct subject *subject)
{
	struct measurement m;
	char event[32];
	bool right;

	snprintf(event, sizeof(event), "%s:u", selftest_arch.general_event);
	if (!overflow(
		subject, &m, event, (uint64_t)selftest_arch.each_turn, WRAPS))
		return (m.why);
	right = is_close(m.rows[0].value, general_events_of(&m));
	if (!right && m.throttled > 0)
		return (verdict(RESULT_SKIPPED,
		    "the counter was throttled, as interrupts took too long"));
	return (verdict(passed_if(right), "%s %s for %s, over %d wraps",
	    NUMBER(m.rows[0].value, 0), selftest_arch.general_event,
	    NUMBER(general_events_of(&m), 0), WRAPS));
}

static struct verdict
samples(const struct subject *subject)
{
	struct measurement m;

	if (!overflow(
		subject, &m, "instructions:u", TURN_INSTRUCTIONS, SAMPLES))
		return (m.why);
	return (judge_samples(&m, SAMPLES));
}

/* A 95% interval is meant to miss now and then, but not each time. */
static struct verdict
multiplexing(const struct subject *subject)
{
	char events[EVENTS_SIZE];
	struct measurement m = loop_of(subject, events, MULTIPLEX_MS);
	double truth = general_events_of(&m);
	bool holds = false;

	snprintf(events, sizeof(events), "%s:u", selftest_arch.general_event);
	for (int i = 1; i < 2 * subject->general && i < ROWS_MAX; i++)
		snprintf(events + strlen(events), EVENTS_SIZE - strlen(events),
		    ",%s%d%s", selftest_arch.filler_head, i,
		    selftest_arch.filler_tail);
	m.estimates = true;
	for (int tries = 0; tries < TRIES && !holds; tries++) {
		if (!measure_work(&m))
			return (m.why);
		holds = m.rows[0].low <= truth * (1 + ESTIMATE_MARGIN) &&
		    m.rows[0].high >= truth * (1 - ESTIMATE_MARGIN);
	}
	if (holds && m.rows[0].exact)
		return (verdict(RESULT_SKIPPED, "the event took no turns"));
	return (verdict(passed_if(holds),
	    "%s %s (%s to %s) for %s, give or take %.0f%%",
	    NUMBER(m.rows[0].value, 0), selftest_arch.general_event,
	    NUMBER(m.rows[0].low, 0), NUMBER(m.rows[0].high, 0),
	    NUMBER(truth, 0), 100 * ESTIMATE_MARGIN));
}

void
check_core_type(struct subject *subject)
{
	const char *source = subject->source, *core = subject->core;

	if (subject->cpu == -1) {
		verdicts_add(source, core, "all",
		    verdict(RESULT_SKIPPED,
			"this process may run on no CPU of that type"));
		return;
	}
	verdicts_add(source, core, "count", count(subject));
	every_counter(subject, "instructions",
	    subject->general +
		(subject->fixed > 0 && selftest_arch.fixed_counts_instructions),
	    TURN_INSTRUCTIONS);
	every_counter(subject, "branches", subject->general, 1);
	verdicts_add(source, core, "cycles", cycles(subject));
	verdicts_add(source, core, "modes", modes(subject));
	verdicts_add(source, core, "wrap", wrap(subject));
	verdicts_add(source, core, "samples", samples(subject));
	verdicts_add(source, core, "multiplexing", multiplexing(subject));
}

static struct verdict
migration(const char *source, const int *cpus, size_t ncpus)
{
	struct measurement m = { .source = source,
		.events = "instructions:u",
		.work = { cpus, ncpus, .turns = MIGRATION_TURNS } };

	if (ncpus < 2)
		return (verdict(
		    RESULT_SKIPPED, "this process may run on only one CPU"));
	/* With many CPUs, each one's share must still dwarf the overhead. */
	m.work.turns /= ncpus < 4 ? ncpus : 4;
	if (!measure_work(&m))
		return (m.why);
	return (verdict(
	    passed_if(is_close(m.rows[0].value, instructions_of(&m))),
	    "%s instructions for %s, over %zu CPUs", NUMBER(m.rows[0].value, 0),
	    NUMBER(instructions_of(&m), 0), ncpus));
}

void
check_migration(const char *source, const int *cpus, size_t ncpus)
{
	verdicts_add(source, NULL, "migration", migration(source, cpus, ncpus));
}

static bool
agree(double a, double b)
{
	return (is_close(fmax(a, b), fmin(a, b)));
}

void
check_agreement(const struct subject *a, const struct subject *b)
{
	struct verdict found = verdict(RESULT_SKIPPED,
	    "it needs counts from both %s and %s", a->source, b->source);

	if (a->instructions > 0 && b->instructions > 0)
		found =
		    verdict(passed_if(agree(a->instructions, b->instructions) &&
				agree(a->branches, b->branches)),
			"%s and %s instructions, %s and %s branches",
			NUMBER(a->instructions, 0), NUMBER(b->instructions, 0),
			NUMBER(a->branches, 0), NUMBER(b->branches, 0));
	verdicts_add("both", a->core, "agreement", found);
}
