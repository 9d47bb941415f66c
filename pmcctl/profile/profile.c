/* SPDX-License-Identifier: BSD-2-Clause */

/* Keeps a profile's events, objects, frames, tasks and stacks in memory. */

#include <sys/param.h>

#include <assert.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/profile/clock_time.h"
#include "pmcctl/profile/profile.h"

void
profile_init(struct profile *profile)
{
	*profile = (struct profile){ .title = "",
		.host = "",
		.boot_id = "",
		.frames = HASH_OF(struct frame),
		.leaders = HASH_OF(uint32_t),
		.stacks = HASH_OF(struct cost) };
}

void
object_release(struct object *object)
{
	if (object->fd != -1)
		close(object->fd);
	if (object->debug_fd != 0)
		close(object->debug_fd);
	if (object->shared_fd != 0)
		close(object->shared_fd);
	object->fd = -1;
	object->debug_fd = object->shared_fd = 0;
}

void
profile_free(struct profile *profile)
{
	for (size_t i = 0; i < profile->nobjects; i++)
		object_release(&profile->objects[i]);
	free(profile->events);
	free(profile->objects);
	free(profile->notes);
	hash_free(&profile->texts);
	hash_free(&profile->frames);
	hash_free(&profile->tasks);
	hash_free(&profile->leaders);
	hash_free(&profile->stacks);
	hash_free(&profile->inlined_calls);
}

uint64_t
profile_set_clock(struct profile *profile, struct time_span whole)
{
	uint64_t last_ns;

	if (profile->monotonic_ns == 0)
		profile->monotonic_ns = whole.start_ns;
	last_ns = clock_convert(
	    whole.end_ns, profile->monotonic_ns, profile->start_ns);
	return (MAX(last_ns,
	    clock_convert(profile->duration_ns, 0, profile->start_ns)));
}

uint32_t
profile_text_id(struct profile *profile, const char *text)
{
	return (hash_add(&profile->texts, text, strlen(text)));
}

const char *
profile_text(struct profile *profile, const char *text)
{
	return (hash_key(&profile->texts, profile_text_id(profile, text)));
}

__attribute__((format(printf, 2, 0))) static const char *
add_formatted(struct profile *profile, const char *format, va_list ap)
{
	char *text = vformatted(format, ap);
	const char *copy = profile_text(profile, text);

	free(text);
	return (copy);
}

const char *
profile_format(struct profile *profile, const char *format, ...)
{
	const char *copy;
	va_list ap;

	va_start(ap, format);
	copy = add_formatted(profile, format, ap);
	va_end(ap);
	return (copy);
}

void
profile_note(struct profile *profile, const char *format, ...)
{
	va_list ap;

	profile->notes =
	    grow(profile->notes, profile->nnotes, sizeof(*profile->notes));
	va_start(ap, format);
	profile->notes[profile->nnotes++] = add_formatted(profile, format, ap);
	va_end(ap);
}

uint32_t
profile_add_event(struct profile *profile, const char *name, const char *unit)
{
	profile->events =
	    grow(profile->events, profile->nevents, sizeof(*profile->events));
	profile->events[profile->nevents] =
	    (struct event){ .name = profile_text(profile, name),
		    .unit = profile_text(profile, unit) };
	return ((uint32_t)profile->nevents++);
}

uint32_t
profile_add_object(struct profile *profile, const struct object *object)
{
	struct object *copy;

	profile->objects = grow(
	    profile->objects, profile->nobjects, sizeof(*profile->objects));
	copy = &profile->objects[profile->nobjects];
	*copy = *object;
	copy->path = profile_text(profile, object->path);
	copy->build_id = profile_text(profile, object->build_id);
	if (object->problem != NULL)
		copy->problem = profile_text(profile, object->problem);
	return ((uint32_t)profile->nobjects++);
}

static const char *
marker_name(uint64_t marker)
{
	static const char *const names[MARKERS] = {
		[MARKER_CUT_SHORT] = "[stack cut short]",
		[MARKER_BROKEN] = "[broken stack]",
		[MARKER_OFF_CPU] = "[off-cpu]",
	};

	return (marker < MARKERS ? names[marker] : NULL);
}

uint32_t
profile_add_frame(struct profile *profile, uint32_t object, uint64_t address)
{
	uint64_t key[] = { object, address };
	uint32_t known = profile->frames.count;
	uint32_t id = hash_add(&profile->frames, key, sizeof(key));
	struct frame *frame = profile_frame(profile, id);

	if (id != known)
		return (id);
	*frame = (struct frame){
		.object = object, .address = address, .inner = NO_ID
	};
	if (object < profile->nobjects &&
	    profile->objects[object].kind == OBJECT_MARKER)
		frame->function = marker_name(address);
	return (id);
}

