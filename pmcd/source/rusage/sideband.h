/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * FreeBSD tells no daemon of new mappings.  So before a sampler is drained, its
 * target's processes are described anew if their size has changed.  On whole
 * CPUs, a process is described only at its first sample.
 */

#ifndef PMCD_SOURCE_RUSAGE_SIDEBAND_H
#define PMCD_SOURCE_RUSAGE_SIDEBAND_H

#include "core/sampler.h"

int trail_open(struct sampler *, const struct tasks *, struct fault *);

#endif
