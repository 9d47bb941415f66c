/* SPDX-License-Identifier: BSD-2-Clause */

/* Evaluates a session's metrics on the counts of a reading. */

#include <math.h>

#include "session/metric_values.h"

struct count
window_count(const struct window *window, unsigned r)
{
	size_t index = (size_t)r * window->reading->width + window->column;
	struct count count = window->reading->counts[index];

	if (window->lap) {
		count = window->session->laps[index];
		count_since(&count, &window->reading->counts[index]);
	}
	return (count);
}

static struct metric_value
read_row(unsigned r, const void *argument)
{
	const struct window *window = argument;
	const struct row *row = &window->session->rows[r];
	struct count count = window_count(window, r);
	struct count_result result =
	    row_classify(row, window->reading->waiting, &count);

	return ((struct metric_value){ .state = result.state,
	    .range = { (double)result.value * row->scale,
		(double)result.low * row->scale,
		result.state <= COUNT_ESTIMATED ?
		    (double)result.high * row->scale :
		    INFINITY },
	    .reason = result.reason,
	    .event = row->name,
	    .running_ns = count.running_ns });
}

struct metric_value
window_metric(const struct window *window, const struct metric *metric)
{
	return (metric_evaluate(metric, read_row, window));
}

int
window_metric_is_over(
    const struct window *window, const struct metric_list *list, unsigned index)
{
	return (metric_is_over(list, index, read_row, window));
}
