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
#define CONFIG_STATE_DIR "/var/lib/pmcd"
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
	char group[CONFIG_NAME_SIZE];
	char pmus[CONFIG_PMUS_MAX][CONFIG_NAME_SIZE]; /* allow-pmu */
	unsigned npmus;
	int log_level;
	uint64_t slice_ms;
	uint64_t quotas[QUOTA_COUNT];
	uint64_t shares; /* of each quota, that all users may hold together */
	uint64_t idle_stop; /* in seconds; 0 for never */

	/* The values of the "session" lines, each ending in a NUL. */
	struct declared {
		size_t offset; /* in text */
		int line;      /* 0 for an override */
	} sessions[CONFIG_SESSIONS_MAX];
	unsigned nsessions;
	size_t text_used;
	char text[32768];
};

/* Where the settings come from. */
struct config_origin {
	const char *path;
	bool optional;	  /* the file need not exist */
	char **overrides; /* "key=value", which win over the file */
	size_t noverrides;
};

/* The settings in force. */
extern struct config config;

/* Logs each mistake with its file and line; returns -1 if there was any. */
int config_load(struct config *, const struct config_origin *);

#endif
