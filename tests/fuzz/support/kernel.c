/* SPDX-License-Identifier: BSD-2-Clause */

/* A host with a few tasks and one cgroup, whose own counters count nothing. */

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "access/access.h"
#include "daemon.h"
#include "os/cgroup.h"
#include "os/cgroup_search.h"
#include "os/hotplug.h"
#include "os/linux/perf_call.h"
#include "os/privilege.h"
#include "os/process.h"
#include "os/process_scan.h"
#include "source/attacher.h"
#include "source/native.h"
#include "source/tracker.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

WRAP(access_admit);
WRAP(process_scan_describe);
WRAP(process_scan_numbers);
WRAP(process_scan_owns);
WRAP(process_scan_processes);
WRAP(attacher_free);
WRAP(attacher_new);
WRAP(attacher_restart);
WRAP(attacher_step);
WRAP(cgroup_close);
WRAP(cgroup_is_unused);
WRAP(cgroup_search_run);
WRAP(cgroup_status);
WRAP(hotplug_open);
WRAP(cgroup_open);
WRAP(peer_identify);
WRAP(perf_call_open);
WRAP(privilege_drop);
WRAP(privilege_level);
WRAP(process_birth);
WRAP(process_boot_id);
WRAP(process_pin);
WRAP(process_unpin);
WRAP(tracker_close);
WRAP(tracker_notify);
WRAP(tracker_status);
WRAP(tracker_tasks);

uid_t fuzz_uid;

/* Whatever this file has overlooked ends here, and not in the real kernel. */
int
wrap_perf_call_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group,
    unsigned long flags)
{
	fuzz_fail(__FILE__, __LINE__, "perf_event_open is out of reach");
}

/* clang-format off */
int wrap_access_admit(const struct peer *p, struct fault *f) { return (0); }
int wrap_privilege_drop(struct fault *f) { return (0); }
void wrap_process_unpin(struct process *p, size_t n) {}
void wrap_cgroup_close(struct cgroup *c) {}
void wrap_tracker_close(struct tracker *w) { free(w); }
void wrap_tracker_notify(struct tracker *w, void (*f)(void *), void *arg) {}
void wrap_attacher_free(struct attacher *a) { free(a); }
bool wrap_cgroup_is_unused(const struct cgroup *c) { return (true); }
int wrap_hotplug_open(void) { return (-1); }
void wrap_process_scan_describe(struct task t, bool maps, const struct peer *p,
    size_t *spare, void (*visit)(struct record *, void *), void *arg) {}

static int init(struct event_base *b, struct fault *f) { return (0); }
static bool in_use(void) { return (false); }
static const char *missing_pmu(void) { return ("there is no perf"); }
static const char *obstacle(const struct encoding *e) { return (NULL); }
static uint64_t frequency_max(void) { return (10000); }
static size_t descriptors(size_t t, size_t e, bool s) { return (t * e); }
static int sideband(struct sampler *s, const struct tasks *t, struct fault *f)
    { return (0); }
static int trace(const struct target *t, const struct tracer_request *r,
    struct fault *f) { return (0); }
/* clang-format on */

const struct native native = { .source = &no_source,
	.init = init,
	.in_use = in_use,
	.missing_pmu = missing_pmu,
	.obstacle = obstacle,
	.sideband = sideband,
	.descriptors = descriptors,
	.frequency_max = frequency_max,
	.trace = trace };

struct privilege_level
wrap_privilege_level(void)
{
	return ((struct privilege_level){ true, true });
}

int
wrap_peer_identify(struct peer *peer, int socket)
{
	*peer = (struct peer){ .uid = fuzz_uid,
		.gid = fuzz_uid,
		.root = fuzz_uid == 0,
		.pid = 2 };
	return (0);
}

void
wrap_process_boot_id(char id[BOOT_ID_SIZE])
{
	strlcpy(id, "this", BOOT_ID_SIZE);
}

uint64_t
wrap_process_birth(pid_t id)
{
	return (id > 0 && id < FUZZ_TASKS);
}

int
wrap_process_pin(struct process *processes, size_t count,
    const struct peer *peer, struct fault *fault)
{
	for (size_t i = 0; i < count; i++)
		if ((processes[i].id = processes[i].asked) >= FUZZ_TASKS)
			return (fail(fault, FAULT_NO_TARGET, "no such task"));
	return (0);
}

