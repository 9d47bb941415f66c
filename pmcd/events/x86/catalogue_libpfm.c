/* SPDX-License-Identifier: BSD-2-Clause */

/* The catalogue of libpfm4's names, with its wrong encodings corrected. */

#include <stdio.h>
#include <string.h>

#include "events/libpfm_load.h"
#include "events/x86/catalogue.h"
#include "proto/value.h"
#include "x86/model.h"

#define SELECT_RUN \
	(SELECT_USER | SELECT_KERNEL | SELECT_INTERRUPT | SELECT_ENABLE)
#define REQUEST_MAX (2 * EVENT_TEXT_MAX)

#define HSW_BDW "hsw hsw_ep bdw bdw_ep"
#define SPR_ADL_GNR "spr adl_glc gnr"

/*
 * These are the vendor's encodings, where libpfm4 4.13, or the later snapshot
 * in Debian 13, has others.
 */
static const struct correction {
	const char *pmus, *event, *mask;
	uint64_t select, extra;
} corrections[] = {
	{ "icl icx " SPR_ADL_GNR, "TOPDOWN", "BACKEND_BOUND_SLOTS", 0x02a4, 0 },
	{ "icl icx spr adl_glc", "TOPDOWN", "BR_MISPREDICT_SLOTS", 0x08a4, 0 },
	{ SPR_ADL_GNR, "TOPDOWN", "BAD_SPEC_SLOTS", 0x04a4, 0 },
	{ "spr adl_glc", "TOPDOWN", "MEMORY_BOUND_SLOTS", 0x10a4, 0 },
	{ "icl icx", "MEM_LOAD_MISC_RETIRED", "UC", 0x04d4, 0 },
	{ SPR_ADL_GNR, "UOPS_RETIRED", "MS", 0x04c2, 0x8 },
	{ SPR_ADL_GNR, "INT_MISC", "UNKNOWN_BRANCH_CYCLES", 0x40ad, 0x7 },
	{ "spr", "EXE", "AMX_BUSY", 0x02b7, 0 },
	{ "spr", "ARITH", "IDIV_ACTIVE", 0x010008b0, 0 },
	{ "spr", "ARITH", "INT_DIVIDER_ACTIVE", 0x010008b0, 0 },
	{ SPR_ADL_GNR, "MEM_TRANS_RETIRED", "STORE_SAMPLE", 0x02cd, 0 },
	{ "gnr", "FRONTEND_RETIRED", "MISP_ANT", 0x02c6, 0x9 },
	{ "adl_glc", "INST_RETIRED", "PREC_DIST", 0x0100, 0 },
	{ "adl_glc", "CPU_CLK_UNHALTED", "DISTRIBUTED", 0x02ec, 0 },
	{ "adl_glc", "CPU_CLK_UNHALTED", "C01", 0x10ec, 0 },
	{ "adl_glc", "CPU_CLK_UNHALTED", "C02", 0x20ec, 0 },
	{ "adl_glc", "CPU_CLK_UNHALTED", "C0_WAIT", 0x70ec, 0 },
	{ "adl_glc", "CPU_CLK_UNHALTED", "PAUSE", 0x40ec, 0 },
	{ "adl_glc", "CPU_CLK_UNHALTED", "PAUSE_INST", 0x010440ec, 0 },
	{ HSW_BDW, "L2_RQSTS", "DEMAND_DATA_RD_HIT", 0xc124, 0 },
	{ HSW_BDW, "L2_RQSTS", "DEMAND_RFO_HIT", 0xc224, 0 },
	{ HSW_BDW, "L2_RQSTS", "RFO_HIT", 0xc224, 0 },
	{ HSW_BDW, "L2_RQSTS", "CODE_RD_HIT", 0xc424, 0 },
	{ HSW_BDW, "L2_RQSTS", "PF_HIT", 0xd024, 0 },
	{ HSW_BDW, "L2_RQSTS", "PF_MISS", 0x3024, 0 },
	{ "snb snb_ep", "L3_LAT_CACHE", "MISS", 0x412e, 0 },
	{ "snb snb_ep", "L3_LAT_CACHE", "REFERENCE", 0x4f2e, 0 },
	{ "glm", "CPU_CLK_UNHALTED", "CORE_P", 0x003c, 0 },
	{ "spr", "INST_RETIRED", "ANY", 0x0100, 0 },
	{ "amd64_fam17h_zen2 amd64_fam19h_zen3", "RETIRED_SSE_AVX_FLOPS", "ANY",
	    0xff03, 0 },
};

