/* SPDX-License-Identifier: BSD-2-Clause */

/* Each of libpfm4's names must reach that event, and not one spelled alike. */

#include <stdio.h>

#include "events.h"
#include "events/libpfm_load.h"
#include "events/x86/catalogue.h"
#include "x86/model.h"

#define RUNNING 0x530000 /* the ring, interrupt and enable bits */

/* The events in which pmcd corrects the library. */
static const char *const corrected[][2] = {
	{ "snb snb_ep",
	    "L3_LAT_CACHE LAST_LEVEL_CACHE_MISSES LAST_LEVEL_CACHE_REFERENCES" },
	{ "hsw hsw_ep bdw bdw_ep", "L2_RQSTS" },
	{ "icl icx", "TOPDOWN MEM_LOAD_MISC_RETIRED" },
	{ "spr",
	    "TOPDOWN UOPS_RETIRED INT_MISC EXE ARITH MEM_TRANS_RETIRED INST_RETIRED" },
	{ "gnr",
	    "TOPDOWN UOPS_RETIRED INT_MISC MEM_TRANS_RETIRED FRONTEND_RETIRED" },
	{ "glm", "CPU_CLK_UNHALTED" },
	{ "amd64_fam17h_zen2 amd64_fam19h_zen3", "RETIRED_SSE_AVX_FLOPS" },
};

static bool
is_corrected(const char *pmu, const char *event)
{
	for (size_t i = 0; i < nitems(corrected); i++)
		if (syntax_has_word(corrected[i][0], pmu) &&
		    syntax_has_word(corrected[i][1], event))
			return (true);
	return (false);
}

static void
compare(const char *pmu)
{
	const struct libpfm_names *list = libpfm_names(pmu);
	char name[200], request[256];
	const struct lookup lookup = { use_pmu(pmu), 0, name };

	assert_true(list->count > 20);
	for (size_t i = 0; i < list->count; i++) {
		const struct libpfm_name *at = &list->names[i];
		struct x86_event event = { 0 };
		struct libpfm_code code;
		struct fault fault;

		snprintf(name, sizeof(name), "%s%s%s", at->event,
		    at->mask != NULL ? "." : "",
		    at->mask != NULL ? at->mask : "");
		snprintf(request, sizeof(request), "%s::%s", pmu, name);
		if (libpfm_encode(request, &code) != LIBPFM_OK)
			continue;
		if (libpfm_find(&lookup, &event, &fault) != 1)
			fail_msg("%s was not found", request);
		if ((event.select != (code.select & ~RUNNING) ||
			event.extra != code.extra) &&
		    !is_corrected(pmu, at->event))
			fail_msg(
			    "%s became %#jx", request, (uintmax_t)event.select);
	}
}

static void
only_the_corrections_differ(void **state)
{
	const struct x86_model *const vendors[] = { x86_intel_models,
		x86_amd_models };
	int compared = 0;

	(void)state;
	if (libpfm_names("skx")->count == 0) {
		print_message("pmcd was built without libpfm4\n");
		skip();
	}
	for (size_t v = 0; v < nitems(vendors); v++)
		for (const struct x86_model *model = vendors[v];
		     model->name != NULL; model++)
			if (model->family != 0 &&
			    libpfm_names(model->name)->count > 0) {
				compare(model->name);
				compared++;
			}
	/* libpfm4 4.13 knows this many of the rows by pmcd's names for them. */
	assert_true(compared >= 50);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_the_corrections_differ),
	};

	return (cmocka_run_group_tests(tests, NULL, NULL));
}
