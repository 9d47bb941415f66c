/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Refuses event groups that do not fit: on a CPU's counters at all, or beside
 * the pinned events there.
 */

#include "source/kmod/device.h"
#include "source/kmod/fit.h"
#include "x86/encode.h"
#include "x86/program.h"

/* A trial assignment of the pinned groups of one CPU and of some threads. */
struct trial {
	int cpu;
	const struct context *context;
	const struct tasks *tasks;
	bool after_theft;
	struct constraints on;
	struct assignment assignment;
};

struct request_list pinned_requests;

static bool
takes_part(const struct trial *trial, const struct request *pin)
{
	if (pin->set == NULL)
		return (pin->instance->cpu == trial->cpu);
	return (pin->set->tasks == trial->tasks ||
	    membership_counts(context_membership(trial->context, pin->set)));
}

static void
begin_trial(struct trial *trial)
{
	constraints_of_cpu(trial->cpu, &trial->on);
	trial->assignment.placement = trial->on.empty;
}

static bool
try_assign(struct trial *trial, const struct request *request)
{
	struct sched_group described;

	slot_group_describe(&request->group, trial->on.kind, &described);
	return (assignment_add(
	    &trial->assignment, slot_codes(trial->on.kind), &described));
}

static uint64_t
counters_of(const struct request *request, int kind)
{
	uint64_t counters = 0;

	for (unsigned i = 0; i < request->group.size; i++)
		counters |= request->slots[i]->encoding.codes[kind].allowed;
	return (counters);
}

static void
mark_conflicts(const struct trial *trial, const struct request *refused)
{
	int kind = trial->on.kind;
	struct request *pin;

	LIST_FOREACH(pin, &pinned_requests, pinned_link)
		if (pin->running && !pin->fresh && takes_part(trial, pin) &&
		    (counters_of(pin, kind) & counters_of(refused, kind)) != 0)
			event_group_mark_conflict(pin->instance->group);
}

/* Assigns the pinned groups that are in force, or else the fresh ones. */
static int
assign_pinned(struct trial *trial, bool fresh, struct fault *fault)
{
	struct request *pin;

	LIST_FOREACH(pin, &pinned_requests, pinned_link) {
		if (!pin->running || pin->fresh != fresh ||
		    !takes_part(trial, pin) || try_assign(trial, pin))
			continue;
		if (!fresh && (pin->evicted |= trial->after_theft))
			continue;
		mark_conflicts(trial, pin);
		if (fresh)
			return (fail(
			    fault, FAULT_BUSY, PINNED_DO_NOT_FIT, trial->cpu));
		return (fail(fault, FAULT_BUSY,
		    "this would take a counter of CPU %d from a pinned event; "
		    "wait for that to end",
		    trial->cpu));
	}
	return (0);
}

int
fit_check_pinned(
    const struct context *context, bool after_theft, struct fault *fault)
{
	struct trial trial = { .context = context, .after_theft = after_theft };
	const struct request *pin;

	LIST_FOREACH(pin, &pinned_requests, pinned_link)
		if (pin->set == NULL ? context == NULL :
				       membership_counts(context_membership(
					   context, pin->set)))
			break;
	if (pin == NULL)
		return (0);
	CPUS_FOREACH(cpu, module_known()) {
		trial.cpu = cpu;
		begin_trial(&trial);
		if (assign_pinned(&trial, false, fault) == -1 ||
		    assign_pinned(&trial, true, fault) == -1)
			return (-1);
	}
	return (0);
}

/* Fails if the pinned events of a CPU leave a group no room, ever. */
static int
check_beside_pinned(const struct request *request, int cpu, struct fault *fault)
{
	struct trial trial = { .cpu = cpu,
		.tasks = request->instance->group->tasks };
	const struct request *pin;

	if (request->group.size == 1 || request->group.pinned ||
	    LIST_EMPTY(&pinned_requests) || !cpus_has(module_known(), cpu))
		return (0);
	begin_trial(&trial);
	LIST_FOREACH(pin, &pinned_requests, pinned_link)
		if ((pin->running || pin->fresh) && takes_part(&trial, pin))
			(void)try_assign(&trial, pin);
	if (try_assign(&trial, request))
		return (0);
	mark_conflicts(&trial, request);
	return (fail(fault, FAULT_BUSY,
	    "the group does not fit beside the pinned events of CPU %d; split "
	    "it, or add :W",
	    cpu));
}

static int
check_on_cpu(const struct event_group *group, int cpu, struct refusal *refusal)
{
	const struct code *codes[GROUP_MAX];
	struct constraints on;
	size_t count = 0;

	if (!cpus_has(module_known(), cpu))
		return (0);
	constraints_of_cpu(cpu, &on);
	for (unsigned i = 0; i < group->size; i++) {
		const struct code *code = &group->members[i].codes[on.kind];

		refusal->member = i;
		if (code->valid)
			codes[count++] = code;
		if (code->valid && !module_takes_extra(on.kind, code))
			return (fail(&refusal->fault, FAULT_UNSUPPORTED,
			    "it needs an extra register that the hypervisor "
			    "withholds or the module does not know; perf may "
			    "count it"));
	}
	if (count == 0)
		return (0);
	return (x86_check_group(
	    x86_host(), on.kind, &on.empty, codes, count, &refusal->fault));
}

/* Tasks can run on any CPU, but a run of equal CPUs needs only one check. */
static int
check_instance(const struct instance *instance, struct refusal *refusal)
{
	const struct event_group *group = instance->group;
	struct kmod_capabilities last = { 0 };

	for (unsigned i = 0; i < group->size; i++) {
		const char *obstacle =
		    x86_obstacle(x86_host(), &group->members[i]);

		refusal->member = i;
		if (obstacle != NULL)
			return (fail(&refusal->fault, FAULT_UNSUPPORTED, "%s",
			    obstacle));
	}
	if (group->tasks == NULL)
		return (check_on_cpu(group, instance->cpu, refusal));
	CPUS_FOREACH(cpu, module_known()) {
		struct kmod_capabilities caps = kmod_capabilities(cpu);

		if ((caps.kind != last.kind || caps.counters != last.counters ||
			caps.held != last.held || caps.stolen != last.stolen) &&
		    check_on_cpu(group, cpu, refusal) == -1)
			return (-1);
		last = caps;
	}
	return (0);
}

int
fit_check_request(const struct request *request, struct refusal *refusal)
{
	const struct instance *instance = request->instance;

	if (check_instance(instance, refusal) == -1)
		return (-1);
	if (instance->group->tasks == NULL)
		return (check_beside_pinned(
		    request, instance->cpu, &refusal->fault));
	CPUS_FOREACH(cpu, module_known())
		if (check_beside_pinned(request, cpu, &refusal->fault) == -1)
			return (-1);
	return (0);
}
