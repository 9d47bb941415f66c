/* SPDX-License-Identifier: BSD-2-Clause */

/* Decides whether an event can be sampled, and at which periods. */

#include "events/arch.h"
#include "events/period.h"
#include "kmod/abi.h"

#define CLOCKS 2 /* software events below this config are clocks */

/* The clocks' least period is that of the kernel's timer. */
static const struct periods of_clocks = { 250000, 10000, PMK_PERIOD_MAX, 1 };
static const struct periods of_software = { 1, 1, PMK_PERIOD_MAX, 1 };
static const struct periods of_other_pmus = { PERIOD_RARE, 1, PMK_PERIOD_MAX,
	1 };

bool
period_is_time(const struct event_spec *spec)
{
	return (spec->encoding.class == EVENT_SOFTWARE &&
	    spec->encoding.codes[0].config[0] < CLOCKS);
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
	if ((encoding->flags & ENC_PRECISE) == 0)
		return (NULL);
	if (encoding->class != EVENT_CORE)
		return ("only the CPU's own events can be precise; drop :p");
	return (arch_precision_obstacle());
}

struct periods
period_limits(const struct event_spec *spec)
{
	const struct code *codes = spec->encoding.codes;

	if (spec->encoding.class == EVENT_CORE)
		return (arch_periods(&codes[codes[0].valid ? 0 : 1]));
	if (spec->encoding.class == EVENT_PMU && codes[0].bp_type == 0)
		return (of_other_pmus);
	return (period_is_time(spec) ? of_clocks : of_software);
}
