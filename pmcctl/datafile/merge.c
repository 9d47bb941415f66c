/* SPDX-License-Identifier: BSD-2-Clause */

/* Renumbers the events, objects, frames, tasks and chains of merged files. */

#include <inttypes.h>
#include <string.h>

#include "pmcctl/datafile/merge.h"
#include "pmcctl/profile/clock_time.h"

/* Two clocks are not read at one instant, so less than this is not a step. */
#define CLOCK_STEP_MIN_NS (10 * NS_PER_MS)

/* The merged ids of one file's things, by their own ids. */
struct numbering {
	uint32_t *events, *objects, *frames, *tasks, *chains;
};

void
merge_open(struct merge *merge, int fd, const struct profile *first,
    const char *title, const char *boot_id)
{
	struct profile *profile = &merge->profile;

	*merge = (struct merge){ 0 };
	profile_init(profile);
	profile->title = profile_text(profile, title);
	profile->host = profile_text(profile, first->host);
	profile->boot_id = profile_text(profile, boot_id);
	profile->start_ns = first->start_ns;
	profile->monotonic_ns = first->monotonic_ns;
	writer_adopt(&merge->writer, fd, "a temporary file", FILE_SAMPLES);
	records_put_info(&merge->writer, profile);
}

static uint32_t
merge_event(struct merge *merge, const char *name)
{
	struct profile *profile = &merge->profile;

	for (uint32_t id = 0; id < profile->nevents; id++)
		if (strcmp(profile->events[id].name, name) == 0)
			return (id);
	records_put_event(&merge->writer, profile, name);
	return ((uint32_t)profile->nevents - 1);
}

static const char *
own_text(struct merge *merge, const char *text)
{
	return (text != NULL ? profile_text(&merge->profile, text) : NULL);
}

/*
 * An address means the same in two files only if the object is the same file,
 * or the same boot's kernel.  A JIT compiler's objects are never the same.
 */
static uint32_t
merge_object(
    struct merge *merge, const struct profile *from, const struct object *its)
{
	char *key = formatted("%d %d %zu %s %s %" PRIu64 " %" PRIu64 " %s",
	    (int)its->kind, its->unplaced,
	    its->kind == OBJECT_JIT ? merge->profile.nobjects : 0,
	    its->kind == OBJECT_FILE ? "" : from->boot_id, its->build_id,
	    its->size, *its->build_id == '\0' ? its->time_ns : 0, its->path);
	uint32_t known = merge->objects.count;
	uint32_t id = hash_add(&merge->objects, key, strlen(key));
	struct object *object;

	free(key);
	if (id == known) {
		records_put_object(&merge->writer, its);
		profile_add_object(&merge->profile, its);
	}
	object = &merge->profile.objects[id];
	object->named |= its->named;
	if (its->problem != NULL)
		object->problem = own_text(merge, its->problem);
	if (its->debug_problem != NULL)
		object->debug_problem = own_text(merge, its->debug_problem);
	return (id);
}

static const struct inlined_call *
merge_calls(struct merge *merge, const struct inlined_call *its)
{
	const struct inlined_call *calls[INLINED_DEPTH_MAX], *merged = NULL;
	size_t count = 0;

	for (; its != NULL && count < nitems(calls); its = its->inner)
		calls[count++] = its;
	while (count-- > 0)
		merged = profile_add_inlined_call(&merge->profile,
		    &(struct inlined_call){
			own_text(merge, calls[count]->function),
			own_text(merge, calls[count]->full_name),
			own_text(merge, calls[count]->source),
			calls[count]->line, merged });
	return (merged);
}

/* A frame keeps the first name that any file has for it. */
static uint32_t
merge_frame(struct merge *merge, uint32_t object, const struct frame *its)
{
	uint32_t id = records_put_frame(
	    &merge->writer, &merge->profile, object, its->address);
	struct frame *frame = profile_frame(&merge->profile, id);

	if (frame->function != NULL ||
	    (its->function == NULL && frame->size != 0))
		return (id);
	frame->function = own_text(merge, its->function);
	frame->full_name = own_text(merge, its->full_name);
	frame->source = own_text(merge, its->source);
	frame->line = its->line;
	frame->start = its->start;
	frame->size = its->size;
	frame->calls = merge_calls(merge, its->calls);
	return (id);
}

