/* SPDX-License-Identifier: BSD-2-Clause */

#include <stdlib.h>
#include <string.h>

#include "source/kmod/layout.h"
#include "source/kmod/module.h"
#include "x86/program.h"

/*
 * A class that rotates is split into teams with schedules of their own, so that
 * its CPUs do not all miss the same moments.  Each team costs a table.
 */
#define TEAMS_MAX 16

struct cpu_class {
	struct cpus cpus;
	struct ground ground;
	struct demand demand;
};

static struct cpu_class *classes;
static size_t nclasses;

void
layout_ground(int cpu, struct ground *ground)
{
	const struct encoding *live[PMK_SLOTS_MAX];
	const struct x86_pmu *pmu = x86_host();
	struct kmod_capabilities stock = kmod_capabilities(cpu);
	uint64_t absent = ~stock.counters | stock.held | stock.stolen;

	ground->kind = stock.kind;
	x86_begin(pmu, stock.kind, cpus_has(&pmu->siblings, cpu), absent, live,
	    slot_list(live), &ground->empty);
}

static bool
alike(int a, int b)
{
	const struct cpus *siblings = &x86_host()->siblings;
	struct kmod_capabilities one = kmod_capabilities(a),
				 other = kmod_capabilities(b);

	return (one.kind == other.kind && one.counters == other.counters &&
	    (one.held | one.stolen) == (other.held | other.stolen) &&
	    cpus_has(siblings, a) == cpus_has(siblings, b));
}

/* Consumes the demand. */
static int
classify(int cpu, struct demand *demand, struct fault *fault)
{
	struct cpu_class *class;

	for (size_t i = 0; i < nclasses; i++) {
		if (alike(cpu, cpus_next(&classes[i].cpus, 0)) &&
		    demand_equal(demand, &classes[i].demand)) {
			cpus_add(&classes[i].cpus, cpu);
			demand_free(demand);
			return (0);
		}
	}
	if ((class = reallocarray(classes, nclasses + 1, sizeof(*class))) ==
	    NULL) {
		demand_free(demand);
		return (fail_memory(fault));
	}
	classes = class;
	class = &classes[nclasses++];
	*class = (struct cpu_class){ .demand = *demand };
	cpus_add(&class->cpus, cpu);
	layout_ground(cpu, &class->ground);
	return (0);
}

int
layout_classify(const struct claim_list claims[CPUS_MAX], struct fault *fault)
{
	layout_clear();
	CPUS_FOREACH(cpu, module_known()) {
		struct demand demand = { 0 };

		demand_add_running(&demand, &claims[cpu]);
		if (demand_finish(&demand, fault) == -1) {
			demand_free(&demand);
			return (-1);
		}
		if (classify(cpu, &demand, fault) == -1)
			return (-1);
	}
	return (0);
}

bool
layout_is_stale(void)
{
	struct ground now;

	for (size_t i = 0; i < nclasses; i++) {
		layout_ground(cpus_next(&classes[i].cpus, 0), &now);
		if (!plan_same_ground(&now, &classes[i].ground))
			return (true);
	}
	return (false);
}

static bool
is_in_force(const struct bindings *bindings, const struct binding *wanted)
{
	struct cpus left = wanted->cpus;

	for (size_t i = 0; i < bindings->count; i++)
		if (bindings->list[i].plan == wanted->plan)
			CPUS_FOREACH(cpu, &bindings->list[i].cpus)
				cpus_remove(&left, cpu);
	return (cpus_count(&left) == 0);
}

/* Binding starts a table over, so one that is in force is left to run. */
static int
put_in_force(uint32_t context, const struct bindings *old,
    const struct binding *binding, struct fault *fault)
{
	struct pmk_bind bind = { .context = context,
		.table = binding->plan != NULL ? binding->plan->table : 0 };

	if (is_in_force(old, binding))
		return (0);
	module_cpus(&bind.cpus, &binding->cpus);
	return (module_call(PMK_BIND, &bind, fault));
}

