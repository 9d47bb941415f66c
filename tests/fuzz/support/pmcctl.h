/* SPDX-License-Identifier: BSD-2-Clause */

/* pmcctl's code, in this process. */

#ifndef TESTS_FUZZ_PMCCTL_H
#define TESTS_FUZZ_PMCCTL_H

#include "fuzz.h"
#include "pmcctl/base/options.h"

/*
 * Runs a command, and returns false if it died.  What it held then is released,
 * as it would have been by the exit.
 */
bool fuzz_run(int (*command)(const struct options *), const struct options *);

/* Requires that what the last command printed is harmless, or else JSON. */
void fuzz_check_output(bool json);

#endif
