/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_SELFTEST_VERDICT_H
#define PMCCTL_SELFTEST_VERDICT_H

#include <jansson.h>

#include "pmcctl/base/util.h"

enum result {
	RESULT_PASSED,
	RESULT_FAILED,
	RESULT_SKIPPED
};

struct verdict {
	enum result result;
	char detail[400]; /* what was seen, or why nothing was */
};

struct verdict verdict(enum result, const char *, ...) PRINTF_LIKE(2);

static inline enum result
passed_if(bool right)
{
	return (right ? RESULT_PASSED : RESULT_FAILED);
}

/* Chooses the format.  As text, each verdict is printed when it is added. */
void verdicts_begin(bool json);

/* The source and the core type may be NULL. */
void verdicts_add(
    const char *source, const char *core, const char *check, struct verdict);

/* Prints the summary, with the reply to "info".  Returns the exit status. */
int verdicts_end(json_t *info);

#endif
