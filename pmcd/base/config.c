/* SPDX-License-Identifier: BSD-2-Clause */

/* Reads pmcd.conf and the -o overrides into the settings. */

#include <errno.h>
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/config.h"
#include "base/line.h"
#include "base/log.h"
#include "proto/value.h"

#define MISTAKES_MAX 20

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
	    [QUOTA_DESCRIPTORS] = 16384,
	    [QUOTA_BUFFERED] = 16 << 20,
	    [QUOTA_RINGS] = 8 << 20,
	    [QUOTA_COPIES] = 128 << 20,
	    [QUOTA_PUBLIC] = 256 },
	.shares = 16,
};

struct key {
	const char *name;
	int (*set)(struct config *, const struct key *, const char *value,
	    struct fault *);
	size_t offset; /* of the field, for setters that serve several keys */
	uint64_t low, high;
};

static int
choose(const struct key *key, const char *value, const char *const *words,
    const char *hint, struct fault *fault)
{
	for (int i = 0; words[i] != NULL; i++)
		if (strcmp(value, words[i]) == 0)
			return (i);
	return (fail(fault, FAULT_PARAMS, "%s must be %s, not \"%.80s\"",
	    key->name, hint, value));
}

static int
set_backend(struct config *conf, const struct key *key, const char *value,
    struct fault *fault)
{
	int i = choose(key, value, backend_names, "auto, kmod or perf", fault);

	if (i == -1)
		return (-1);
	conf->backend = (enum backend)i;
	return (0);
}

static int
set_log_level(struct config *conf, const struct key *key, const char *value,
    struct fault *fault)
{
	static const char *const names[] = { "error", "warning", "info",
		"debug", NULL };
	static const int levels[] = { LOG_ERR, LOG_WARNING, LOG_INFO,
		LOG_DEBUG };
	int i =
	    choose(key, value, names, "error, warning, info or debug", fault);

	if (i == -1)
		return (-1);
	conf->log_level = levels[i];
	return (0);
}

static int
set_number(struct config *conf, const struct key *key, const char *value,
    struct fault *fault)
{
	uint64_t number;

	if (proto_u64_parse(value, &number) == -1 || number < key->low ||
	    number > key->high)
		return (fail(fault, FAULT_PARAMS,
		    "%s must be a whole number from %" PRIu64 " to %" PRIu64
		    ", not \"%.80s\"",
		    key->name, key->low, key->high, value));
	memcpy((char *)conf + key->offset, &number, sizeof(number));
	return (0);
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

static int
add_session(struct config *conf, const struct key *key, const char *value,
    struct fault *fault)
{
	size_t room = sizeof(conf->text) - conf->text_used;

	if (conf->nsessions == CONFIG_SESSIONS_MAX || strlen(value) >= room)
		return (fail(fault, FAULT_PARAMS,
		    "there may be %d %s lines, of %zu bytes in all; give one more "
		    "events, or a cgroup pattern",
		    CONFIG_SESSIONS_MAX, key->name, sizeof(conf->text)));
	conf->sessions[conf->nsessions++].offset = conf->text_used;
	conf->text_used +=
	    strlcpy(conf->text + conf->text_used, value, room) + 1;
	return (0);
}

#define FIELD(name) offsetof(struct config, name)
#define QUOTA(name, which, least)                                        \
	{                                                                \
		name, set_number, FIELD(quotas[which]), least, INT32_MAX \
	}

static const struct key keys[] = {
	{ "allow-pmu", add_pmu, 0, 0, 0 },
	{ "backend", set_backend, 0, 0, 0 },
	{ "event-dir", set_path, FIELD(event_dir), 0, 0 },
	{ "group", set_group, 0, 0, 0 },
	{ "idle-stop", set_number, FIELD(idle_stop), 0, INT32_MAX },
	{ "log-level", set_log_level, 0, 0, 0 },
	QUOTA("max-buffered", QUOTA_BUFFERED, 4096),
	QUOTA("max-connections", QUOTA_CONNECTIONS, 0),
	QUOTA("max-copies", QUOTA_COPIES, 0),
	QUOTA("max-descriptors", QUOTA_DESCRIPTORS, 0),
	QUOTA("max-events", QUOTA_EVENTS, 0),
	QUOTA("max-public", QUOTA_PUBLIC, 0),
	QUOTA("max-rings", QUOTA_RINGS, 0),
	QUOTA("max-sessions", QUOTA_SESSIONS, 0),
	{ "max-shares", set_number, FIELD(shares), 1, INT32_MAX },
	QUOTA("max-subscriptions", QUOTA_SUBSCRIPTIONS, 0),
	{ "metric-dir", set_path, FIELD(metric_dir), 0, 0 },
	{ "session", add_session, 0, 0, 0 },
	{ "slice-ms", set_number, FIELD(slice_ms), 1, 100 },
	{ "state-dir", set_path, FIELD(state_dir), 0, 0 },
};

static int
set(struct config *conf, const char *name, size_t len, const char *value,
    struct fault *fault)
{
	char known[384] = "";

