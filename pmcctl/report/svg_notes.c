/* SPDX-License-Identifier: BSD-2-Clause */

/* Chooses the notes that are printed below a flame graph, and wraps them. */

#include <string.h>

#include "pmcctl/report/render.h"

#define NOTES_MAX 5
#define NOTE_COLUMNS 160

struct object_cost {
	struct cost cost;
	uint32_t last_stack;
};

/* Returns the cost of the stacks that pass through each object. */
static struct object_cost *
add_up_objects(const struct labelled_profile *labelled)
{
	const struct profile *profile = labelled->profile;
	struct object_cost *sums =
	    must(calloc(profile->nobjects + 1, sizeof(*sums)));

	for (uint32_t id = 0; id < profile->stacks.count; id++) {
		struct cost cost;
		size_t depth;
		const struct stack *stack =
		    profile_stack(profile, id, &depth, &cost);

		for (size_t i = 0; i < depth && stack->event == labelled->event;
		     i++) {
			struct object_cost *sum =
			    &sums[profile_frame(profile, stack->frames[i])
				      ->object];

			if (sum->last_stack != id + 1)
				cost_add(&sum->cost, cost);
			sum->last_stack = id + 1;
		}
	}
	return (sums);
}

/*
 * A note that starts with a file's path is left out if the file is too small to
 * be seen, and otherwise loses its folder, as graphs are passed on to others.
 */
static const char *
shorten(const struct selection *selection, const struct object_cost *sums,
    const char *note, double narrowest)
{
	const struct profile *profile = selection->profiles[CURRENT].profile;
	const char *shorter = note;

	for (size_t i = 0; i < profile->nobjects; i++) {
		const char *path = profile->objects[i].path;
		size_t len = strlen(path);

		if (profile->objects[i].kind != OBJECT_FILE ||
		    strncmp(note, path, len) != 0 || note[len] != ' ')
			continue;
		if (selection_share(selection, CURRENT, sums[i].cost) >=
		    narrowest)
			return (note + (last_component(path) - path));
		shorter = NULL;
	}
	return (shorter);
}

/* Returns how much of a note fits on a line, which ends between words. */
static size_t
line_length(const char *text)
{
	size_t len = NOTE_COLUMNS;

	if (strnlen(text, len + 1) <= len)
		return (strlen(text));
	while (len > 0 && text[len] != ' ')
		len--;
	return (len > 0 ? len : strcspn(text + 1, " ") + 1);
}

char **
svg_notes(const struct selection *selection, double narrowest, size_t *count)
{
	const struct profile *profile = selection->profiles[CURRENT].profile;
	struct object_cost *sums = NULL;
	char **lines = NULL;
	size_t shown = 0;

	*count = 0;
	for (size_t i = 0; i < profile->nnotes && shown < NOTES_MAX; i++) {
		const char *at;

		if (sums == NULL)
			sums = add_up_objects(&selection->profiles[CURRENT]);
		at = shorten(selection, sums, profile->notes[i], narrowest);
		for (shown += at != NULL; at != NULL && *at != '\0';
		     at += line_length(at)) {
			lines = grow(lines, *count, sizeof(*lines));
			lines[(*count)++] = must(strndup(at, line_length(at)));
		}
	}
	free(sums);
	return (lines);
}
