/* SPDX-License-Identifier: BSD-2-Clause */

#include <math.h>

#include "source/kmod/books.h"
#include "source/kmod/commit.h"
#include "source/kmod/journal.h"
#include "source/kmod/module.h"
#include "source/kmod/turns.h"

uint64_t
turns_period_ns(void)
{
	return (plan_next_rotating(NULL) != NULL ?
		SCHEDULE_PERIOD * module_slice_ns() :
		0);
}

/* A group is as hard to estimate as its worst member. */
static double
noise_in(const struct ledger *ledger, const struct sched_group *group)
{
	double noise = 0;

	for (unsigned i = 0; i < group->size; i++)
		noise = fmax(noise, ledger_noise(ledger, group->events[i]));
	return (noise);
}

static void
weigh(struct plan *plan)
{
	const struct cohort *cohort = cohort_by_id(plan->post.context);
	struct schedule *s = &plan->rota.schedule;
	int ncpus = cpus_count(&plan->post.cpus);

	for (unsigned g = 0; g < s->ngroups; g++)
		s->groups[g].noise = cohort != NULL ?
		    noise_in(&cohort->ledger, &s->groups[g]) :
		    0;
	if (cohort == NULL)
		CPUS_FOREACH(cpu, &plan->post.cpus)
			for (unsigned g = 0; g < s->ngroups; g++)
				s->groups[g].noise +=
				    noise_in(books_of_cpu(cpu), &s->groups[g]) /
				    ncpus;
}

/* A table that cannot be replaced goes round again, which is only less even. */
void
turns_tend(void)
{
	struct fault ignored;

	journal_drain();
	for (struct plan *plan = plan_next_rotating(NULL); plan != NULL;
	     plan = plan_next_rotating(plan)) {
		/* A cohort that seldom runs takes long to use a table up. */
		if (plan->reached + SCHEDULE_PERIOD < SCHEDULE_SLICES)
			continue;
		weigh(plan);
		(void)plan_renew(plan, &ignored);
	}
}

/* A cohort's tables stand in for the CPUs', so they concern those too. */
static bool
mark_shut_out(const struct bindings *bindings, struct ledger *cohort)
{
	bool any = false;

	for (size_t i = 0; i < bindings->count; i++) {
		const struct binding *binding = &bindings->list[i];

		if (binding->plan == NULL || binding->plan->rota.starved == 0)
			continue;
		any = true;
		if (cohort != NULL)
			ledger_shut_out(cohort, &binding->plan->rota);
		CPUS_FOREACH(cpu, &binding->cpus)
			ledger_shut_out(
			    books_of_cpu(cpu), &binding->plan->rota);
	}
	return (any);
}

void
turns_review(void)
{
	static bool marked;

	if (!marked && !plan_any_shuts_out())
		return;

	if (marked)
		CPUS_FOREACH(cpu, module_known())
			ledger_readmit(books_of_cpu(cpu));
	for (struct cohort *c = cohort_next(NULL); marked && c != NULL;
	     c = cohort_next(c))
		ledger_readmit(&c->ledger);
	marked = mark_shut_out(commit_cpu_bindings(), NULL);
	for (struct cohort *c = cohort_next(NULL); c != NULL;
	     c = cohort_next(c))
		marked |= mark_shut_out(&c->bindings, &c->ledger);
}
