/* SPDX-License-Identifier: BSD-2-Clause */

/* The events.plan method, and the parts of it that events.list shares. */

#include <inttypes.h>
#include <stdio.h>

#include "events/x86/preview.h"
#include "method/metrics.h"
#include "method/plan.h"
#include "x86/encode.h"
#include "x86/program.h"

static json_t *
hex(uint64_t value)
{
	return (json_sprintf("0x%" PRIx64, value));
}

static json_t *
counter_name(int counter)
{
	char name[COUNTER_LIST_MAX];

	return (json_string(x86_counter_list(COUNTER_BIT(counter), name)));
}

/* Writes the members select, extra and allowed. */
static void
write_code(
    struct buf *out, const struct encoding *encoding, int kind, int extra)
{
	const struct code *code = &encoding->codes[kind];
	bool known =
	    encoding->class == EVENT_CORE && (code->traits & CODE_UNKNOWN) == 0;

	buf_text(out, "\"select\":");
	buf_take(out,
	    known ? hex(x86_select(x86_host(), kind, encoding, extra)) :
		    json_null());
	buf_text(out, ",\"extra\":");
	buf_take(out, code->extra != 0 ? hex(code->extra) : json_null());
	buf_text(out, ",\"allowed\":[");
	for (uint64_t set = code->allowed; set != 0; set &= set - 1) {
		buf_text(out, set != code->allowed ? "," : "");
		buf_take(out, counter_name(__builtin_ctzll(set)));
	}
	buf_text(out, "]");
	if (encoding->class == EVENT_CORE && x86_host()->core_type_count > 1) {
		buf_text(out, ",\"core\":");
		buf_string(out, x86_host()->core_types[kind].name);
	}
}

void
plan_write_codes(struct buf *out, const struct encoding *encoding)
{
	bool any = false;

	for (int kind = 0; kind < KINDS_MAX; kind++) {
		const struct code *code = &encoding->codes[kind];

		if (encoding->class != EVENT_CORE || code->valid == 0 ||
		    (code->traits & CODE_UNKNOWN) != 0)
			continue;
		buf_text(out, any ? ",{" : ",\"codes\":[{");
		write_code(out, encoding, kind, -1);
		buf_text(out, "}");
		any = true;
	}
	buf_text(out, any ? "]" : "");
}

void
plan_write_warnings(struct buf *out)
{
	size_t n;

	for (n = 0; event_problem(n) != NULL; n++) {
		buf_text(out, n == 0 ? ",\"warnings\":[" : ",");
		buf_string(out, event_problem(n));
	}
	buf_text(out, n > 0 ? "]" : "");
}

/* What a reader would not guess from the rest of the row, or NULL. */
static const char *
note(const struct encoding *encoding, int kind)
{
	const struct code *code = &encoding->codes[kind];

	if (encoding->class != EVENT_CORE)
		return ("it needs no counter of the core");
	if (code->allowed == 0)
		return (x86_obstacle(x86_host(), encoding));
	if ((code->traits & CODE_PAIR) != 0)
		return ("it takes the next counter too");
	if ((code->traits & CODE_PACKAGE) != 0)
		return ("it counts for the whole package");
	return (NULL);
}

static void
write_row(struct buf *out, const struct event_spec *spec, int kind,
    const struct preview_assignment *seat)
{
	const char *remark = note(&spec->encoding, kind);

	buf_text(out, "{\"event\":");
	buf_string(out, spec->name);
	buf_text(out, ",");
	write_code(out, &spec->encoding, kind, seat->extra);
	buf_text(out, ",\"counter\":");
	buf_take(out,
	    seat->counter != -1 ? counter_name(seat->counter) : json_null());
	if (seat->extra != -1) {
		buf_text(out, ",\"extra_msr\":");
		buf_take(out, hex(x86_extra_msr(seat->extra)));
	}
	buf_text(out, seat->multiplexed ? ",\"multiplexed\":true" : "");
	if (remark != NULL) {
		buf_text(out, ",\"note\":");
		buf_string(out, remark);
	}
	buf_text(out, "}");
}

static void
write_pmu(struct buf *out, const struct x86_pmu *pmu)
{
	buf_text(out, ",\"pmu\":");
	buf_take(out,
	    json_pack("{ssssss}", "name", pmu->name, "title", pmu->title, "id",
		pmu->id));
}

static int
plan(struct call *call, struct event_list *list, struct metric_list *metrics)
{
	static struct preview_assignment seats[KINDS_MAX][EVENT_LIST_MAX];
	const struct x86_pmu *pmu = x86_host();
	struct buf *out = &call->result;
	const char *comma = "";

	if (call_events(call, list) == -1 ||
	    metrics_take(call, metrics, list, false) == -1)
		return (-1);
	for (int kind = 0; kind < pmu->core_type_count; kind++)
		if (preview_assign(
			pmu, kind, list, seats[kind], &call->fault) == -1)
			return (-1);
	buf_text(out, "{\"events\":[");
	for (size_t i = 0; i < list->count; i++)
		for (int kind = 0; kind < pmu->core_type_count; kind++) {
			const struct event_spec *spec = &list->specs[i];

			if (spec->encoding.class == EVENT_CORE ?
				spec->encoding.codes[kind].valid == 0 :
				kind > 0)
				continue;
			buf_text(out, comma);
			write_row(out, spec, kind, &seats[kind][i]);
			comma = ",";
		}
	buf_text(out, "]");
	metrics_write_plan(out, metrics, list);
	write_pmu(out, pmu);
	plan_write_warnings(out);
	buf_text(out, "}");
	return (0);
}

int
method_events_plan(struct call *call)
{
	const struct x86_pmu *host = x86_host();
	const char *name = call_string(call, "pmu");
	struct event_list list = { 0 };
	struct metric_list metrics = { 0 };
	struct x86_pmu other;
	int result;

	if (name != NULL && x86_describe(&other, name, &call->fault) == -1)
		return (-1);
	/* Nothing else runs before the real host is back. */
	x86_set_host(name != NULL ? &other : host);
	result = plan(call, &list, &metrics);
	x86_set_host(host);
	metric_list_free(&metrics);
	event_list_free(&list);
	return (result);
}
