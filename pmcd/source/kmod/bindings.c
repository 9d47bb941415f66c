/* SPDX-License-Identifier: BSD-2-Clause */

/* Decides which CPUs can share a table, and binds tables to them. */

#include <stdlib.h>

#include "base/log.h"
#include "source/kmod/bindings.h"
#include "source/kmod/device.h"
#include "x86/program.h"

/*
 * A CPU group that rotates is split into subsets with schedules of their own,
 * so that its CPUs do not all miss the same moments.  Each costs a table.
 */
#define SUBSETS_MAX 16

static struct cpu_group {
	struct cpus cpus;
	struct constraints constraints;
	struct group_list wanted;
} * cpu_groups;
static size_t ncpu_groups;

void
constraints_of_cpu(int cpu, struct constraints *constraints)
{
	const struct encoding *live[PMK_SLOTS_MAX];
	const struct x86_pmu *pmu = x86_host();
	struct kmod_capabilities caps = kmod_capabilities(cpu);
	uint64_t absent = ~caps.counters | caps.held | caps.stolen;

	constraints->kind = caps.kind;
	x86_empty_placement(pmu, caps.kind, cpus_has(&pmu->siblings, cpu),
	    absent, live, slot_list(live), &constraints->empty);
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

static int
add_cpu(int cpu, const struct request_list *requests, struct fault *fault)
{
	struct group_list wanted = { 0 };
	struct cpu_group *g;

	group_list_add_running(&wanted, requests);
	if (group_list_finish(&wanted, fault) == -1)
		return (-1);
	for (size_t i = 0; i < ncpu_groups; i++) {
		if (alike(cpu, cpus_next(&cpu_groups[i].cpus, 0)) &&
		    group_list_equal(&wanted, &cpu_groups[i].wanted)) {
			cpus_add(&cpu_groups[i].cpus, cpu);
			group_list_free(&wanted);
			return (0);
		}
	}
	if ((g = reallocarray(cpu_groups, ncpu_groups + 1, sizeof(*g))) ==
	    NULL) {
		group_list_free(&wanted);
		return (fail_memory(fault));
	}
	cpu_groups = g;
	g = &cpu_groups[ncpu_groups++];
	*g = (struct cpu_group){ .wanted = wanted };
	cpus_add(&g->cpus, cpu);
	constraints_of_cpu(cpu, &g->constraints);
	return (0);
}

int
cpu_groups_build(
    const struct request_list requests[CPUS_MAX], struct fault *fault)
{
	cpu_groups_clear();
	CPUS_FOREACH(cpu, module_known())
		if (add_cpu(cpu, &requests[cpu], fault) == -1)
			return (-1);
	return (0);
}

bool
cpu_groups_are_stale(void)
{
	struct constraints now;

	for (size_t i = 0; i < ncpu_groups; i++) {
		constraints_of_cpu(cpus_next(&cpu_groups[i].cpus, 0), &now);
		if (!constraints_equal(&now, &cpu_groups[i].constraints))
			return (true);
	}
	return (false);
}

void
cpu_groups_clear(void)
{
	while (ncpu_groups > 0)
		group_list_free(&cpu_groups[--ncpu_groups].wanted);
	free(cpu_groups);
	cpu_groups = NULL;
}

/* Binding restarts a table, so one that is already in force is left to run. */
static int
bind_table(uint32_t context, const struct bindings *old,
    const struct binding *new, struct fault *fault)
{
	const struct table *table = new->table;
	struct cpus unbound = new->cpus;
	char text[CPUS_TEXT_MAX];

	for (size_t i = 0; i < old->count; i++)
		if (old->list[i].table == table)
			CPUS_FOREACH(cpu, &old->list[i].cpus)
				cpus_remove(&unbound, cpu);
	if (cpus_count(&unbound) == 0)
		return (0);
	cpus_format(&new->cpus, text);
	if (table == NULL)
		log_debug("kmod: CPUs %s, context %u: no table", text, context);
	else
		log_debug("kmod: CPUs %s, context %u: table %u, slices %d, "
			  "slots %u, starved %u",
		    text, context, table->id,
		    table->schedule.rotates ? SCHEDULE_SLICES : 1,
		    table->nwanted, table->nstarved);
	return (module_bind(
	    context, &new->cpus, table != NULL ? table->id : 0, fault));
}

/* Deals the CPUs out to a number of subsets, and returns one of them. */
static struct cpus
subset_of(const struct cpus *all, int subset, int nsubsets)
{
	struct cpus cpus = { 0 };
	int nth = 0;

	CPUS_FOREACH(cpu, all)
		if (nth++ % nsubsets == subset)
			cpus_add(&cpus, cpu);
	return (cpus);
}

static int
add_tables(struct bindings *new, const struct cpu_group *g, uint32_t context,
    const struct group_list *own, struct fault *fault)
{
	struct table_owner owner = { .context = context,
		.modes = group_list_modes(own != NULL ? own : &g->wanted) };
	/* A context's threads migrate, so they keep one schedule everywhere. */
	int nsubsets = context != 0 ? 1 : cpus_count(&g->cpus), result;
	struct group_list all = { 0 };

	if (nsubsets > SUBSETS_MAX)
		nsubsets = SUBSETS_MAX;
	if (own == NULL || own->count > 0)
		group_list_add(&all, g->wanted.groups, g->wanted.count);
	if (own != NULL)
		group_list_add(&all, own->groups, own->count);
	result = group_list_finish(&all, fault);
	for (int subset = 0; result == 0 && subset < nsubsets; subset++) {
		struct binding *binding = &new->list[new->count++];

		binding->cpus = owner.cpus =
		    subset_of(&g->cpus, subset, nsubsets);
		if (all.count > 0 &&
		    (binding->table = table_get(
			 &g->constraints, &all, &owner, fault)) == NULL)
			result = -1;
		if (!table_rotates(binding->table)) {
			binding->cpus = g->cpus;
			break;
		}
	}
	group_list_free(&all);
	return (result);
}

int
bindings_update(struct bindings *bindings, uint32_t context,
    const struct group_list *own, struct fault *fault)
{
	size_t most = ncpu_groups * (context != 0 ? 1 : SUBSETS_MAX);
	struct bindings new = { calloc(most + 1, sizeof(*new.list)), 0 };
	int result = new.list == NULL ? fail_memory(fault) : 0;

	for (size_t i = 0; result == 0 && i < ncpu_groups; i++)
		result = add_tables(&new, &cpu_groups[i], context, own, fault);
	for (size_t i = 0; result == 0 && i < new.count; i++)
		result = bind_table(context, bindings, &new.list[i], fault);
	bindings_free(bindings);
	*bindings = new;
	/* After a failure nothing is taken to be in force. */
	if (result == -1)
		bindings_free(bindings);
	return (result);
}

void
bindings_describe(
    const struct bindings *bindings, int cpu, struct kmod_assignment *sum)
{
	for (size_t i = 0; i < bindings->count; i++) {
		const struct table *table = bindings->list[i].table;
		const struct kmod_assignment *one;

		if (table == NULL || sum->slot >= table->nslots ||
		    (cpu != -1 && !cpus_has(&bindings->list[i].cpus, cpu)))
			continue;
		one = &table->slots[sum->slot].assignment;
		/* A slot that is starved on one CPU is not always counting. */
		sum->rotating |= one->starved;
		if (one->counters == 0)
			continue;
		sum->counters |= one->counters;
		sum->rotating |= one->rotating;
		sum->select = one->select;
	}
}

void
bindings_free(struct bindings *bindings)
{
	while (bindings->count > 0)
		table_release(bindings->list[--bindings->count].table);
	free(bindings->list);
	bindings->list = NULL;
}
