/* SPDX-License-Identifier: BSD-2-Clause */

/* Handles the events that only some of a machine's core types count. */

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "arch/pmu.h"
#include "events/core_types.h"

static core_types_probe *probe;

void
core_types_set_probe(core_types_probe *function)
{
	probe = function;
}

void
core_types_drop_absent(struct encoding *encoding)
{
	unsigned types = encoding_core_types(encoding), absent = 0;

	if (probe == NULL || (types & (types - 1)) == 0)
		return;
	for (int type = 0; type < CORE_TYPES_MAX; type++) {
		struct encoding alone = { .class = EVENT_CORE,
			.flags = ENC_USER };

		alone.codes[type] = encoding->codes[type];
		if ((alone.codes[type].traits & CODE_UNKNOWN) != 0 &&
		    probe(&alone) != NULL)
			absent |= 1U << type;
	}
	for (int type = 0; type < CORE_TYPES_MAX && absent != types; type++)
		if ((absent >> type & 1) != 0)
			encoding->codes[type] = (struct code){ 0 };
}

int
core_types_limit(
    struct event_spec *spec, unsigned types, bool rename, struct fault *fault)
{
	char pmus[96] = "", *name;

	assert(types != 0);
	if (types == (1U << arch.core_type_count()) - 1)
		return (0);
	free(spec->cpus);
	if ((spec->cpus = calloc(1, sizeof(*spec->cpus))) == NULL)
		return (fail_memory(fault));
	for (int type = 0; type < arch.core_type_count(); type++) {
		struct core_type core = arch.core_type(type);

		if ((types >> type & 1) == 0) {
			spec->encoding.codes[type] = (struct code){ 0 };
			continue;
		}
		cpus_add_all(spec->cpus, core.cpus);
		strlcat(pmus, pmus[0] != '\0' ? "+" : "", sizeof(pmus));
		strlcat(pmus, core.name, sizeof(pmus));
	}
	if (!rename)
		return (0);
	if (asprintf(&name, "%s/%s/", pmus, spec->name) == -1)
		return (fail_memory(fault));
	free(spec->name);
	spec->name = name;
	return (0);
}
