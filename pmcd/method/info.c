/* SPDX-License-Identifier: BSD-2-Clause */

/* The info method: the daemon, the machine, and what the caller may do. */

#include <unistd.h>

#include "os/machine.h"
#include "proto/value.h"
#include "access/access.h"
#include "rpc/health.h"
#include "method/info.h"
#include "method/table.h"
#include "source/backend.h"

static const char *const features[] = { "backend", "cgroups", "counters",
	"laps", "metrics", "per-cpu", "plan", "restart", "sampling", "self",
	"snapshot", "standing", "subscribe", "trace" };

static const char *const quota_names[QUOTA_COUNT] = {
	[QUOTA_CONNECTIONS] = "connections",
	[QUOTA_SESSIONS] = "sessions",
	[QUOTA_SUBSCRIPTIONS] = "subscriptions",
	[QUOTA_EVENTS] = "events",
	[QUOTA_DESCRIPTORS] = "descriptors",
	[QUOTA_BUFFERED] = "buffered_bytes",
	[QUOTA_RINGS] = "ring_bytes",
	[QUOTA_PUBLIC] = "public_rows",
};

static void
write_caller(struct buf *out, struct conn *conn)
{
	buf_text(out, ",\"caller\":{\"uid\":");
	buf_number(out, conn->peer.uid);
	buf_text(out, ",\"user\":");
	buf_string(out, user_name(conn->user));
	buf_text(out, ",\"rights\":[");
	for (int right = 0; right < RIGHT_COUNT; right++) {
		if (!access_has(&conn->peer, (enum right)right))
			continue;
		buf_text(out, right > RIGHT_OWN_PROCESSES ? "," : "");
		buf_string(out, access_name((enum right)right));
	}
	buf_text(out, "]}");
}

static void
write_quotas(struct buf *out, const struct user *user, bool limits)
{
	for (int quota = 0; quota < QUOTA_COUNT; quota++) {
		uint64_t number = limits ? user_limit(user, (enum quota)quota) :
					   user->used[quota];

		buf_text(out, quota > 0 ? "," : "");
		buf_string(out, quota_names[quota]);
		buf_text(out, ":");
		if (number == QUOTA_NONE)
			buf_text(out, "null");
		else
			buf_number(out, number);
	}
}

void
info_summary(struct buf *out, struct conn *conn)
{
	const struct source *live = backend_live();

	buf_text(out, "{\"version\":\"" PMCD_VERSION "\"");
	buf_member(out, ",\"backend\":", live != NULL ? live->name : NULL);
	buf_text(out, ",\"health\":");
	health_write(out);
	write_caller(out, conn);
	buf_text(out, "}");
}

int
method_info(struct call *call)
{
	struct buf *out = &call->result;
	char spelled[CPUS_TEXT_MAX];
	struct cpus online;

	if (machine_online(&online, &call->fault) == -1)
		return (-1);
	buf_text(out, "{\"version\":\"" PMCD_VERSION "\",\"protocol\":");
	buf_number(out, PROTO_VERSION);
	buf_text(out, ",\"features\":[");
	for (size_t i = 0; i < nitems(features); i++) {
		buf_text(out, i > 0 ? "," : "");
		buf_string(out, features[i]);
	}
	buf_text(out, "],\"pid\":");
	buf_number(out, (uint64_t)getpid());
	buf_text(out, ",\"cpus\":");
	buf_string(out, cpus_format(&online, spelled));
	buf_text(out, ",\"backend\":");
	buf_take(out, backend_describe());
	buf_text(out, ",\"pmu\":");
	buf_take(out, backend_describe_pmu());
	backend_relax();
	buf_text(out, ",\"health\":");
	health_write(out);
	write_caller(out, call->conn);
	buf_text(out, ",\"limits\":{");
	write_quotas(out, call->conn->user, true);
	buf_text(out, ",\"shares\":");
	buf_number(out, config.shares);
	buf_text(out, ",\"line_bytes\":");
	buf_number(out, PROTO_LINE_MAX);
	buf_text(out, "},\"usage\":{");
	write_quotas(out, call->conn->user, false);
	buf_text(out, "}}");
	return (0);
}