/*
 * Steps over the longest name that starts the text, and returns it: that of an
 * event or, given an event, that of one of its unit masks.
 */
static const struct libpfm_name *
take_name(const struct libpfm_names *list, const struct libpfm_name *event,
    const char **text)
{
	const struct libpfm_name *best = NULL, *end = list->names + list->count;
	const char *start = *text;

	for (const struct libpfm_name *at = event != NULL ? event + 1 :
							    list->names;
	     at < end && (event == NULL || at->mask != NULL); at++) {
		const char *rest;

		if (event == NULL && at->mask != NULL)
			continue;
		rest =
		    syntax_after(start, event != NULL ? at->mask : at->event);
		/* UOPS_DISPATCHED.PORT_1 is not UOPS_DISPATCHED_PORT.1. */
		if (rest != NULL && event == NULL &&
		    memchr(start, '.', strlen(at->event)) != NULL)
			continue;
		if (rest != NULL && (best == NULL || rest > *text)) {
			best = at;
			*text = rest;
		}
	}
	return (best);
}

/* Follows an alias that has no unit masks to the event that has them. */
static const struct libpfm_name *
follow(const struct libpfm_names *list, const struct libpfm_name *event)
{
	const char *name = event->same_as;
	const struct libpfm_name *other;

	if (name == NULL ||
	    (event + 1 < list->names + list->count && event[1].mask != NULL))
		return (event);
	other = take_name(list, NULL, &name);
	return (other != NULL ? other : event);
}

/* Respells a name as libpfm4 does, checking each part.  Returns as a finder. */
static int
make_request(const char *pmu, const char *name, char request[REQUEST_MAX],
    struct fault *fault)
{
	const struct libpfm_names *list = libpfm_names(pmu);
	const struct libpfm_name *event, *mask;
	const char *rest = name;
	uint64_t number;

	if (list->count == 0 || (event = take_name(list, NULL, &rest)) == NULL)
		return (0);
	if (*rest != '\0')
		event = follow(list, event);
	snprintf(request, REQUEST_MAX, "%s::%s", pmu, event->event);
	if (strncasecmp(rest, "0x", 2) == 0 && syntax_number(rest, &number)) {
		if (number > 0xff &&
		    strstr(event->event, "OFFCORE_RESP") == NULL)
			return (fail(fault, FAULT_BAD_EVENT,
			    "the unit mask is too wide for its 8-bit field"));
		snprintf(request, REQUEST_MAX, "%s::%s:%#jx", pmu, event->event,
		    (uintmax_t)number);
		return (1);
	}
	while (*rest != '\0') {
		const char *start = rest;

		/* The mask A_B of a newer manual is not the masks A and B. */
		if ((mask = take_name(list, event, &rest)) == NULL ||
		    (*rest != '\0' && rest[-1] != '.'))
			return (fail(fault, FAULT_UNKNOWN_EVENT,
			    "%s has no unit mask \"%.60s\"", event->event,
			    start));
		strlcat(request, ":", REQUEST_MAX);
		strlcat(request, mask->mask, REQUEST_MAX);
	}
	return (1);
}

/* Applies a correction.  The text is libpfm4's, and has the default masks. */
static int
correct(
    const char *pmu, char *text, struct x86_event *event, struct fault *fault)
{
	const struct correction *found = NULL;
	const char *name, *word;
	int masks = 0;

	text += strlen(pmu) + strlen("::");
	name = strsep(&text, ":");
	while (
	    (word = strsep(&text, ":")) != NULL && strchr(word, '=') == NULL) {
		masks++;
		for (size_t i = 0; i < nitems(corrections); i++)
			if (strcmp(corrections[i].mask, word) == 0 &&
			    strcmp(corrections[i].event, name) == 0 &&
			    syntax_has_word(corrections[i].pmus, pmu))
				found = &corrections[i];
	}
	if (found == NULL)
		return (1);
	if (masks > 1)
		return (fail(fault, FAULT_BAD_EVENT,
		    "the unit mask %s does not combine with others; count it "
		    "as an event of its own",
		    found->mask));
	event->select = found->select;
	event->extra = found->extra;
	return (1);
}

