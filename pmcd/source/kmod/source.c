/* SPDX-License-Identifier: BSD-2-Clause */

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/session.h"
#include "base/log.h"
#include "os/machine.h"
#include "source/tracker.h"
#include "source/kmod/books.h"
#include "source/kmod/commit.h"
#include "source/kmod/lease.h"
#include "source/kmod/module.h"
#include "source/kmod/pins.h"
#include "source/kmod/ring.h"
#include "source/kmod/turns.h"
#include "source/kmod/uncore.h"
#include "source/kmod/view.h"
#include "x86/encode.h"
#include "x86/program.h"

static struct event_base *loop;
static struct event *wake, *timer;
static unsigned nclaims;
static bool behind; /* the last commit ran out of memory */

static void
arm_timer(void)
{
	uint64_t ns = turns_period_ns();
	struct timeval delay = { (time_t)(ns / NS_PER_S),
		(suseconds_t)(ns % NS_PER_S / 1000) };

	if (wake != NULL)
		event_add(wake, NULL);
	if (ns == 0)
		evtimer_del(timer);
	else if (!evtimer_pending(timer, NULL))
		evtimer_add(timer, &delay);
}

static int
kmod_commit(struct fault *fault)
{
	int result = nclaims > 0 ? commit_apply(fault) : 0;

	behind = result == -1 && fault->kind == FAULT_RESOURCES;
	kmod_relax();
	arm_timer();
	return (result);
}

/* Moves events off a stolen counter, and onto a CPU that has come. */
static void
heed_news(void)
{
	struct fault fault;

	if ((books_have_news() || behind) && kmod_commit(&fault) == -1)
		log_warn("cannot rearrange the counters: %s", fault.message);
}

static void
on_wake(int fd, short what, void *arg)
{
	uint64_t count;

	(void)what, (void)arg;
	if (read(fd, &count, sizeof(count)) == -1 && errno != EAGAIN) {
		/* It stays readable, so leave it until there is other work. */
		log_warn("cannot read the module's device");
		event_del(wake);
	}
	books_survey();
	if (ring_is_urgent())
		turns_tend();
	heed_news();
}

static void
on_timer(int fd, short what, void *arg)
{
	(void)fd, (void)what, (void)arg;
	turns_tend();
	arm_timer();
}

int
kmod_acquire(struct fault *fault)
{
	if (module_fd() != -1)
		return (0);
	if (module_acquire(fault) == -1)
		return (-1);
	wake =
	    event_new(loop, module_fd(), EV_READ | EV_PERSIST, on_wake, NULL);
	if (wake != NULL && event_add(wake, NULL) == 0)
		return (0);
	kmod_relax();
	return (fail_memory(fault));
}

void
kmod_relax(void)
{
	if (nclaims > 0 || module_fd() == -1)
		return;
	if (wake != NULL)
		event_free(wake);
	wake = NULL;
	commit_clear();
	module_release();
}

int
kmod_check(struct fault *fault)
{
	if (kmod_has_pmu())
		return (0);
	if (kmod_acquire(fault) == -1)
		return (-1);
	kmod_relax();
	return (0);
}

bool
kmod_has_pmu(void)
{
	return (module_fd() != -1);
}

bool
kmod_in_use(void)
{
	return (nclaims > 0);
}

static int
check_fit(const struct event_group *counter, int cpu, struct refusal *refusal)
{
	const struct code *codes[GROUP_MAX];
	struct ground ground;
	size_t count = 0;

	if (!cpus_has(module_known(), cpu))
		return (0);
	layout_ground(cpu, &ground);
	for (unsigned i = 0; i < counter->size; i++) {
		const struct code *code =
		    &counter->members[i].codes[ground.kind];

		refusal->member = i;
		if (code->valid)
			codes[count++] = code;
		if (code->valid && !module_takes_extra(ground.kind, code))
			return (fail(&refusal->fault, FAULT_UNSUPPORTED,
			    "it needs an extra register that the hypervisor "
			    "withholds or the module does not know; perf may "
			    "count it"));
	}
	if (count == 0)
		return (0);
	return (x86_check_group(x86_host(), ground.kind, &ground.empty, codes,
	    count, &refusal->fault));
}

