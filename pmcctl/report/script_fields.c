/* SPDX-License-Identifier: BSD-2-Clause */

/* Parses script's -F, as perf script does. */

#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/report/script_fields.h"

#define DEFAULT_FIELDS                                              \
	(SCRIPT_COMM | SCRIPT_TID | SCRIPT_TIME | SCRIPT_PERIOD |   \
	    SCRIPT_EVENT | SCRIPT_IP | SCRIPT_SYM | SCRIPT_SYMOFF | \
	    SCRIPT_DSO)

static const struct {
	const char *name;
	unsigned field;
} names[] = {
	{ "comm", SCRIPT_COMM },
	{ "pid", SCRIPT_PID },
	{ "tid", SCRIPT_TID },
	{ "cpu", SCRIPT_CPU },
	{ "time", SCRIPT_TIME },
	{ "period", SCRIPT_PERIOD },
	{ "event", SCRIPT_EVENT },
	{ "addr", SCRIPT_ADDR },
	{ "ip", SCRIPT_IP },
	{ "sym", SCRIPT_SYM },
	{ "symoff", SCRIPT_SYMOFF },
	{ "dso", SCRIPT_DSO },
	{ "srcline", SCRIPT_SRCLINE },
	/* Common recipes name this, and perf too prints nothing for a sample.
	 */
	{ "trace", 0 },
};

static unsigned
find_field(const char *word, size_t len)
{
	for (size_t i = 0; i < nitems(names); i++)
		if (strlen(names[i].name) == len &&
		    strncmp(names[i].name, word, len) == 0)
			return (names[i].field);
	die_usage(
	    "-F has no field \"%.*s\"; the fields are comm, pid, tid, cpu, "
	    "time, period, event, addr, ip, sym, symoff, dso and srcline",
	    (int)len, word);
}

static bool
has_sign(const char *word)
{
	return (*word == '+' || *word == '-');
}

static unsigned
apply(unsigned fields, const char *list)
{
	bool changes = has_sign(list);
	const char *at = list;

	if (strchr(list, ':') != NULL)
		die_usage("perf script -F %s is not supported: all events have "
			  "the same fields, and -e prints one event's samples",
		    list);
	if (!changes)
		fields = 0;
	do {
		size_t len = strcspn(at, ",");
		unsigned field;

		if (has_sign(at) != changes)
			die_usage("-F \"%s\" must give every field a + or a -, "
				  "or none",
			    list);
		field = find_field(at + changes, len - changes);
		fields = *at == '-' ? fields & ~field : fields | field;
		at += len;
	} while (*at++ == ',');
	return (fields);
}

unsigned
script_fields(const struct words *lists, bool whole_cpus)
{
	unsigned fields = DEFAULT_FIELDS | (whole_cpus ? SCRIPT_CPU : 0);

	for (size_t i = 0; i < lists->count; i++)
		fields = apply(fields, lists->items[i]);
	return (fields);
}
