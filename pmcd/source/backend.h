/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Chooses the source of each event, and explains the choice.  The kernel
 * reserves the PMU whole, so all hardware events have one source at a time.
 */

#ifndef PMCD_SOURCE_BACKEND_H
#define PMCD_SOURCE_BACKEND_H

#include "base/config.h"
#include "core/session.h"

struct event_base;

/* Identifies the CPU.  This must come before any event is looked up. */
int backend_detect(struct fault *);

/*
 * Moves all sessions from the module to perf.  If that fails they stay where
 * they were, unless the module has yielded.  This may be NULL.
 */
extern int (*backend_leave_module)(struct fault *);

int backend_init(struct event_base *, struct fault *);
void backend_fini(void);

const struct source *backend_source(enum backend);

/* Refuses a backend that this operating system lacks. */
int backend_check_choice(enum backend, struct fault *);

/* Keeps "auto" from choosing the module, for a request that is yet to come. */
void backend_need_perf(bool);

/* The source that has hardware sessions, or NULL. */
const struct source *backend_live(void);

/* Whether the module could count a group on a target, if it had the PMU. */
int backend_suits_module(
    const struct encoding *, unsigned size, bool cgroup, struct fault *);

/* Says whether the module could have the PMU now.  It does not keep it. */
int backend_check_module(struct fault *);

/* Whether hardware events would go through the module now, and why. */
bool backend_prefers_module(struct fault *why);

/* The source that info calls active, and why. */
const struct source *backend_active(struct fault *why);

/* Learns what only MSRs tell of the PMU.  Returns why there is none, or NULL.
 */
const char *backend_examine_pmu(void);

/*
 * Moves the other sessions to perf, if the module has yielded, or if these
 * events need perf and root allows it.  That restarts all attaches to tasks, so
 * call it before each step of one.  Opening a session on CPUs calls it by
 * itself.
 */
int backend_make_way(const struct event_list *, bool cgroup, struct fault *);

/*
 * Chooses the sources of a request whose events and target are complete, and
 * opens its session.  A sampler is also given the target's side-band records.
 */
struct session *backend_open_session(struct session_request *, struct fault *);

/* The source on which a group that has lost its own should be opened again. */
const struct source *backend_source_for(const struct event_group *);

/* Has the sources count again on CPUs that have come online. */
void backend_cpus_online(const struct cpus *);

/* Waits until the groups that were closed have let go of the PMU. */
void backend_settle(void);

/* What a series of backend_obstacle() calls has learned.  It starts zeroed. */
struct backend_trial {
	bool asked, module; /* whether the module is preferred */
	bool tried;	    /* an ordinary hardware event, on perf */
	char obstacle[FAULT_MESSAGE_MAX]; /* to that event, or empty */
};

/* Why an event cannot be counted here, or NULL; valid until the next call. */
const char *backend_obstacle(struct backend_trial *, const struct encoding *);

/* How many descriptors a session may take, apart from shared ones. */
size_t backend_descriptors(size_t threads, size_t events, bool sampling);

/* The most samples a second that one event may ask for. */
uint64_t backend_frequency_max(void);

#endif
