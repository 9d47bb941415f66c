/* SPDX-License-Identifier: BSD-2-Clause */

/* Implements --format pprof: pprof's profile.proto, compressed with gzip. */

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "pmcctl/base/bytes.h"
#include "pmcctl/profile/main_program.h"
#include "pmcctl/report/render.h"

#define GZIP_WINDOW (15 + 16) /* zlib's way to ask for a gzip header */
#define MEMORY_LEVEL 8

/* Field numbers, a message to a line. */
/* clang-format off */
enum {
	SAMPLE_TYPE = 1, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING_TABLE,
	    TIME_NANOS = 9, DURATION_NANOS, COMMENT = 13, DEFAULT_SAMPLE_TYPE,
	TYPE_NAME = 1, TYPE_UNIT,
	SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL,
	LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER,
	MAPPING_ID = 1, MAPPING_LIMIT = 3, MAPPING_FILE = 5, MAPPING_BUILD_ID,
	    MAPPING_HAS_FUNCTIONS, MAPPING_HAS_FILES, MAPPING_HAS_LINES,
	    MAPPING_HAS_INLINED,
	LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE,
	LINE_FUNCTION = 1, LINE_NUMBER,
	FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4
};
/* clang-format on */

enum {
	WIRE_NUMBER = 0,
	WIRE_NESTED = 2
};

/* A message is made in the buffer of its depth, then moved up. */
struct encoder {
	const struct profile *profile;
	FILE *out;
	z_stream stream;
	struct bytes top, outer, inner;
	struct hash_table strings, functions;
	uint32_t *events; /* those that are shown */
	size_t nevents;
};

static void
number(struct bytes *to, unsigned field, uint64_t value)
{
	put_number(to, field << 3 | WIRE_NUMBER);
	put_number(to, value);
}

static void
nest(struct bytes *to, unsigned field, struct bytes *from)
{
	put_number(to, field << 3 | WIRE_NESTED);
	put_nested(to, from);
}

static uint32_t
string(struct encoder *e, const char *text)
{
	char *clean = cleaned(text);
	uint32_t id = hash_add(&e->strings, clean, strlen(clean));

	free(clean);
	return (id);
}

static void
compress_top(struct encoder *e, int flush)
{
	unsigned char data[BUFSIZ];

	e->stream.next_in = e->top.data;
	e->stream.avail_in = (uInt)e->top.size;
	do {
		e->stream.next_out = data;
		e->stream.avail_out = sizeof(data);
		deflate(&e->stream, flush);
		fwrite(data, 1, sizeof(data) - e->stream.avail_out, e->out);
	} while (e->stream.avail_out == 0);
	e->top.size = 0;
}

static void
emit(struct encoder *e, unsigned field)
{
	nest(&e->top, field, &e->outer);
	if (e->top.size >= BUFSIZ)
		compress_top(e, Z_NO_FLUSH);
}

static void
emit_type(struct encoder *e, const char *name, const char *unit)
{
	number(&e->outer, TYPE_NAME, string(e, name));
	number(&e->outer, TYPE_UNIT, string(e, unit));
	emit(e, SAMPLE_TYPE);
}

/* Each event has two values: its observations and its weight. */
static void
emit_types(struct encoder *e)
{
	for (size_t i = 0; i < e->nevents; i++) {
		const struct event *event = &e->profile->events[e->events[i]];
		char *counted = formatted("%s%s%s", i > 0 ? event->name : "",
		    i > 0 ? "_" : "", e->profile->observations);

		emit_type(e, counted, "count");
		emit_type(e, event->name,
		    strcmp(event->unit, "ns") == 0 ? "nanoseconds" : "count");
		free(counted);
	}
}

static void
add_label(struct encoder *e, const char *key, unsigned field, uint32_t value)
{
	if (value == UNKNOWN)
		return;
	number(&e->inner, LABEL_KEY, string(e, key));
	number(&e->inner, field, value);
	nest(&e->outer, SAMPLE_LABEL, &e->inner);
}

static void
emit_sample(struct encoder *e, uint32_t id)
{
	struct cost cost;
	size_t depth;
	const struct stack *stack =
	    profile_stack(e->profile, id, &depth, &cost);
	const struct task *task = profile_task(e->profile, stack->task);
	bool shown = false;

	for (size_t i = 0; i < e->nevents; i++) {
		bool matches = e->events[i] == stack->event;

		put_number(&e->inner, matches ? cost.count : 0);
		put_number(&e->inner, matches ? cost.weight : 0);
		shown |= matches;
	}
	if (!shown) {
		e->inner.size = 0;
		return;
	}
	nest(&e->outer, SAMPLE_VALUES, &e->inner);
	for (size_t i = 0; i < depth; i++)
		put_number(&e->inner, stack->frames[i] + 1);
	nest(&e->outer, SAMPLE_LOCATIONS, &e->inner);
	add_label(e, "command", LABEL_TEXT,
	    string(e, hash_key(&e->profile->texts, task->name)));
	if (task->cgroup != NO_ID)
		add_label(e, "cgroup", LABEL_TEXT,
		    string(e, task_cgroup(e->profile, task)));
	add_label(e, "pid", LABEL_NUMBER, task->pid);
	add_label(e, "tid", LABEL_NUMBER, task->tid);
	add_label(e, "cpu", LABEL_NUMBER, task->cpu);
	emit(e, SAMPLE);
}

