/* SPDX-License-Identifier: BSD-2-Clause */

/* The claims of lanes, and bringing the module into line with them. */

#ifndef PMCD_SOURCE_KMOD_COMMIT_H
#define PMCD_SOURCE_KMOD_COMMIT_H

#include "source/kmod/cohort.h"

/* Files a claim under its lane's CPU, or under the watcher of its tasks. */
int commit_add(struct claim *, const struct instance *, struct fault *);
void commit_remove(struct claim *, const struct instance *);
void commit_run(struct claim *, const struct instance *, bool);

/* After a failure, the next call takes up what is left. */
int commit_apply(struct fault *);

/* The plans that are in force where no watched thread runs. */
const struct bindings *commit_cpu_bindings(void);

/* Forgets everything, once there are no claims. */
void commit_clear(void);

#endif