static uint32_t
merge_task(struct merge *merge, const struct profile *from, struct task task)
{
	struct profile *profile = &merge->profile;

	task.name = profile_text_id(profile, hash_key(&from->texts, task.name));
	if (task.cgroup != NO_ID)
		task.cgroup = profile_text_id(
		    profile, hash_key(&from->texts, task.cgroup));
	return (records_put_task(&merge->writer, profile, &task));
}

static uint32_t
merge_chain(struct merge *merge, const struct sample_reader *samples,
    const struct numbering *ids, uint32_t chain)
{
	uint32_t frames[STACK_DEPTH_MAX];
	size_t depth = samples_chain(samples, chain, frames);

	for (size_t i = 0; i < depth; i++)
		frames[i] = ids->frames[frames[i]];
	return (
	    samples_put_chain(&merge->writer, &merge->samples, frames, depth));
}

static uint32_t *
new_ids(size_t count)
{
	return (must(calloc(count + 1, sizeof(uint32_t))));
}

static struct numbering
renumber(struct merge *merge, const struct sample_reader *samples)
{
	const struct records *records = samples->records;
	const struct profile *from = records->profile;
	struct numbering ids = { new_ids(from->nevents),
		new_ids(from->nobjects), new_ids(from->frames.count),
		new_ids(records->ntasks), new_ids(samples->chains.count) };

	for (size_t i = 0; i < from->nevents; i++)
		ids.events[i] = merge_event(merge, from->events[i].name);
	for (size_t i = 0; i < from->nobjects; i++)
		ids.objects[i] = merge_object(merge, from, &from->objects[i]);
	for (uint32_t i = 0; i < from->frames.count; i++) {
		const struct frame *frame = profile_frame(from, i);

		ids.frames[i] =
		    merge_frame(merge, ids.objects[frame->object], frame);
	}
	for (size_t i = 0; i < records->ntasks; i++)
		ids.tasks[i] = merge_task(merge, from, records->tasks[i]);
	for (uint32_t i = 0; i < samples->chains.count; i++)
		ids.chains[i] = merge_chain(merge, samples, &ids, i);
	return (ids);
}

/* Returns the start of a file by the merged one's monotonic clock. */
static uint64_t
start_of(const struct merge *merge, const struct profile *from)
{
	uint64_t start = clock_convert(from->start_ns, merge->profile.start_ns,
	    merge->profile.monotonic_ns);
	uint64_t own = from->monotonic_ns;

	return ((start > own ? start - own : own - start) < CLOCK_STEP_MIN_NS ?
		own :
		start);
}

void
merge_add(struct merge *merge, struct sample_reader *samples)
{
	const struct profile *from = samples->records->profile;
	struct numbering ids = renumber(merge, samples);
	uint64_t start_ns = start_of(merge, from);
	struct sample sample;

	samples_rewind(samples);
	while (samples_next(samples, &sample)) {
		sample.time_ns =
		    clock_convert(sample.time_ns, from->monotonic_ns, start_ns);
		sample.event = ids.events[sample.event];
		sample.task = ids.tasks[sample.task];
		sample.chain = ids.chains[sample.chain];
		sample.details &= (1U << PROTO_DETAILS) - 1;
		samples_put(&merge->writer, &merge->samples, &sample);
	}
	for (uint32_t event = 0; event < from->nevents; event++) {
		struct sample_loss loss = samples_loss(samples, event);

		samples_put_loss(&merge->writer, ids.events[event], loss.lost,
		    loss.throttled);
	}
	free(ids.events);
	free(ids.objects);
	free(ids.frames);
	free(ids.tasks);
	free(ids.chains);
}

int
merge_close(struct merge *merge, uint64_t duration_ns)
{
	records_put_end(&merge->writer, &merge->profile, duration_ns);
	hash_free(&merge->objects);
	hash_free(&merge->samples.chains);
	profile_free(&merge->profile);
	return (writer_close(&merge->writer));
}
