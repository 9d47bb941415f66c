/* SPDX-License-Identifier: BSD-2-Clause */

#include <string.h>

#include "events/format.h"
#include "events/select.h"
#include "proto/value.h"

static const struct row {
	const char *key;
	struct field field;
	bool intel;	 /* only Intel has it */
	uint32_t extras; /* the register that it is for */
} rows[] = {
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

static const struct row *
find_row(const char *key)
{
	for (size_t i = 0; i < nitems(rows); i++)
		if (strcmp(rows[i].key, key) == 0)
			return (&rows[i]);
	return (NULL);
}

bool
select_is_term(const char *key)
{
	return (find_row(key) != NULL);
}

int
select_apply(const struct query *query, const struct term *term,
    const struct x86_pmu *pmu, int kind, struct x86_event *event,
    struct fault *fault)
{
	const struct row *row = find_row(term->key);
	uint64_t config[3] = { event->select, event->extra };
	struct field field;

	if (row == NULL)
		return (query_fail(query, fault,
		    "the core PMU has no term \"%.40s\"; it has event umask edge "
		    "inv cmask config%s",
		    term->key,
		    pmu->vendor == X86_AMD ?
			"" :
			" any in_tx in_tx_cp offcore_rsp ldlat frontend"));
	if (row->intel && pmu->vendor == X86_AMD && term->value != 0)
		return (query_fail(query, fault,
		    "only Intel's CPUs have the term %s; remove it", row->key));
	if (row->intel && pmu->vendor == X86_AMD)
		return (0);
	field = row->field;
	if (field.mask == SELECT_EVENT && pmu->vendor == X86_AMD)
		field.mask |= AMD_EVENT_HIGH;
	if (field.mask == SELECT_UMASK && pmu->vendor == X86_INTEL)
		field.mask |= pmu->core_types[kind].select_bits & INTEL_UMASK2;
	if (format_put(query, term, field, config, fault) == -1)
		return (-1);
	/* What a file said of one event does not hold for another. */
	if (((config[0] ^ event->select) & SELECT_CODE) != 0 ||
	    (row->extras != 0 && (row->extras & event->extras) == 0)) {
		event->vouched = false;
		event->limit = 0;
	}
	if (row->extras != 0 && !event->vouched)
		event->extras = row->extras;
	event->select = config[0];
	event->extra = config[1];
	return (0);
}

void
select_unpack(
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