bool
wrap_process_scan_owns(const struct peer *peer, struct task task)
{
	return ((peer->uid == 0) == (task.pid % 2 == 1));
}

int
wrap_process_scan_processes(struct task **list, size_t *count)
{
	*list = NULL;
	*count = 0;
	return (0);
}

int
wrap_process_scan_numbers(
    struct task task, const struct peer *peer, struct task *its)
{
	*its = task;
	return (0);
}

struct cgroup *
wrap_cgroup_open(const char *path, bool required, struct fault *fault)
{
	static char only;

	return (cgroup_check_path(path, fault) == 0 ? (void *)&only : NULL);
}

/* The only cgroups are a and a/b, below whatever parent a pattern has. */
int
wrap_cgroup_search_run(struct cgroup_search *search,
    const struct cgroup_patterns *patterns, cgroup_visitor *visit, void *arg,
    struct fault *fault)
{
	static const char *const names[] = { "a", "b" };

	for (size_t i = patterns->nexclusions; i < patterns->count; i++) {
		const struct cgroup_pattern *pattern = &patterns->items[i];
		uint64_t state = cgroup_pattern_begin(pattern);
		char path[PATH_MAX];

		strlcpy(path, pattern->parent, sizeof(path));
		for (size_t n = 0; n < 2; n++) {
			strlcat(path, path[0] != '\0' ? "/" : "", sizeof(path));
			strlcat(path, names[n], sizeof(path));
			state = cgroup_pattern_step(pattern, state, names[n]);
			if ((state & cgroup_pattern_end(pattern)) != 0 &&
			    !cgroup_patterns_exclude(patterns, path) &&
			    visit(arg, path, 1, fault) == -1)
				return (-1);
		}
	}
	return (0);
}

struct cgroup_status
wrap_cgroup_status(const struct cgroup *cgroup)
{
	return ((struct cgroup_status){ .life = 1 });
}

struct tracker {
	struct tracker_status status;
	const struct tasks *tasks;
};

struct attacher {
	struct attach_request request;
	bool again, opened;
};

struct attacher *
wrap_attacher_new(const struct attach_request *request, struct fault *fault)
{
	struct attacher *at = calloc(1, sizeof(*at));

	require(at != NULL);
	at->request = *request;
	at->again = request->tasks->tracker != NULL;
	return (at);
}

void
wrap_attacher_restart(struct attacher *at)
{
	if (at->opened)
		at->request.close(at->request.arg);
	at->opened = false;
	if (!at->again)
		at->request.tasks->count = 0;
}

/* It takes two steps, so that other requests can come in between. */
int
wrap_attacher_step(struct attacher *at, struct fault *fault)
{
	const struct attach_request *request = &at->request;
	struct tasks *tasks = request->tasks;

	if (at->opened)
		return (0);
	for (size_t i = 0; i < request->nprocesses; i++) {
		pid_t id = request->processes[i].id;
		struct task task = { id, id };

		if (request->owner != NULL &&
		    !wrap_process_scan_owns(request->owner, task))
			return (fail(fault, FAULT_DENIED, "it is not yours"));
		require(tasks_append(tasks, task, fault) == 0);
	}
	if (tasks->count == 0)
		return (fail(fault, FAULT_NO_TARGET, "they have ended"));
	if (tasks->tracker == NULL)
		require((tasks->tracker = calloc(1, sizeof(struct tracker))) !=
		    NULL);
	tasks->tracker->tasks = tasks;
	if (request->reserve(request->arg, tasks->count, fault) == -1 ||
	    request->open(request->arg, fault) == -1)
		return (-1);
	at->opened = true;
	return (1);
}

const struct tracker_status *
wrap_tracker_status(struct tracker *watch)
{
	return (&watch->status);
}

int
wrap_tracker_tasks(struct tracker *watch, struct task **list, size_t *count,
    struct fault *fault)
{
	*count = watch->tasks->count;
	require((*list = calloc(*count, sizeof(**list))) != NULL);
	memcpy(*list, watch->tasks->list, *count * sizeof(**list));
	return (0);
}

/* NOLINTEND(misc-unused-parameters) */
