/* SPDX-License-Identifier: BSD-2-Clause */

/* Implements the options that choose samples by task, by code and by time. */

#include <string.h>
#include <strings.h>

#include "pmcctl/profile/clock_time.h"
#include "pmcctl/profile/filter.h"

#define SUGGESTIONS_MAX 4

/* Flags what has that name, and returns whether anything has. */
typedef bool marker_fn(const struct profile *, const char *name, bool *flags);

/* Returns an item's length.  The commas within a C++ name precede a space. */
static size_t
item_length(const char *list)
{
	size_t len = 0;

	while (list[len] != '\0' && (list[len] != ',' || list[len + 1] == ' '))
		len++;
	return (len);
}

/* Returns the distinct items of the lists, as the keys of a table. */
static struct hash_table
split(const struct words *lists, const char *option)
{
	struct hash_table items = { 0 };

	for (size_t i = 0; i < lists->count; i++) {
		const char *at = lists->items[i];

		do {
			size_t len = item_length(at);

			if (len == 0)
				die_usage("%s \"%s\" has an empty item", option,
				    lists->items[i]);
			hash_add(&items, at, len);
			at += len;
		} while (*at++ == ',');
	}
	return (items);
}

static struct hash_table
parse_ids(const struct words *lists, const char *option)
{
	struct hash_table items = split(lists, option), ids = { 0 };

	for (uint32_t i = 0; i < items.count; i++) {
		const char *text = hash_key(&items, i);
		uint64_t id;

		if (proto_u64_parse(text, &id) == -1 || id > INT32_MAX)
			die_usage("%s takes numbers separated by commas, not "
				  "\"%s\"; --comms takes names",
			    option, text);
		hash_add(&ids, &(uint32_t){ (uint32_t)id }, sizeof(uint32_t));
	}
	hash_free(&items);
	return (ids);
}

bool
filter_wanted(const struct options *options)
{
	if (clock_span_is_given(options->time))
		clock_span_parse(options->time, (uint64_t)realtime_ns());
	else if (options->time != NULL)
		free(time_spans_parse(options->time, (struct time_span){ 0 })
			 .items);
	if (options->cpus != NULL)
		options_has_cpu(options->cpus, 0);
	return (options->time != NULL || options->cpus != NULL ||
	    options->focus.count > 0 || options->commands.count > 0 ||
	    options->pids.count > 0 || options->tids.count > 0 ||
	    options->libraries.count > 0 || options->functions.count > 0 ||
	    options->in_cgroups.count > 0);
}

static bool
commands_mark(const struct profile *profile, const char *name, bool *flags)
{
	uint32_t id = hash_find(&profile->texts, name, strlen(name));

	for (uint32_t task = 0; task < profile->tasks.count; task++)
		if (profile_task(profile, task)->name == id)
			return (flags[id] = true);
	return (false);
}

/* A cgroup includes those below it.  Slashes at either end do not matter. */
static bool
cgroups_mark(const struct profile *profile, const char *name, bool *flags)
{
	size_t len = strlen(name += strspn(name, "/"));
	bool found = false;

	while (len > 0 && name[len - 1] == '/')
		len--;
	for (uint32_t id = 0; id < profile->tasks.count; id++) {
		const struct task *task = profile_task(profile, id);
		const char *path = task_cgroup(profile, task);

		if (path != NULL &&
		    strncmp(path += strspn(path, "/"), name, len) == 0 &&
		    (len == 0 || path[len] == '\0' || path[len] == '/'))
			found = flags[task->cgroup] = true;
	}
	return (found);
}

static bool
libraries_mark(const struct profile *profile, const char *name, bool *flags)
{
	bool found = false;

	for (size_t i = 0; i < profile->nobjects; i++) {
		const struct object *object = &profile->objects[i];

		if (strcmp(name, object_name(object)) == 0 ||
		    strcmp(name, object->path) == 0 ||
		    (object->kind == OBJECT_KERNEL &&
			strcmp(name, PERF_KERNEL_NAME) == 0))
			found = flags[i] = true;
	}
	return (found);
}

