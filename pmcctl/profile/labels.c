/* SPDX-License-Identifier: BSD-2-Clause */

/* Implements the keys of --sort, and labels each task and frame by them. */

#include <stdlib.h>
#include <string.h>

#include "pmcctl/base/bytes.h"
#include "pmcctl/profile/labels.h"

struct label {
	char *text, *clean;
	enum object_kind kind;
};

static char *
with_name(const struct profile *profile, const struct task *task, uint32_t id)
{
	const char *name = hash_key(&profile->texts, task->name);

	return (id != UNKNOWN ? formatted("%u:%s", id, name) :
				formatted("%s", name));
}

static char *
command_of(const struct profile *profile, const struct task *task)
{
	return (with_name(profile, task, UNKNOWN));
}

/* A process has the name of its main thread, if that was ever seen. */
static char *
process_of(const struct profile *profile, const struct task *task)
{
	struct task leader = *task;
	uint32_t id =
	    hash_find(&profile->leaders, &task->pid, sizeof(task->pid));

	if (task->tid != task->pid && id != NO_ID)
		leader.name = *(uint32_t *)hash_value(&profile->leaders, id);
	return (with_name(profile, &leader, task->pid));
}

static char *
thread_of(const struct profile *profile, const struct task *task)
{
	return (with_name(profile, task, task->tid));
}

static char *
cgroup_of(const struct profile *profile, const struct task *task)
{
	const char *path = task_cgroup(profile, task);

	if (path == NULL)
		path = task->pid == 0 ? "[idle]" : "[unknown]";
	return (formatted("%s", path));
}

static char *
cpu_of(const struct profile *profile, const struct task *task)
{
	(void)profile;
	return (formatted("%d", (int)task->cpu));
}

static char *
library_of(const struct profile *profile, const struct frame *frame)
{
	return (formatted("%s", object_name(&profile->objects[frame->object])));
}

static char *
file_of(const struct profile *profile, const struct frame *frame)
{
	return (frame->source != NULL ? formatted("%s", frame->source) :
					library_of(profile, frame));
}

static char *
line_of(const struct profile *profile, const struct frame *frame)
{
	if (frame->source == NULL)
		return (frame->function != NULL ?
			frame_name(profile, frame) :
			frame_address(profile, frame));
	return (formatted("%s:%u", last_component(frame->source), frame->line));
}

static const struct key keys[] = {
	{ "function", "symbol", "Function", NULL, frame_name },
	{ "library", "dso", "Library", NULL, library_of },
	{ "line", "srcline", "Line", NULL, line_of },
	{ "file", "srcfile", "File", NULL, file_of },
	{ "command", "comm", "Command", command_of, NULL },
	{ "process", "pid", "Process", process_of, NULL },
	{ "thread", "tid", "Thread", thread_of, NULL },
	{ "cpu", "cpu", "CPU", cpu_of, NULL },
	{ "cgroup", "cgroup", "Cgroup", cgroup_of, NULL },
};

/* As in perf, the start of a name will do. */
static const struct key *
find_key(const char *word, size_t len)
{
	for (const struct key *key = keys; key < keys + nitems(keys); key++)
		if (len >= strlen("sym") &&
		    (strncmp(key->name, word, len) == 0 ||
			strncmp(key->perf_name, word, len) == 0))
			return (key);
	die_usage("cannot sort by \"%.*s\"; the keys are function, library, "
		  "line, file, command, process, thread, cpu and cgroup",
	    (int)len, word);
}

