/* SPDX-License-Identifier: BSD-2-Clause */

/* Decides whether hardware events go through the module or through perf. */

#include <string.h>

#include "arch/pmu.h"
#include "events/core_types.h"
#include "os/machine.h"
#include "os/privilege.h"
#include "os/system.h"
#include "source/backend.h"
#include "source/kmod/kmod.h"
#include "source/native.h"
#include "source/tracker.h"

#define TO_AUTO "root can change that with \"pmcctl backend auto\""

int (*backend_leave_module)(struct fault *);

static bool perf_needed;

/*
 * Returns why perf cannot count an event whose code pmcd lacks, or NULL. Asking
 * makes the module yield, which a listing must not do to live sessions.
 */
static const char *
try_unknown(const struct encoding *encoding)
{
	return (kmod_in_use() ? "the module has the PMU" :
				native.obstacle(encoding));
}

int
backend_detect(struct fault *fault)
{
	struct cpus online;

	if (machine_online(&online, fault) == -1)
		return (-1);
	arch.detect(&online);
	core_types_set_probe(try_unknown);
	return (0);
}

static void
on_yield(void)
{
	struct fault ignored;

	if (backend_leave_module != NULL)
		backend_leave_module(&ignored);
}

int
backend_init(struct event_base *base, struct fault *fault)
{
	tracker_init(base, privilege_level().cpus);
	return (native.init(base, fault) == -1 ?
		-1 :
		kmod_init(base, on_yield, fault));
}

void
backend_fini(void)
{
	kmod_fini();
	native.fini();
}

const struct source *
backend_source(enum backend backend)
{
	return (backend == BACKEND_KMOD ? &kmod_source : native.source);
}

const struct source *
backend_live(void)
{
	if (kmod_in_use())
		return (&kmod_source);
	return (native.in_use() ? native.source : NULL);
}

int
backend_check_choice(enum backend backend, struct fault *fault)
{
	if (backend != BACKEND_PERF || os_system.has_perf)
		return (0);
	return (fail(fault, FAULT_UNSUPPORTED,
	    "%s has no perf; the backend must be auto or kmod",
	    os_system.name));
}

void
backend_need_perf(bool needed)
{
	perf_needed = needed;
}

int
backend_check_module(struct fault *fault)
{
	return (kmod_check(fault));
}

/* The given function tries for the PMU, and either keeps it or does not. */
static bool
prefers_module(int (*try_pmu)(struct fault *), struct fault *why)
{
	const struct source *live = backend_live();
	const char *reason;
	bool module = false;

	if (live == &kmod_source && !os_system.has_perf) {
		module = true;
		reason = "the module has the PMU";
	} else if (live == &kmod_source) {
		module = true;
		reason = config.backend == BACKEND_KMOD ?
		    "the module has the PMU, and perf is locked out until "
		    "the last hardware session ends" :
		    "the module has the PMU, and hands it over as soon as perf asks";
	} else if (config.backend == BACKEND_PERF) {
		reason = "the backend is set to perf";
	} else if (config.backend == BACKEND_AUTO && perf_needed) {
		reason = "a session in pmcd.conf counts hardware events by "
			 "cgroup, which only perf does";
	} else if (try_pmu(why) == -1 &&
	    (live == NULL || why->kind != FAULT_BUSY)) {
		return (false);
	} else if (live == NULL) {
		module = true;
		reason = "the module is loaded and the PMU is free";
	} else {
		reason =
		    "hardware sessions are on perf, because perf or the NMI "
		    "watchdog wanted the PMU or a session needed perf; the module is "
		    "used again once they have all ended, or root can "
		    "move them with \"pmcctl backend kmod\"";
	}
	fault_set(why, FAULT_BUSY, "%s", reason);
	return (module);
}

bool
backend_prefers_module(struct fault *why)
{
	return (prefers_module(kmod_check, why));
}

const struct source *
backend_active(struct fault *why)
{
	if (backend_prefers_module(why) ||
	    (config.backend == BACKEND_KMOD && backend_live() == NULL))
		return (&kmod_source);
	return (native.source);
}

const char *
backend_examine_pmu(void)
{
	struct fault why;
	bool module = prefers_module(kmod_inspect, &why);

	if (module)
		kmod_examine();
	kmod_relax();
	return (module ? NULL : native.missing_pmu());
}

static const char *
module_obstacle(const struct encoding *encoding)
{
	const char *why = kmod_sampling_obstacle(encoding);

	return (why != NULL ? why : kmod_obstacle(encoding));
}

int
backend_suits_module(const struct encoding *members, unsigned size, bool cgroup,
    struct fault *fault)
{
	if (cgroup)
		return (fail(fault, FAULT_UNSUPPORTED,
		    "only perf counts hardware events by cgroup"));
	for (unsigned i = 0; i < size; i++)
		if (module_obstacle(&members[i]) != NULL)
			return (fail(fault, FAULT_UNSUPPORTED, "%s",
			    module_obstacle(&members[i])));
	return (0);
}

/* Only on an uncharted CPU is the answer likely to be worth a yield. */
static bool
perf_knows(const struct encoding *encoding)
{
	if (kmod_is_uncharted())
		return (native.obstacle(encoding) == NULL);
	return (try_unknown(encoding) == NULL);
}

/*
 * Whether a request has hardware events.  If one of them can be counted only by
 * perf, the fault says why; otherwise its message is empty.  A generic event
 * that perf cannot count either is simply unsupported.
 */
