/* SPDX-License-Identifier: BSD-2-Clause */

/* Knows the hardware and cache events that mean the same on every CPU. */

#include <stdio.h>
#include <string.h>

#include "events/resolver.h"
#include "proto/value.h"

#define SPELLINGS 6

/*
 * In these tables a row's index is its number in the kernel's ABI.  The first
 * spelling is the one that is listed; the others are perf's, then pmc(3)'s and
 * PAPI's.
 */
struct row {
	const char *description;
	const char *names[SPELLINGS];
};

static const struct row hardware[] = {
	{ "Core clock cycles",
	    { "cycles", "cpu-cycles", "unhalted-cycles", "unhalted-core-cycles",
		"PAPI_TOT_CYC" } },
	{ "Instructions retired", { "instructions", NULL, "PAPI_TOT_INS" } },
	{ "Accesses to the last-level cache (L2 on AMD and P6, L1 on Arm)",
	    { "cache-references", NULL, "llc-reference" } },
	{ "Misses in the last-level cache (L2 on AMD and P6, L1 on Arm)",
	    { "cache-misses", NULL, "llc-misses" } },
	{ "Branch instructions retired",
	    { "branches", "branch-instructions", "branch-instruction-retired",
		"PAPI_BR_INS" } },
	{ "Mispredicted branches retired",
	    { "branch-misses", NULL, "branch-mispredicts",
		"branch-misses-retired", "PAPI_BR_MSP" } },
	{ "Cycles of the bus or crystal clock", { "bus-cycles" } },
	{ "Cycles in which the front end delivered nothing",
	    { "stalled-cycles-frontend", "idle-cycles-frontend" } },
	{ "Cycles in which the back end was stalled",
	    { "stalled-cycles-backend", "idle-cycles-backend" } },
	{ "Unhalted cycles at the reference frequency",
	    { "ref-cycles", NULL, "PAPI_REF_CYC" } },
};

static const struct row caches[] = {
	{ "level 1 data cache",
	    { "L1-dcache", "l1-d", "l1d", "L1-data", "dc" } },
	{ "level 1 instruction cache",
	    { "L1-icache", "l1-i", "l1i", "L1-instruction", "ic" } },
	{ "last-level cache", { "LLC" } },
	{ "data TLB", { "dTLB", "d-tlb", "Data-TLB" } },
	{ "instruction TLB", { "iTLB", "i-tlb", "Instruction-TLB" } },
	{ "branch predictor", { "branch", "bpu", "btb", "bpc" } },
	{ "local memory node", { "node" } },
};

static const struct row operations[] = {
	{ "Loads", { "loads", "load", "read" } },
	{ "Stores", { "stores", "store", "write" } },
	{ "Prefetches",
	    { "prefetches", "prefetch", "speculative-read",
		"speculative-load" } },
};

static const struct row results[] = {
	{ "reach", { "refs", "Reference", "ops", "access" } },
	{ "miss", { "misses", "miss" } },
};

/* For each cache, a bit is set for each operation that applies to it. */
static const unsigned possible[nitems(caches)] = { 7, 5, 7, 7, 1, 1, 7 };

/* Steps over a row's name and the dash after it.  Returns the row, or -1. */
static int
take(const char **text, const struct row *rows, size_t count)
{
	for (size_t i = 0; i < count * SPELLINGS; i++) {
		const char *name = rows[i / SPELLINGS].names[i % SPELLINGS];
		const char *rest;

		if (name == NULL || (rest = syntax_after(*text, name)) == NULL)
			continue;
		*text = rest;
		return (i / SPELLINGS);
	}
	return (-1);
}

static bool
find_cache(const char *name, uint64_t *config)
{
	int cache = take(&name, caches, nitems(caches)), operation, result;

	if (cache == -1)
		return (false);
	operation = take(&name, operations, nitems(operations));
	result = take(&name, results, nitems(results));
	if (*name != '\0' || (operation == -1 && result == -1))
		return (false);
	if (operation == -1)
		operation = 0;
	*config = cache | operation << 8 | (result == 1) << 16;
	return ((possible[cache] >> operation & 1) != 0);
}

bool
generic_find(const char *name, bool loosely, uint32_t *type, uint64_t *config)
{
	for (size_t i = 0; i < nitems(hardware) * SPELLINGS; i++) {
		const char *known =
		    hardware[i / SPELLINGS].names[i % SPELLINGS];

		if (known != NULL && syntax_same(known, name)) {
			*type = TYPE_HARDWARE;
			*config = i / SPELLINGS;
			return (true);
		}
	}
	*type = TYPE_CACHE;
	return ((loosely || strpbrk(name, "._") == NULL) &&
	    find_cache(name, config));
}

static void
list_cache(size_t cache, event_visitor *visit, void *argument)
{
	char name[64], description[96];
	const struct event_info info = {
		.name = name, .kind = "cache", .description = description
	};

	for (size_t i = 0; i < nitems(operations) * 2; i++) {
		const struct row *operation = &operations[i / 2];
		size_t miss = i % 2;

		if ((possible[cache] >> i / 2 & 1) == 0)
			continue;
		snprintf(name, sizeof(name), "%s-%s%s", caches[cache].names[0],
		    operation->names[miss], miss ? "-misses" : "");
		snprintf(description, sizeof(description), "%s that %s the %s",
		    operation->description, results[miss].description,
		    caches[cache].description);
		visit(&info, argument);
	}
}

void
generic_list(event_visitor *visit, void *argument)
{
	for (size_t i = 0; i < nitems(hardware); i++) {
		const struct event_info info = { .name = hardware[i].names[0],
			.alias = hardware[i].names[1],
			.kind = "hardware",
			.description = hardware[i].description };

		visit(&info, argument);
	}
	for (size_t i = 0; i < nitems(caches); i++)
		list_cache(i, visit, argument);
}
