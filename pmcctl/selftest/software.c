/* SPDX-License-Identifier: BSD-2-Clause */

/* The self-test's checks of software events, which need no PMU. */

#include "pmcctl/selftest/checks.h"
#include "pmcctl/text/grid.h"

#define SAMPLES 10
#define PERIOD 200
#define FAULTS (SAMPLES * PERIOD + PERIOD / 2)
#define STRAY_FAULTS 50 /* such as those on the worker's own code */
#define CLOCK_TURNS 5000000
#define CLOCK_TOLERANCE 0.1

static struct verdict
page_faults(const int *cpus, size_t ncpus)
{
	struct measurement m = { .events = "page-faults",
		.work = { cpus, ncpus, .page_faults = FAULTS / ncpus } };
	double truth = (double)(m.work.page_faults * ncpus), seen;

	if (!measure_work(&m))
		return (m.why);
	seen = m.rows[0].value;
	return (
	    verdict(passed_if(seen >= truth && seen <= truth + STRAY_FAULTS),
		"%s for %s, on %zu CPU%s", NUMBER(seen, 0), NUMBER(truth, 0),
		ncpus, ncpus == 1 ? "" : "s"));
}

/* In a virtual machine the event includes stolen time, and CPU time may not. */
static struct verdict
task_clock(const int *cpu)
{
	struct measurement m = { .events = "task-clock",
		.work = { cpu, 1, .turns = CLOCK_TURNS } };
	double seen;

	if (!measure_work(&m))
		return (m.why);
	seen = m.rows[0].value;
	return (verdict(
	    passed_if(seen >= (double)m.cpu_ns * (1 - CLOCK_TOLERANCE) &&
		seen <= (double)m.elapsed_ns * (1 + CLOCK_TOLERANCE)),
	    "%.1f ms for %.1f ms of CPU time", seen / NS_PER_MS,
	    (double)m.cpu_ns / NS_PER_MS));
}

static struct verdict
samples(const int *cpu)
{
	struct measurement m = { .events = "page-faults",
		.period = PERIOD,
		.work = { cpu, 1, .page_faults = FAULTS } };

	return (measure_work(&m) ? judge_samples(&m, SAMPLES) : m.why);
}

void
check_software(const int *cpus, size_t ncpus)
{
	/* This brings in the pages that the worker itself needs. */
	worker_run(&(struct work){ cpus, 1, 1, 1, 1 });
	verdicts_add("software", NULL, "page-faults", page_faults(cpus, ncpus));
	verdicts_add("software", NULL, "task-clock", task_clock(cpus));
	verdicts_add("software", NULL, "samples", samples(cpus));
}