/* Mappings claim to have names, or pprof would read today's files. */
static void
emit_mapping(struct encoder *e, uint32_t id)
{
	const struct object *object = &e->profile->objects[id];

	number(&e->outer, MAPPING_ID, id + 1);
	number(&e->outer, MAPPING_LIMIT, UINT64_MAX);
	number(&e->outer, MAPPING_FILE,
	    string(e,
		object->kind == OBJECT_FILE ? object->path :
					      object_name(object)));
	number(&e->outer, MAPPING_BUILD_ID, string(e, object->build_id));
	number(&e->outer, MAPPING_HAS_FUNCTIONS, true);
	number(&e->outer, MAPPING_HAS_FILES, true);
	number(&e->outer, MAPPING_HAS_LINES, true);
	number(&e->outer, MAPPING_HAS_INLINED, true);
	emit(e, MAPPING);
}

/* pprof takes the first mapping for the program. */
static void
emit_mappings(struct encoder *e, uint32_t event)
{
	uint32_t program = profile_main_program(e->profile, event);

	if (program != NO_ID)
		emit_mapping(e, program);
	for (uint32_t id = 0; id < e->profile->nobjects; id++)
		if (id != program)
			emit_mapping(e, id);
}

static uint32_t
emit_function(struct encoder *e, const struct frame *frame)
{
	char *name = frame_name(e->profile, frame);
	uint32_t key[] = { string(e, name),
		string(e, frame->source != NULL ? frame->source : "") };
	uint32_t known = e->functions.count;
	uint32_t id = hash_add(&e->functions, key, sizeof(key));

	free(name);
	if (id == known) {
		number(&e->outer, FUNCTION_ID, id + 1);
		number(&e->outer, FUNCTION_NAME, key[0]);
		number(&e->outer, FUNCTION_FILE, key[1]);
		emit(e, FUNCTION);
	}
	return (id + 1);
}

/* A location has a line for each inlined function, the innermost first. */
static void
emit_location(struct encoder *e, uint32_t id)
{
	const struct frame *frame = profile_frame(e->profile, id);
	const struct frame *frames[INLINED_DEPTH_MAX + 1];
	uint32_t functions[nitems(frames)];
	size_t count = frame_unfold(e->profile, id, frames);

	for (size_t i = 0; i < count; i++)
		functions[i] = emit_function(e, frames[i]);
	number(&e->outer, LOCATION_ID, id + 1);
	number(&e->outer, LOCATION_MAPPING, frame->object + 1);
	number(&e->outer, LOCATION_ADDRESS, frame->address);
	while (count-- > 0) {
		number(&e->inner, LINE_FUNCTION, functions[count]);
		number(&e->inner, LINE_NUMBER, frames[count]->line);
		nest(&e->outer, LOCATION_LINE, &e->inner);
	}
	emit(e, LOCATION);
}

static void
emit_profile(struct encoder *e, uint32_t first)
{
	const struct profile *profile = e->profile;

	string(e, "");
	emit_types(e);
	for (uint32_t id = 0; id < profile->stacks.count; id++)
		emit_sample(e, id);
	emit_mappings(e, first);
	for (uint32_t id = 0; id < profile->frames.count; id++)
		if (!profile_frame(profile, id)->inlined)
			emit_location(e, id);
	number(&e->top, TIME_NANOS, profile->start_ns);
	number(&e->top, DURATION_NANOS, profile->duration_ns);
	number(&e->top, DEFAULT_SAMPLE_TYPE,
	    string(e, profile->events[first].name));
	for (size_t i = 0; i < profile->nnotes; i++)
		number(&e->top, COMMENT, string(e, profile->notes[i]));
	for (uint32_t id = 0; id < e->strings.count; id++) {
		put_bytes(&e->outer, hash_key(&e->strings, id),
		    hash_key_size(&e->strings, id));
		emit(e, STRING_TABLE);
	}
}

static void
print(const struct render *render)
{
	const struct labelled_profile *labelled =
	    &render->selection.profiles[CURRENT];
	struct encoder e = { .profile = labelled->profile, .out = render->out };

	e.events = must(calloc(e.profile->nevents, sizeof(*e.events)));
	for (uint32_t id = 0; id < e.profile->nevents; id++)
		if (!render->chosen || id == labelled->event)
			e.events[e.nevents++] = id;
	if (deflateInit2(&e.stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
		GZIP_WINDOW, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		die("zlib cannot start to compress");
	emit_profile(&e, labelled->event);
	compress_top(&e, Z_FINISH);
	deflateEnd(&e.stream);
	hash_free(&e.strings);
	hash_free(&e.functions);
	free(e.top.data);
	free(e.outer.data);
	free(e.inner.data);
	free(e.events);
}

const struct renderer render_pprof = { .name = "pprof",
	.keys = "function",
	.shows = SHOWS_ALL,
	.binary = true,
	.print = print };
