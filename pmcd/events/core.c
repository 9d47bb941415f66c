/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Events of the CPU's own PMU.  However one is named, it becomes an x86 code
 * wherever pmcd knows that, so that both sources count the same thing and all
 * its spellings share a counter.
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "events/catalogue.h"
#include "events/format.h"
#include "events/generic.h"
#include "events/select.h"
#include "events/tree.h"
#include "x86/design.h"

#define RINGS (ENC_USER | ENC_KERNEL)

/* An event on its way from a query to an encoding. */
struct draft {
	struct query query; /* less the term that named the event */
	const struct x86_pmu *pmu;
	const char *name; /* NULL if terms alone make it */
	int only_kind;	  /* or -1 */
	bool uncore;
	bool vendors; /* whether to ask the catalogues */
	struct event_spec spec;
};

/* The kernel's number for a PMU of the host. */
static uint32_t
perf_type(const struct draft *draft, const char *name, uint32_t otherwise)
{
	uint64_t type;

	if (draft->pmu->typical || strcmp(name, "cpu") == 0 ||
	    tree_read_number(TREE_PMUS, name, "type", NULL, &type) == -1)
		return (otherwise);
	return (type);
}

static int
blame(const struct query *query, struct fault *fault)
{
	return (fail(
	    fault, fault->kind, "\"%.160s\": %s", query->text, fault->message));
}

static void
join_masks(const char *name, const struct query *query, char *text)
{
	strlcpy(text, name, EVENT_TEXT_MAX);
	for (size_t i = 0; i < query->mask_count; i++) {
		strlcat(text, ".", EVENT_TEXT_MAX);
		strlcat(text, query->masks[i], EVENT_TEXT_MAX);
	}
}

/* The kernel has a few names of its own, such as "slots" and "mem-loads". */
static int
find_kernel_name(
    struct draft *draft, int kind, struct x86_event *event, struct fault *fault)
{
	uint64_t config[3] = { 0 };
	int found;

	if (draft->pmu->typical || draft->query.mask_count > 0)
		return (0);
	found = format_alias(&draft->query,
	    draft->uncore ? "uncore" : draft->pmu->core_types[kind].name,
	    draft->name, config, &draft->spec, fault);
	*event = (struct x86_event){ .select = config[0], .extra = config[1] };
	return (found);
}

static int
find_vendor_name(
    struct draft *draft, int kind, struct x86_event *event, struct fault *fault)
{
	char name[EVENT_TEXT_MAX];
	const struct lookup lookup = { draft->pmu, kind, name };
	int found;

	join_masks(draft->name, &draft->query, name);
	found = catalogue_find(&lookup, event, fault);
	if (found == -1 && fault->kind != FAULT_UNKNOWN_EVENT)
		return (blame(&draft->query, fault));
	if (found == 1)
		return (1);
	return (find_kernel_name(draft, kind, event, fault));
}

/* A generic event that the tables lack is left to the kernel's. */
static int
leave_to_perf(struct draft *draft, int kind, uint32_t type, uint64_t config,
    struct fault *fault)
{
	uint64_t pmu = perf_type(draft, draft->pmu->core_types[kind].name, 0);

	if (draft->query.term_count > 0)
		return (query_fail(&draft->query, fault,
		    "pmcd knows no code for %s on this CPU, so it cannot "
		    "apply %.40s; write a raw code",
		    draft->name, draft->query.terms[0].key));
	draft->spec.encoding.codes[kind] = (struct code){ .valid = 1,
		.type = type,
		.config = { config | pmu << 32 },
		.traits = CODE_UNKNOWN };
	return (1);
}

static int
encode(
    struct draft *draft, int kind, struct x86_event *event, struct fault *fault)
{
	struct code *code = &draft->spec.encoding.codes[kind];
	struct query *query = &draft->query;

	event->uncore |= draft->uncore;
	for (size_t i = 0; i < query->term_count; i++)
		if (select_apply(query, &query->terms[i], draft->pmu, kind,
			event, fault) == -1)
			return (-1);
	select_unpack(draft->pmu, event, &query->flags);
	if (x86_encode(draft->pmu, kind, event, query->flags, code, fault) ==
	    -1)
		return (blame(query, fault));
	code->type = event->uncore ?
	    perf_type(draft, "uncore", TYPE_NONE) :
	    perf_type(draft, draft->pmu->core_types[kind].name, TYPE_RAW);
	return (1);
}

