/* SPDX-License-Identifier: BSD-2-Clause */

/* Messages go to standard error until the daemon detaches, then to syslog. */

#ifndef PMCD_BASE_LOG_H
#define PMCD_BASE_LOG_H

#include <syslog.h>

void log_to_syslog(void);
void log_set_level(int priority);
void log_write(int priority, const char *, ...)
    __attribute__((format(printf, 2, 3)));

#define log_error(...) log_write(LOG_ERR, __VA_ARGS__)
#define log_warn(...) log_write(LOG_WARNING, __VA_ARGS__)
#define log_info(...) log_write(LOG_INFO, __VA_ARGS__)
#define log_debug(...) log_write(LOG_DEBUG, __VA_ARGS__)

#endif
