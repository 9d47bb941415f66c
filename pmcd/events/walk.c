/* SPDX-License-Identifier: BSD-2-Clause */

/* Walks over the families of event names, one name at a time. */

#include "events/arch.h"
#include "events/vendor/uncore.h"
#include "proto/value.h"

struct selection {
	const struct walk *walk;
	size_t seen;
};

static void
select_row(const struct event_info *info, void *argument)
{
	struct selection *selection = argument;
	const struct walk *walk = selection->walk;

	if (selection->seen++ == walk->row || walk->names_only)
		walk->visit(info, walk->argument);
}

/* These tables are so small that each step can go through all their rows. */
static bool
walk_tables(struct walk *walk)
{
	struct selection selection = { walk, 0 };

	generic_list(select_row, &selection);
	software_list(select_row, &selection);
	arch_list_sampling(select_row, &selection);
	return (!walk->names_only && ++walk->row < selection.seen);
}

bool
walk_folders(struct walk *walk, enum sysfs_root root, const char *below,
    void (*take)(const struct walk *, const char *, const char *))
{
	if (walk->row < walk->files.count) {
		take(walk, walk->folders.items[walk->part - 1],
		    walk->files.items[walk->row++]);
		return (true);
	}
	if (walk->part == 0)
		sysfs_list(root, NULL, NULL, &walk->folders);
	if (walk->part == walk->folders.count)
		return (false);
	string_list_free(&walk->files);
	sysfs_list(
	    root, walk->folders.items[walk->part++], below, &walk->files);
	walk->row = 0;
	return (true);
}

bool
walk_step(struct walk *walk, event_visitor *visit, void *argument)
{
	static event_walker *const families[] = { walk_tables, pmu_walk,
		arch_walk_vendor, uncore_walk, tracepoint_walk };

	if (walk->family == nitems(families))
		return (false);
	walk->visit = visit;
	walk->argument = argument;
	if (!families[walk->family](walk)) {
		walk_free(walk);
		walk->family++;
		walk->part = walk->row = 0;
	}
	return (true);
}

void
walk_free(struct walk *walk)
{
	string_list_free(&walk->folders);
	string_list_free(&walk->files);
}
