/* SPDX-License-Identifier: BSD-2-Clause */

/* Writes and reads the records that profiles and traces have in common. */

#include <sys/utsname.h>

#include <stdlib.h>
#include <string.h>

#include "pmcctl/base/os.h"
#include "pmcctl/datafile/name_records.h"
#include "pmcctl/symbol/symbols.h"

void
records_put_info(struct writer *writer, const struct profile *profile)
{
	put_number(&writer->fields, profile->start_ns);
	put_text(&writer->fields, profile->host);
	put_text(&writer->fields, profile->boot_id);
	put_text(&writer->fields, profile->title);
	put_number(&writer->fields, profile->monotonic_ns);
	writer_add(writer, RECORD_INFO);
}

void
records_start(struct writer *writer, struct profile *profile, const char *path,
    enum file_kind kind, const char *title)
{
	struct utsname system;

	profile_init(profile);
	profile->boot_id = profile_text(profile, os_boot_id());
	writer_open(writer, path != NULL ? path : FILE_DEFAULT, kind);
	profile->host =
	    profile_text(profile, uname(&system) == 0 ? system.nodename : "");
	profile->title = profile_text(profile, title);
	profile->start_ns = (uint64_t)realtime_ns();
	profile->monotonic_ns = (uint64_t)monotonic_ns();
	records_put_info(writer, profile);
}

static void
get_info(struct records *records, struct cursor *in)
{
	struct profile *profile = records->profile;

	profile->start_ns = get_number(in);
	profile->host = profile_text(profile, get_text(in));
	profile->boot_id = profile_text(profile, get_text(in));
	profile->title = profile_text(profile, get_text(in));
	profile->monotonic_ns = in->at < in->end ? get_number(in) : 0;
}

static const char *
unit_of(const char *event)
{
	static const char *const clocks[] = { "cpu-clock", "task-clock",
		"off-cpu" };

	for (size_t i = 0; i < nitems(clocks); i++)
		if (strncmp(event, clocks[i], strlen(clocks[i])) == 0)
			return ("ns");
	return (strcmp(event, TRACE_TIME) == 0 ? "ns" : "");
}

void
records_put_event(
    struct writer *writer, struct profile *profile, const char *name)
{
	const char *unit = unit_of(name);

	profile_add_event(profile, name, unit);
	put_text(&writer->fields, name);
	put_text(&writer->fields, unit);
	writer_add(writer, RECORD_EVENT);
}

static void
get_event(struct records *records, struct cursor *in)
{
	const char *name = get_text(in);

	profile_add_event(records->profile, name, get_text(in));
}

void
records_put_object(struct writer *writer, const struct object *object)
{
	put_number(&writer->fields, object->kind);
	put_text(&writer->fields, object->path);
	put_text(&writer->fields, object->build_id);
	put_number(&writer->fields, object->size);
	put_number(&writer->fields, object->time_ns);
	put_number(&writer->fields, object->pid);
	put_number(&writer->fields, object->uid);
	put_number(&writer->fields, object->unplaced);
	put_text(&writer->fields, object->problem);
	put_number(&writer->fields, object->elsewhere);
	writer_add(writer, RECORD_OBJECT);
}

static void
get_object(struct records *records, struct cursor *in)
{
	struct object object = { .fd = -1 };
	uint64_t kind = get_number(in);

	object.kind = kind < OBJECT_KINDS ? kind : OBJECT_UNKNOWN;
	object.path = get_text(in);
	object.build_id = get_text(in);
	object.size = get_number(in);
	object.time_ns = get_number(in);
	object.pid = get_u32(in);
	object.uid = get_u32(in);
	object.unplaced = get_number(in) != 0;
	if (*(object.problem = get_text(in)) == '\0')
		object.problem = NULL;
	object.elsewhere = in->at < in->end && get_number(in) != 0;
	/* The build id becomes part of a path, so it must be hex. */
	if (object.build_id[strspn(object.build_id, "0123456789abcdef")] != 0)
		in->failed = true;
	profile_add_object(records->profile, &object);
}

uint32_t
records_put_frame(struct writer *writer, struct profile *profile,
    uint32_t object, uint64_t address)
{
	uint32_t known = profile->frames.count;
	uint32_t id = profile_add_frame(profile, object, address);

	if (id == known) {
		put_number(&writer->fields, object);
		put_number(&writer->fields, address);
		writer_add(writer, RECORD_FRAME);
	}
	return (id);
}

static void
get_frame(struct records *records, struct cursor *in)
{
	struct profile *profile = records->profile;
	uint32_t known = profile->frames.count;
	uint32_t object = (uint32_t)get_below(in, profile->nobjects);

	if (profile_add_frame(profile, object, get_number(in)) != known)
		in->failed = true;
}

uint32_t
records_put_task(
    struct writer *writer, struct profile *profile, const struct task *task)
{
	uint32_t known = profile->tasks.count;
	uint32_t id = profile_add_task(profile, task);

	if (id == known) {
		put_number(&writer->fields, task->pid);
		put_number(&writer->fields, task->tid);
		put_text(
		    &writer->fields, hash_key(&profile->texts, task->name));
		if (task->cgroup != NO_ID)
			put_text(&writer->fields,
			    hash_key(&profile->texts, task->cgroup));
		writer_add(writer, RECORD_TASK);
	}
	return (id);
}

static void
get_task(struct records *records, struct cursor *in)
{
	struct task *task;

	records->tasks =
	    grow(records->tasks, records->ntasks, sizeof(*records->tasks));
	task = &records->tasks[records->ntasks++];
	task->pid = get_u32(in);
	task->tid = get_u32(in);
	task->cpu = UNKNOWN;
	task->name = profile_text_id(records->profile, get_text(in));
	task->cgroup = in->at < in->end ?
	    profile_text_id(records->profile, get_text(in)) :
	    NO_ID;
}

void
records_put_note(struct writer *writer, const char *note)
{
	put_text(&writer->fields, note);
	writer_add(writer, RECORD_NOTE);
}

static void
get_note(struct records *records, struct cursor *in)
{
	profile_note(records->profile, "%s", get_text(in));
}

void
records_put_end(
    struct writer *writer, struct profile *profile, uint64_t duration_ns)
{
	names_put(writer, profile);
	put_number(&writer->fields, duration_ns);
	writer_add(writer, RECORD_END);
}

void
records_finish(struct writer *writer, struct profile *profile,
    uint64_t duration_ns, const char *debug_dir)
{
	/* The measurements are written first, as finding names can be slow. */
	writer_flush(writer);
	if (writer->failed)
		return;
	symbols_find(profile, debug_dir);
	records_put_end(writer, profile, duration_ns);
}

static void
get_end(struct records *records, struct cursor *in)
{
	records->profile->duration_ns = get_number(in);
	records->ended = true;
}

void
records_get(struct records *records, uint64_t type, struct cursor *in)
{
	static void (*const getters[])(struct records *, struct cursor *) = {
		[RECORD_INFO] = get_info,
		[RECORD_EVENT] = get_event,
		[RECORD_OBJECT] = get_object,
		[RECORD_TEXT] = names_get_text,
		[RECORD_FRAME] = get_frame,
		[RECORD_TASK] = get_task,
		[RECORD_NAME] = names_get_name,
		[RECORD_NAMED] = names_get_named,
		[RECORD_INLINED] = names_get_inlined,
		[RECORD_NOTE] = get_note,
		[RECORD_END] = get_end,
	};

	if (type < nitems(getters) && getters[type] != NULL)
		getters[type](records, in);
}

void
records_free(struct records *records)
{
	free(records->tasks);
	free(records->texts);
	free(records->calls);
}
