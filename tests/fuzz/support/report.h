/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef TESTS_FUZZ_REPORT_H
#define TESTS_FUZZ_REPORT_H

#include "fuzz.h"
#include "pmcctl/datafile/container.h"

/*
 * Reports on a file of that kind.  An input is a byte that chooses the format,
 * one of options, and records, which are given their headers and checksum.
 */
void fuzz_report(enum file_kind, struct fuzz_input);

#endif
