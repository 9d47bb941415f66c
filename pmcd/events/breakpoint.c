/* SPDX-License-Identifier: BSD-2-Clause */

/* Resolves mem:address[/length][:access], which a debug register counts. */

#include <string.h>

#include "arch/pmu.h"
#include "events/resolver.h"

enum {
	ACCESS_READ = 1,
	ACCESS_WRITE = 2,
	ACCESS_EXECUTE = 4
};

/* Returns 0 if the text is not a kind of access that can be watched. */
static uint64_t
parse_access(const char *text)
{
	if (strcmp(text, "rw") == 0 || strcmp(text, "wr") == 0)
		return (ACCESS_READ | ACCESS_WRITE);
	if (strcmp(text, "r") == 0)
		return (ACCESS_READ);
	if (strcmp(text, "w") == 0)
		return (ACCESS_WRITE);
	return (strcmp(text, "x") == 0 ? ACCESS_EXECUTE : 0);
}

int
breakpoint_resolve(
    const struct query *query, struct event_list *list, struct fault *fault)
{
	struct code code = { .valid = 1, .type = TYPE_BREAKPOINT };
	char place[EVENT_TEXT_MAX], *rest = place;
	uint64_t *address = &code.config[1], *length = &code.config[2];
	struct event_spec *spec;

	if (strcmp(query->head, "mem") != 0 || query->mask_count == 0 ||
	    query->prefix != NULL)
		return (0);
	strlcpy(place, query->masks[0], sizeof(place));
	code.bp_type =
	    parse_access(query->mask_count > 1 ? query->masks[1] : "rw");
	*length = code.bp_type == ACCESS_EXECUTE ? sizeof(long) : 4;
	if (query->mask_count > 2 || query->term_count > 0 ||
	    code.bp_type == 0 || !syntax_number(strsep(&rest, "/"), address) ||
	    (rest != NULL && !syntax_number(rest, length)) || *length == 0 ||
	    *length > 8 || (*length & (*length - 1)) != 0)
		return (query_fail(query, fault,
		    "a breakpoint is mem:ADDRESS[/LENGTH][:ACCESS], with a "
		    "length of 1, 2, 4 or 8 and an access of r, w, rw or x"));
	if (code.bp_type == ACCESS_EXECUTE ? *length != sizeof(long) :
					     *address % *length != 0)
		return (query_fail(query, fault,
		    "a breakpoint's address must be a multiple of its length, which is 4 unless given; with x, give no length"));
	if ((spec = query_add(query, list, NULL, fault)) == NULL)
		return (-1);
	spec->encoding.class = EVENT_PMU;
	spec->encoding.codes[0] = code;
	strlcpy(spec->pmu, "breakpoint", sizeof(spec->pmu));
	if (code.bp_type == ACCESS_READ && !arch.watches_reads &&
	    query_unsupported(
		spec, fault, "x86 cannot watch for reads alone; use rw") == -1)
		return (-1);
	return (1);
}