static bool
has_hardware(
    const struct event_list *events, bool cgroup, struct fault *needs_perf)
{
	bool hardware = false;

	needs_perf->message[0] = '\0';
	for (size_t i = 0; i < events->count; i++) {
		const struct event_spec *spec = &events->specs[i];
		uint32_t traits = encoding_traits(&spec->encoding);
		struct fault why;

		if (spec->encoding.class != EVENT_CORE ||
		    spec->unsupported != NULL)
			continue;
		hardware = true;
		if (backend_suits_module(&spec->encoding, 1, cgroup, &why) == 0)
			continue;
		if (cgroup || (traits & CODE_UNKNOWN) == 0 ||
		    perf_knows(&spec->encoding))
			fault_set(needs_perf, FAULT_BUSY, "\"%.80s\": %s",
			    spec->name, why.message);
	}
	return (hardware);
}

int
backend_make_way(
    const struct event_list *events, bool cgroup, struct fault *fault)
{
	struct fault needs_perf, why;

	/* Finding out whether perf knows an event may itself cause a yield. */
	if (!kmod_in_use() || config.backend == BACKEND_KMOD ||
	    backend_leave_module == NULL || native.missing_pmu() != NULL ||
	    !has_hardware(events, cgroup, &needs_perf) ||
	    (needs_perf.message[0] == '\0' && !kmod_has_yielded()) ||
	    backend_leave_module(&why) == 0)
		return (0);
	return (fail(
	    fault, why.kind, "%s, and %s", needs_perf.message, why.message));
}

/* If this chooses the module, it has taken the PMU. */
static int
choose_sources(struct session_request *request, struct fault *fault)
{
	bool cgroup = request->target.cgroup != NULL;
	const struct source *live;
	struct fault needs_perf, why;

	if (request->target.tasks == NULL &&
	    backend_make_way(request->events, cgroup, fault) == -1)
		return (-1);
	live = backend_live();
	request->software = request->hardware = native.source;
	if (live == native.source ||
	    (live == NULL && config.backend == BACKEND_PERF) ||
	    !has_hardware(request->events, cgroup, &needs_perf))
		return (0);
	if (needs_perf.message[0] != '\0' && !os_system.has_perf)
		return (fail(fault, FAULT_UNSUPPORTED, "%s, and %s has no perf",
		    needs_perf.message, os_system.name));
	if (needs_perf.message[0] != '\0' && config.backend == BACKEND_KMOD)
		return (
		    fail(fault, live != NULL ? FAULT_BUSY : FAULT_UNSUPPORTED,
			"%s, and the backend is set to kmod; " TO_AUTO,
			needs_perf.message));
	if (needs_perf.message[0] == '\0' && prefers_module(kmod_acquire, &why))
		request->hardware = &kmod_source;
	else if (needs_perf.message[0] == '\0' && why.kind == FAULT_RESOURCES)
		return (fail(fault, why.kind, "%s", why.message));
	else if (config.backend == BACKEND_KMOD)
		return (fail(fault, why.kind,
		    "the backend is set to kmod, but %s; " TO_AUTO,
		    why.message));
	return (0);
}

struct session *
backend_open_session(struct session_request *request, struct fault *fault)
{
	const struct target *target = &request->target;
	struct session *session = NULL;

	if (target->sampler != NULL) {
		sampler_clear(target->sampler);
		if (native.sideband(target->sampler, target->tasks, fault) ==
		    -1)
			return (NULL);
	}
	if (choose_sources(request, fault) == 0)
		session = session_open(request, machine_now(), fault);
	kmod_relax();
	return (session);
}

/*
 * Trying a hardware event on perf may set the whole PMU up and take it down
 * again, and a catalogue has a thousand events.  So one trial answers for all
 * that ask nothing unusual.
 */
static const char *
try_on_native(struct backend_trial *trial, const struct encoding *encoding)
{
	const char *why;

	if (encoding->codes[0].allowed == 0 ||
	    kmod_obstacle(encoding) != NULL ||
	    (encoding->flags & ENC_ANYTHREAD) != 0)
		return (native.obstacle(encoding));
	if (!trial->tried && (why = native.obstacle(encoding)) != NULL)
		strlcpy(trial->obstacle, why, sizeof(trial->obstacle));
	trial->tried = true;
	return (trial->obstacle[0] != '\0' ? trial->obstacle : NULL);
}

const char *
backend_obstacle(struct backend_trial *trial, const struct encoding *encoding)
{
	struct fault why;

	if (encoding->class == EVENT_SOFTWARE)
		return (native.obstacle(encoding));
	/* A trial of a tracepoint is slow, and other PMUs may want a CPU. */
	if (encoding->class != EVENT_CORE)
		return (NULL);
	if (!trial->asked)
		trial->module = backend_prefers_module(&why);
	trial->asked = true;
	return (trial->module ? kmod_obstacle(encoding) :
				try_on_native(trial, encoding));
}

const struct source *
backend_source_for(const struct event_group *group)
{
	struct fault why;

	if (event_group_is_hardware(group) &&
	    backend_suits_module(group->members, group->size,
		group->cgroup != NULL, &why) == 0 &&
	    backend_active(&why) == &kmod_source)
		return (&kmod_source);
	return (native.source);
}

void
backend_cpus_online(const struct cpus *cpus)
{
	if (native.cpus_online != NULL)
		native.cpus_online(cpus);
}

void
backend_settle(void)
{
	if (native.settle != NULL)
		native.settle();
}

size_t
backend_descriptors(size_t threads, size_t events, bool sampling)
{
	return (native.descriptors(threads, events, sampling));
}

uint64_t
backend_frequency_max(void)
{
	return (native.frequency_max());
}
