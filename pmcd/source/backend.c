/* SPDX-License-Identifier: BSD-2-Clause */

#include "os/machine.h"
#include "os/privilege.h"
#include "source/tracker.h"
#include "source/backend.h"
#include "source/kmod/kmod.h"
#include "source/native.h"
#include "x86/encode.h"

#define TO_PERF "root can move them with \"pmcctl backend perf\""

static struct x86_pmu pmu;
static bool perf_needed;

int
backend_detect(struct fault *fault)
{
	struct cpus online;

	if (machine_online(&online, fault) == -1)
		return (-1);
	x86_detect(&pmu, machine_cpuid, &online);
	x86_set_host(&pmu);
	return (0);
}

int
backend_init(struct event_base *base, struct fault *fault)
{
	tracker_init(base, privilege_level().cpus);
	return (native.init(base, fault) == -1 ? -1 : kmod_init(base, fault));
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

void
backend_need_perf(bool needed)
{
	perf_needed = needed;
}

void
backend_relax(void)
{
	kmod_relax();
}

bool
backend_prefers_module(struct fault *why)
{
	const struct source *live = backend_live();

	if (live == &kmod_source)
		fault_set(why, FAULT_BUSY,
		    "the module has the PMU, and perf is locked out until the "
		    "last hardware session ends");
	else if (config.backend == BACKEND_PERF)
		fault_set(why, FAULT_BUSY, "the backend is set to perf");
	else if (config.backend == BACKEND_AUTO && perf_needed)
		fault_set(why, FAULT_BUSY,
		    "a session in pmcd.conf counts hardware events by cgroup, "
		    "which only perf does");
	else if (kmod_acquire(why) == 0 && live == NULL)
		fault_set(why, FAULT_BUSY,
		    "the module is loaded and the PMU is free");
	else if (live != NULL && why->kind == FAULT_BUSY)
		fault_set(why, FAULT_BUSY,
		    "hardware sessions began on perf, because perf or the NMI "
		    "watchdog held the PMU or they needed perf; root can move "
		    "them with \"pmcctl backend kmod\"");
	return (live != native.source && kmod_has_pmu());
}

static const char *
module_obstacle(const struct encoding *encoding)
{
	if ((encoding->flags & ENC_PRECISE) != 0)
		return ("only perf takes precise samples");
	if ((encoding->flags & ENC_SAMPLED) != 0 && pmu.vendor == X86_INTEL &&
	    (encoding->codes[0].select & INTEL_IN_TX_CP) != 0)
		return ("only perf samples with in_tx_cp");
	return (x86_obstacle(&pmu, encoding));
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

/*
 * Whether a request has hardware events; if so, and it is beyond the module,
 * why. A generic event that perf does not count either is simply unsupported.
 */
static bool
examine(const struct session_request *request, struct fault *beyond)
{
	bool cgroup = request->target.cgroup != NULL, hardware = false;

	beyond->message[0] = '\0';
	for (size_t i = 0; i < request->events->count; i++) {
		const struct event_spec *spec = &request->events->specs[i];
		uint32_t traits = spec->encoding.codes[0].traits |
		    spec->encoding.codes[1].traits;
		struct fault why;

		if (spec->encoding.class != EVENT_CORE ||
		    spec->unsupported != NULL)
			continue;
		hardware = true;
		if (backend_suits_module(&spec->encoding, 1, cgroup, &why) == 0)
			continue;
		if (cgroup || (traits & CODE_UNKNOWN) == 0 ||
		    native.obstacle(&spec->encoding) == NULL)
			fault_set(beyond, FAULT_BUSY, "\"%.80s\": %s",
			    spec->name, why.message);
	}
	return (hardware);
}

int
backend_choose(struct session_request *request, struct fault *fault)
{
	const struct source *live = backend_live();
	struct fault beyond, why;

	request->software = request->hardware = native.source;
	/* Perf cannot be asked about an event while the module has the PMU. */
	kmod_relax();
	if (live == native.source ||
	    (live == NULL && config.backend == BACKEND_PERF) ||
	    !examine(request, &beyond))
		return (0);
	if (beyond.message[0] != '\0' && live != NULL)
		return (fail(fault, FAULT_BUSY,
		    "%s, and other sessions are using the module; wait for them "
		    "to end, or " TO_PERF,
		    beyond.message));
	if (beyond.message[0] != '\0' && config.backend == BACKEND_KMOD)
		return (fail(fault, FAULT_UNSUPPORTED,
		    "%s, and the backend is set to kmod; root can change that "
		    "with \"pmcctl backend auto\"",
		    beyond.message));
	if (beyond.message[0] == '\0' && backend_prefers_module(&why))
		request->hardware = &kmod_source;
	else if (beyond.message[0] == '\0' && why.kind == FAULT_RESOURCES)
		return (fail(fault, why.kind, "%s", why.message));
	else if (config.backend == BACKEND_KMOD)
		return (fail(fault, why.kind,
		    "the backend is set to kmod, but %s; root can change that "
		    "with \"pmcctl backend auto\"",
		    why.message));
	return (0);
}

const char *
backend_obstacle(const struct encoding *encoding)
{
	struct fault why;

	if (encoding->class == EVENT_CORE &&
	    (kmod_has_pmu() || backend_prefers_module(&why)))
		return (x86_obstacle(&pmu, encoding));
	/* A trial of a tracepoint is slow, and other PMUs may want a CPU. */
	if (encoding->class != EVENT_CORE && encoding->class != EVENT_SOFTWARE)
		return (NULL);
	return (native.obstacle(encoding));
}

int
backend_open_sideband(const struct target *target, struct fault *fault)
{
	if (target->sampler == NULL)
		return (0);
	sampler_clear(target->sampler);
	return (native.sideband(target->sampler, target->tasks, fault));
}

size_t
backend_descriptors(const struct target *target, size_t events)
{
	size_t threads = target->tasks != NULL ? target->tasks->count : 0;

	return (native.descriptors(threads, events, target->sampler != NULL));
}

uint64_t
backend_frequency_max(void)
{
	return (native.frequency_max());
}

json_t *
backend_describe(void)
{
	struct fault why;
	bool module = backend_prefers_module(&why) ||
	    (config.backend == BACKEND_KMOD && backend_live() == NULL);

	return (json_pack("{ssssss}", "configured",
	    backend_names[config.backend], "active",
	    module ? "kmod" : native.source->name, "reason", why.message));
}

static json_t *
describe_counters(const struct x86_core_type *kind)
{
	return (json_pack("{sisisisi}", "general",
	    __builtin_popcountll(kind->counters & COUNTERS_GENERAL), "width",
	    kind->width, "fixed",
	    __builtin_popcountll(kind->counters & COUNTERS_FIXED),
	    "fixed_width", kind->fixed_width));
}

/* json_pack()'s "s*" would leave it out if memory ran short, and not fail. */
static json_t *
add_reason(json_t *about, const char *key, const char *reason)
{
	if (reason == NULL ||
	    json_object_set_new(about, key, json_string(reason)) == 0)
		return (about);
	json_decref(about);
	return (NULL);
}

json_t *
backend_describe_pmu(void)
{
	const char *missing = kmod_has_pmu() ? NULL : native.missing_pmu();
	int cpu = cpus_next(&pmu.core_types[0].cpus, 0);
	json_t *about;

	if (kmod_has_pmu() && pmu.vendor == X86_INTEL && cpu != -1)
		x86_refine(&pmu, kmod_read_msr(cpu, X86_MSR_PERF_CAPABILITIES),
		    kmod_read_msr(cpu, X86_MSR_MISC_ENABLE));
	about = json_pack("{sbssssssso}", "present", missing == NULL, "name",
	    pmu.name, "title", pmu.title, "cpu", pmu.id, "hypervisor",
	    pmu.guest ? json_string(pmu.hypervisor) : json_null());
	if (missing != NULL)
		return (add_reason(about, "reason", missing));
	if (json_object_set_new(about, "version", json_integer(pmu.version)) ==
		0 &&
	    json_object_update_new(
		about, describe_counters(&pmu.core_types[0])) == 0 &&
	    (pmu.core_type_count == 1 ||
		json_object_set_new(about, "e_cores",
		    describe_counters(&pmu.core_types[1])) == 0) &&
	    json_object_update_new(about,
		json_pack("{sbsbsbsb}", "pebs", pmu.pebs_obstacle == NULL,
		    "processor_trace", pmu.pt, "ibs", pmu.ibs, "tsx",
		    pmu.tsx)) == 0)
		return (add_reason(about, "pebs_reason", pmu.pebs_obstacle));
	json_decref(about);
	return (NULL);
}
