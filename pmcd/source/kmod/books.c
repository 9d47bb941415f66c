/* SPDX-License-Identifier: BSD-2-Clause */

#include <stdlib.h>

#include "source/tracker.h"
#include "source/kmod/books.h"
#include "source/kmod/journal.h"
#include "source/kmod/module.h"

#define UNREAD "the module's totals could not be read"
#define MISSED "the kernel had no memory to follow a new thread or process"

static struct ledger ledgers[CPUS_MAX];
static bool news;

struct ledger *
books_of_cpu(int cpu)
{
	return (&ledgers[cpu]);
}

void
books_survey(void)
{
	struct cpus robbed = { 0 };

	if (!module_survey(&robbed))
		return;
	news = true;
	CPUS_FOREACH(cpu, &robbed)
		ledgers[cpu].robbed = true;
	if (cpus_count(&robbed) > 0)
		for (struct cohort *c = cohort_next(NULL); c != NULL;
		     c = cohort_next(c))
			c->ledger.robbed = true;
}

bool
books_have_news(void)
{
	return (news);
}

bool
books_take_news(void)
{
	bool had = news;

	news = false;
	return (had);
}

/* A window may begin at stale totals, so the read after them is a gap too. */
static void
note_read(struct ledger *ledger, int result)
{
	if (result == -1 || ledger->stale)
		ledger_gap(ledger, UNREAD);
	ledger->stale = result == -1;
}

int
books_read_cpus(const struct cpus *cpus, struct fault *fault)
{
	unsigned nslots = slot_limit();
	const struct pmk_cpu_reading *reading;
	struct pmk_cpu_reading *readings;
	int result;

	if (cpus_count(cpus) == 0)
		return (0);
	reading = readings = module_read_cpus(cpus, nslots, fault);
	result = readings == NULL ? -1 : 0;
	/* The module notices a theft at a read, so ask before using this. */
	books_survey();
	journal_drain();
	CPUS_FOREACH(cpu, cpus) {
		uint64_t time_ns[KINDS_MAX] = { 0 };

		note_read(&ledgers[cpu], result);
		if (result == -1)
			continue;
		time_ns[kmod_capabilities(cpu).kind] = reading->time_ns;
		ledger_update(&ledgers[cpu], time_ns, reading->totals);
		reading = module_next_reading(reading, nslots);
	}
	free(readings);
	return (result);
}

static void
note_escape(struct cohort *cohort)
{
	ledger_gap(&cohort->ledger, GAP_PRIVILEGED_EXEC);
	for (unsigned i = 0; i < cohort->nties; i++)
		if (cohort->ties[i].watcher != NULL)
			cohort->ties[i].watcher->let_go = true;
}

int
books_read_cohort(struct cohort *cohort, struct fault *fault)
{
	static struct pmk_total totals[PMK_SLOTS_MAX];
	struct pmk_read_context request = { .totals = (uintptr_t)totals,
		.nslots = slot_limit(),
		.id = cohort->id };
	int result = module_call(PMK_READ_CONTEXT, &request, fault);

	note_read(&cohort->ledger, result);
	if (result == -1)
		return (-1);
	books_survey();
	journal_drain();
	ledger_update(&cohort->ledger, request.time_ns, totals);
	if (request.missed != cohort->missed)
		ledger_gap(&cohort->ledger, MISSED);
	if (request.privileged != cohort->privileged)
		note_escape(cohort);
	cohort->threads = request.threads;
	cohort->missed = request.missed;
	cohort->privileged = request.privileged;
	return (0);
}