static int
draft_generic(struct draft *draft, int kind, bool loosely, struct fault *fault)
{
	struct x86_event event;
	uint64_t config;
	uint32_t type;

	if (draft->uncore ||
	    !generic_find(draft->name, loosely, &type, &config))
		return (0);
	if (query_no_masks(&draft->query, fault) == -1)
		return (-1);
	if (x86_generic(draft->pmu, kind, type == TYPE_CACHE, config, &event))
		return (encode(draft, kind, &event, fault));
	return (leave_to_perf(draft, kind, type, config, fault));
}

/* Makes the code for one kind of core.  A resolver's result. */
static int
draft_kind(struct draft *draft, int kind, struct fault *fault)
{
	struct x86_event event = { 0 };
	int found;

	if (draft->name == NULL ||
	    format_raw(
		draft->name, draft->name != draft->query.head, &event.select))
		return (query_no_masks(&draft->query, fault) == -1 ?
			-1 :
			encode(draft, kind, &event, fault));
	found = draft_generic(draft, kind, false, fault);
	if (found != 0 || !draft->vendors)
		return (found);
	found = find_vendor_name(draft, kind, &event, fault);
	if (found == 0 && draft->query.mask_count == 0)
		return (draft_generic(draft, kind, true, fault));
	return (found == 1 ? encode(draft, kind, &event, fault) : found);
}

/* libpfm4's "skx::", which has to name this CPU. */
static int
check_prefix(struct draft *draft, struct fault *fault)
{
	const char *prefix = draft->query.prefix;
	struct x86_pmu named;

	if (prefix == NULL || strcasecmp(prefix, "perf") == 0 ||
	    (strcasecmp(prefix, "ix86arch") == 0 &&
		draft->pmu->vendor == X86_INTEL))
		return (0);
	if (x86_describe(&named, prefix, fault) == -1)
		return (fail(fault, FAULT_UNKNOWN_EVENT,
		    "\"%.160s\": unknown PMU \"%.40s\"; this CPU's is %s, and "
		    "the kernel's other PMUs are written pmu/event/",
		    draft->query.text, prefix, draft->pmu->name));
	if (strcmp(named.name, draft->pmu->name) == 0 ||
	    (x86_has_uncore(draft->pmu) &&
		strcasecmp(prefix, draft->pmu->chip->uncore) == 0))
		return (0);
	return (query_fail(&draft->query, fault,
	    "it is an event of %s, and this CPU is %s (%s); drop \"%.40s::\"",
	    named.title, draft->pmu->title, draft->pmu->name, prefix));
}

/* In cpu/.../ the first bare word that is not a term names the event. */
static int
take_pmu(struct draft *draft, struct fault *fault)
{
	struct query *query = &draft->query;
	bool e_core = strcmp(query->head, "cpu_atom") == 0;
	bool hybrid = e_core || strcmp(query->head, "cpu_core") == 0;

	draft->uncore =
	    strcmp(query->head, "uncore") == 0 && x86_has_uncore(draft->pmu);
	if (!hybrid && !draft->uncore && strcmp(query->head, "cpu") != 0)
		return (0);
	/* A hybrid model without E-cores, or with them off, has its P-cores. */
	if (hybrid && draft->pmu->core_type_count == 1 &&
	    (e_core || draft->pmu->chip->e_core == NULL))
		return (query_fail(query, fault,
		    "this CPU has one kind of core; write cpu/.../"));
	if (hybrid)
		draft->only_kind = e_core;
	if (query->term_count == 0)
		return (query_fail(
		    query, fault, "it names no event; write cpu/event=N/"));
	draft->name = NULL;
	draft->vendors = true;
	for (size_t i = 0; i < query->term_count && draft->name == NULL; i++) {
		struct term *term = &query->terms[i];

		if (!term->bare || select_is_term(term->key))
			continue;
		draft->name = term->key;
		memmove(
		    term, term + 1, (--query->term_count - i) * sizeof(*term));
	}
	return (0);
}

