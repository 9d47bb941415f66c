/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Decides which of a session's events deserve more counter time.  An event's
 * claim grows with its influence on the metrics that are over their thresholds,
 * and most with that on the path to the largest of them.
 */

#include <event2/event.h>
#include <math.h>
#include <stdlib.h>

#include "base/config.h"
#include "core/schedule.h"
#include "session/focus.h"
#include "session/metric_values.h"

#define OFF_PATH 0.3 /* the weight of a branch beside the path */
#define NUDGE 16     /* a count is raised by one part in so many */

/* Error falls as time rises, so the best share is less than proportional. */
#define INFLUENCE_POWER 0.7

struct focus {
	struct event *timer;
	struct job job;
};

static double
value_of(const struct window *window, unsigned m)
{
	const struct client_session *cs = window->session->owner;
	struct metric_value value =
	    window_metric(window, &cs->metrics.items[m]);

	return (value.state <= COUNT_PARTIAL ? value.range.value : NAN);
}

/*
 * Adds to each event's group the square of how far the metric moves with the
 * event's count.  The window is on the reading, which is left as it was.
 */
static void
add_influences(const struct client_session *cs, const struct window *window,
    struct reading *reading, unsigned m, double weight)
{
	unsigned rows[STEPS_MAX];
	size_t nrows = metric_rows(&cs->metrics.items[m], rows);
	double before = value_of(window, m), change;

	for (size_t i = 0; i < nrows; i++) {
		struct count *count = &reading->counts[rows[i]], kept = *count;
		struct group_ref *ref = cs->session->rows[rows[i]].ref;

		count->value += count->value / NUDGE;
		count->raw += count->raw / NUDGE;
		change = weight * (value_of(window, m) - before);
		*count = kept;
		if (ref != NULL && isfinite(change))
			ref->focus += change * change;
	}
}

/* Returns the largest child that is over its threshold, or -1. */
static int
largest_child(const struct metric_list *list, const double *over, int parent)
{
	int largest = -1;

	for (int m = 0; m < (int)list->count; m++)
		if (list->items[m].parent == parent && over[m] > 0 &&
		    (largest == -1 || over[m] > over[largest]))
			largest = m;
	return (largest);
}

static void
weigh(const struct client_session *cs, struct reading *reading)
{
	const struct metric_list *list = &cs->metrics;
	struct window window = { .session = cs->session, .reading = reading };
	double over[METRIC_LIST_MAX]; /* the value, or 0 if it is not over */

	for (unsigned m = 0; m < list->count; m++)
		over[m] = window_metric_is_over(&window, list, m) == 1 ?
		    value_of(&window, m) :
		    0;
	for (int m = -1; (m = largest_child(list, over, m)) != -1;) {
		add_influences(cs, &window, reading, (unsigned)m, 1);
		over[m] = 0;
	}
	for (unsigned m = 0; m < list->count; m++)
		if (over[m] > 0)
			add_influences(cs, &window, reading, m, OFF_PATH);
}

static void
refocus(void *arg)
{
	struct client_session *cs = arg;
	struct session *session = cs->session;
	struct reading *reading;
	bool followed = false;

	for (unsigned i = 0; i < session->nrefs; i++) {
		session->refs[i].focus = 0;
		followed |= session->refs[i].group->source->follows_focus;
	}
	if (!followed || !session->running ||
	    (reading = reading_take(cs, 1)) == NULL)
		return;
	weigh(cs, reading);
	free(reading);
	for (unsigned i = 0; i < session->nrefs; i++)
		session->refs[i].focus =
		    pow(session->refs[i].focus, INFLUENCE_POWER / 2);
}

static void
on_timer(int fd, short what, void *arg)
{
	struct client_session *cs = arg;

	(void)fd, (void)what;
	job_queue(&cs->focus->job, cs->user);
}

/* Twice for each table, so that the next is planned from recent counts. */
static struct timeval
interval(void)
{
	uint64_t ms = config.slice_ms * SCHEDULE_PERIOD / 2;

	return ((struct timeval){
	    (time_t)(ms / 1000), (suseconds_t)(ms % 1000 * 1000) });
}

int
focus_begin(
    struct client_session *cs, struct event_base *base, struct fault *fault)
{
	struct timeval period = interval();
	struct focus *focus;

	if (cs->focus != NULL)
		return (0);
	if ((focus = cs->focus = calloc(1, sizeof(*focus))) == NULL)
		return (fail_memory(fault));
	focus->job = (struct job){ .run = refocus, .arg = cs };
	focus->timer = event_new(base, -1, EV_PERSIST, on_timer, cs);
	if (focus->timer != NULL && event_add(focus->timer, &period) == 0)
		return (0);
	focus_end(cs);
	return (fail_memory(fault));
}

void
focus_end(struct client_session *cs)
{
	if (cs->focus == NULL)
		return;
	job_cancel(&cs->focus->job);
	if (cs->focus->timer != NULL)
		event_free(cs->focus->timer);
	free(cs->focus);
	cs->focus = NULL;
}
