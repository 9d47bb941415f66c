/* SPDX-License-Identifier: BSD-2-Clause */

/* Writes and reads the names of a profile's frames. */

#include <string.h>

#include "pmcctl/datafile/name_records.h"

/* A longer name is left out, so that no block outgrows its limit. */
#define TEXT_MAX (1024 * 1024)

/* The numbers of the texts that frames and inlined calls both have. */
struct place {
	uint64_t full_name, short_name, source;
};

/* Writes a string once, and returns its number, which is 0 for none. */
static uint64_t
put_shared_text(
    struct writer *writer, struct hash_table *written, const char *text)
{
	uint32_t known = written->count, id;

	if (text == NULL || strlen(text) > TEXT_MAX)
		return (0);
	if ((id = hash_add(written, &text, sizeof(text))) == known) {
		put_text(&writer->fields, text);
		writer_add(writer, RECORD_TEXT);
	}
	return (id + 1);
}

void
names_get_text(struct records *records, struct cursor *in)
{
	records->texts =
	    grow(records->texts, records->ntexts, sizeof(*records->texts));
	records->texts[records->ntexts++] =
	    profile_text(records->profile, get_text(in));
}

static const char *
get_text_by_number(struct records *records, struct cursor *in)
{
	uint64_t number = get_below(in, records->ntexts + 1);

	return (number > 0 ? records->texts[number - 1] : NULL);
}

static struct place
put_texts(struct writer *writer, struct hash_table *written,
    const char *function, const char *full_name, const char *source)
{
	struct place place = { 0 };

	place.full_name = put_shared_text(
	    writer, written, full_name != NULL ? full_name : function);
	if (full_name != NULL)
		place.short_name = put_shared_text(writer, written, function);
	place.source = put_shared_text(writer, written, source);
	return (place);
}

static void
get_short_name(struct records *records, struct cursor *in,
    const char **function, const char **full_name)
{
	const char *name = get_text_by_number(records, in);

	*full_name = name != NULL ? *function : NULL;
	if (name != NULL)
		*function = name;
}

static uint64_t
call_number(const struct profile *profile, const struct inlined_call *call)
{
	return (call != NULL ?
		hash_find(&profile->inlined_calls, call, sizeof(*call)) + 1 :
		0);
}

static const struct inlined_call *
get_call_by_number(struct records *records, struct cursor *in)
{
	uint64_t number = get_below(in, records->ncalls + 1);

	return (number > 0 ? records->calls[number - 1] : NULL);
}

/* A call is always added to the profile after the one within it. */
static void
put_inlined(struct writer *writer, struct hash_table *written,
    const struct profile *profile, const struct inlined_call *call)
{
	struct place place = put_texts(
	    writer, written, call->function, call->full_name, call->source);
	uint64_t fields[] = { place.full_name, place.source, call->line,
		place.short_name, call_number(profile, call->inner) };

	put_numbers(&writer->fields, fields, nitems(fields));
	writer_add(writer, RECORD_INLINED);
}

void
names_get_inlined(struct records *records, struct cursor *in)
{
	struct inlined_call call = { 0 };
	size_t depth = 0;

	call.function = get_text_by_number(records, in);
	call.source = get_text_by_number(records, in);
	call.line = get_u32(in);
	get_short_name(records, in, &call.function, &call.full_name);
	call.inner = get_call_by_number(records, in);
	for (const struct inlined_call *next = &call; next != NULL;
	     next = next->inner)
		depth++;
	in->failed |= depth > INLINED_DEPTH_MAX;
	records->calls =
	    grow(records->calls, records->ncalls, sizeof(*records->calls));
	records->calls[records->ncalls++] =
	    profile_add_inlined_call(records->profile, &call);
}

static void
put_name(struct writer *writer, struct hash_table *written,
    const struct profile *profile, uint32_t id)
{
	const struct frame *frame = profile_frame(profile, id);
	struct place place = put_texts(
	    writer, written, frame->function, frame->full_name, frame->source);
	uint64_t fields[] = { id, place.full_name, place.source, frame->line,
		place.short_name,
		frame->size != 0 ? frame->address - frame->start : 0,
		frame->size, call_number(profile, frame->calls) };

	if (place.full_name == 0 && place.source == 0 && frame->size == 0)
		return;
	put_numbers(&writer->fields, fields, nitems(fields));
	writer_add(writer, RECORD_NAME);
}

void
names_get_name(struct records *records, struct cursor *in)
{
	uint64_t id = get_below(in, records->profile->frames.count), offset;
	struct frame *frame;

	if (in->failed)
		return;
	frame = profile_frame(records->profile, (uint32_t)id);
	frame->function = get_text_by_number(records, in);
	frame->source = get_text_by_number(records, in);
	frame->line = get_u32(in);
	if (in->at == in->end)
		return;
	get_short_name(records, in, &frame->function, &frame->full_name);
	offset = get_number(in);
	frame->size = get_u32(in);
	frame->start = frame->size != 0 ? frame->address - offset : 0;
	frame->calls = get_call_by_number(records, in);
	in->failed |= frame->size != 0 &&
	    (offset >= frame->size || offset > frame->address);
}

static const char *
get_problem(struct records *records, struct cursor *in)
{
	const char *text = get_text(in);

	return (*text != '\0' ? profile_text(records->profile, text) : NULL);
}

void
names_get_named(struct records *records, struct cursor *in)
{
	uint64_t id = get_below(in, records->profile->nobjects);
	struct object *object;

	if (in->failed)
		return;
	object = &records->profile->objects[id];
	object->named = true;
	object->problem = get_problem(records, in);
	if (in->at < in->end)
		object->debug_problem = get_problem(records, in);
}

void
names_put(struct writer *writer, struct profile *profile)
{
	struct hash_table written = { 0 };

	for (uint32_t id = 0; id < profile->inlined_calls.count; id++)
		put_inlined(writer, &written, profile,
		    hash_key(&profile->inlined_calls, id));
	for (uint32_t id = 0; id < profile->frames.count; id++)
		put_name(writer, &written, profile, id);
	for (size_t i = 0; i < profile->nobjects; i++) {
		if (!profile->objects[i].named)
			continue;
		put_number(&writer->fields, i);
		put_text(&writer->fields, profile->objects[i].problem);
		put_text(&writer->fields, profile->objects[i].debug_problem);
		writer_add(writer, RECORD_NAMED);
	}
	hash_free(&written);
}
