/* SPDX-License-Identifier: BSD-2-Clause */

/* pmcctl info describes the daemon, the machine and the caller's rights. */

#include <string.h>

#include "pmcctl/client/connection.h"
#include "pmcctl/command/command.h"
#include "pmcctl/text/grid.h"
#include "pmcctl/text/reply_fields.h"

static const struct column columns[] = {
	{ .gap = 0 },
	{ .gap = 2 },
	{ .gap = 2, .wraps = true },
};

static void
add_line(struct grid *grid, const char *section, const char *key, json_t *value)
{
	grid_add(grid, "%s", section);
	grid_add(grid, "%s", key);
	grid_add(grid, "%s", describe(value));
}

/* What the user holds now is shown against each limit. */
static void
add_limit(struct grid *grid, const char *section, const char *key,
    const json_t *limit, const json_t *used)
{
	const char *most = json_is_number(limit) ?
	    NUMBER(json_number_value(limit), 0) :
	    "none";

	grid_add(grid, "%s", section);
	grid_add(grid, "%s", key);
	if (used != NULL)
		grid_add(grid, "%s (%s in use)", most,
		    NUMBER(json_number_value(used), 0));
	else
		grid_add(grid, "%s", most);
}

static void
add_section(struct grid *grid, const char *name, json_t *info)
{
	const json_t *usage = json_object_get(info, "usage");
	const char *key, *label = name;
	json_t *value;

	json_object_foreach(json_object_get(info, name), key, value) {
		if (strcmp(name, "limits") == 0)
			add_limit(grid, label, key, value,
			    json_object_get(usage, key));
		else
			add_line(grid, label, key, value);
		label = "";
	}
}

/* Every field is shown, so a newer daemon's are too. */
static void
print(const struct options *options, json_t *info)
{
	struct grid grid = GRID(columns);
	const char *key, *label = "daemon";
	json_t *value;

	(void)options;
	json_object_foreach(info, key, value)
		if (!json_is_object(value)) {
			add_line(&grid, label, key, value);
			label = "";
		}
	json_object_foreach(info, key, value)
		if (json_is_object(value) && strcmp(key, "usage") != 0)
			add_section(&grid, key, info);
	grid_print(&grid, stdout, false);
}

int
command_info(const struct options *options)
{
	return (
	    connection_show(options, FALLBACK_ANNOUNCED, "info", NULL, print));
}
