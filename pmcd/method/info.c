/* SPDX-License-Identifier: BSD-2-Clause */

/* The methods about the daemon itself: info and backend.set. */

#include <sys/resource.h>

#include <errno.h>
#include <unistd.h>

#include "access/access.h"
#include "events/event.h"
#include "method/info.h"
#include "method/pmu.h"
#include "method/table.h"
#include "os/descriptors.h"
#include "os/machine.h"
#include "os/system.h"
#include "proto/value.h"
#include "rpc/params.h"
#include "session/migrate.h"
#include "session/persist.h"
#include "source/backend.h"

time_t info_start_time;

static const struct {
	const char *name;
	bool needs_perf;
} features[] = { { "addresses", true }, { "backend", false },
	{ "buffer-bytes", false }, { "cgroup-patterns", true },
	{ "cgroups", true }, { "counters", false }, { "event-files", false },
	{ "every-hit", true }, { "filters", true }, { "focus", false },
	{ "laps", false }, { "metrics", false }, { "mode", false },
	{ "off-cpu", true }, { "per-cpu", false }, { "plan", false },
	{ "recent", false }, { "restart", false }, { "sample-cgroups", true },
	{ "sampling", false }, { "self", false }, { "snapshot", false },
	{ "stack-copy", false }, { "standing", false }, { "subscribe", false },
	{ "trace", true } };

static const char *const quota_names[QUOTA_COUNT] = {
	[QUOTA_CONNECTIONS] = "connections",
	[QUOTA_SESSIONS] = "sessions",
	[QUOTA_SUBSCRIPTIONS] = "subscriptions",
	[QUOTA_EVENTS] = "events",
	[QUOTA_UNSUPPORTED] = "unsupported_events",
	[QUOTA_DESCRIPTORS] = "descriptors",
	[QUOTA_BUFFERED] = "buffered_bytes",
	[QUOTA_RINGS] = "ring_bytes",
	[QUOTA_COPIES] = "copy_bytes",
	[QUOTA_PUBLIC] = "public_rows",
};

static uint64_t
nanoseconds(struct timeval time)
{
	return (
	    (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * 1000);
}

struct health {
	uint64_t time_ns;
	struct rusage usage;
	uint64_t connections, sessions, unsaved, requests, errors;
	uint64_t descriptors, max_descriptors;
};

/* If they cannot be counted, none is left or else the last count stands. */
static void
count_descriptors(struct health *health)
{
	static long last;
	long limit = sysconf(_SC_OPEN_MAX), count = descriptors_count();

	if (count != -1)
		last = count;
	health->descriptors =
	    (uint64_t)(count == -1 && errno == EMFILE ? limit : last);
	health->max_descriptors = (uint64_t)limit;
}

static void
measure(struct health *health)
{
	*health = (struct health){ .time_ns = machine_now(),
		.connections = quota_total(QUOTA_CONNECTIONS),
		.sessions = quota_total(QUOTA_SESSIONS),
		.unsaved = persist_unsaved(),
		.requests = rpc_stats.requests,
		.errors = rpc_stats.errors };
	getrusage(RUSAGE_SELF, &health->usage);
	count_descriptors(health);
}

/*
 * Like a public session, it changes once a second for all but root and whoever
 * started the daemon, so that it does not show when others make requests.
 */
static void
write_health(struct buf *out, const struct peer *reader)
{
	static struct health public;
	struct health fresh, *health = &public;

	if (access_has(reader, RIGHT_ALL_PMUS))
		measure(health = &fresh);
	else if (public.time_ns == 0 ||
	    machine_now() - public.time_ns >= NS_PER_S)
		measure(health);
	jw_object(out, "health");
	jw_number(out, "start_time", (uint64_t)info_start_time);
	jw_count(out, "cpu_ns",
	    nanoseconds(health->usage.ru_utime) +
		nanoseconds(health->usage.ru_stime));
	jw_number(out, "max_resident_bytes",
	    (uint64_t)health->usage.ru_maxrss * 1024);
	jw_number(out, "descriptors", health->descriptors);
	jw_number(out, "max_descriptors", health->max_descriptors);
	jw_number(out, "connections", health->connections);
	jw_number(out, "sessions", health->sessions);
	jw_number(out, "unsaved_sessions", health->unsaved);
	jw_bool(out, "config_refused", config.refused);
	jw_count(out, "requests", health->requests);
	jw_count(out, "errors", health->errors);
	jw_object_end(out);
}

static void
write_caller(struct buf *out, struct conn *conn)
{
	jw_object(out, "caller");
	jw_number(out, "uid", conn->peer.uid);
	jw_string(out, "user", user_name(conn->user));
	jw_array(out, "rights");
	for (int right = 0; right < RIGHT_COUNT; right++)
		if (access_has(&conn->peer, (enum right)right))
			jw_string(out, NULL, access_name((enum right)right));
	jw_array_end(out);
	jw_object_end(out);
}

static void
write_quotas(struct buf *out, const struct user *user)
{
	jw_object(out, "limits");
	for (int quota = 0; quota < QUOTA_COUNT; quota++) {
		uint64_t limit = quota_limit(user, (enum quota)quota);

		if (limit == QUOTA_NONE)
			jw_null(out, quota_names[quota]);
		else
			jw_number(out, quota_names[quota], limit);
	}
	jw_number(out, "shares", config.shares);
	jw_number(out, "line_bytes", PROTO_LINE_MAX);
	jw_object_end(out);
	jw_object(out, "usage");
	for (int quota = 0; quota < QUOTA_COUNT; quota++)
		jw_number(out, quota_names[quota], user->used[quota]);
	jw_object_end(out);
}

static void
write_backend(struct buf *out)
{
	struct fault why;
	const struct source *active = backend_active(&why);

	jw_string(out, "configured", backend_names[config.backend]);
	jw_string(out, "active", active->name);
	jw_string(out, "reason", why.message);
}

void
info_write_summary(struct buf *out, struct conn *conn)
{
	const struct source *live = backend_live();

	jw_object(out, "daemon");
	jw_string(out, "version", PMCD_VERSION);
	jw_optional(out, "backend", live != NULL ? live->name : NULL);
	write_health(out, &conn->peer);
	write_caller(out, conn);
	jw_object_end(out);
}

int
method_info(struct call *call)
{
	struct buf *out = &call->result;
	char list[CPUS_TEXT_MAX];
	struct cpus online;

	if (machine_online(&online, &call->fault) == -1)
		return (-1);
	jw_string(out, "version", PMCD_VERSION);
	jw_number(out, "protocol", PROTO_VERSION);
	jw_array(out, "features");
	for (size_t i = 0; i < nitems(features); i++)
		if (os_system.has_perf || !features[i].needs_perf)
			jw_string(out, NULL, features[i].name);
	jw_array_end(out);
	jw_number(out, "pid", (uint64_t)getpid());
	jw_string(out, "cpus", cpus_format(&online, list));
	jw_string(out, "event_dir", event_first_folder());
	jw_object(out, "backend");
	write_backend(out);
	jw_object_end(out);
	pmu_write_description(out);
	write_health(out, &call->conn->peer);
	write_caller(out, call->conn);
	write_quotas(out, call->conn->user);
	return (0);
}

int
method_backend_set(struct call *call)
{
	const char *name = param_string(call->params, "backend");
	enum backend backend;

	if (config_parse_backend(name, &backend, &call->fault) == -1 ||
	    migrate_set_backend(backend, &call->fault) == -1)
		return (-1);
	write_backend(&call->result);
	return (0);
}
