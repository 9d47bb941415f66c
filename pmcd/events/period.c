/* SPDX-License-Identifier: BSD-2-Clause */

#include <stdio.h>
#include <string.h>

#include "events/period.h"
#include "kmod/abi.h"
#include "proto/value.h"
#include "x86/encode.h"
#include "x86/ibs.h"

#define CLOCKS 2 /* the first software events */

/* Primes, so that samples do not fall into step with a loop. */
#define USUAL_COMMON 2000003
#define USUAL_RARE 100003

/* The kernel's timer goes no faster. */
static const struct periods of_clocks = { 250000, 10000, PMK_PERIOD_MAX, 1 };
static const struct periods of_software = { 1, 1, PMK_PERIOD_MAX, 1 };
static const struct periods of_other_pmus = { USUAL_RARE, 1, PMK_PERIOD_MAX,
	1 };

/* The floor that stops storms is above the 32 or 128 that errata ask for. */
static const struct periods of_counters = { USUAL_RARE, PMK_PERIOD_MIN,
	PMK_PERIOD_MAX, 1 };

/* BDM11 and BDM55: the low six bits of the period must be 0. */
#define BROADWELL_EVENT 0x01c0
static const struct periods of_broadwell = { 2000000, 1024,
	PMK_PERIOD_MAX & ~63ULL, 64 };

/* An aborted transaction takes its overflow back, and then it comes again. */
static const struct periods of_checkpoints = { INT32_MAX, INT32_MAX,
	PMK_PERIOD_MAX, 1 };

/* Instructions and cycles, by Intel's, AMD's and the pseudo codes. */
static const uint16_t common_events[] = { 0x00c0, 0x01c0, 0x003c, 0x013c,
	0x0076, 0x0100, 0x0200, 0x0300, 0x0400 };

bool
period_is_time(const struct event_spec *spec)
{
	return (spec->encoding.class == EVENT_SOFTWARE &&
	    spec->encoding.codes[0].config[0] < CLOCKS);
}

static const char *
precision_obstacle(const struct encoding *encoding)
{
	const struct x86_pmu *pmu = x86_host();
	static char why[FAULT_MESSAGE_MAX];

	if ((encoding->flags & ENC_PRECISE) == 0)
		return (NULL);
	if (encoding->class != EVENT_CORE)
		return ("only the CPU's own events can be precise; drop :p");
	/* The kernel gives AMD's precise events to IBS. */
	if (pmu->ibs || pmu->pebs_obstacle == NULL)
		return (NULL);
	snprintf(why, sizeof(why), "precise samples need PEBS, and %s; drop :p",
	    pmu->pebs_obstacle);
	return (why);
}

const char *
period_obstacle(const struct event_spec *spec)
{
	const struct encoding *encoding = &spec->encoding;

	if (encoding->class == EVENT_DURATION || encoding->class == EVENT_TSC)
		return ("it raises no interrupt; sample cpu-clock instead");
	if ((encoding->codes[0].allowed & COUNTERS_UNCORE) != 0 ||
	    (encoding->class == EVENT_PMU && spec->cpus != NULL))
		return (
		    "it counts for a whole package, not for the code that is running");
	return (precision_obstacle(encoding));
}

static struct periods
of_core(const struct code *code)
{
	const struct x86_pmu *pmu = x86_host();
	struct periods periods = of_counters;

	if (code_is_ibs(code))
		return (ibs_periods(pmu, code_ibs_unit(code)));
	if (pmu->vendor == X86_INTEL && (code->select & INTEL_IN_TX_CP) != 0)
		return (of_checkpoints);
	if (strncmp(pmu->name, "bdw", strlen("bdw")) == 0 &&
	    (code->select & SELECT_CODE) == BROADWELL_EVENT)
		return (of_broadwell);
	for (size_t i = 0; i < nitems(common_events); i++)
		if (code->select == common_events[i])
			periods.usual = USUAL_COMMON;
	return (periods);
}

struct periods
period_limits(const struct event_spec *spec)
{
	const struct code *codes = spec->encoding.codes;

	if (spec->encoding.class == EVENT_CORE)
		return (of_core(&codes[codes[0].valid ? 0 : 1]));
	if (spec->encoding.class == EVENT_PMU && codes[0].bp_type == 0)
		return (of_other_pmus);
	return (period_is_time(spec) ? of_clocks : of_software);
}
