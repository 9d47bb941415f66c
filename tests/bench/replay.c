/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The daemon's code knows here only what it knows live.  It plans a table
 * ahead, sees the log when its timer or a read makes it look, and cuts into a
 * slice when it binds the next table.  Switching costs nothing for either side.
 */

#include <err.h>
#include <string.h>

#include "core/estimate.h"
#include "core/packing.h"
#include "core/scale.h"
#include "core/schedule.h"
#include "os/machine.h"
#include "replay.h"
#include "tests/unit/random.h"

#define COUNTERS 4

/* Linux rotates this often, whatever the length of the module's slices. */
#define TICK_MS 4

/* In the kernel's rotation, the spare event that shifts it. */
#define SPARE (-1)

struct event {
	unsigned column;
	uint64_t truth;	  /* in this window */
	uint64_t pending; /* in the segment that the module has not logged */
	struct raw_count module, packed, kernel, kernel_mark;
	struct estimate estimate;
	struct scale scale;
	struct count pmcd, pmcd_mark, perf, perf_mark;
};

struct trial {
	struct method method;
	uint64_t seed;
	struct event events[REPLAY_EVENTS_MAX];

	const struct code *codes[REPLAY_EVENTS_MAX];
	struct sched_group groups[REPLAY_EVENTS_MAX], *queue[REPLAY_EVENTS_MAX];
	struct sched_request requests[REPLAY_EVENTS_MAX];
	struct schedule schedule;
	struct timeline timeline;

	uint32_t table[SCHEDULE_SLICES]; /* a bit for each event that is on */
	unsigned slice, used_ms, replan_at;
	struct segment segment;

	/* The perf source. */
	struct pack_item items[REPLAY_EVENTS_MAX];
	unsigned widths[REPLAY_EVENTS_MAX];
	int order[REPLAY_EVENTS_MAX + 1]; /* of the packs and the spare */
	unsigned npacks, span_ms, shift_at;
	struct rotation rotation;
	uint64_t shift_seed;
};

static void
plan_shift(struct trial *t, unsigned now_ms)
{
	t->shift_at = now_ms +
	    packing_shift_delay(t->span_ms * NS_PER_MS, &t->shift_seed) /
		NS_PER_MS;
}

static void
begin_packs(struct trial *t)
{
	static const struct encoding any = {
		.codes = { { .valid = 1, .allowed = COUNTERS_GENERAL } }
	};
	struct pack_space space = { .core_types = 1 };

	place_init(&space.placements[0], COUNTER_BIT(COUNTERS) - 1);
	for (unsigned i = 0; i < t->method.events; i++)
		t->items[i] = (struct pack_item){ &any, 1, PACK_NONE };
	if (packing_plan(&space, t->items, t->method.events, false) == -1)
		err(1, NULL);
	for (unsigned i = 0; i < t->method.events; i++)
		if (t->widths[t->items[i].pack]++ == 0)
			t->order[t->npacks++] = t->items[i].pack;
	t->order[t->npacks] = SPARE;
	t->rotation = (struct rotation){ TICK_MS * NS_PER_MS, t->npacks };
	t->span_ms = scale_span_ns(t->rotation) / NS_PER_MS;
	t->shift_seed = t->seed;
	plan_shift(t, 0);
}

/*
 * Returns a bit for each pack that the kernel has on the counters in this
 * millisecond.  It takes the enabled groups in order until one does not fit,
 * and at a tick sends the first of them to the back.
 */
static uint32_t
run_packs(struct trial *t, unsigned now_ms)
{
	unsigned vacant = COUNTERS, first;
	uint32_t on = 0;
	bool spare;

	if (now_ms == t->shift_at + TICK_MS)
		plan_shift(t, now_ms);
	spare = now_ms >= t->shift_at;
	first = t->order[0] == SPARE && !spare;
	for (unsigned n = 0; n <= t->npacks; n++) {
		int pack = t->order[n];
		unsigned width = pack == SPARE ? spare : t->widths[pack];

		if (width > vacant)
			break;
		vacant -= width;
		on |= pack == SPARE ? 0 : 1U << pack;
	}
	if ((now_ms + 1) % TICK_MS == 0) {
		int moved = t->order[first];

		memmove(&t->order[first], &t->order[first + 1],
		    (t->npacks - first) * sizeof(t->order[0]));
		t->order[t->npacks] = moved;
	}
	return (on);
}

static void
plan_table(struct trial *t, unsigned now_ms)
{
	for (unsigned slice = 0; slice < SCHEDULE_SLICES; slice++) {
		struct assignment assignment;

		schedule_next(&t->schedule, &assignment);
		t->table[slice] = 0;
		for (size_t n = 0; n < assignment.placement.count; n++)
			t->table[slice] |= 1U << assignment.events[n];
	}
	t->slice = t->used_ms = 0;

	/* The daemon's timer is not in step with the module's. */
	t->replan_at = now_ms + SCHEDULE_PERIOD * t->method.slice_ms +
	    random_below(&t->seed, t->method.slice_ms);
}

