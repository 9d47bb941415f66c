/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_TOP_PANES_H
#define PMCCTL_TOP_PANES_H

#include <jansson.h>
#include <stdio.h>

/* Prints a line for each CPU, from a reading that has a lap's values by CPU. */
void pane_cpus(FILE *, const json_t *reading, double lap_seconds);

/*
 * Prints a line for each count and metric of the sessions but "except".  Rates
 * are since the last call, whose values are kept in *memory.
 */
void pane_sessions(
    FILE *, json_t *sessions, const json_t *except, json_t **memory);

#endif
