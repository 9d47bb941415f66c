/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Implements the operations of a source on the module, and grants views,
 * through which a thread reads its own totals.
 */

#include <assert.h>
#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/config.h"
#include "base/log.h"
#include "core/session.h"
#include "os/device.h"
#include "os/machine.h"
#include "source/grant.h"
#include "source/kmod/collect.h"
#include "source/kmod/commit.h"
#include "source/kmod/device.h"
#include "source/kmod/fit.h"
#include "source/kmod/sampling.h"
#include "source/kmod/uncore.h"
#include "source/tracker.h"

_Static_assert(PROTO_SELF_MAX <= PMK_VIEW_SLOTS, "one view shows all rows");

static struct event_base *loop;
static struct event *wake, *timer;
static unsigned ninstances;
static bool retry_commit; /* the last commit ran out of memory */
static bool inspecting;
static bool gives_way; /* as the PMU was acquired */
static void (*on_yield)(void);

static void
arm_timer(void)
{
	uint64_t ns = SCHEDULE_PERIOD * module_slice_ns();
	struct timeval delay = { (time_t)(ns / NS_PER_S),
		(suseconds_t)(ns % NS_PER_S / 1000) };

	if (wake != NULL)
		event_add(wake, NULL);
	if (table_next_rotating(NULL) == NULL)
		evtimer_del(timer);
	else if (!evtimer_pending(timer, NULL))
		evtimer_add(timer, &delay);
}

static int
kmod_commit(struct fault *fault)
{
	int result = ninstances > 0 ? commit_apply(fault) : 0;

	retry_commit = result == -1 && fault->kind == FAULT_RESOURCES;
	kmod_relax();
	arm_timer();
	return (result);
}

/* Moves events off a stolen counter, and onto a CPU that has come online. */
static void
commit_if_changed(void)
{
	struct fault fault;

	if ((cpus_changed || retry_commit) && kmod_commit(&fault) == -1)
		log_warn("cannot rearrange the counters: %s", fault.message);
}

static void
on_wake(int fd, short what, void *arg)
{
	uint64_t count;

	(void)what, (void)arg;
	if (read(fd, &count, sizeof(count)) == -1 && errno != EAGAIN) {
		/* It stays readable, so stop polling until arm_timer(). */
		log_warn("cannot read the module's device");
		event_del(wake);
	}
	if (kmod_has_yielded()) {
		on_yield();
		return;
	}
	collect_cpu_changes();
	if (ring_is_urgent())
		commit_rotate();
	commit_if_changed();
}

static void
on_timer(int fd, short what, void *arg)
{
	(void)fd, (void)what, (void)arg;
	commit_rotate();
	arm_timer();
}

static bool
should_give_way(void)
{
	return (config.backend != BACKEND_KMOD);
}

int
kmod_acquire(struct fault *fault)
{
	if (module_fd() != -1)
		return (0);
	gives_way = should_give_way();
	if (module_acquire(gives_way, fault) == -1)
		return (-1);
	log_debug("kmod: took the PMU");
	wake =
	    event_new(loop, module_fd(), EV_READ | EV_PERSIST, on_wake, NULL);
	if (wake != NULL && event_add(wake, NULL) == 0)
		return (0);
	kmod_relax();
	return (fail_memory(fault));
}

int
kmod_inspect(struct fault *fault)
{
	if (module_fd() != -1)
		return (0);
	inspecting = module_inspect(should_give_way(), fault) == 0;
	return (inspecting ? 0 : -1);
}

void
kmod_relax(void)
{
	if (inspecting)
		module_release();
	inspecting = false;
	if (ninstances > 0 || module_fd() == -1)
		return;
	if (wake != NULL)
		event_free(wake);
	wake = NULL;
	commit_clear();
	module_release();
	log_debug("kmod: released the PMU");
}

int
kmod_check(struct fault *fault)
{
	int result = kmod_inspect(fault);

	if (inspecting)
		kmod_relax();
	return (result);
}

bool
kmod_has_yielded(void)
{
	return (kmod_in_use() && module_yielded());
}

bool
kmod_terms_changed(void)
{
	return (kmod_in_use() && gives_way != should_give_way());
}

bool
kmod_in_use(void)
{
	return (ninstances > 0);
}

static void
free_request(struct request *request)
{
	while (request->group.size > 0)
		sampling_release_slot(request->instance->group,
		    request->slots[--request->group.size]);
	free(request->retired);
	free(request);
}