uint32_t
profile_add_task(struct profile *profile, const struct task *task)
{
	uint32_t known = profile->tasks.count;
	uint32_t id = hash_add(&profile->tasks, task, sizeof(*task));

	if (id == known && task->tid == task->pid)
		*(uint32_t *)hash_at(&profile->leaders, &task->pid,
		    sizeof(task->pid)) = task->name;
	return (id);
}

int
profile_charge(struct profile *profile, const struct stack *stack, size_t depth,
    struct cost cost)
{
	struct event *event = &profile->events[stack->event];
	struct cost *total = &event->total;

	assert(depth >= 1 && depth <= STACK_DEPTH_MAX);
	if (cost.weight > UINT64_MAX - total->weight)
		return (-1);
	if (total->weight * cost.count != cost.weight * total->count)
		event->uneven = true;
	profile->has_callers |= depth > 1;
	cost_add(total, cost);
	cost_add(hash_at(&profile->stacks, stack,
		     sizeof(*stack) + depth * sizeof(stack->frames[0])),
	    cost);
	return (0);
}

struct frame *
profile_frame(const struct profile *profile, uint32_t id)
{
	return (hash_value(&profile->frames, id));
}

const struct task *
profile_task(const struct profile *profile, uint32_t id)
{
	return (hash_key(&profile->tasks, id));
}

const struct stack *
profile_stack(const struct profile *profile, uint32_t id, size_t *depth,
    struct cost *cost)
{
	const struct stack *stack = hash_key(&profile->stacks, id);

	*depth = (hash_key_size(&profile->stacks, id) - sizeof(*stack)) /
	    sizeof(stack->frames[0]);
	*cost = *(struct cost *)hash_value(&profile->stacks, id);
	return (stack);
}

size_t
profile_user_level(
    const struct profile *profile, const uint32_t *frames, size_t depth)
{
	for (size_t i = 0; i < depth; i++) {
		uint32_t object = profile_frame(profile, frames[i])->object;

		if (profile->objects[object].kind != OBJECT_KERNEL)
			return (i);
	}
	return (0);
}

size_t
profile_self_level(
    const struct profile *profile, const struct stack *stack, size_t depth)
{
	if (!profile->events[stack->event].waits)
		return (0);
	return (profile_user_level(profile, stack->frames, depth));
}

const char *
task_cgroup(const struct profile *profile, const struct task *task)
{
	return (task->cgroup != NO_ID ?
		hash_key(&profile->texts, task->cgroup) :
		NULL);
}

void
cost_add(struct cost *sum, struct cost cost)
{
	sum->count += cost.count;
	sum->weight += cost.weight;
}

const char *
object_name(const struct object *object)
{
	static const char *const names[OBJECT_KINDS] = {
		[OBJECT_UNKNOWN] = "[unknown]",
		[OBJECT_KERNEL] = "[kernel]",
		[OBJECT_VDSO] = "[vdso]",
		[OBJECT_JIT] = "[jit]",
		[OBJECT_MARKER] = "[marker]",
	};

	if (object->kind == OBJECT_FILE)
		return (last_component(object->path));
	return (names[object->kind]);
}

bool
frame_is_marker(const struct profile *profile, const struct frame *frame,
    enum marker marker)
{
	return (profile->objects[frame->object].kind == OBJECT_MARKER &&
	    frame->address == marker);
}

static char *
address_name(const struct object *object, uint64_t address)
{
	if (object->kind == OBJECT_FILE || object->kind == OBJECT_VDSO)
		return (
		    formatted("%s+0x%" PRIx64, object_name(object), address));
	if (address == 0)
		return (must(strdup(object_name(object))));
	return (formatted("0x%" PRIx64, address));
}

char *
frame_name(const struct profile *profile, const struct frame *frame)
{
	if (frame->function != NULL)
		return (must(strdup(frame->function)));
	return (address_name(&profile->objects[frame->object],
	    frame->size != 0 ? frame->start : frame->address));
}

char *
frame_address(const struct profile *profile, const struct frame *frame)
{
	return (address_name(&profile->objects[frame->object], frame->address));
}

void
profile_use_full_names(struct profile *profile)
{
	for (uint32_t id = 0; id < profile->frames.count; id++) {
		struct frame *frame = profile_frame(profile, id);

		if (frame->full_name != NULL)
			frame->function = frame->full_name;
	}
}
