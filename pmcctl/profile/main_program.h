/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_PROFILE_MAIN_PROGRAM_H
#define PMCCTL_PROFILE_MAIN_PROGRAM_H

#include "pmcctl/profile/profile.h"

/* Returns the object that an event is mostly of, or NO_ID if none is a file. */
uint32_t profile_main_program(const struct profile *, uint32_t event);

#endif
