/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Resolves events of the x86 core PMU.  However one is named, it becomes an x86
 * code wherever pmcd knows that code, so that both sources count the same thing
 * and all its spellings are shared as one event.
 */

#include <stdlib.h>
#include <string.h>

#include "events/core_types.h"
#include "events/arch.h"
#include "events/search.h"
#include "events/sysfs.h"
#include "events/sysfs_format.h"
#include "events/x86/catalogue.h"
#include "events/x86/kernel_pmu.h"
#include "proto/value.h"
#include "x86/model.h"

#define RINGS (ENC_USER | ENC_KERNEL)

/* perf's terms for the core PMU, which pmcd knows without the kernel's help. */
static const struct term_row {
	const char *key;
	struct field field;
	bool intel;	 /* only Intel has it */
	uint32_t extras; /* the register that it is for */
} term_rows[] = {
	{ "config", { 0, UINT64_MAX }, false, 0 },
	{ "event", { 0, SELECT_EVENT }, false, 0 },
	{ "umask", { 0, SELECT_UMASK }, false, 0 },
	{ "edge", { 0, SELECT_EDGE }, false, 0 },
	{ "pc", { 0, SELECT_PIN }, false, 0 },
	{ "inv", { 0, SELECT_INVERT }, false, 0 },
	{ "cmask", { 0, SELECT_CMASK }, false, 0 },
	{ "any", { 0, SELECT_ANYTHREAD }, true, 0 },
	{ "in_tx", { 0, INTEL_IN_TX }, true, 0 },
	{ "in_tx_cp", { 0, INTEL_IN_TX_CP }, true, 0 },
	{ "eq", { 0, INTEL_EQ }, true, 0 },
	{ "config1", { 1, UINT64_MAX }, true, 0 },
	{ "offcore_rsp", { 1, UINT64_MAX }, true, EXTRA_OFFCORE },
	{ "ldlat", { 1, 0xffff }, true, EXTRA_LATENCY },
	{ "frontend", { 1, 0xffffff }, true, EXTRA_FRONTEND },
	{ "fe_thres", { 1, 0xfff00 }, true, EXTRA_FRONTEND },
};

/* The state of one query while its encoding is being built. */
struct builder {
	struct query query; /* without the term that named the event */
	const struct x86_pmu *pmu;
	const char *name; /* NULL if terms alone make it */
	int only_type;	  /* or -1 for all */
	bool uncore;
	bool vendors; /* whether to ask the catalogues */
	struct event_spec spec;
	int core_type;		/* the one whose code is being built, */
	struct x86_event event; /* the event on it, */
	const char *kernel_pmu; /* and the kernel's name and type for its PMU */
	uint32_t perf_type;
	struct fault *fault;
	bool refused;	      /* a catalogue has the name but cannot use it, */
	struct fault refusal; /* for this reason */
};

static uint32_t
uncore_perf_type(const struct builder *b)
{
	uint64_t type;

	if (b->pmu->typical ||
	    sysfs_read_number(SYSFS_PMUS, "uncore", "type", NULL, &type) == -1)
		return (TYPE_NONE);
	return (type);
}

/* Puts the event's text in front of the fault's message, and returns -1. */
static int
prefix_fault(const struct builder *b)
{
	return (fail(b->fault, b->fault->kind, "\"%.160s\": %s", b->query.text,
	    b->fault->message));
}

static int
find_vendor_name(struct builder *b)
{
	const char *pmu = b->uncore ? "uncore" : b->kernel_pmu;
	char name[EVENT_TEXT_MAX];
	const struct lookup lookup = { b->pmu, b->core_type, name };
	uint64_t config[3] = { 0 };
	int found;

	query_join_masks(&b->query, b->name, ".", name);
	if ((found = catalogue_find(&lookup, &b->event, b->fault)) == 1)
		return (1);
	/* The kernel, or another core type, may still have the name. */
	if (found == -1 && b->fault->kind != FAULT_UNKNOWN_EVENT) {
		b->refusal = *b->fault;
		b->refused = true;
	}
	if (b->pmu->typical || b->query.mask_count > 0)
		return (0);
	/* The kernel has a few names of its own, such as "mem-loads". */
	found =
	    format_alias(&b->query, pmu, b->name, config, &b->spec, b->fault);
	b->event =
	    (struct x86_event){ .select = config[0], .extra = config[1] };
	return (found);
}

