/* SPDX-License-Identifier: BSD-2-Clause */

/* The files of "pmcctl record", through each format of "pmcctl report". */

#include "support/report.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_report(FILE_SAMPLES, (struct fuzz_input){ data, size });
	return (0);
}