/* Tasks go everywhere, but CPUs that offer the same need one look. */
static int
check_lane(const struct instance *instance, struct refusal *refusal)
{
	const struct event_group *counter = instance->group;
	struct kmod_capabilities last = { 0 };

	for (unsigned i = 0; i < counter->size; i++) {
		const char *obstacle =
		    x86_obstacle(x86_host(), &counter->members[i]);

		refusal->member = i;
		if (obstacle != NULL)
			return (fail(&refusal->fault, FAULT_UNSUPPORTED, "%s",
			    obstacle));
	}
	if (counter->tasks == NULL)
		return (check_fit(counter, instance->cpu, refusal));
	CPUS_FOREACH(cpu, module_known()) {
		struct kmod_capabilities stock = kmod_capabilities(cpu);

		if ((stock.kind != last.kind ||
			stock.counters != last.counters ||
			stock.held != last.held ||
			stock.stolen != last.stolen) &&
		    check_fit(counter, cpu, refusal) == -1)
			return (-1);
		last = stock;
	}
	return (0);
}

static int
check_pins(const struct claim *claim, struct fault *fault)
{
	if (claim->instance->group->tasks == NULL)
		return (pins_check_group(claim, claim->instance->cpu, fault));
	CPUS_FOREACH(cpu, module_known())
		if (pins_check_group(claim, cpu, fault) == -1)
			return (-1);
	return (0);
}

static void
free_claim(struct claim *claim)
{
	while (claim->unit.size > 0)
		lease_release(
		    claim->instance->group, claim->slots[--claim->unit.size]);
	free(claim->retired);
	free(claim);
}

static int
fill_claim(
    struct claim *claim, const struct event_group *counter, struct fault *fault)
{
	uid_t user = LIST_FIRST(&counter->refs)->session->user;

	claim->unit.slots = claim->slots;
	if (counter->tasks != NULL &&
	    (claim->retired = calloc(counter->size, sizeof(struct count))) ==
		NULL)
		return (fail_memory(fault));
	for (unsigned i = 0; i < counter->size; i++) {
		claim->slots[i] = lease_slot(counter, i, user, fault);
		if (claim->slots[i] == NULL)
			return (-1);
		claim->unit.size++;
		claim->unit.pinned |=
		    (counter->members[i].flags & ENC_PINNED) != 0;
	}
	if (counter->sampler != NULL)
		claim->unit.tuning = lease_tune(&claim->unit);
	return (0);
}

static int
kmod_open(struct instance *instance, struct refusal *refusal)
{
	struct fault *fault = &refusal->fault;
	struct claim *claim;

	if (kmod_acquire(fault) == -1)
		return (-1);
	if (uncore_owns(instance->group)) {
		if (uncore_open(loop, instance, refusal) == -1)
			return (-1);
		nclaims++;
		return (0);
	}
	if (instance->group->tasks == NULL &&
	    !cpus_has(module_known(), instance->cpu))
		books_survey();
	claim = calloc(1,
	    sizeof(*claim) + instance->group->size * sizeof(claim->slots[0]));
	if (claim == NULL)
		return (fail_memory(fault));
	claim->instance = instance;
	if (fill_claim(claim, instance->group, fault) == -1 ||
	    check_lane(instance, refusal) == -1 ||
	    check_pins(claim, fault) == -1 ||
	    commit_add(claim, instance, fault) == -1) {
		free_claim(claim);
		return (-1);
	}
	instance->handle = claim;
	nclaims++;
	return (0);
}

static void
kmod_close(struct instance *instance)
{
	if (uncore_owns(instance->group)) {
		uncore_close(instance);
	} else {
		view_revoke(instance->group->tasks);
		commit_remove(instance->handle, instance);
		free_claim(instance->handle);
	}
	nclaims--;
}

static void
kmod_run(struct instance *instance, bool run)
{
	if (uncore_owns(instance->group))
		uncore_run(instance, run);
	else
		commit_run(instance->handle, instance, run);
}

static int
kmod_retune(struct instance *instance, struct fault *fault)
{
	struct claim *claim = instance->handle;

	(void)fault;
	claim->unit.tuning = lease_tune(&claim->unit);
	commit_run(claim, instance, claim->running);
	return (0);
}