static bool
is_called(
    const struct profile *profile, const struct frame *frame, const char *name)
{
	char *function, *address;
	bool same;

	if (frame->function != NULL)
		return (strcmp(frame->function, name) == 0 ||
		    (frame->full_name != NULL &&
			strcmp(frame->full_name, name) == 0));
	function = frame_name(profile, frame);
	address = frame_address(profile, frame);
	same = strcmp(function, name) == 0 || strcmp(address, name) == 0;
	free(function);
	free(address);
	return (same);
}

bool
frames_mark(const struct profile *profile, const char *function, bool *flags)
{
	bool found = false;

	for (uint32_t id = 0; id < profile->frames.count; id++)
		if (is_called(profile, profile_frame(profile, id), function))
			found = flags[id] = true;
	return (found);
}

const char *
frames_explain_missing(struct profile *profile, const char *function)
{
	const char *text = "; pmcctl report lists those that it has";
	struct hash_table similar = { 0 };

	for (uint32_t id = 0;
	     id < profile->frames.count && similar.count < SUGGESTIONS_MAX;
	     id++) {
		const char *name = profile_frame(profile, id)->function;

		if (name != NULL && strcasestr(name, function) != NULL)
			hash_add(&similar, name, strlen(name));
	}
	for (uint32_t id = 0; id < similar.count; id++)
		text = profile_format(profile, "%s%s %s", id > 0 ? text : "",
		    id > 0 ? "," : "; it has",
		    (const char *)hash_key(&similar, id));
	hash_free(&similar);
	return (
	    profile_format(profile, "no function called %s%s", function, text));
}

static bool *
mark_all(struct profile *profile, const struct words *lists, const char *option,
    marker_fn *mark, size_t count)
{
	struct hash_table names = split(lists, option);
	bool *flags =
	    names.count > 0 ? must(calloc(count + 1, sizeof(bool))) : NULL;

	for (uint32_t id = 0; id < names.count; id++) {
		const char *name = hash_key(&names, id);

		if (mark(profile, name, flags))
			continue;
		profile_note(profile, "%s: the profile has %s", option,
		    mark == frames_mark ?
			frames_explain_missing(profile, name) :
			profile_format(profile, "nothing called %s", name));
	}
	hash_free(&names);
	return (flags);
}

/* Stacks hold only real functions, so each stands for those inlined into it. */
static bool *
mark_functions(
    struct profile *profile, const struct words *lists, const char *option)
{
	bool *flags = mark_all(
	    profile, lists, option, frames_mark, profile->frames.count);

	/* An inlined frame has a higher id than the one that holds it. */
	for (uint32_t id = profile->frames.count; flags != NULL && id-- > 0;) {
		uint32_t inner = profile_frame(profile, id)->inner;

		flags[id] |= inner != NO_ID && flags[inner];
	}
	return (flags);
}

static void
parse_time(struct profile_filter *filter, struct profile *profile,
    const char *text, struct time_span whole)
{
	uint64_t length = whole.end_ns - whole.start_ns;

	filter->spans = time_spans_parse(text, whole);
	if (length > 0 && filter_time(filter, whole.start_ns, length) == 0)
		profile_note(profile,
		    "--time: the profile runs from %.6Lf to %.6Lf; write "
		    "+SECONDS to count from its start",
		    (long double)whole.start_ns / NS_PER_S,
		    (long double)whole.end_ns / NS_PER_S);
}

