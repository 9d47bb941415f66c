/* SPDX-License-Identifier: BSD-2-Clause */

#include <sys/resource.h>

#include "os/machine.h"
#include "rpc/health.h"
#include "access/quota.h"

struct health health;

static uint64_t
nanoseconds(struct timeval time)
{
	return (
	    (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * 1000);
}

void
health_write(struct buf *out)
{
	struct rusage usage = { 0 };

	getrusage(RUSAGE_SELF, &usage);
	buf_text(out, "{\"start_time\":");
	buf_number(out, (uint64_t)health.start_time);
	buf_text(out, ",\"cpu_ns\":");
	buf_count(
	    out, nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime));
	buf_text(out, ",\"max_resident_bytes\":");
	buf_number(out, (uint64_t)usage.ru_maxrss * 1024);
	buf_text(out, ",\"connections\":");
	buf_number(out, user_total(QUOTA_CONNECTIONS));
	buf_text(out, ",\"sessions\":");
	buf_number(out, user_total(QUOTA_SESSIONS));
	buf_text(out, ",\"unsaved_sessions\":");
	buf_number(out, health.unsaved);
	buf_text(out, ",\"requests\":");
	buf_count(out, health.requests);
	buf_text(out, ",\"errors\":");
	buf_count(out, health.errors);
	buf_text(out, "}");
}
