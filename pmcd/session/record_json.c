/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Formats the elements of session.records.  There can be hundreds of thousands
 * a second, so each is built in an array before it is given to the JSON writer.
 * Each put_ function writes at a pointer, and returns where it ended.
 */

#include "proto/value.h"
#include "rpc/json_writer.h"
#include "session/record_json.h"

/* Room for a stack, or for a path in which every byte needs an escape. */
#define STACK_TEXT_MAX (RECORD_DEPTH_MAX * sizeof(",\"0x0123456789abcdef\""))
#define TEXT_MAX (STACK_TEXT_MAX + (size_t)3 * PATH_MAX + 512)

static const char digits[] = "0123456789abcdef";

static char *
put_byte(char *p, uint8_t byte)
{
	*p++ = digits[byte >> 4];
	*p++ = digits[byte & 0xf];
	return (p);
}

/*
 * The functions below end each element with a comma.  This replaces the last.
 */
static char *
put_end(char *p, char bracket)
{
	p -= p[-1] == ',';
	*p++ = bracket;
	*p++ = ',';
	return (p);
}

static char *
put_integer(char *p, int64_t number)
{
	if (number < 0)
		return (stpcpy(p, "-1,"));
	p += proto_u64_format(p, (uint64_t)number);
	*p++ = ',';
	return (p);
}

static char *
put_count(char *p, uint64_t count)
{
	*p++ = '"';
	return (stpcpy(p + proto_u64_format(p, count), "\","));
}

static char *
put_hex(char *p, uint64_t value)
{
	p = stpcpy(p, "\"0x");
	for (int shift = (63 - __builtin_clzll(value | 1)) & ~3; shift >= 0;
	     shift -= 4)
		*p++ = digits[value >> shift & 0xf];
	return (stpcpy(p, "\","));
}

static char *
put_name(char *p, const char *name)
{
	*p++ = '"';
	for (; *name != '\0'; name++) {
		uint8_t byte = (uint8_t)*name;

		if (byte >= ' ' && byte <= '~' && byte != '%' && byte != '"' &&
		    byte != '\\')
			*p++ = *name;
		else
			p = put_byte(stpcpy(p, "%"), byte);
	}
	return (stpcpy(p, "\","));
}

static char *
put_details(char *p, const struct details *details)
{
	*p++ = '{';
	for (int i = 0; i < PROTO_DETAILS; i++) {
		if ((details->given & 1U << i) == 0)
			continue;
		p = put_name(p, proto_details[i]);
		p[-1] = ':';
		p = put_hex(p, details->values[i]);
	}
	return (put_end(p, '}'));
}

static char *
put_sample(char *p, const struct record *record)
{
	p = put_integer(p, record->sample_event->index);
	p = put_name(p, proto_modes[record->mode]);
	p = put_count(p, record->period);
	p = put_integer(p, record->kernel_depth);
	*p++ = '[';
	for (unsigned i = 0; i < record->depth; i++)
		p = put_hex(p, record->stack[i]);
	p = put_end(p, ']');
	if (record->details.given != 0 || record->copy != NULL)
		p = put_details(p, &record->details);
	if (record->copy != NULL) {
		p = put_count(p, record->place.position);
		p = put_integer(p, (int64_t)record->place.length);
	}
	return (p);
}

static char *
put_map(char *p, const struct mapping *mapping, const char *path)
{
	p = put_hex(p, mapping->address);
	p = put_hex(p, mapping->length);
	p = put_hex(p, mapping->offset);
	p = put_name(p, path);
	p = stpcpy(p, mapping->build_id_size > 0 ? "\"" : "null,");
	for (unsigned i = 0; i < mapping->build_id_size; i++)
		p = put_byte(p, mapping->build_id[i]);
	p = stpcpy(p, mapping->build_id_size > 0 ? "\"," : "");
	p = put_integer(p, mapping->major);
	p = put_integer(p, mapping->minor);
	return (put_count(p, mapping->inode));
}

static char *
put_kprobe(char *p, const struct kprobe_record *kprobe,
    const struct sample_event *sample_event)
{
	p = put_integer(p, sample_event->index);
	p = put_hex(p, kprobe->address);
	p = put_hex(p, kprobe->stack_pointer);
	p = put_count(p, kprobe->switches);
	*p++ = '[';
	for (unsigned i = 0; i < sample_event->ncounts; i++)
		p = put_count(p, kprobe->counts[i]);
	return (put_end(p, ']'));
}

static char *
put_elements(char *p, const struct record *record)
{
	switch (record->kind) {
	case PROTO_RECORD_SAMPLE:
		return (put_sample(p, record));
	case PROTO_RECORD_MAP:
		return (put_map(p, &record->mapping, record->name));
	case PROTO_RECORD_COMM:
	case PROTO_RECORD_EXEC:
	case PROTO_RECORD_CGROUP:
		return (put_name(p, record->name));
	case PROTO_RECORD_FORK:
		return (put_integer(
		    put_integer(p, record->parent.pid), record->parent.tid));
	case PROTO_RECORD_LOST:
		return (put_count(put_integer(p, record->sample_event->index),
		    record->count));
	case PROTO_RECORD_THROTTLE:
		return (put_integer(p, record->sample_event->index));
	case PROTO_RECORD_CALL:
	case PROTO_RECORD_RETURN:
		return (put_kprobe(p, &record->kprobe, record->sample_event));
	case PROTO_RECORD_SWITCH_OUT:
		return (put_integer(p, record->preempted));
	case PROTO_RECORD_SWITCH_IN:
	case PROTO_RECORD_EXIT:
		break;
	}
	return (p);
}

void
record_write(struct buf *out, const struct record *record)
{
	char text[TEXT_MAX], *p = text;

	*p++ = '[';
	p = put_name(p, proto_kinds[record->kind]);
	p = put_count(p, record->time_ns);
	p = put_integer(p, record->cpu);
	p = put_integer(p, record->task.pid);
	p = put_integer(p, record->task.tid);
	p = put_end(put_elements(p, record), ']');
	p[-1] = '\0';
	jw_raw(out, NULL, text);
}
