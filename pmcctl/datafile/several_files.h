/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_DATAFILE_SEVERAL_FILES_H
#define PMCCTL_DATAFILE_SEVERAL_FILES_H

#include <stdint.h>

#include "pmcctl/base/options.h"
#include "pmcctl/datafile/series.h"

/*
 * Writes one profile with the samples of all, in the order of their starts, and
 * with notes on the gaps between them.  Files that lie outside the clock time
 * of --time are skipped.  If there is such a time, this returns when the last
 * file ends, since the Epoch, and otherwise 0.  Dies if a file is not a sampled
 * profile.
 */
uint64_t several_files_join(
    int fd, const struct path_list *, const struct options *);

#endif
