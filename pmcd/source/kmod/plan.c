/* SPDX-License-Identifier: BSD-2-Clause */

#include <stdlib.h>
#include <string.h>

#include "source/kmod/module.h"
#include "source/kmod/plan.h"

LIST_HEAD(plan_list, plan);

static struct plan_list steady = LIST_HEAD_INITIALIZER(steady);
static struct plan_list rotating = LIST_HEAD_INITIALIZER(rotating);

static unsigned nshutting; /* plans that leave no room for some event */

/* The answer to the last plan_note(), as a table's stretches come in runs. */
static struct {
	uint32_t table;
	struct plan *plan;
} noted;

/* The plan outlives the claims that asked for it, so it keeps its own copy. */
static int
copy_demand(struct plan *plan, const struct demand *demand)
{
	size_t total = 0;

	for (size_t i = 0; i < demand->count; i++)
		total += demand->units[i].size;
	if ((plan->slots = calloc(total + 1, sizeof(*plan->slots))) == NULL)
		return (-1);
	demand_add(&plan->demand, demand->units, demand->count);
	total = 0;
	for (size_t i = 0; i < plan->demand.count; i++) {
		plan->demand.units[i].slots = &plan->slots[total];
		for (unsigned m = 0; m < demand->units[i].size; m++)
			plan->slots[total++] =
			    slot_hold(demand->units[i].slots[m]);
	}
	return (plan->demand.failed ? -1 : 0);
}

bool
plan_same_ground(const struct ground *a, const struct ground *b)
{
	return (a->kind == b->kind && a->empty.usable == b->empty.usable &&
	    a->empty.leaky == b->empty.leaky &&
	    a->empty.value_count == b->empty.value_count &&
	    memcmp(a->empty.values, b->empty.values,
		a->empty.value_count * sizeof(a->empty.values[0])) == 0);
}

static bool
same_post(const struct post *a, const struct post *b)
{
	return (a->context == b->context && a->modes == b->modes &&
	    memcmp(&a->cpus, &b->cpus, sizeof(a->cpus)) == 0);
}

static struct plan *
find(const struct plan_list *list, const struct ground *ground,
    const struct demand *demand, const struct post *post)
{
	struct plan *plan;

	LIST_FOREACH(plan, list, link)
		if ((!plan_rotates(plan) || same_post(&plan->post, post)) &&
		    plan_same_ground(&plan->ground, ground) &&
		    demand_equal(&plan->demand, demand))
			break;
	return (plan);
}

struct plan *
plan_get(const struct ground *ground, const struct demand *demand,
    const struct post *post, struct fault *fault)
{
	struct plan *plan;
	int result;

	if ((plan = find(&steady, ground, demand, post)) != NULL ||
	    (plan = find(&rotating, ground, demand, post)) != NULL) {
		plan->holders++;
		return (plan);
	}
	if ((plan = calloc(1, sizeof(*plan))) == NULL) {
		(void)fail_memory(fault);
		return (NULL);
	}
	plan->holders = 1;
	plan->post = *post;
	plan->ground = *ground;
	result = copy_demand(plan, demand) == -1 ?
	    fail_memory(fault) :
	    rota_begin(&plan->rota, ground, demand, post->modes, fault);
	LIST_INSERT_HEAD(plan_rotates(plan) ? &rotating : &steady, plan, link);
	nshutting += plan->rota.starved > 0;
	if (result == 0 && rota_load(&plan->rota, &plan->table, fault) == 0)
		return (plan);
	plan_put(plan);
	return (NULL);
}

void
plan_put(struct plan *plan)
{
	if (plan == NULL || --plan->holders > 0)
		return;
	if (plan->table != 0)
		module_drop(plan->table);
	for (size_t i = 0; plan->slots != NULL && plan->slots[i] != NULL; i++)
		slot_release(plan->slots[i]);
	LIST_REMOVE(plan, link);
	nshutting -= plan->rota.starved > 0;
	noted.table = 0;
	rota_free(&plan->rota);
	demand_free(&plan->demand);
	free(plan->slots);
	free(plan);
}

bool
plan_any_shuts_out(void)
{
	return (nshutting > 0);
}

struct plan *
plan_next_rotating(struct plan *plan)
{
	return (plan == NULL ? LIST_FIRST(&rotating) : LIST_NEXT(plan, link));
}

void
plan_note(uint32_t table, unsigned slice)
{
	if (table != noted.table) {
		noted.table = table;
		LIST_FOREACH(noted.plan, &rotating, link)
			if (noted.plan->table == table)
				break;
	}
	if (noted.plan != NULL && slice > noted.plan->reached)
		noted.plan->reached = slice;
}

/* The slice that the binding cuts into comes first again, so nothing moves. */
int
plan_renew(struct plan *plan, struct fault *fault)
{
	struct pmk_bind bind = { .context = plan->post.context };

	schedule_resume(&plan->rota.schedule, plan->reached);
	plan->reached = 0;
	if (rota_load(&plan->rota, &bind.table, fault) == -1)
		return (-1);
	module_cpus(&bind.cpus, &plan->post.cpus);
	if (module_call(PMK_BIND, &bind, fault) == -1) {
		module_drop(bind.table);
		return (-1);
	}
	module_drop(plan->table);
	plan->table = bind.table;
	noted.table = 0;
	return (0);
}
