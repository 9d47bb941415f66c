/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Resolves events of arm64's core PMUs.  However one is named, it becomes the
 * event's number on each core type's PMU, so that all its spellings are shared
 * as one event.  Only the cache events are left for the kernel to encode.
 */

#include <string.h>

#include "arm64/pmu.h"
#include "events/arm64/catalogue.h"
#include "events/core_types.h"
#include "events/search.h"
#include "events/sysfs_format.h"
#include "proto/value.h"

#define CONFIG1_USER_ACCESS 0x2 /* the term "rdpmc" */

/* The kernel's names for perf's hardware events, in the order of its ABI. */
static const char *const generic_names[] = { "cpu_cycles", "inst_retired",
	"l1d_cache", "l1d_cache_refill", "br_retired", "br_mis_pred",
	"bus_cycles", "stall_frontend", "stall_backend" };

/* The state of one query while its encoding is being built. */
struct builder {
	struct query query; /* without the term that named the event */
	const char *name;   /* NULL if terms alone make it */
	int only_type;	    /* or -1 for all */
	bool vendors;	    /* whether to ask the catalogues */
	struct encoding encoding;
	unsigned lacking; /* the core types that do not implement the event */
	struct fault *fault;
};

/* A kernel with several core PMUs must be told which one is meant. */
static int
leave_to_perf(struct builder *b, int type, uint32_t family, uint64_t config)
{
	const struct arm64_pmu *pmu = arm64_host();

	if (b->query.term_count > 0)
		return (query_fail(&b->query, b->fault,
		    "pmcd knows no code for %s on this CPU, so it cannot "
		    "apply %.40s; write a raw code",
		    b->name, b->query.terms[0].key));
	if (pmu->core_type_count > 1)
		config |= (uint64_t)pmu->core_types[type].perf_type << 32;
	b->encoding.codes[type] = (struct code){ .valid = 1,
		.type = family,
		.config = { config },
		.traits = CODE_UNKNOWN };
	return (1);
}

static int
encode(struct builder *b, int type, uint64_t event)
{
	const struct arm64_core_type *core = &arm64_host()->core_types[type];
	struct code *code = &b->encoding.codes[type];
	struct event_spec ignored;

	*code = (struct code){ .valid = 1,
		.type = arm64_host()->present ? core->perf_type : TYPE_RAW,
		.config = { event } };
	if (format_terms(
		&b->query, core->name, code->config, &ignored, b->fault) == -1)
		return (-1);
	code->select = code->config[0];
	if (code->select > ARM64_EVENT_BITS)
		return (query_fail(&b->query, b->fault,
		    "an Arm core's event numbers have at most 16 bits"));
	/* That would let the target read the counters of whole CPUs too. */
	if ((code->config[1] & CONFIG1_USER_ACCESS) != 0)
		return (query_fail(&b->query, b->fault,
		    "pmcd does not open the counters to programs; remove rdpmc"));
	if (code->select < 64 && (core->lacking >> code->select & 1) != 0)
		b->lacking |= 1U << type;
	code->allowed = core->counters & COUNTERS_GENERAL;
	if (core->standard && code->select == ARM64_CYCLES &&
	    code->config[1] == 0)
		code->allowed = core->counters;
	return (1);
}

static int
build_generic(struct builder *b, int type, bool loosely)
{
	uint64_t config, event;
	uint32_t family;
	int found = 0;

	if (!generic_find(b->name, loosely, &family, &config))
		return (0);
	if (query_no_masks(&b->query, b->fault) == -1)
		return (-1);
	if (family == TYPE_HARDWARE && config < nitems(generic_names))
		found = catalogue_find_kernels(
		    type, generic_names[config], &event, b->fault);
	if (found == 0)
		return (leave_to_perf(b, type, family, config));
	return (found == 1 ? encode(b, type, event) : -1);
}

/* Builds the code for one core type.  Returns as a resolver does. */
static int
build_code(struct builder *b, int type)
{
	uint64_t event = 0;
	int found = 1;

	if (b->name != NULL &&
	    !format_raw(b->name, b->name != b->query.head, &event)) {
		if ((found = build_generic(b, type, false)) != 0 || !b->vendors)
			return (found);
		found = catalogue_find(type, b->name, &event, b->fault);
		if (found == 0 && b->query.mask_count == 0)
			return (build_generic(b, type, true));
	}
	if (found != 1)
		return (found);
	return (query_no_masks(&b->query, b->fault) == -1 ?
		-1 :
		encode(b, type, event));
}