static int
fill_request(struct request *request, const struct event_group *group,
    struct fault *fault)
{
	uid_t user = LIST_FIRST(&group->refs)->session->user;

	request->group.slots = request->slots;
	if (group->tasks != NULL &&
	    (request->retired = calloc(group->size, sizeof(struct count))) ==
		NULL)
		return (fail_memory(fault));
	for (unsigned i = 0; i < group->size; i++) {
		request->slots[i] = sampling_get_slot(group, i, user, fault);
		if (request->slots[i] == NULL)
			return (-1);
		request->group.size++;
		request->group.pinned |=
		    (group->members[i].flags & ENC_PINNED) != 0;
	}
	if (group->sampler != NULL)
		sampling_set_rates(&request->group);
	return (0);
}

static int
kmod_open(struct instance *instance, struct refusal *refusal)
{
	struct fault *fault = &refusal->fault;
	struct request *request;

	if (kmod_acquire(fault) == -1)
		return (-1);
	if (uncore_owns(instance->group)) {
		if (uncore_open(loop, instance, refusal) == -1)
			return (-1);
		ninstances++;
		return (0);
	}
	if (instance->group->tasks == NULL &&
	    !cpus_has(module_known(), instance->cpu))
		collect_cpu_changes();
	request = calloc(1,
	    sizeof(*request) +
		instance->group->size * sizeof(request->slots[0]));
	if (request == NULL)
		return (fail_memory(fault));
	request->instance = instance;
	if (fill_request(request, instance->group, fault) == -1 ||
	    fit_check_request(request, refusal) == -1 ||
	    commit_add(request, fault) == -1) {
		free_request(request);
		return (-1);
	}
	instance->handle = request;
	ninstances++;
	return (0);
}

void
grant_view(struct grants *grants, const struct session *session)
{
	const struct tasks *tasks = session->target.tasks;
	struct grant grant = { .kind = "view", .nfds = 1 };
	struct pmk_view arg = { 0 };
	struct task_set *set = NULL;

	for (unsigned r = 0; r < session->nrows; r++) {
		const struct row *row = &session->rows[r];
		const struct request *request;

		if (row->ref == NULL || row->ref->group->source != &kmod_source)
			continue;
		request = row->ref->group->instances[0]->handle;
		set = request->set;
		arg.slots[arg.nslots++] = request->slots[row->member]->number;
		grant.rows[grant.nrows++] = r;
	}
	if (set == NULL || tasks->count != 1)
		return;
	assert(set->view == 0);
	arg.tid = (uint32_t)tasks->list[0].tid;
	/* Not module_call(): a thread at its limit of views is not logged. */
	if (device_ioctl(module_fd(), PMK_VIEW, &arg) == -1)
		return;
	set->view = arg.id;
	grant.fds[0] = set->view_fd = arg.fd;
	grants->list[grants->count++] = grant;
}

static void
kmod_close(struct instance *instance)
{
	if (uncore_owns(instance->group)) {
		uncore_close(instance);
	} else {
		commit_remove(instance->handle);
		free_request(instance->handle);
	}
	assert(ninstances > 0);
	ninstances--;
}

static void
kmod_run(struct instance *instance, bool run)
{
	if (uncore_owns(instance->group))
		uncore_run(instance, run);
	else
		commit_run(instance->handle, run);
}

static int
kmod_add_task(
    struct instance *instance, struct task task, struct refusal *refusal)
{
	struct request *request = instance->handle;

	return (commit_attach(request->set, task, &refusal->fault));
}

static void
kmod_set_rate(struct instance *instance)
{
	struct request *request = instance->handle;

	sampling_set_rates(&request->group);
	commit_run(request, request->running);
}

static void
kmod_users_changed(struct instance *instance)
{
	kmod_run(instance, true);
}

/*
 * Returns why a set's count has a gap, or NULL.  The module reports an escape
 * once, and the tracker knows how long it lasts.  One that the tracker misses
 * must be taken to last for ever.  The tracker also sees false ones, if a CPU
 * that has just come online hides an exec's last records.  So the module must
 * confirm it, unless the tasks were left out by an attach.
 */
static const char *
find_escape(struct task_set *set)
{
	const struct tracker_status *status =
	    tracker_status(set->tasks->tracker);
	bool seen = status->uncounted != set->uncounted;

	set->uncounted = status->uncounted;
	set->escaped_unseen |= set->escaped_lately && !seen;
	set->escaped_ever |= set->escaped_lately;
	set->escaped_lately = false;
	if (seen && (set->escaped_ever || set->tasks->missed))
		return (status->uncounted_cause);
	return (set->escaped_unseen ? GAP_PRIVILEGED_EXEC : NULL);
}

