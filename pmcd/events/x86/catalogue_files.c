/* SPDX-License-Identifier: BSD-2-Clause */

/* The catalogue of the core events in the vendors' own files. */

#include "events/vendor/files.h"
#include "events/x86/catalogue.h"
#include "x86/program.h"

void
files_describe_core_types(struct x86_pmu *pmu)
{
	uint32_t core_id;

	for (size_t n = 0; vendor_core_id(pmu->id, n, &core_id); n++)
		x86_describe_core_type(pmu, core_id);
}

static int
make_select(const struct x86_pmu *pmu, const struct vendor_code *code,
    uint64_t *select, struct fault *fault)
{
	bool amd = pmu->vendor == X86_AMD;
	uint64_t event = code->event, umask = code->umask;

	/* Each vendor has other meanings for the bits that the other adds. */
	if (event > (amd ? 0xfff : 0xff))
		return (fail(fault, FAULT_BAD_EVENT,
		    "EventCode is too wide for %s", pmu->title));
	if (amd && umask > 0xff)
		return (fail(fault, FAULT_BAD_EVENT, "UMask is too wide for %s",
		    pmu->title));
	/* The oldest files give a fixed counter no pseudo code. */
	if (code->fixed != -1 && (event != 0 || umask == 0)) {
		event = 0;
		umask = code->fixed + 1;
	}
	*select = (event & 0xff) | event >> 8 << 32 | (umask & 0xff) << 8 |
	    umask >> 8 << 40 | (uint64_t)code->cmask << 24 |
	    (code->edge ? SELECT_EDGE : 0) |
	    (code->invert ? SELECT_INVERT : 0) |
	    (code->any_thread ? SELECT_ANYTHREAD : 0) |
	    (code->equal ? INTEL_EQ : 0);
	return (0);
}

static int
make_event(const struct lookup *lookup, const struct vendor_code *code,
    struct x86_event *event, struct fault *fault)
{
	*event = (struct x86_event){ .extra = code->msr_value,
		.limit = code->counters,
		.from_file = true };
	/* Without its sibling, a thread has counters 4 to 7 as well. */
	if (code->counters_ht_off != 0 &&
	    (lookup->pmu->core_types[lookup->core_type].counters &
		COUNTER_BIT(7)) != 0)
		event->limit = code->counters_ht_off;
	for (size_t i = 0; i < VENDOR_MSRS_MAX && code->msrs[i] != 0; i++) {
		int n = 0;

		while (n < EXTRAS_MAX && x86_extra_msr(n) != code->msrs[i])
			n++;
		if (n == EXTRAS_MAX)
			return (fail(fault, FAULT_BAD_EVENT,
			    "it needs MSR %#x, which pmcd does not program",
			    code->msrs[i]));
		event->extras |= 1 << n;
	}
	return (make_select(lookup->pmu, code, &event->select, fault));
}

/* Takes the latest result of a search, and returns as a finder does. */
static int
take_entry(const struct lookup *lookup, const struct vendor_search *search,
    struct x86_event *event, struct fault *fault)
{
	const struct vendor_event *entry = search->event;

	if (entry->refusal != NULL)
		return (fail(fault, FAULT_BAD_EVENT, "%s", entry->refusal));
	if (make_event(lookup, &entry->code, event, fault) == -1)
		return (fail(fault, FAULT_BAD_EVENT,
		    "%s: event %zu (%.100s): %s", search->path, entry->number,
		    entry->name, fault->message));
	return (1);
}

/* The first entry that works is taken.  If none does, the first says why. */
int
files_find(
    const struct lookup *lookup, struct x86_event *event, struct fault *fault)
{
	const struct vendor_search start = { .name = lookup->name,
		.core_type = lookup->core_type };
	struct vendor_search search = start;
	struct fault ignored;

	while (vendor_next(&search) != NULL)
		if (take_entry(lookup, &search, event, &ignored) == 1 &&
		    catalogue_can_count(lookup, event))
			return (1);
	search = start;
	if (vendor_next(&search) == NULL)
		return (0);
	return (take_entry(lookup, &search, event, fault));
}

bool
files_list(const struct lookup *lookup, size_t n, catalogue_visitor *visit,
    void *argument)
{
	const struct vendor_event *event;

	if (!vendor_event_at(lookup->core_type, n, &event))
		return (false);
	if (event != NULL)
		visit(event->name, event->description, argument);
	return (true);
}