/* Deals a class's CPUs out to its teams, and returns one team's. */
static struct cpus
team_of(const struct cpu_class *class, int team, int teams)
{
	struct cpus cpus = { 0 };
	int nth = 0;

	CPUS_FOREACH(cpu, &class->cpus)
		if (nth++ % teams == team)
			cpus_add(&cpus, cpu);
	return (cpus);
}

/* A cohort's threads move about, so they keep to one schedule everywhere. */
static int
add_plans(const struct cpu_class *class, const struct demand *demand,
    struct post post, struct bindings *fresh, struct fault *fault)
{
	int teams = post.context != 0 ? 1 : cpus_count(&class->cpus);

	if (teams > TEAMS_MAX)
		teams = TEAMS_MAX;
	for (int team = 0; team < teams; team++) {
		struct binding *binding = &fresh->list[fresh->count++];

		binding->cpus = post.cpus = team_of(class, team, teams);
		if (demand->count > 0 &&
		    (binding->plan = plan_get(
			 &class->ground, demand, &post, fault)) == NULL)
			return (-1);
		if (!plan_rotates(binding->plan)) {
			binding->cpus = class->cpus;
			break;
		}
	}
	return (0);
}

static int
add_class(const struct cpu_class *class, uint32_t context,
    const struct demand *own, struct bindings *fresh, struct fault *fault)
{
	struct post post = { .context = context,
		.modes = demand_modes(own != NULL ? own : &class->demand) };
	struct demand demand = { 0 };
	int result;

	if (own == NULL || own->count > 0)
		demand_add(&demand, class->demand.units, class->demand.count);
	if (own != NULL)
		demand_add(&demand, own->units, own->count);
	result = demand_finish(&demand, fault);
	if (result == 0)
		result = add_plans(class, &demand, post, fresh, fault);
	demand_free(&demand);
	return (result);
}

int
layout_bind(uint32_t context, struct bindings *bindings,
    const struct demand *own, struct fault *fault)
{
	size_t most = nclasses * (context != 0 ? 1 : TEAMS_MAX);
	struct bindings fresh = { calloc(most + 1, sizeof(*fresh.list)), 0 };
	int result = fresh.list == NULL ? fail_memory(fault) : 0;

	for (size_t i = 0; result == 0 && i < nclasses; i++)
		result = add_class(&classes[i], context, own, &fresh, fault);
	for (size_t i = 0; result == 0 && i < fresh.count; i++)
		result = put_in_force(context, bindings, &fresh.list[i], fault);
	/* After a failure nothing is taken to be in force. */
	layout_forget(bindings);
	*bindings = fresh;
	if (result == -1)
		layout_forget(bindings);
	return (result);
}

void
layout_seat(
    const struct bindings *bindings, int cpu, struct kmod_assignment *seat)
{
	for (size_t i = 0; i < bindings->count; i++) {
		const struct plan *plan = bindings->list[i].plan;

		if (plan == NULL || seat->slot >= plan->rota.nseats ||
		    (cpu != -1 && !cpus_has(&bindings->list[i].cpus, cpu)))
			continue;
		/* What is shut out of one CPU is not always on a counter. */
		seat->rotating |= plan->rota.seats[seat->slot].starved;
		if (plan->rota.seats[seat->slot].counters == 0)
			continue;
		seat->counters |= plan->rota.seats[seat->slot].counters;
		seat->rotating |= plan->rota.seats[seat->slot].rotating;
		seat->select = plan->rota.seats[seat->slot].select;
	}
}

void
layout_forget(struct bindings *bindings)
{
	while (bindings->count > 0)
		plan_put(bindings->list[--bindings->count].plan);
	free(bindings->list);
	bindings->list = NULL;
}

void
layout_clear(void)
{
	while (nclasses > 0)
		demand_free(&classes[--nclasses].demand);
	free(classes);
	classes = NULL;
}