static void
kmod_reshare(struct instance *instance)
{
	kmod_run(instance, true);
}

/*
 * The module tells of an escape once; the watch knows how long it lasts.  But
 * the watch does not see every one, and then it must be taken to last for ever.
 * It also sees some that are none, if a CPU that has just come online hides an
 * exec's last records.  So it needs the module's word, unless the tasks have
 * been on the other source.
 */
static const char *
find_escape(struct watcher *watcher)
{
	const struct tracker_status *status =
	    tracker_status(watcher->tasks->tracker);
	bool seen = status->escapes != watcher->escapes;

	watcher->escapes = status->escapes;
	watcher->lost_sight |= watcher->let_go && !seen;
	watcher->has_let_go |= watcher->let_go;
	watcher->let_go = false;
	if (seen && (watcher->has_let_go || watcher->tasks->moved))
		return (status->escape);
	return (watcher->lost_sight ? GAP_PRIVILEGED_EXEC : NULL);
}

static void
gather_tasks(struct watcher *watcher)
{
	const char *escape;
	struct fault ignored;
	struct claim *claim;
	struct tie *tie;

	if (watcher->generation == generation_current())
		return;
	watcher->generation = generation_current();
	LIST_FOREACH(tie, &watcher->ties, link)
		if (tie->cohort->ledger.generation != generation_current())
			books_read_cohort(tie->cohort, &ignored);
	escape = find_escape(watcher);
	LIST_FOREACH(claim, &watcher->claims, link)
		for (unsigned m = 0; escape != NULL && m < claim->unit.size;
		     m++)
			count_gap(&claim->retired[m], escape);
}

static void
kmod_gather(const struct event_group *counter, const struct cpus *cpus)
{
	struct cpus due = { 0 };
	struct fault ignored;

	if (counter->tasks != NULL) {
		gather_tasks(
		    ((struct claim *)counter->instances[0]->handle)->watcher);
	} else {
		CPUS_FOREACH(cpu, cpus)
			if (cpus_has(module_known(), cpu) &&
			    books_of_cpu(cpu)->generation !=
				generation_current())
				cpus_add(&due, cpu);
		books_read_cpus(&due, &ignored);
	}
	heed_news();
}

static const struct count *
read_claim(struct instance *instance, unsigned member)
{
	const struct claim *claim = instance->handle;
	const struct slot *slot = claim->slots[member];
	static struct count sum;
	const struct tie *tie;

	if (claim->watcher == NULL)
		return (ledger_tally(books_of_cpu(instance->cpu), slot));
	sum = claim->retired[member];
	LIST_FOREACH(tie, &claim->watcher->ties, link)
		if (tie_counts(tie))
			count_add(
			    &sum, ledger_tally(&tie->cohort->ledger, slot));
	return (&sum);
}

static const struct count *
kmod_read(struct instance *instance, unsigned member)
{
	return (uncore_owns(instance->group) ? uncore_read(instance, member) :
					       read_claim(instance, member));
}

static unsigned
kmod_descriptors(const struct instance *instance)
{
	(void)instance;
	return (0);
}

const struct source kmod_source = {
	.name = "kmod",
	.open = kmod_open,
	.close = kmod_close,
	.run = kmod_run,
	.users_changed = kmod_reshare,
	.commit = kmod_commit,
	.gather = kmod_gather,
	.read = kmod_read,
	.set_rate = kmod_retune,
	.descriptors = kmod_descriptors,
};

static struct kmod_assignment
claim_seat(const struct instance *instance, unsigned member)
{
	const struct claim *claim = instance->handle;
	struct kmod_assignment seat = { .slot = claim->slots[member]->number };
	const struct tie *tie;

	if (claim->watcher == NULL)
		layout_seat(commit_cpu_bindings(), instance->cpu, &seat);
	else
		LIST_FOREACH(tie, &claim->watcher->ties, link)
			layout_seat(&tie->cohort->bindings, -1, &seat);
	return (seat);
}

struct kmod_assignment
kmod_assignment(const struct instance *instance, unsigned member)
{
	return (uncore_owns(instance->group) ? uncore_seat(instance, member) :
					       claim_seat(instance, member));
}

int
kmod_init(struct event_base *base, struct fault *fault)
{
	loop = base;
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
