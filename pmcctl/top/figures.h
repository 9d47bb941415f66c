/* SPDX-License-Identifier: BSD-2-Clause */

/* Takes figures from the rows of a reading, and shows them in few cells. */

#ifndef PMCCTL_TOP_FIGURES_H
#define PMCCTL_TOP_FIGURES_H

#include <jansson.h>

#include "pmcctl/text/grid.h"

/*
 * Returns the value of a row, or of a part of it such as a lap, in the row's
 * unit.  It is NAN if there is none.
 */
double figure_value(const json_t *row, const json_t *part);

bool figure_has_state(const json_t *part, const char *state);

/* Adds three or four digits and a multiple, as in "12.3M", or "-" for NAN. */
void figure_add(struct grid *, const char *prefix, double value);

#endif