	for (const struct key *key = keys; key < keys + nitems(keys); key++) {
		if (strlen(key->name) != len ||
		    strncmp(key->name, name, len) != 0)
			continue;
		if (*value == '\0')
			return (fail(fault, FAULT_PARAMS, "%s needs a value",
			    key->name));
		return (key->set(conf, key, value, fault));
	}
	for (size_t i = 0; i < nitems(keys); i++) {
		strlcat(known, i > 0 ? ", " : "", sizeof(known));
		strlcat(known, keys[i].name, sizeof(known));
	}
	return (fail(fault, FAULT_PARAMS,
	    "unknown key \"%.*s\"; write \"key value\", with one of %s",
	    (int)(len < 80 ? len : 80), name, known));
}

static int
parse_file(struct config *conf, FILE *file, const char *path)
{
	char line[PATH_MAX + 256] = "";
	char *key, *value;
	struct fault fault;
	int mistakes = 0, got = 1;

	for (int number = 1; got == 1 && mistakes < MISTAKES_MAX; number++) {
		if (conf->nsessions < CONFIG_SESSIONS_MAX)
			conf->sessions[conf->nsessions].line = number;
		got = line_read(file, line, sizeof(line), &fault);
		if (got == 0)
			break;
		if (got == 1 &&
		    ((key = line_split(line, &value)) == NULL ||
			set(conf, key, strlen(key), value, &fault) == 0))
			continue;
		log_error("%s:%d: %s", path, number, fault.message);
		mistakes++;
	}
	if (conf->nsessions < CONFIG_SESSIONS_MAX)
		conf->sessions[conf->nsessions].line = 0;
	return (mistakes > 0 ? -1 : 0);
}

/* By default no one user may take more than half the daemon's descriptors. */
static void
set_defaults(struct config *conf)
{
	long half = sysconf(_SC_OPEN_MAX) / 2;

	*conf = defaults;
	if (half > 0 && (uint64_t)half < conf->quotas[QUOTA_DESCRIPTORS])
		conf->quotas[QUOTA_DESCRIPTORS] = (uint64_t)half;
}

int
config_load(struct config *conf, const struct config_origin *origin)
{
	FILE *file = fopen(origin->path, "re");
	struct fault fault;
	int result = 0;

	set_defaults(conf);
	if (file != NULL) {
		result = parse_file(conf, file, origin->path);
		fclose(file);
	} else if (!origin->optional || errno != ENOENT) {
		log_error("cannot read %s: %s", origin->path, strerror(errno));
		result = -1;
	}
	for (size_t i = 0; i < origin->noverrides; i++) {
		const char *text = origin->overrides[i];
		size_t len = strcspn(text, "=");

		if (text[len] == '\0')
			fault_set(
			    &fault, FAULT_PARAMS, "write it as key=value");
		else if (set(conf, text, len, text + len + 1, &fault) == 0)
			continue;
		log_error("-o %s: %s", text, fault.message);
		result = -1;
	}
	return (result);
}