static void
begin(struct trial *t, const struct trace *trace)
{
	static const struct code any = { .allowed = COUNTERS_GENERAL };
	bool taken[TRACE_COLUMNS_MAX] = { true };
	struct placement empty;

	t->timeline.slice_ns = (double)t->method.slice_ms * NS_PER_MS;
	for (unsigned i = 0; i < t->method.events; i++) {
		struct event *e = &t->events[i];

		while (taken[e->column])
			e->column = random_below(&t->seed, trace->columns);
		taken[e->column] = true;
		estimate_begin(&e->estimate, &t->timeline, &e->pmcd);
		t->codes[i] = &any;
		t->groups[i] =
		    (struct sched_group){ .size = 1, .events = { i } };
		t->requests[i].group = i;
	}
	t->schedule = (struct schedule){ .codes = t->codes,
		.groups = t->groups,
		.queue = t->queue,
		.ngroups = t->method.events,
		.requests = t->requests,
		.nrequests = t->method.events,
		.seed = ~t->seed };
	place_init(&empty, COUNTER_BIT(COUNTERS) - 1);
	schedule_begin(&t->schedule, &empty);
	plan_table(t, 0);
	begin_packs(t);
}

static bool
is_on(const struct trial *t, unsigned event)
{
	return ((t->table[t->slice] >> event & 1) != 0);
}

/* Estimates are only looked at later, so it may as well be observed now. */
static void
end_segment(struct trial *t, bool finished)
{
	t->segment.finished = finished;
	timeline_add(&t->timeline, t->segment);
	t->segment = (struct segment){ 0 };
	for (unsigned i = 0; i < t->method.events; i++) {
		struct event *e = &t->events[i];

		if (is_on(t, i))
			estimate_observe(
			    &e->estimate, &t->timeline, e->pending);
		e->pending = 0;
	}
}

static void
charge(struct raw_count *totals, bool on, uint64_t count)
{
	totals->enabled_ns += NS_PER_MS;
	totals->running_ns += on ? NS_PER_MS : 0;
	totals->raw += on ? count : 0;
}

static void
run_millisecond(struct trial *t, unsigned now_ms, const uint64_t *row)
{
	unsigned count = t->method.events;
	unsigned first = now_ms / TICK_MS % count;
	uint32_t packs = run_packs(t, now_ms);

	for (unsigned i = 0; i < count; i++) {
		struct event *e = &t->events[i];

		e->truth += row[e->column];
		e->pending += row[e->column];
		charge(&e->module, is_on(t, i), row[e->column]);
		charge(&e->packed, (packs >> t->items[i].pack & 1) != 0,
		    row[e->column]);
		charge(&e->kernel,
		    (i < first ? i + count : i) - first < COUNTERS,
		    row[e->column]);
	}
	t->segment.ns += NS_PER_MS;
	t->segment.reference += row[0];
	if (++t->used_ms == t->method.slice_ms) {
		end_segment(t, true);
		t->slice = (t->slice + 1) % SCHEDULE_SLICES;
		t->used_ms = 0;
	}
}

static void
replan(struct trial *t, unsigned now_ms)
{
	for (unsigned i = 0; i < t->method.events; i++)
		t->groups[i].noise = estimate_noise(&t->events[i].estimate);
	end_segment(t, false);
	schedule_resume(&t->schedule, t->slice);
	plan_table(t, now_ms);
}

static void
read_kernel(struct trial *t)
{
	for (unsigned i = 0; i < t->method.events; i++) {
		struct event *e = &t->events[i];

		scale_update(&e->scale, &e->perf, e->packed, t->rotation);
	}
}

static struct count_result
lap(struct count *mark, const struct count *now)
{
	struct count window = *mark;

	count_since(&window, now);
	*mark = *now;
	return (count_classify(&window));
}

static struct outcome
end_window(struct trial *t, struct event *e)
{
	uint64_t running_ns = e->kernel.running_ns - e->kernel_mark.running_ns;
	struct outcome outcome = { .truth = e->truth };

	estimate_report(&e->estimate, &t->timeline, &e->pmcd, e->module);
	outcome.pmcd = lap(&e->pmcd_mark, &e->pmcd);
	outcome.perf = lap(&e->perf_mark, &e->perf);
	if (running_ns > 0)
		outcome.baseline =
		    (double)(e->kernel.raw - e->kernel_mark.raw) *
		    t->method.window_ms * NS_PER_MS / (double)running_ns;
	e->kernel_mark = e->kernel;
	e->truth = 0;
	return (outcome);
}

void
replay(const struct trace *trace, struct method method, uint64_t seed,
    struct outcome *outcomes)
{
	static struct trial t;
	size_t row;

	memset(&t, 0, sizeof(t));
	t.method = method;
	t.seed = seed;
	row = random_below(&t.seed, trace->rows);
	begin(&t, trace);
	for (unsigned now = 1; now <= REPLAY_MS; now++) {
		run_millisecond(
		    &t, now - 1, &trace->counts[row * trace->columns]);
		row = (row + 1) % trace->rows;
		if (now == t.replan_at)
			replan(&t, now);
		if (now % t.span_ms == 0)
			read_kernel(&t);
		if (now % method.window_ms != 0)
			continue;
		end_segment(&t, false);
		read_kernel(&t);
		for (unsigned i = 0; i < method.events; i++)
			*outcomes++ = end_window(&t, &t.events[i]);
	}
}
