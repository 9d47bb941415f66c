/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_EXPLAIN_TOPDOWN_H
#define PMCCTL_EXPLAIN_TOPDOWN_H

#include "pmcctl/explain/explanation.h"

#define TOPDOWN_LEVEL 3 /* by default */
#define TOPDOWN_LEVEL_MAX 9

/*
 * Asks the daemon whether it has a top-down tree.  Returns NULL if so, and
 * otherwise a sentence that says why not, for free(3).
 */
char *topdown_obstacle(void);

/* On a hybrid CPU, the session needs this event before its metrics. */
#define TOPDOWN_ANY_CORE "instructions"
bool topdown_is_hybrid(void);

/* Makes the tree from a reading of its metrics. */
void topdown_build(struct explanation *, const json_t *reading);

#endif