void
labels_init(struct labels *labels, const char *list, bool as_perf)
{
	static const char by_cost[] = "overhead,";

	*labels = (struct labels){ .table = HASH_OF(struct label) };
	/* This key of perf's asks for the order that rows have anyway. */
	if (strncmp(list, by_cost, strlen(by_cost)) == 0)
		list += strlen(by_cost);
	do {
		size_t len = strcspn(list, ",");
		const struct key *key = find_key(list, len);

		if (as_perf && strncmp(list, "pid", len) == 0)
			key = find_key("tid", len);
		if (labels->nkeys == KEYS_MAX)
			die_usage("--sort takes at most %d keys", KEYS_MAX);
		labels->keys[labels->nkeys++] = key;
		labels->by_cpu |= key->of_task == cpu_of;
		labels->by_frame |= key->of_frame != NULL;
		labels->by_function |= key->of_frame == frame_name;
		list += len;
	} while (*list++ == ',');
}

void
labels_free(struct labels *labels)
{
	for (uint32_t id = 0; id < labels->table.count; id++) {
		struct label *label = hash_value(&labels->table, id);

		free(label->text);
		free(label->clean);
	}
	hash_free(&labels->table);
}

/* A label's hash key has a string for each sort key, empty if it is unused. */
static uint32_t
add_label(struct labels *labels, const struct profile *profile,
    const struct task *task, const struct frame *frame)
{
	struct bytes values = { 0 }, text = { 0 };
	struct label *label;
	uint32_t id;

	for (size_t i = 0; i < labels->nkeys; i++) {
		const struct key *key = labels->keys[i];
		char *value = NULL;

		if (task != NULL && key->of_task != NULL)
			value = key->of_task(profile, task);
		else if (frame != NULL && key->of_frame != NULL)
			value = key->of_frame(profile, frame);
		put_text(&values, value);
		if (value != NULL) {
			put_bytes(&text, " ", text.size > 0);
			put_bytes(&text, value, strlen(value));
		}
		free(value);
	}
	put_text(&text, "");
	id = hash_add(&labels->table, values.data, values.size);
	label = hash_value(&labels->table, id);
	if (label->text == NULL)
		*label = (struct label){ must(strdup((char *)text.data)),
			cleaned((char *)text.data),
			frame != NULL ? profile->objects[frame->object].kind :
					OBJECT_KINDS };
	free(values.data);
	free(text.data);
	return (id);
}

void
labelled_init(struct labelled_profile *labelled, const struct profile *profile,
    struct labels *labels)
{
	*labelled = (struct labelled_profile){ .profile = profile,
		.tasks =
		    must(calloc(profile->tasks.count + 1, sizeof(uint32_t))),
		.frames = must(calloc(profile->frames.count + 1,
		    sizeof(struct labelled_frame))) };
	for (uint32_t id = 0; id < profile->tasks.count; id++)
		labelled->tasks[id] =
		    add_label(labels, profile, profile_task(profile, id), NULL);
	for (uint32_t id = 0; id < profile->frames.count; id++) {
		const struct frame *frame = profile_frame(profile, id);

		labelled->frames[id] = (struct labelled_frame){
			.label = add_label(labels, profile, NULL, frame),
			.inner = frame->inner,
			.inlined = frame->inlined,
			.off_cpu =
			    frame_is_marker(profile, frame, MARKER_OFF_CPU)
		};
	}
}

void
labelled_free(struct labelled_profile *labelled)
{
	free(labelled->tasks);
	free(labelled->frames);
}

const struct event *
labelled_event(const struct labelled_profile *labelled)
{
	return (&labelled->profile->events[labelled->event]);
}

const char *
labels_value(
    const struct labels *labels, size_t key, uint32_t task, uint32_t frame)
{
	const char *value = hash_key(
	    &labels->table, labels->keys[key]->of_task != NULL ? task : frame);

	while (key-- > 0)
		value += strlen(value) + 1;
	return (value);
}

const char *
label_text(const struct labels *labels, uint32_t id)
{
	return (((struct label *)hash_value(&labels->table, id))->text);
}

const char *
label_clean_text(const struct labels *labels, uint32_t id)
{
	return (((struct label *)hash_value(&labels->table, id))->clean);
}

enum object_kind
label_kind(const struct labels *labels, uint32_t id)
{
	return (((struct label *)hash_value(&labels->table, id))->kind);
}
