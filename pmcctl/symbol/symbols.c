/* SPDX-License-Identifier: BSD-2-Clause */

/* Gives a profile's frames their function names and source lines. */

#include <sys/stat.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "pmcctl/base/os.h"
#include "pmcctl/symbol/debuginfod.h"
#include "pmcctl/symbol/search.h"
#include "pmcctl/symbol/symbols.h"

static const struct {
	const char *(*search)(struct search *);
	bool lasts; /* beyond a boot */
} kinds[OBJECT_KINDS] = {
	[OBJECT_KERNEL] = { search_kernel, false },
	[OBJECT_FILE] = { search_file, true },
	[OBJECT_VDSO] = { search_vdso, false },
	[OBJECT_JIT] = { search_jit, false },
};

static bool
same_boot(const struct profile *profile)
{
	return (*profile->boot_id != '\0' &&
	    strcmp(profile->boot_id, os_boot_id()) == 0);
}

/* Only a file can be identified again, and gain better symbols. */
static bool
is_wanted(const struct search *search)
{
	const struct object *object = search->object;

	if (kinds[object->kind].search == NULL || object->unplaced)
		return (false);
	return (!object->named ||
	    (object->kind == OBJECT_FILE &&
		(object->problem != NULL || search->debug_dir != NULL ||
		    debug_server_wanted())));
}

static void
run(struct search *search)
{
	struct object *object = search->object;
	const char *problem;

	if (!is_wanted(search))
		return;
	if (kinds[object->kind].lasts || same_boot(search->profile))
		problem = kinds[object->kind].search(search);
	else
		problem = "was recorded on another machine or before a reboot";
	if (!object->named)
		object->problem = problem;
	object->named = true;
}

static int
by_place(const void *left, const void *right)
{
	const struct frame *a = *(struct frame *const *)left;
	const struct frame *b = *(struct frame *const *)right;

	if (a->object != b->object)
		return (ORDER(a->object, b->object));
	return (ORDER(a->address, b->address));
}

/* With no array, it takes every object. */
static void
find(struct profile *profile, const char *debug_dir, const bool *chosen)
{
	struct frame **frames =
	    must(calloc(profile->frames.count + 1, sizeof(*frames)));
	struct search search = { .profile = profile,
		.debug_dir = debug_dir,
		.offline = chosen != NULL };
	size_t count = 0;

	for (uint32_t id = 0; id < profile->frames.count; id++)
		if (chosen == NULL ||
		    chosen[profile_frame(profile, id)->object])
			frames[count++] = profile_frame(profile, id);
	sort(frames, count, sizeof(*frames), by_place);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (
		    end < count && frames[end]->object == frames[first]->object)
			end++;
		if (frames[first]->address == 0 && ++first == end)
			continue;
		search.object = &profile->objects[frames[first]->object];
		search.frames = frames + first;
		search.count = end - first;
		run(&search);
	}
	free(frames);
}

void
symbols_find(struct profile *profile, const char *debug_dir)
{
	find(profile, debug_dir, NULL);
}

void
symbols_find_some(
    struct profile *profile, const char *debug_dir, const bool *chosen)
{
	find(profile, debug_dir, chosen);
}

/* A changed file's source has probably changed too, so lines may mislead. */
static const char *
change_of(const struct object *object)
{
	struct binary binary;
	struct stat st;
	bool same;

	if (object->kind != OBJECT_FILE || object->elsewhere)
		return (NULL);
	if (stat(object->path, &st) == -1)
		return (errno == ENOENT ? "deleted" : NULL);
	if (binary_unchanged(object, &st))
		return (NULL);
	same = binary_open(&binary, object->path) == 0 &&
	    *object->build_id != '\0' &&
	    strcmp(object->build_id, binary.build_id) == 0;
	binary_close(&binary);
	return (same ? NULL : "replaced");
}

void
symbols_explain(struct profile *profile)
{
	struct {
		bool named, nameless;
	} *has = must(calloc(profile->nobjects + 1, sizeof(*has)));
	bool here = same_boot(profile);

	for (uint32_t id = 0; id < profile->frames.count; id++) {
		const struct frame *frame = profile_frame(profile, id);

		has[frame->object].named |= frame->function != NULL;
		has[frame->object].nameless |=
		    frame->function == NULL && frame->address != 0;
	}
	for (size_t i = 0; i < profile->nobjects; i++) {
		const struct object *object = &profile->objects[i];
		const char *change;

		if (has[i].nameless && object->problem != NULL)
			profile_note(profile,
			    "%s %s, so %s stand for %s functions", object->path,
			    object->problem,
			    object->unplaced ? "offsets in the file" :
					       "addresses",
			    has[i].named ? "some" : "its");
		else if (has[i].named && here &&
		    (change = change_of(object)) != NULL)
			profile_note(profile,
			    "%s has been %s; the names are those of the "
			    "file that ran",
			    object->path, change);
		if (object->debug_problem != NULL)
			profile_note(profile,
			    "%s has debug sections that cannot be read (%s), so "
			    "names, lines or inlined functions may be missing",
			    object->path, object->debug_problem);
	}
	free(has);
}
