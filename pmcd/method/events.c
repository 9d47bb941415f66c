/* SPDX-License-Identifier: BSD-2-Clause */

/* The events.list method. */

#include <stdlib.h>

#include "events/period.h"
#include "access/access.h"
#include "method/events.h"
#include "method/plan.h"
#include "source/backend.h"
#include "x86/encode.h"

/*
 * A trial may set the whole PMU up and take it down again, and a catalogue has
 * a thousand events.  One answers for all that ask nothing unusual of it.
 */
static const char *
try_event(struct survey *survey, const struct encoding *encoding)
{
	const char *why;

	if (encoding->codes[0].allowed == 0 ||
	    x86_obstacle(x86_host(), encoding) != NULL ||
	    (encoding->flags & ENC_ANYTHREAD) != 0)
		return (backend_obstacle(encoding));
	if (!survey->tried && (why = backend_obstacle(encoding)) != NULL)
		strlcpy(survey->verdict, why, sizeof(survey->verdict));
	survey->tried = true;
	return (survey->verdict[0] != '\0' ? survey->verdict : NULL);
}

const char *
events_obstacle(
    struct survey *survey, const struct event_spec *listed, struct fault *fault)
{
	struct event_spec spec = *listed;

	if (spec.unsupported != NULL)
		return (spec.unsupported);
	if (access_check_event(&survey->call->conn->peer, &spec, fault) == -1)
		return (fault->message);
	if (spec.unsupported == NULL)
		return (try_event(survey, &spec.encoding));
	fault_set(fault, FAULT_UNSUPPORTED, "%s", spec.unsupported);
	free(spec.unsupported);
	return (fault->message);
}

static void
write_periods(struct buf *out, struct periods periods)
{
	buf_text(out, ",\"period\":{\"default\":");
	buf_count(out, periods.usual);
	buf_text(out, ",\"min\":");
	buf_count(out, periods.min);
	buf_text(out, ",\"max\":");
	buf_count(out, periods.max);
	buf_text(out, "}");
}

static int
write_event(const struct event_info *info, void *arg)
{
	struct survey *survey = arg;
	struct buf *out = &survey->call->result;
	struct fault fault;
	const char *why = events_obstacle(survey, info->spec, &fault);

	buf_text(out, survey->any ? "," : "");
	survey->any = true;
	buf_member(out, "{\"name\":", info->name);
	buf_member(out, ",\"alias\":", info->alias);
	buf_member(out, ",\"kind\":", info->kind);
	buf_member(out, ",\"description\":", info->description);
	buf_text(
	    out, why == NULL ? ",\"available\":true" : ",\"available\":false");
	buf_member(out, ",\"reason\":", why);
	if (info->spec->unit[0] != '\0') {
		buf_member(out, ",\"unit\":", info->spec->unit);
		buf_text(out, ",\"scale\":");
		buf_take(out, json_real(info->spec->scale));
	}
	if (period_obstacle(info->spec) == NULL)
		write_periods(out, period_limits(info->spec));
	plan_write_codes(out, &info->spec->encoding);
	buf_text(out, "}");
	return (out->failed ? -1 : 0);
}

int
events_check_pattern(struct call *call)
{
	const char *pattern = call_string(call, "pattern");

	if (pattern != NULL && strlen(pattern) > PATTERN_MAX)
		return (fail(&call->fault, FAULT_PARAMS,
		    "\"pattern\" may be at most %d bytes long", PATTERN_MAX));
	return (0);
}

int
method_events_list(struct call *call)
{
	const char *pattern = call_string(call, "pattern");
	struct survey survey = { .call = call };
	unsigned shortages = fault_shortages();

	if (events_check_pattern(call) == -1)
		return (-1);
	buf_text(&call->result, "{\"events\":[");
	if (event_foreach(pattern,
		access_has(&call->conn->peer, RIGHT_TRACEPOINTS), write_event,
		&survey) == -1)
		call->result.failed = true;
	backend_relax();
	buf_text(&call->result, "]");
	plan_write_warnings(&call->result);
	buf_text(&call->result, "}");
	return (fault_since(shortages, &call->fault));
}
