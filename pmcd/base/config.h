/* SPDX-License-Identifier: BSD-2-Clause */

/* The settings of pmcd.conf(5). */

#ifndef PMCD_BASE_CONFIG_H
#define PMCD_BASE_CONFIG_H

#include <sys/types.h>

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/fault.h"

#define CONFIG_PATH SYSCONFDIR "/pmcd.conf"
#define CONFIG_NAME_SIZE 64
#define CONFIG_PMUS_MAX 32
#define CONFIG_SESSIONS_MAX 64
#define CONFIG_EVENT_DIR DATADIR "/pmcd/perfmon"
#define CONFIG_METRIC_DIR SYSCONFDIR "/pmcd/metrics"

enum backend {
	BACKEND_AUTO,
	BACKEND_KMOD,
	BACKEND_PERF
};

extern const char *const backend_names[];

enum quota {
	QUOTA_CONNECTIONS,
	QUOTA_SESSIONS,
	QUOTA_SUBSCRIPTIONS,
	QUOTA_EVENTS,
	QUOTA_UNSUPPORTED,
	QUOTA_DESCRIPTORS,
	QUOTA_BUFFERED,
	QUOTA_RINGS,
	QUOTA_COPIES,
	QUOTA_PUBLIC,
	QUOTA_COUNT
};

struct config {
	enum backend backend;
	char state_dir[PATH_MAX]; /* empty if not given */
	char event_dir[PATH_MAX];
	char metric_dir[PATH_MAX];
	bool private; /* it serves only the pmcctl that started it */
	char group[CONFIG_NAME_SIZE];
	char pmus[CONFIG_PMUS_MAX][CONFIG_NAME_SIZE]; /* allow-pmu */
	unsigned npmus;
	int log_level;
	uint64_t slice_ms;
	uint64_t quotas[QUOTA_COUNT];
	uint64_t shares; /* of each quota, that all users may hold together */
	uint64_t idle_stop;	/* in seconds; 0 for never */
	uint64_t recent_window; /* in seconds; 0 for none */
	uint64_t cgroup_linger; /* in seconds */

	/* The files have since been found to have a mistake. */
	bool refused;

	/* The "session" lines, as offsets in text. */
	struct declared {
		size_t offset; /* of the value */
		size_t place;  /* of "file:line", for messages */
	} sessions[CONFIG_SESSIONS_MAX];
	unsigned nsessions;

	/*
	 * The settings as the lines of one file, each ending in a NUL.  The
	 * overrides come last, from files_end on.
	 */
	size_t files_end, text_used;
	char text[65536];
};

/* Where the settings come from. */
struct config_origin {
	const char *path;
	bool optional;	  /* the file need not exist */
	char **overrides; /* "key=value", which win over the file */
	size_t noverrides;
	const char *last_good; /* where to keep a copy of the files, or NULL */
};

/* The settings in force. */
extern struct config config;

void config_set_defaults(struct config *);
int config_parse_backend(const char *name, enum backend *, struct fault *);

/* Takes one setting.  The place says where it was written. */
int config_set(struct config *, const char *key, const char *value,
    const char *place, struct fault *);

/* Logs each mistake with its file and line; returns -1 if there was any. */
int config_load(struct config *, const struct config_origin *);

/* Writes what the files held to last_good, if any.  A failure is logged. */
void config_keep_copy(const struct config *, const struct config_origin *);

#endif