static void
gather_tasks(struct task_set *set)
{
	const char *escape;
	struct fault ignored;
	struct request *request;
	struct membership *part;

	if (set->generation == generation_current())
		return;
	set->generation = generation_current();
	LIST_FOREACH(part, &set->memberships, link)
		if (part->context->totals.generation != generation_current())
			collect_context(part->context, &ignored);
	escape = find_escape(set);
	LIST_FOREACH(request, &set->requests, link)
		for (unsigned m = 0; escape != NULL && m < request->group.size;
		     m++)
			count_gap(&request->retired[m], escape);
}

static void
kmod_gather(const struct event_group *group, const struct cpus *cpus)
{
	struct cpus due = { 0 };
	struct fault ignored;

	if (group->tasks != NULL) {
		gather_tasks(
		    ((struct request *)group->instances[0]->handle)->set);
	} else {
		CPUS_FOREACH(cpu, cpus)
			if (cpus_has(module_known(), cpu) &&
			    cpu_totals[cpu].generation != generation_current())
				cpus_add(&due, cpu);
			else if (!cpus_has(module_known(), cpu))
				collect_cpu_changes();
		collect_cpus(&due, &ignored);
	}
	commit_if_changed();
}

/*
 * The module keeps its own account of the time on each counter, on CPUs that
 * come and go as well.  So a fresh read of its totals is the evidence.
 */
static const struct count *
kmod_read(struct instance *instance, unsigned member)
{
	struct request *request = instance->handle;
	static struct count sum;
	const struct membership *part;
	bool fresh = true;

	if (uncore_owns(instance->group))
		return (uncore_read(instance, member));
	if (request->set == NULL) {
		const struct totals *totals = &cpu_totals[instance->cpu];

		sum = *totals_count(totals, request->slots[member]);
		if (request->awaits_cpu &&
		    cpus_has(module_known(), instance->cpu))
			coverage_break(&instance->coverage, GAP_NEW_CPU);
		request->awaits_cpu = !cpus_has(module_known(), instance->cpu);
		if (!request->awaits_cpu)
			fresh = !totals->stale &&
			    totals_find(
				totals, request->slots[member]->number) != NULL;
	} else {
		sum = request->retired[member];
		LIST_FOREACH(part, &request->set->memberships, link) {
			fresh &= !part->context->totals.stale;
			if (membership_counts(part))
				count_add(&sum,
				    totals_count(&part->context->totals,
					request->slots[member]));
		}
	}
	if (fresh)
		coverage_confirm(&instance->coverage);
	else
		coverage_break(&instance->coverage,
		    "the module's totals could not be read");
	return (&sum);
}

static unsigned
kmod_descriptors(const struct instance *instance)
{
	(void)instance;
	return (0);
}

const struct source kmod_source = {
	.name = "kmod",
	.follows_focus = true,
	.open = kmod_open,
	.close = kmod_close,
	.run = kmod_run,
	.users_changed = kmod_users_changed,
	.commit = kmod_commit,
	.gather = kmod_gather,
	.read = kmod_read,
	.add_task = kmod_add_task,
	.set_rate = kmod_set_rate,
	.descriptors = kmod_descriptors,
};

struct kmod_assignment
kmod_assignment(const struct instance *instance, unsigned member)
{
	const struct request *request = instance->handle;
	struct kmod_assignment sum = { 0 };
	const struct membership *part;

	if (uncore_owns(instance->group))
		return (uncore_assignment(instance, member));
	sum.slot = request->slots[member]->number;
	if (request->set == NULL)
		bindings_describe(&cpu_bindings, instance->cpu, &sum);
	else
		LIST_FOREACH(part, &request->set->memberships, link)
			bindings_describe(&part->context->bindings, -1, &sum);
	return (sum);
}

int
kmod_init(struct event_base *base, void (*yielded)(void), struct fault *fault)
{
	on_yield = yielded;
	loop = base;
	sampling_init(collect_rings);
	timer = evtimer_new(base, on_timer, NULL);
	return (timer == NULL ? fail_memory(fault) : 0);
}

void
kmod_fini(void)
{
	kmod_relax();
	if (timer != NULL)
		event_free(timer);
	timer = NULL;
}