static int
check_modes(const struct draft *draft, struct fault *fault)
{
	const struct query *query = &draft->query;
	uint32_t modes = query->flags & ENC_MODES;

	if ((query->flags & ENC_NOT_IDLE) != 0)
		return (query_fail(query, fault,
		    "the modifier :I (not idle) is not implemented for x86 "
		    "counters; remove it"));
	if (modes == ENC_HYPERVISOR)
		return (query_fail(query, fault,
		    "x86 has no hypervisor mode, so :h alone would count "
		    "nothing; host only is :H"));
	if ((draft->spec.encoding.codes[0].allowed & COUNTERS_UNCORE) != 0 &&
	    ((modes != 0 && (modes & RINGS) != RINGS) ||
		(query->flags & ENC_SIDES) != 0))
		return (query_fail(query, fault,
		    "the uncore cannot tell one mode from another; remove the "
		    "modifier"));
	return (0);
}

static int
finish(struct draft *draft, struct event_list *list, struct fault *fault)
{
	const struct x86_pmu *pmu = draft->pmu;
	const struct code *codes = draft->spec.encoding.codes;
	const struct cpus *cpus = NULL;
	char name[EVENT_TEXT_MAX + 16];
	struct event_spec *spec;
	uint32_t *flags;

	strlcpy(name, draft->query.text, sizeof(name));
	if (pmu->core_type_count > 1 && codes[0].valid != codes[1].valid) {
		const struct x86_core_type *kind =
		    &pmu->core_types[codes[1].valid];

		/* The name must show that the count is not of all cores. */
		cpus = &kind->cpus;
		if (draft->only_kind == -1)
			snprintf(name, sizeof(name), "%s/%s/", kind->name,
			    draft->query.text);
	}
	if (check_modes(draft, fault) == -1 ||
	    (spec = query_add(&draft->query, list, name, fault)) == NULL)
		return (-1);
	memcpy(spec->encoding.codes, codes, sizeof(spec->encoding.codes));
	memcpy(spec->unit, draft->spec.unit, sizeof(spec->unit));
	spec->scale = draft->spec.scale;
	spec->encoding.class = EVENT_CORE;
	/* The hypervisor mode makes no difference, so it must not seem to. */
	flags = &spec->encoding.flags;
	*flags = (*flags & RINGS) == RINGS ? *flags | ENC_HYPERVISOR :
					     *flags & ~ENC_HYPERVISOR;
	if (((codes[0].select | codes[1].select) & SELECT_ANYTHREAD) != 0)
		*flags |= ENC_ANYTHREAD;
	if ((codes[0].traits & CODE_PACKAGE) != 0) {
		*flags |= ENC_ANYTHREAD;
		cpus = &pmu->leaders;
	}
	if (cpus == NULL)
		return (1);
	if ((spec->cpus = malloc(sizeof(*cpus))) == NULL)
		return (fail_memory(fault));
	*spec->cpus = *cpus;
	return (1);
}

static int
resolve(const struct query *query, bool vendors, struct event_list *list,
    struct fault *fault)
{
	struct draft draft = { .query = *query,
		.pmu = x86_host(),
		.name = query->head,
		.only_kind = -1,
		.vendors = vendors,
		.spec.scale = 1 };
	int found = 0;

	if (check_prefix(&draft, fault) == -1 ||
	    (query->slashes && take_pmu(&draft, fault) == -1))
		return (-1);
	for (int kind = 0; kind < draft.pmu->core_type_count && found != -1;
	     kind++)
		if (draft.only_kind == -1 || draft.only_kind == kind)
			found |= draft_kind(&draft, kind, fault);
	if (found == 0 && draft.name != query->head)
		return (suggest(draft.name, false, fault));
	return (found == 1 ? finish(&draft, list, fault) : found);
}

int
core_resolve(
    const struct query *query, struct event_list *list, struct fault *fault)
{
	return (resolve(query, false, list, fault));
}

int
vendor_resolve(
    const struct query *query, struct event_list *list, struct fault *fault)
{
	return (resolve(query, true, list, fault));
}