static int
find_in(const char *pmu, const char *name, struct x86_event *event,
    struct fault *fault)
{
	char request[REQUEST_MAX];
	struct libpfm_code code;
	int found = make_request(pmu, name, request, fault);

	if (found != 1)
		return (found);
	switch (libpfm_encode(request, &code)) {
	case LIBPFM_OK:
		event->select = code.select & ~SELECT_RUN;
		event->extra = code.extra;
		return (correct(pmu, code.text, event, fault));
	case LIBPFM_NEEDS_MASK:
		return (fail(fault, FAULT_BAD_EVENT,
		    "it needs a unit mask; \"pmcctl events %.*s\" lists them",
		    (int)strcspn(name, "."), name));
	case LIBPFM_CONFLICT:
		return (fail(fault, FAULT_BAD_EVENT,
		    "these unit masks do not combine; count each as an event "
		    "of its own"));
	default:
		return (fail(
		    fault, FAULT_BAD_EVENT, "libpfm4 says: %.200s", code.text));
	}
}

/* Fails if only a later revision of this model has the name. */
static int
check_revisions(const struct lookup *lookup, struct fault *fault)
{
	const struct x86_model *model = lookup->pmu->model;
	char request[REQUEST_MAX];
	struct fault ignored;

	while ((model++->flags & MODEL_REVISED) != 0)
		if (make_request(
			model->name, lookup->name, request, &ignored) == 1)
			return (fail(fault, FAULT_BAD_EVENT,
			    "it needs %s or later, and this is %s",
			    model->title, lookup->pmu->title));
	return (0);
}

int
libpfm_find(
    const struct lookup *lookup, struct x86_event *event, struct fault *fault)
{
	const struct x86_pmu *pmu = lookup->pmu;
	const char *name = libpfm_pmu(pmu, lookup->core_type);
	int found;

	if (name == NULL)
		return (0);
	found = find_in(name, lookup->name, event, fault);
	if (found == 0 && x86_has_uncore(pmu)) {
		event->uncore = true;
		return (
		    find_in(pmu->model->uncore, lookup->name, event, fault));
	}
	if ((found == 0 ||
		(found == -1 && fault->kind == FAULT_UNKNOWN_EVENT)) &&
	    check_revisions(lookup, fault) == -1)
		return (-1);
	return (found);
}

/* An event that has unit masks is listed once with each. */
static void
list_name(const struct libpfm_names *list, size_t n, catalogue_visitor *visit,
    void *argument)
{
	const struct libpfm_name *at = &list->names[n], *event = at;
	char name[EVENT_TEXT_MAX], description[2048];

	if (at->mask == NULL) {
		if (at->same_as == NULL &&
		    (n + 1 == list->count || at[1].mask == NULL))
			visit(at->event, at->description, argument);
		return;
	}
	while (event->mask != NULL)
		event--;
	snprintf(name, sizeof(name), "%s.%s", at->event, at->mask);
	snprintf(description, sizeof(description), "%s (%s)", at->description,
	    event->description);
	visit(name, description, argument);
}

bool
libpfm_list(const struct lookup *lookup, size_t n, catalogue_visitor *visit,
    void *argument)
{
	const struct x86_pmu *pmu = lookup->pmu;
	const char *name = libpfm_pmu(pmu, lookup->core_type);
	const struct libpfm_names *list;

	if (name == NULL)
		return (false);
	list = libpfm_names(name);
	if (n >= list->count && x86_has_uncore(pmu)) {
		n -= list->count;
		list = libpfm_names(pmu->model->uncore);
	}
	if (n >= list->count)
		return (false);
	list_name(list, n, visit, argument);
	return (true);
}
