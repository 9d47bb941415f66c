/* SPDX-License-Identifier: BSD-2-Clause */

/* The keys of pmcd.conf: their defaults, and the values that each takes. */

#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/config.h"
#include "base/line.h"
#include "base/log.h"
#include "proto/units.h"
#include "proto/value.h"

struct config config;

const char *const backend_names[] = { "auto", "kmod", "perf", NULL };

static const struct config defaults = {
	.backend = BACKEND_AUTO,
	.event_dir = CONFIG_EVENT_DIR,
	.metric_dir = CONFIG_METRIC_DIR,
	.group = "pmcd",
	.log_level = LOG_INFO,
	.slice_ms = 4,
	.quotas = { [QUOTA_CONNECTIONS] = 256,
	    [QUOTA_SESSIONS] = 1024,
	    [QUOTA_SUBSCRIPTIONS] = 1024,
	    [QUOTA_EVENTS] = 4096,
	    [QUOTA_UNSUPPORTED] = 16384,
	    [QUOTA_DESCRIPTORS] = 16384,
	    [QUOTA_BUFFERED] = 16 << 20,
	    [QUOTA_RINGS] = 8 << 20,
	    [QUOTA_COPIES] = 128 << 20,
	    [QUOTA_PUBLIC] = 256 },
	.shares = 16,
	.recent_window = 60,
	.cgroup_linger = 300,
};

struct key {
	const char *name;
	int (*set)(struct config *, const struct key *, const char *value,
	    struct fault *);
	size_t offset; /* of the field, for setters that serve several keys */
	uint64_t low, high;
};

static int
choose(const char *key, const char *value, const char *const *words,
    const char *hint, struct fault *fault)
{
	for (int i = 0; words[i] != NULL; i++)
		if (strcmp(value, words[i]) == 0)
			return (i);
	return (fail(fault, FAULT_PARAMS, "%s must be %s, not \"%.80s\"", key,
	    hint, value));
}

int
config_parse_backend(
    const char *name, enum backend *backend, struct fault *fault)
{
	int i = choose("backend", name, backend_names,
	    "auto, kmod or (on Linux) perf", fault);

	if (i == -1)
		return (-1);
	*backend = (enum backend)i;
	return (0);
}

static int
set_backend(struct config *conf, const struct key *key, const char *value,
    struct fault *fault)
{
	(void)key;
	return (config_parse_backend(value, &conf->backend, fault));
}

static int
set_log_level(struct config *conf, const struct key *key, const char *value,
    struct fault *fault)
{
	static const char *const names[] = { "error", "warning", "info",
		"debug", NULL };
	static const int levels[] = { LOG_ERR, LOG_WARNING, LOG_INFO,
		LOG_DEBUG };
	int i = choose(
	    key->name, value, names, "error, warning, info or debug", fault);

	if (i == -1)
		return (-1);
	conf->log_level = levels[i];
	return (0);
}

/* Returns false if the number is out of the key's range. */
static bool
store(struct config *conf, const struct key *key, uint64_t number)
{
	if (number < key->low || number > key->high)
		return (false);
	memcpy((char *)conf + key->offset, &number, sizeof(number));
	return (true);
}

static int
refuse(const struct key *key, const char *value, const char *what,
    const char *example, struct fault *fault)
{
	return (fail(fault, FAULT_PARAMS,
	    "%s must be a whole number%s from %" PRIu64 " to %" PRIu64
	    "%s, not \"%.80s\"",
	    key->name, what, key->low, key->high, example, value));
}

static int
set_number(struct config *conf, const struct key *key, const char *value,
    struct fault *fault)
{
	uint64_t number;

	if (proto_u64_parse(value, &number) == 0 && store(conf, key, number))
		return (0);
	return (refuse(key, value, "", "", fault));
}

static int
set_size(struct config *conf, const struct key *key, const char *value,
    struct fault *fault)
{
	uint64_t bytes;

	if (proto_size_parse(value, &bytes) == 0 && store(conf, key, bytes))
		return (0);
	return (
	    refuse(key, value, " of bytes", ", such as 512K or 16M", fault));
}

static int
set_seconds(struct config *conf, const struct key *key, const char *value,
    struct fault *fault)
{
	uint64_t seconds;

	if (proto_time_parse(value, 1000, &seconds) == 0 &&
	    store(conf, key, seconds))
		return (0);
	return (refuse(
	    key, value, " of seconds", ", such as 90s, 5m, 1h or 1d", fault));
}

static int
set_milliseconds(struct config *conf, const struct key *key, const char *value,
    struct fault *fault)
{
	uint64_t ms;

	if (proto_time_parse(value, 1, &ms) == 0 && store(conf, key, ms))
		return (0);
	return (refuse(key, value, " of milliseconds", "", fault));
}

static int
set_path(struct config *conf, const struct key *key, const char *value,
    struct fault *fault)
{
	if (value[0] != '/' || strlen(value) >= PATH_MAX)
		return (fail(fault, FAULT_PARAMS,
		    "%s must be an absolute path, not \"%.80s\"", key->name,
		    value));
	strlcpy((char *)conf + key->offset, value, PATH_MAX);
	return (0);
}

static int
copy_name(
    char *to, const struct key *key, const char *value, struct fault *fault)
{
	if (value[strcspn(value, BLANKS ",\"'")] != '\0' ||
	    strlcpy(to, value, CONFIG_NAME_SIZE) >= CONFIG_NAME_SIZE)
		return (fail(fault, FAULT_PARAMS,
		    "%s takes one name of under %d bytes, without quotes, not "
		    "\"%.80s\"",
		    key->name, CONFIG_NAME_SIZE, value));
	return (0);
}

