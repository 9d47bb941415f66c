/* SPDX-License-Identifier: BSD-2-Clause */

/* Gives top a row for each CPU. */

#include "pmcctl/text/reply_fields.h"
#include "pmcctl/top/views.h"

/* The ranking's first row is the total, and the CPUs' follow it. */
static struct ranked_row *
row_for(struct ranking *ranking, long cpu, size_t likeliest)
{
	if (likeliest < ranking->nrows &&
	    ranking->rows[likeliest].number == cpu)
		return (&ranking->rows[likeliest]);
	for (size_t i = 1; i < ranking->nrows; i++)
		if (ranking->rows[i].number == cpu)
			return (&ranking->rows[i]);
	return (ranking_add_row(ranking, cpu, NULL, NULL));
}

static void
add_list(struct ranking *ranking, const json_t *list, double seconds)
{
	const json_t *row, *part;
	size_t i, j;

	json_array_foreach(list, i, row) {
		ranking_set(ranking, &ranking->rows[0], row, row, seconds);
		json_array_foreach(json_object_get(row, "cpus"), j, part)
			ranking_set(ranking,
			    row_for(ranking,
				json_integer_value(
				    json_object_get(part, "cpu")),
				j + 1),
			    row, part, seconds);
	}
}

void
view_add_cpus(struct ranking *ranking, const json_t *reading, double seconds)
{
	ranking->number_heading = "CPU";
	ranking_add_row(ranking, -1, NULL, NULL)->total = true;
	add_list(ranking, json_object_get(reading, "metrics"), seconds);
	add_list(ranking, json_object_get(reading, "counts"), seconds);
}

/* A CPU's clock runs while it idles too, so this view has no %CPU. */
int
view_cpus(
    struct ranking *ranking, const struct options *options, const json_t *info)
{
	static struct lap_session session;
	json_t *reading = lap_read(&session, options);

	(void)info;
	if (reading == NULL)
		return (lap_open(&session, options,
		    json_pack(
			"{s{ss}sb}", "target", "cpus", "all", "per_cpu", 1),
		    "cycles,instructions," VIEW_EVENTS));
	view_add_cpus(ranking, reading, session.seconds);
	json_decref(reading);
	return (0);
}