/* A generic event that the tables lack is left for the kernel to encode. */
static int
leave_to_perf(struct builder *b, uint32_t type, uint64_t config)
{
	/* Only a kernel with several core PMUs takes one's type here. */
	uint64_t pmu = b->pmu->typical || strcmp(b->kernel_pmu, "cpu") == 0 ?
	    0 :
	    b->perf_type;

	if (b->query.term_count > 0)
		return (query_fail(&b->query, b->fault,
		    "pmcd knows no code for %s on this CPU, so it cannot "
		    "apply %.40s; write a raw code",
		    b->name, b->query.terms[0].key));
	b->spec.encoding.codes[b->core_type] = (struct code){ .valid = 1,
		.type = type,
		.config = { config | pmu << 32 },
		.traits = CODE_UNKNOWN };
	return (1);
}

static const struct term_row *
find_term(const char *key)
{
	for (size_t i = 0; i < nitems(term_rows); i++)
		if (strcmp(term_rows[i].key, key) == 0)
			return (&term_rows[i]);
	return (NULL);
}

/* Amends an event by one term. */
static int
apply_term(struct builder *b, const struct term *term)
{
	const struct query *query = &b->query;
	const struct x86_pmu *pmu = b->pmu;
	struct x86_event *event = &b->event;
	const struct term_row *row = find_term(term->key);
	uint64_t config[3] = { event->select, event->extra };
	struct field field;

	if (row == NULL)
		return (query_fail(query, b->fault,
		    "the core PMU has no term \"%.40s\"; it has event umask edge "
		    "inv cmask config%s",
		    term->key,
		    pmu->vendor == X86_AMD ?
			"" :
			" any in_tx in_tx_cp offcore_rsp ldlat frontend"));
	if (row->intel && pmu->vendor == X86_AMD && term->value != 0)
		return (query_fail(query, b->fault,
		    "only Intel's CPUs have the term %s; remove it", row->key));
	if (row->intel && pmu->vendor == X86_AMD)
		return (0);
	field = row->field;
	if (field.mask == SELECT_EVENT && pmu->vendor == X86_AMD)
		field.mask |= AMD_EVENT_HIGH;
	if (field.mask == SELECT_UMASK && pmu->vendor == X86_INTEL)
		field.mask |=
		    pmu->core_types[b->core_type].select_bits & INTEL_UMASK2;
	if (format_put(query, term, field, config, b->fault) == -1)
		return (-1);
	/* What a file said of one event does not hold for another. */
	if (((config[0] ^ event->select) & SELECT_CODE) != 0 ||
	    (row->extras != 0 && (row->extras & event->extras) == 0)) {
		event->from_file = false;
		event->limit = 0;
	}
	if (row->extras != 0 && !event->from_file)
		event->extras = row->extras;
	event->select = config[0];
	event->extra = config[1];
	return (0);
}

/*
 * A user may paste a whole register value.  This turns its ring, guest and host
 * bits into flags, unless the query names modes, and clears the bits that do
 * not select the event.
 */
static void
extract_flags(
    const struct x86_pmu *pmu, struct x86_event *event, uint32_t *flags)
{
	uint64_t rings = event->select & (SELECT_USER | SELECT_KERNEL);

	if ((*flags & ENC_MODES) == 0 && rings == SELECT_USER)
		*flags |= ENC_USER;
	if ((*flags & ENC_MODES) == 0 && rings == SELECT_KERNEL)
		*flags |= ENC_KERNEL;
	event->select &= ~(rings | SELECT_INTERRUPT | SELECT_ENABLE);
	if (pmu->vendor != X86_AMD)
		return;
	*flags |= ((event->select & AMD_GUEST) != 0 ? ENC_GUEST_ONLY : 0) |
	    ((event->select & AMD_HOST) != 0 ? ENC_HOST_ONLY : 0);
	if ((*flags & ENC_SIDES) == ENC_SIDES)
		*flags &= ~ENC_SIDES;
	event->select &= ~(AMD_GUEST | AMD_HOST);
}

static int
encode(struct builder *b)
{
	struct code *code = &b->spec.encoding.codes[b->core_type];
	struct query *query = &b->query;
	struct x86_event *event = &b->event;

	event->uncore |= b->uncore;
	for (size_t i = 0; i < query->term_count; i++)
		if (apply_term(b, &query->terms[i]) == -1)
			return (-1);
	extract_flags(b->pmu, event, &query->flags);
	if (x86_encode(b->pmu, b->core_type, event, query->flags, code,
		b->fault) == -1)
		return (prefix_fault(b));
	code->type = event->uncore ? uncore_perf_type(b) : b->perf_type;
	return (1);
}