static int
set_group(struct config *conf, const struct key *key, const char *value,
    struct fault *fault)
{
	return (copy_name(conf->group, key, value, fault));
}

static int
add_pmu(struct config *conf, const struct key *key, const char *value,
    struct fault *fault)
{
	if (conf->npmus == CONFIG_PMUS_MAX)
		return (fail(fault, FAULT_PARAMS,
		    "%s may be given %d times; use a pattern such as uncore_*",
		    key->name, CONFIG_PMUS_MAX));
	return (copy_name(conf->pmus[conf->npmus++], key, value, fault));
}

/* Appends a line of two words to the text, and gives the second's offset. */
static int
add_line(struct config *conf, const char *first, const char *second,
    size_t *offset, struct fault *fault)
{
	size_t room = sizeof(conf->text) - conf->text_used;
	size_t size = strlen(first) + strlen(second) + 2;

	if (size > room)
		return (fail(fault, FAULT_PARAMS,
		    "the settings may take %zu bytes in all; use fewer "
		    "sessions, with cgroup patterns",
		    sizeof(conf->text)));
	snprintf(conf->text + conf->text_used, room, "%s %s", first, second);
	*offset = conf->text_used + strlen(first) + 1;
	conf->text_used += size;
	return (0);
}

/* Its value is parsed later, so its place is kept, as a comment. */
static int
add_session(struct config *conf, const char *value, const char *place,
    struct fault *fault)
{
	struct declared *declared = &conf->sessions[conf->nsessions];

	if (conf->nsessions == CONFIG_SESSIONS_MAX)
		return (fail(fault, FAULT_PARAMS,
		    "there may be %d session lines; give one more events, or a "
		    "cgroup pattern",
		    CONFIG_SESSIONS_MAX));
	if (add_line(conf, "#", place, &declared->place, fault) == -1 ||
	    add_line(conf, "session", value, &declared->offset, fault) == -1)
		return (-1);
	conf->nsessions++;
	return (0);
}

#define FIELD(name) offsetof(struct config, name)
#define QUOTA(name, set, which, least)                            \
	{                                                         \
		name, set, FIELD(quotas[which]), least, INT32_MAX \
	}

static const struct key keys[] = {
	{ "allow-pmu", add_pmu, 0, 0, 0 },
	{ "backend", set_backend, 0, 0, 0 },
	{ "cgroup-linger", set_seconds, FIELD(cgroup_linger), 0, INT32_MAX },
	{ "event-dir", set_path, FIELD(event_dir), 0, 0 },
	{ "group", set_group, 0, 0, 0 },
	{ "idle-stop", set_seconds, FIELD(idle_stop), 0, INT32_MAX },
	{ "log-level", set_log_level, 0, 0, 0 },
	QUOTA("max-buffered", set_size, QUOTA_BUFFERED, 4096),
	QUOTA("max-connections", set_number, QUOTA_CONNECTIONS, 0),
	QUOTA("max-copies", set_size, QUOTA_COPIES, 0),
	QUOTA("max-descriptors", set_number, QUOTA_DESCRIPTORS, 0),
	QUOTA("max-events", set_number, QUOTA_EVENTS, 0),
	QUOTA("max-public", set_number, QUOTA_PUBLIC, 0),
	QUOTA("max-rings", set_size, QUOTA_RINGS, 0),
	QUOTA("max-sessions", set_number, QUOTA_SESSIONS, 0),
	{ "max-shares", set_number, FIELD(shares), 1, INT32_MAX },
	QUOTA("max-subscriptions", set_number, QUOTA_SUBSCRIPTIONS, 0),
	QUOTA("max-unsupported", set_number, QUOTA_UNSUPPORTED, 0),
	{ "metric-dir", set_path, FIELD(metric_dir), 0, 0 },
	{ "recent-window", set_seconds, FIELD(recent_window), 0, 86400 },
	{ "slice-ms", set_milliseconds, FIELD(slice_ms), 1, 100 },
	{ "state-dir", set_path, FIELD(state_dir), 0, 0 },
};

static int
unknown_key(const char *name, struct fault *fault)
{
	char known[384] = "include, session";

	for (size_t i = 0; i < nitems(keys); i++) {
		strlcat(known, ", ", sizeof(known));
		strlcat(known, keys[i].name, sizeof(known));
	}
	return (fail(fault, FAULT_PARAMS,
	    "unknown key \"%.80s\"; write \"key value\", with one of %s", name,
	    known));
}

int
config_set(struct config *conf, const char *name, const char *value,
    const char *place, struct fault *fault)
{
	bool session = strcmp(name, "session") == 0;
	const struct key *key = NULL;
	size_t unused;

	for (size_t i = 0; i < nitems(keys); i++)
		if (strcmp(keys[i].name, name) == 0)
			key = &keys[i];
	if (key == NULL && !session)
		return (unknown_key(name, fault));
	if (*value == '\0')
		return (fail(fault, FAULT_PARAMS, "%s needs a value", name));
	if (session)
		return (add_session(conf, value, place, fault));
	if (key->set(conf, key, value, fault) == -1)
		return (-1);
	return (add_line(conf, name, value, &unused, fault));
}

/* By default no one user may take more than half the daemon's descriptors. */
void
config_set_defaults(struct config *conf)
{
	long half = sysconf(_SC_OPEN_MAX) / 2;

	memcpy(conf, &defaults, offsetof(struct config, text));
	if (half > 0 && (uint64_t)half < conf->quotas[QUOTA_DESCRIPTORS])
		conf->quotas[QUOTA_DESCRIPTORS] = (uint64_t)half;
}
