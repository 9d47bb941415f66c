/* SPDX-License-Identifier: BSD-2-Clause */

/* Resolves ibs-fetch and ibs-op, with pmcstat's qualifiers or perf's terms. */

#include <strings.h>

#include "events/arch.h"
#include "events/sysfs.h"
#include "proto/value.h"
#include "x86/ibs.h"

#define LATENCY_MIN 128
#define LATENCY_MAX 2048

static const struct unit {
	const char *name, *pmu, *description, *terms;
} units[] = {
	[IBS_FETCH] = { "ibs-fetch", "ibs_fetch",
	    "AMD's samples of instruction fetches, with their latency and misses",
	    "l3miss and randomize" },
	[IBS_OP] = { "ibs-op", "ibs_op",
	    "AMD's samples of ops, with their latency, misses, data address and branch outcome",
	    "l3miss, opcount, randomize and ldlat=N" },
};

static bool
is_term(const struct term *term, const char *pmcstat, const char *perf)
{
	return (strcasecmp(term->key, pmcstat) == 0 ||
	    strcasecmp(term->key, perf) == 0);
}

static int
take_term(const struct query *query, const struct term *term,
    struct ibs_event *event, struct fault *fault)
{
	bool op = event->unit == IBS_OP, *flag;

	if (op && strcasecmp(term->key, "ldlat") == 0) {
		event->latency = term->value;
		if (term->value >= LATENCY_MIN && term->value <= LATENCY_MAX &&
		    term->value % LATENCY_MIN == 0)
			return (0);
		return (query_fail(query, fault,
		    "ldlat takes a multiple of %d, up to %d", LATENCY_MIN,
		    LATENCY_MAX));
	}
	if (is_term(term, "l3miss", "l3missonly"))
		flag = &event->l3_misses;
	else if (is_term(term, "randomize", "rand_en"))
		flag = &event->randomize;
	else if (op && is_term(term, "opcount", "cnt_ctl"))
		flag = &event->count_ops;
	else
		return (query_fail(query, fault,
		    "%s has no term \"%.40s\"; it takes %s",
		    units[event->unit].name, term->key,
		    units[event->unit].terms));
	*flag = term->value != 0;
	return (term->value > 1 ?
		query_fail(query, fault, "%.40s takes 0 or 1", term->key) :
		0);
}

static int
add_event(const struct query *query, const struct ibs_event *event,
    struct event_list *list, struct fault *fault)
{
	struct event_spec *spec = query_add(query, list, NULL, fault);
	uint64_t type;
	const char *why;

	if (spec == NULL)
		return (-1);
	spec->encoding.class = EVENT_CORE;
	/* IBS samples are always precise, so :p changes nothing. */
	spec->encoding.flags &= ~(ENC_PRECISE | ENC_MOST_PRECISE);
	why = ibs_encode(x86_host(), event, &spec->encoding.codes[0]);
	if (sysfs_read_number(
		SYSFS_PMUS, units[event->unit].pmu, "type", NULL, &type) == -1)
		type = TYPE_NONE;
	spec->encoding.codes[0].type = (uint32_t)type;
	if (why == NULL && !query->sampling)
		why = "IBS only samples; use it with \"pmcctl record\"";
	return (why != NULL ? query_unsupported(spec, fault, "%s", why) : 0);
}

int
arch_resolve_sampling(
    const struct query *query, struct event_list *list, struct fault *fault)
{
	struct ibs_event event = { .unit = IBS_FETCH };

	if (syntax_same(query->head, units[IBS_OP].name))
		event.unit = IBS_OP;
	else if (!syntax_same(query->head, units[IBS_FETCH].name))
		return (0);
	if (query_no_masks(query, fault) == -1)
		return (-1);
	if ((query->flags & (ENC_SIDES | ENC_NOT_IDLE)) != 0)
		return (query_fail(query, fault,
		    "IBS cannot leave out guests, hosts or idle time; drop :G, :H and :I"));
	for (size_t i = 0; i < query->term_count; i++)
		if (take_term(query, &query->terms[i], &event, fault) == -1)
			return (-1);
	return (add_event(query, &event, list, fault) == -1 ? -1 : 1);
}

void
arch_list_sampling(event_visitor *visit, void *argument)
{
	for (size_t i = 0; x86_host()->vendor == X86_AMD && i < nitems(units);
	     i++) {
		struct event_info info = { .name = units[i].name,
			.kind = "ibs",
			.description = units[i].description };

		visit(&info, argument);
	}
}