/* Checks libpfm4's prefix, as in "arm_n1::", which has to name a core here. */
static int
take_prefix(struct builder *b)
{
	const struct arm64_pmu *pmu = arm64_host();
	const char *prefix = b->query.prefix;

	if (prefix == NULL || strcasecmp(prefix, "perf") == 0)
		return (0);
	for (int type = 0; type < pmu->core_type_count; type++) {
		const char *name = catalogue_libpfm_pmu(type);

		if (strcasecmp(prefix,
			name != NULL ? name :
				       pmu->core_types[type].part->name) == 0) {
			b->only_type = type;
			return (0);
		}
	}
	return (fail(b->fault, FAULT_UNKNOWN_EVENT,
	    "\"%.160s\": this CPU is %s, and has no PMU \"%.40s\"; drop "
	    "\"%.40s::\"",
	    b->query.text, pmu->title, prefix, prefix));
}

static bool
is_term(const char *key)
{
	char text[EVENT_TEXT_MAX];

	return (sysfs_read(SYSFS_PMUS, arm64_host()->core_types[0].name,
		    "format", key, text, sizeof(text)) == 0);
}

/*
 * In PMU/.../ the first bare word that is not a term names the event.  The PMU
 * "cpu" stands for all of them, as does a name without its number.
 */
static int
take_pmu(struct builder *b)
{
	const struct arm64_pmu *pmu = arm64_host();
	struct query *query = &b->query;
	int matches = 0;

	for (int type = 0; type < pmu->core_type_count && pmu->present; type++)
		if (pmu_has_name(pmu->core_types[type].name, query->head))
			b->only_type = matches++ == 0 ? type : -1;
	if (matches == 0 && strcmp(query->head, "cpu") != 0)
		return (0);
	if (query->term_count == 0)
		return (query_fail(query, b->fault,
		    "it names no event; write %.40s/event=N/", query->head));
	if (!pmu->present)
		return (fail(b->fault, FAULT_UNSUPPORTED,
		    "\"%.160s\": the kernel found no PMU", query->text));
	b->name = NULL;
	b->vendors = true;
	for (size_t i = 0; i < query->term_count && b->name == NULL; i++) {
		struct term *term = &query->terms[i];

		if (!term->bare || is_term(term->key))
			continue;
		b->name = term->key;
		memmove(
		    term, term + 1, (--query->term_count - i) * sizeof(*term));
	}
	return (0);
}

/* A counter takes any number, and reads 0 for one that the core lacks. */
static int
add_row(struct builder *b, struct event_list *list)
{
	struct event_spec *spec = query_add(&b->query, list, NULL, b->fault);
	unsigned types;

	if (spec == NULL)
		return (-1);
	if (!b->query.listing)
		core_types_drop_absent(&b->encoding);
	memcpy(spec->encoding.codes, b->encoding.codes,
	    sizeof(spec->encoding.codes));
	spec->encoding.class = EVENT_CORE;
	types = encoding_core_types(&b->encoding) & ~b->lacking;
	if (types == 0)
		return (query_unsupported(spec, b->fault,
		    "this CPU does not implement the event, or its hypervisor "
		    "hides it"));
	/* The name must show that the count is not of all cores. */
	return (core_types_limit(spec, types,
	    b->only_type == -1 && b->query.label == NULL, b->fault));
}

static int
resolve(const struct query *query, bool vendors, struct event_list *list,
    struct fault *fault)
{
	struct builder b = { .query = *query,
		.name = query->head,
		.only_type = -1,
		.vendors = vendors,
		.fault = fault };
	int found = 0;

	if (take_prefix(&b) == -1 || (query->slashes && take_pmu(&b) == -1))
		return (-1);
	for (int type = 0; type < arm64_host()->core_type_count && found != -1;
	     type++)
		if (b.only_type == -1 || b.only_type == type)
			found |= build_code(&b, type);
	if (found == 0 && b.name != query->head)
		return (search_unknown_event(b.name, false, fault));
	if (found == 1 && (query->flags & ENC_NOT_IDLE) != 0)
		return (query_fail(query, fault,
		    "the modifier :I (not idle) is not implemented for Arm's "
		    "counters; remove it"));
	return (found == 1 && add_row(&b, list) == -1 ? -1 : found);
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
