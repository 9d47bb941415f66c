/* SPDX-License-Identifier: BSD-2-Clause */

#include "source/perf/ring.h"
#include "source/native.h"
#include "source/perf/source.h"
#include "source/perf/sampling.h"
#include "source/tracer.h"

static size_t
descriptors(size_t threads, size_t events, bool sampling)
{
	if (!sampling)
		return (threads * events);
	/* With the trail, and two rings. */
	return (((threads > 0 ? threads : 1) * (events + 1) + 2) *
	    perf_ring_cpus());
}

const struct native native = {
	.source = &perf_source,
	.init = perf_init,
	.fini = perf_fini,
	.in_use = perf_in_use,
	.missing_pmu = perf_missing_pmu,
	.obstacle = perf_obstacle,
	.sideband = perf_outlet_trail,
	.descriptors = descriptors,
	.frequency_max = perf_frequency_max,
	.grant = grant_perf,
	.trace = tracer_open,
};
