/* SPDX-License-Identifier: BSD-2-Clause */

/* What is on each of the CPU's own counters, when the module drives them. */

#include <inttypes.h>
#include <stdlib.h>

#include "os/machine.h"
#include "method/listing.h"
#include "source/backend.h"
#include "source/kmod/kmod.h"
#include "x86/program.h"

/* One row of a running session, and where it is counted. */
struct use {
	struct kmod_assignment seat;
	const struct client_session *entry;
	const struct row *row;
};

struct chart {
	struct call *call;
	struct cpus online;
	uint64_t used[CPUS_MAX]; /* counters, by CPU */
	bool any;
};

static void
begin_line(struct chart *chart, uint64_t counters, const char *state)
{
	struct buf *out = &chart->call->result;
	char names[COUNTER_LIST_MAX];

	buf_text(out, chart->any ? ",{\"counter\":" : "{\"counter\":");
	chart->any = true;
	buf_string(out, x86_counter_list(counters, names));
	buf_text(out, ",\"state\":");
	buf_string(out, state);
}

static void
write_cpus(struct buf *out, const struct cpus *cpus)
{
	char spelled[CPUS_TEXT_MAX];

	buf_text(out, ",\"cpus\":");
	buf_string(out, cpus_format(cpus, spelled));
}

static void
write_select(struct buf *out, uint64_t select)
{
	char hex[24];

	snprintf(hex, sizeof(hex), "%#" PRIx64, select);
	buf_text(out, ",\"select\":");
	buf_string(out, hex);
}

static const struct cpus *
cpus_of(const struct chart *chart, const struct group_ref *ref)
{
	return (ref->group->tasks != NULL ? &chart->online : ref->cpus);
}

static struct kmod_assignment
seat_of(struct chart *chart, const struct row *row)
{
	const struct event_group *counter = row->ref->group;
	struct kmod_assignment all = { 0 }, seat = { 0 };
	bool first = true;

	CPUS_FOREACH(cpu, cpus_of(chart, row->ref)) {
		if (first || counter->tasks == NULL)
			seat = kmod_assignment(
			    counter
				->instances[counter->tasks != NULL ? 0 : cpu],
			    row->member);
		first = false;
		chart->used[cpu] |= seat.counters;
		all.slot = seat.slot;
		all.counters |= seat.counters;
		all.rotating |= seat.rotating;
		if (all.select == 0)
			all.select = seat.select;
	}
	return (all);
}

/* Returns how many there are, and fills in the list if there is one. */
static size_t
find_uses(struct chart *chart, struct use *uses)
{
	size_t count = 0;

	for (struct client_session *entry = registry_next(NULL); entry != NULL;
	     entry = registry_next(entry)) {
		const struct session *session = entry->session;

		for (unsigned r = 0; session->running && r < session->nrows;
		     r++) {
			const struct row *row = &session->rows[r];

			if (row->ref == NULL ||
			    row->ref->group->source != &kmod_source)
				continue;
			if (uses != NULL)
				uses[count] = (struct use){ seat_of(chart, row),
					entry, row };
			count++;
		}
	}
	return (count);
}

static int
compare_uses(const void *left, const void *right)
{
	const struct use *a = left, *b = right;

	if (a->seat.slot != b->seat.slot)
		return (a->seat.slot < b->seat.slot ? -1 : 1);
	return ((a->entry->id > b->entry->id) - (a->entry->id < b->entry->id));
}

/* Writes the line for uses of one slot. */
static void
write_used(struct chart *chart, const struct use *uses, size_t count)
{
	const struct conn *reader = chart->call->conn;
	struct buf *out = &chart->call->result;
	const struct use *shown = NULL;
	struct cpus cpus = { 0 };
	uint64_t counters = 0;
	bool rotating = false, any = false;

	for (const struct use *use = uses; use < uses + count; use++) {
		counters |= use->seat.counters;
		rotating |= use->seat.rotating;
		if (!entry_shows(use->entry, reader))
			continue;
		if (shown == NULL || shown->seat.select == 0)
			shown = use;
		CPUS_FOREACH(cpu, cpus_of(chart, use->row->ref))
			cpus_add(&cpus, cpu);
	}
	begin_line(chart, counters,
	    counters == 0 ? "waiting" :
		rotating  ? "rotating" :
			    "counting");
	if (shown != NULL) {
		write_cpus(out, &cpus);
		buf_text(out, ",\"event\":");
		buf_string(out, shown->row->name);
		if (shown->seat.select != 0)
			write_select(out, shown->seat.select);
	}
	buf_text(out, ",\"clients\":[");
	for (size_t i = 0; i < count; i++)
		if (i == 0 || uses[i].entry != uses[i - 1].entry)
			listing_client(
			    chart->call, uses[i].entry, shown != NULL, &any);
	buf_text(out, "]}");
}

/* Writes a counter's lines for the CPUs where it is held, stolen or free. */
static void
write_unused(struct chart *chart, int counter)
{
	static const char *const states[] = { "held", "stolen", "free" };
	struct buf *out = &chart->call->result;
	uint64_t bit = COUNTER_BIT(counter);
	struct cpus sets[3] = { 0 };

	CPUS_FOREACH(cpu, &chart->online) {
		struct kmod_capabilities stock = kmod_capabilities(cpu);

		if ((stock.held & bit) != 0)
			cpus_add(&sets[0], cpu);
		else if ((stock.stolen & bit) != 0)
			cpus_add(&sets[1], cpu);
		else if ((stock.counters & ~chart->used[cpu] & bit) != 0)
			cpus_add(&sets[2], cpu);
	}
	for (int i = 0; i < 3; i++) {
		int cpu = cpus_next(&sets[i], 0);
		struct x86_counter where;
		uint64_t select;

		if (cpu == -1)
			continue;
		begin_line(chart, bit, states[i]);
		write_cpus(out, &sets[i]);
		x86_counter(
		    x86_host(), kmod_capabilities(cpu).kind, counter, &where);
		if (i < 2 && chart->call->conn->peer.uid == 0 &&
		    (select = kmod_read_msr(cpu, where.control_msr) &
			    where.control_mask) != 0)
			write_select(out, select);
		buf_text(out, ",\"clients\":[]}");
	}
}

static void
write_chart(struct chart *chart)
{
	size_t count = find_uses(chart, NULL), end;
	struct use *uses = calloc(count + 1, sizeof(*uses));
	struct buf *out = &chart->call->result;

	if (uses == NULL) {
		out->failed = true;
		return;
	}
	find_uses(chart, uses);
	qsort(uses, count, sizeof(*uses), compare_uses);
	buf_text(out, ",\"hardware\":[");
	for (size_t first = 0; first < count; first = end) {
		for (end = first + 1; end < count &&
		     uses[end].seat.slot == uses[first].seat.slot;
		     end++)
			continue;
		write_used(chart, &uses[first], end - first);
	}
	for (int counter = 0; counter < COUNTERS_MAX; counter++)
		write_unused(chart, counter);
	buf_text(out, "]");
	free(uses);
}

void
listing_hardware(struct call *call)
{
	struct chart chart = { .call = call };
	struct fault why;

	if (backend_prefers_module(&why) &&
	    machine_online(&chart.online, &why) == 0)
		write_chart(&chart);
	backend_relax();
}
