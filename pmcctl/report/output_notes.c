/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Prints a profile's notes.  A profile of a whole host has dozens that say the
 * same of different files, and those become one.
 */

#include <string.h>
#include <unistd.h>

#include "pmcctl/report/output.h"

#define TERMINAL_NOTES 10

/* Up to this many files get a note each, and a joint note names this many. */
#define FILES_NAMED 3

struct note {
	const char *text;
	const struct object *file; /* whose path starts the text, or NULL */
	const char *remark;	   /* the text after that path */
	uint64_t samples;	   /* that were taken in the file */
	bool joined;		   /* into an earlier note */
};

static uint64_t *
count_samples(const struct profile *profile)
{
	uint64_t *samples =
	    must(calloc(profile->nobjects + 1, sizeof(*samples)));

	for (uint32_t id = 0; id < profile->stacks.count; id++) {
		struct cost cost;
		size_t depth;
		const struct stack *stack =
		    profile_stack(profile, id, &depth, &cost);

		samples[profile_frame(profile, stack->frames[0])->object] +=
		    cost.count;
	}
	return (samples);
}

/* A path can hold blanks, so the longest one that fits is the right one. */
static struct note
split(const struct profile *profile, const uint64_t *samples, const char *text)
{
	struct note note = { .text = text, .remark = text };

	for (size_t i = 0; i < profile->nobjects; i++) {
		const struct object *object = &profile->objects[i];
		size_t len = strlen(object->path);

		if (strncmp(text, object->path, len) == 0 && text[len] == ' ' &&
		    text + len > note.remark)
			note = (struct note){ text, object, text + len,
				samples[i], false };
	}
	return (note);
}

static int
by_samples(const void *left, const void *right)
{
	const struct note *a = *(struct note *const *)left;
	const struct note *b = *(struct note *const *)right;

	return (a->samples != b->samples ? ORDER(b->samples, a->samples) :
					   ORDER(a, b));
}

/* Lists the notes from the first on that make its remark, and counts them. */
static size_t
find_alike(struct note *first, const struct note *end, struct note **alike)
{
	size_t count = 0;

	for (struct note *note = first; first->file != NULL && note < end;
	     note++)
		if (note->file != NULL && !note->joined &&
		    strcmp(note->remark, first->remark) == 0)
			alike[count++] = note;
	return (count);
}

/* Returns a note that names the files with the most samples, for free(3). */
static char *
join(struct note **alike, size_t count)
{
	sort(alike, count, sizeof(*alike), by_samples);
	for (size_t i = 0; i < count; i++)
		alike[i]->joined = true;
	return (formatted("%s; the same goes for %s, %s and %zu more",
	    alike[0]->text, alike[1]->file->path, alike[2]->file->path,
	    count - FILES_NAMED));
}

static struct note *
split_all(const struct profile *profile)
{
	struct note *notes = must(calloc(profile->nnotes, sizeof(*notes)));
	uint64_t *samples = count_samples(profile);
	struct hash_table seen = { 0 };

	for (size_t i = 0; i < profile->nnotes; i++) {
		const char *text = profile->notes[i];
		uint32_t known = seen.count;

		notes[i] = split(profile, samples, text);
		/* Two builds of a program can have had one path. */
		notes[i].joined = hash_add(&seen, text, strlen(text)) != known;
	}
	hash_free(&seen);
	free(samples);
	return (notes);
}

void
output_notes(const struct profile *profile, const char *prefix)
{
	size_t most = isatty(STDERR_FILENO) ? TERMINAL_NOTES : SIZE_MAX;
	size_t total = 0;
	struct note *notes, *end, **alike;

	if (profile->nnotes == 0)
		return;
	notes = split_all(profile);
	end = notes + profile->nnotes;
	alike = must(calloc(profile->nnotes, sizeof(*alike)));
	for (struct note *note = notes; note < end; note++) {
		size_t count;
		char *joint;

		if (note->joined)
			continue;
		count = find_alike(note, end, alike);
		joint = count > FILES_NAMED ? join(alike, count) : NULL;
		if (++total <= most)
			complain("%s: %s", prefix,
			    joint != NULL ? joint : note->text);
		free(joint);
	}
	if (total > most)
		complain("%zu more notes are shown if standard error is not a "
			 "terminal",
		    total - most);
	free(alike);
	free(notes);
}