static int
build_generic(struct builder *b, bool loosely)
{
	uint64_t config;
	uint32_t type;

	if (b->uncore || !generic_find(b->name, loosely, &type, &config))
		return (0);
	if (query_no_masks(&b->query, b->fault) == -1)
		return (-1);
	if (!x86_generic(
		b->pmu, b->core_type, type == TYPE_CACHE, config, &b->event))
		return (leave_to_perf(b, type, config));
	if (b->event.select != NO_EVENT)
		return (encode(b));
	/* The P-cores come first, and count it without this core type. */
	if (encoding_core_types(&b->spec.encoding) != 0)
		return (1);
	return (leave_to_perf(b, type, config));
}

/* Builds the code for one core type.  Returns as a resolver does. */
static int
build_code(struct builder *b)
{
	int found;

	b->event = (struct x86_event){ 0 };
	b->kernel_pmu = core_type_pmu(b->pmu, b->core_type, &b->perf_type);
	if (b->name == NULL ||
	    format_raw(b->name, b->name != b->query.head, &b->event.select))
		return (
		    query_no_masks(&b->query, b->fault) == -1 ? -1 : encode(b));
	found = build_generic(b, false);
	if (found != 0 || !b->vendors)
		return (found);
	found = find_vendor_name(b);
	if (found == 0 && b->query.mask_count == 0)
		return (build_generic(b, true));
	return (found == 1 ? encode(b) : found);
}

/* libpfm4 has a prefix for each core type, as in "adl_grt::". */
static bool
take_libpfm_prefix(struct builder *b)
{
	for (int type = 0; type < b->pmu->core_type_count; type++) {
		const char *name = libpfm_pmu(b->pmu, type);

		if (name != NULL && strcasecmp(name, b->query.prefix) == 0) {
			b->only_type = b->pmu->core_type_count > 1 ? type : -1;
			return (true);
		}
	}
	return (false);
}

/* Checks libpfm4's prefix, as in "skx::", which has to name this CPU. */
static int
check_prefix(struct builder *b)
{
	const char *prefix = b->query.prefix;
	struct x86_pmu named;

	if (prefix == NULL || strcasecmp(prefix, "perf") == 0 ||
	    (strcasecmp(prefix, "ix86arch") == 0 &&
		b->pmu->vendor == X86_INTEL))
		return (0);
	if (take_libpfm_prefix(b))
		return (0);
	if (x86_describe(&named, prefix, b->fault) == -1)
		return (fail(b->fault, FAULT_UNKNOWN_EVENT,
		    "\"%.160s\": unknown PMU \"%.40s\"; this CPU's is %s, and "
		    "the kernel's other PMUs are written pmu/event/",
		    b->query.text, prefix, b->pmu->name));
	if (strcmp(named.name, b->pmu->name) == 0 ||
	    (x86_has_uncore(b->pmu) &&
		strcasecmp(prefix, b->pmu->model->uncore) == 0))
		return (0);
	return (query_fail(&b->query, b->fault,
	    "it is an event of %s, and this CPU is %s (%s); drop \"%.40s::\"",
	    named.title, b->pmu->title, b->pmu->name, prefix));
}

/* In cpu/.../ the first bare word that is not a term names the event. */
static int
take_pmu(struct builder *b)
{
	struct query *query = &b->query;

	for (int type = 0; type < CORE_TYPES_MAX; type++)
		if (strcmp(query->head, x86_hybrid_names[type]) == 0)
			b->only_type = type;
	b->uncore =
	    strcmp(query->head, "uncore") == 0 && x86_has_uncore(b->pmu);
	if (b->only_type == -1 && !b->uncore && strcmp(query->head, "cpu") != 0)
		return (0);
	/* A hybrid model without E-cores, or with them off, has its P-cores. */
	if (b->pmu->core_type_count == 1 &&
	    b->only_type >= (b->pmu->model->e_core != NULL))
		return (query_fail(query, b->fault,
		    "this CPU has one kind of core; write cpu/.../"));
	if (b->only_type >= b->pmu->core_type_count)
		return (query_fail(query, b->fault,
		    "this CPU's E-cores are all of one kind; write "
		    "cpu_atom/.../"));
	if (query->term_count == 0)
		return (query_fail(
		    query, b->fault, "it names no event; write cpu/event=N/"));
	b->name = NULL;
	b->vendors = true;
	for (size_t i = 0; i < query->term_count && b->name == NULL; i++) {
		struct term *term = &query->terms[i];

		if (!term->bare || find_term(term->key) != NULL)
			continue;
		b->name = term->key;
		memmove(
		    term, term + 1, (--query->term_count - i) * sizeof(*term));
	}
	return (0);
}