/* The note says which day was meant, and if the profile has only a part. */
static void
parse_clock_time(struct profile_filter *filter, struct profile *profile,
    const char *text, struct time_span whole)
{
	uint64_t end_ns = profile_set_clock(profile, whole);
	uint64_t start_ns = profile->start_ns;
	struct time_span span = clock_span_parse(
	    text, profile->latest_ns != 0 ? profile->latest_ns : end_ns);
	bool from = span.start_ns != 0, to = span.end_ns != UINT64_MAX;
	const char *caveat = "";

	filter->spans.count = 1;
	filter->spans.items = must(malloc(sizeof(span)));
	*filter->spans.items = (struct time_span){
		clock_convert(span.start_ns, start_ns, profile->monotonic_ns),
		clock_convert(span.end_ns, start_ns, profile->monotonic_ns)
	};
	if ((from && (span.start_ns < start_ns || span.start_ns > end_ns)) ||
	    (to && (span.end_ns < start_ns || span.end_ns > end_ns)))
		caveat = profile_format(profile,
		    ", but the profile runs from %s to %s",
		    CLOCK_TEXT(start_ns), CLOCK_TEXT(end_ns));
	profile_note(profile, "--time is from %s to %s%s",
	    from ? CLOCK_TEXT(span.start_ns) : "the start",
	    to ? CLOCK_TEXT(span.end_ns) : "the end", caveat);
}

void
filter_open(struct profile_filter *filter, const struct options *options,
    struct profile *profile, struct time_span whole)
{
	*filter = (struct profile_filter){ .active = filter_wanted(options),
		.profile = profile,
		.cpus = options->cpus,
		.pids = parse_ids(&options->pids, "--pid"),
		.tids = parse_ids(&options->tids, "--tid") };
	filter->commands = mark_all(profile, &options->commands, "--comms",
	    commands_mark, profile->texts.count);
	filter->cgroups = mark_all(profile, &options->in_cgroups, "--cgroups",
	    cgroups_mark, profile->texts.count);
	filter->libraries = mark_all(profile, &options->libraries, "--dsos",
	    libraries_mark, profile->nobjects);
	filter->innermost =
	    mark_functions(profile, &options->functions, "--symbols");
	filter->anywhere = mark_functions(profile, &options->focus, "--focus");
	if (clock_span_is_given(options->time))
		parse_clock_time(filter, profile, options->time, whole);
	else if (options->time != NULL)
		parse_time(filter, profile, options->time, whole);
}

void
filter_close(struct profile_filter *filter)
{
	free(filter->commands);
	free(filter->cgroups);
	hash_free(&filter->pids);
	hash_free(&filter->tids);
	free(filter->libraries);
	free(filter->innermost);
	free(filter->anywhere);
	free(filter->spans.items);
}

static bool
passes_id(const struct hash_table *ids, uint32_t id)
{
	return (ids->count == 0 || hash_find(ids, &id, sizeof(id)) != NO_ID);
}

bool
filter_passes_task(const struct profile_filter *filter, const struct task *task)
{
	return ((filter->commands == NULL || filter->commands[task->name]) &&
	    (filter->cgroups == NULL ||
		(task->cgroup != NO_ID && filter->cgroups[task->cgroup])) &&
	    passes_id(&filter->pids, task->pid) &&
	    passes_id(&filter->tids, task->tid));
}

bool
filter_passes_cpu(const struct profile_filter *filter, uint32_t cpu)
{
	return (
	    filter->cpus == NULL || options_has_cpu(filter->cpus, (int)cpu));
}

bool
filter_passes_innermost(const struct profile_filter *filter, uint32_t frame)
{
	if (filter->innermost != NULL && !filter->innermost[frame])
		return (false);
	return (filter->libraries == NULL ||
	    filter->libraries[profile_frame(filter->profile, frame)->object]);
}

bool
filter_passes_stack(const struct profile_filter *filter, const uint32_t *frames,
    size_t depth, bool is_wait)
{
	size_t self =
	    is_wait ? profile_user_level(filter->profile, frames, depth) : 0;

	if (!filter_passes_innermost(filter, frames[self]))
		return (false);
	for (size_t i = 0; filter->anywhere != NULL && i < depth; i++)
		if (filter->anywhere[frames[i]])
			return (true);
	return (filter->anywhere == NULL);
}

uint64_t
filter_time(
    const struct profile_filter *filter, uint64_t time_ns, uint64_t length_ns)
{
	if (filter->spans.count == 0)
		return (length_ns);
	return (time_spans_overlap(&filter->spans, time_ns, length_ns));
}
