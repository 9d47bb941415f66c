/* SPDX-License-Identifier: BSD-2-Clause */

/* Writes log messages to standard error, the journal or syslog. */

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/log.h"
#include "proto/journal.h"
#include "proto/text.h"

static bool use_syslog;
static int level = LOG_INFO;

void
log_to_syslog(void)
{
	openlog("pmcd", LOG_PID | LOG_NDELAY, LOG_DAEMON);
	use_syslog = true;
}

void
log_set_level(int priority)
{
	level = priority;
}

void
log_write(int priority, const char *format, ...)
{
	char text[1024], clean[sizeof(text)];
	va_list ap;

	if (priority > level)
		return;
	va_start(ap, format);
	vsnprintf(text, sizeof(text), format, ap);
	va_end(ap);
	proto_text_clean(clean, sizeof(clean), text);
	if (use_syslog)
		syslog(priority, "%s", clean);
	else if (proto_stderr_is_journal())
		fprintf(stderr, "<%d>%s\n", priority, clean);
	else
		fprintf(stderr, "pmcd: %s\n", clean);
}
