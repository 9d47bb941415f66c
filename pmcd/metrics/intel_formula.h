/* SPDX-License-Identifier: BSD-2-Clause */

/* The names in Intel's formulas: aliases of events, constants and metrics. */

#ifndef PMCD_METRICS_INTEL_FORMULA_H
#define PMCD_METRICS_INTEL_FORMULA_H

#include "metrics/vendor_metrics.h"

/* What the names of one entry can refer to. */
struct intel_scope {
	const struct vendor_metric_file *file;
	const json_t *entries, *entry;
	const json_t *latencies; /* by event, or NULL */
};

int intel_parse_formula(
    struct expression *, struct intel_scope *, struct fault *);

/* Adds no step if the entry has no threshold. */
int intel_parse_threshold(
    struct expression *, struct intel_scope *, struct fault *);

/* Whether an entry belongs to Intel's top-down method, TMA. */
bool intel_is_topdown(const json_t *entry);

/* Gives perf's name for the metric of an entry. */
void intel_name(char name[METRIC_NAME_MAX + 1], const json_t *entry);

#endif
