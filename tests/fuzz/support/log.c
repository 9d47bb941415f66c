/* SPDX-License-Identifier: BSD-2-Clause */

/* Takes the place of the daemon's log. */

#include <stdarg.h>
#include <stdio.h>

#include "fuzz.h"
#include "base/log.h"

static unsigned complaints;

void
log_set_level(int priority)
{
	(void)priority;
}

/* The message is formatted so that the sanitizers see its arguments. */
void
log_write(int priority, const char *format, ...)
{
	char text[1024];
	va_list ap;

	va_start(ap, format);
	require(vsnprintf(text, sizeof(text), format, ap) > 0);
	va_end(ap);
	complaints += priority <= LOG_WARNING;
}

unsigned
fuzz_complaints(void)
{
	unsigned count = complaints;

	complaints = 0;
	return (count);
}
