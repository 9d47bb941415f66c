/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_INSTALL_INSTALL_H
#define PMCCTL_INSTALL_INSTALL_H

#include "pmcctl/base/options.h"

/* Does "pmcctl events --install", and returns the exit status. */
int install_event_files(const struct options *);

#endif