static int
check_modes(const struct builder *b)
{
	const struct query *query = &b->query;
	uint32_t modes = query->flags & ENC_MODES;

	if ((query->flags & ENC_NOT_IDLE) != 0)
		return (query_fail(query, b->fault,
		    "the modifier :I (not idle) is not implemented for x86 "
		    "counters; remove it"));
	if (modes == ENC_HYPERVISOR)
		return (query_fail(query, b->fault,
		    "x86 has no hypervisor mode, so :h alone would count "
		    "nothing; host only is :H"));
	if ((b->spec.encoding.codes[0].allowed & COUNTERS_UNCORE) != 0 &&
	    ((modes != 0 && (modes & RINGS) != RINGS) ||
		(query->flags & ENC_SIDES) != 0))
		return (query_fail(query, b->fault,
		    "the uncore cannot tell one mode from another; remove the "
		    "modifier"));
	return (0);
}

/* Adds a row for some of the core types that have a code. */
static int
add_row(struct builder *b, unsigned types, struct event_list *list)
{
	const struct x86_pmu *pmu = b->pmu;
	const struct code *codes = b->spec.encoding.codes;
	struct event_spec *spec = query_add(&b->query, list, NULL, b->fault);
	uint32_t *flags;

	if (spec == NULL)
		return (-1);
	memcpy(spec->encoding.codes, codes, sizeof(spec->encoding.codes));
	memcpy(spec->unit, b->spec.unit, sizeof(spec->unit));
	spec->scale = b->spec.scale;
	spec->encoding.class = EVENT_CORE;
	/* x86 has no hypervisor mode, so it must not make encodings differ. */
	flags = &spec->encoding.flags;
	*flags = (*flags & RINGS) == RINGS ? *flags | ENC_HYPERVISOR :
					     *flags & ~ENC_HYPERVISOR;
	for (int type = 0; type < pmu->core_type_count; type++)
		if ((codes[type].select & SELECT_ANYTHREAD) != 0)
			*flags |= ENC_ANYTHREAD;
	/* The name must show that the count is not of all cores. */
	if ((codes[0].traits & CODE_PACKAGE) == 0)
		return (core_types_limit(spec, types,
		    b->only_type == -1 && b->query.label == NULL, b->fault));
	*flags |= ENC_ANYTHREAD;
	if ((spec->cpus = malloc(sizeof(*spec->cpus))) == NULL)
		return (fail_memory(b->fault));
	*spec->cpus = pmu->leaders;
	return (0);
}

static int
finish(struct builder *b, struct event_list *list)
{
	unsigned types;

	if (check_modes(b) == -1)
		return (-1);
	/* Asking the kernel would take the PMU from the module. */
	if (!b->query.listing && !b->pmu->typical)
		core_types_drop_absent(&b->spec.encoding);
	types = encoding_core_types(&b->spec.encoding);
	/* The P-cores' topdown events need a group that E-cores cannot have. */
	if ((b->spec.encoding.codes[0].traits & CODE_SHARE) != 0 &&
	    types != 1) {
		if (add_row(b, 1, list) == -1)
			return (-1);
		types &= ~1U;
	}
	return (add_row(b, types, list) == -1 ? -1 : 1);
}

static int
resolve(const struct query *query, bool vendors, struct event_list *list,
    struct fault *fault)
{
	struct builder b = { .query = *query,
		.pmu = x86_host(),
		.name = query->head,
		.only_type = -1,
		.vendors = vendors,
		.spec.scale = 1,
		.fault = fault };
	int found = 0;

	if (check_prefix(&b) == -1 || (query->slashes && take_pmu(&b) == -1))
		return (-1);
	for (; b.core_type < b.pmu->core_type_count && found != -1;
	     b.core_type++)
		if (b.only_type == -1 || b.only_type == b.core_type)
			found |= build_code(&b);
	if (found == 0 && b.refused) {
		*fault = b.refusal;
		return (prefix_fault(&b));
	}
	if (found == 0 && b.name != query->head)
		return (search_unknown_event(b.name, false, fault));
	return (found == 1 ? finish(&b, list) : found);
}

int
arch_resolve_core(
    const struct query *query, struct event_list *list, struct fault *fault)
{
	return (resolve(query, false, list, fault));
}

int
arch_resolve_vendor(
    const struct query *query, struct event_list *list, struct fault *fault)
{
	return (resolve(query, true, list, fault));
}
