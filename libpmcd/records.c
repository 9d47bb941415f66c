/* SPDX-License-Identifier: BSD-2-Clause */

/* Decodes session.records notifications, which come too fast for jansson. */

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "libpmcd/records.h"
#include "proto/record.h"
#include "proto/value.h"

/* proto/ cannot include pmcd.h, so it has its own copies of these constants. */
#define SAME(name) _Static_assert((int)PMCD_##name == (int)PROTO_##name, #name)
SAME(RECORD_SAMPLE);
SAME(RECORD_MAP);
SAME(RECORD_COMM);
SAME(RECORD_EXEC);
SAME(RECORD_FORK);
SAME(RECORD_EXIT);
SAME(RECORD_LOST);
SAME(RECORD_THROTTLE);
SAME(RECORD_CALL);
SAME(RECORD_RETURN);
SAME(RECORD_SWITCH_OUT);
SAME(RECORD_SWITCH_IN);
SAME(RECORD_CGROUP);
SAME(CALL_COUNTS);
SAME(MODE_USER);
SAME(MODE_KERNEL);
SAME(MODE_HYPERVISOR);
SAME(MODE_GUEST);
SAME(DETAIL_FLAGS);
SAME(DETAIL_LATENCY);
SAME(DETAIL_MISS_LATENCY);
SAME(DETAIL_DATA_ADDRESS);
SAME(DETAIL_BRANCH_TARGET);
SAME(SAMPLE_LOAD);
SAME(SAMPLE_STORE);
SAME(SAMPLE_L1_MISS);
SAME(SAMPLE_L2_MISS);
SAME(SAMPLE_L3_MISS);
SAME(SAMPLE_L1_TLB_MISS);
SAME(SAMPLE_L2_TLB_MISS);
SAME(SAMPLE_BRANCH);
SAME(SAMPLE_TAKEN);
SAME(SAMPLE_MISPREDICTED);
SAME(SAMPLE_RETURN);
SAME(SAMPLE_COMPLETED);

/*
 * The pool is sized for the worst case, so that it never moves.  A name takes
 * less room than its text.  An address is at least five bytes of text, and a
 * sample has more than that for each of its details.
 */
#define TEXT_PER_WORD 4

struct parser {
	struct cursor *cursor;
	uint64_t *words; /* the free parts of the pool */
	char *chars;
	struct copy_reference
	    place; /* of the last record; its length may be 0 */
};

/* These take a record's next element, with the comma before it. */
static int
next_integer(struct cursor *cursor)
{
	libpmcd_scan_expect(cursor, ',');
	return ((int)libpmcd_scan_integer(cursor));
}

static uint64_t
next_count(struct cursor *cursor)
{
	libpmcd_scan_expect(cursor, ',');
	return (libpmcd_scan_count(cursor));
}

static const char *
take_name(struct parser *parser)
{
	struct cursor text = libpmcd_scan_string(parser->cursor);
	const char *name = parser->chars;

	if (parser->cursor->failed)
		return (NULL);
	while (text.at < text.end) {
		char c = *text.at++;

		if (c == '%' && text.end - text.at >= 2) {
			c = (char)(libpmcd_scan_digit(text.at[0]) << 4 |
			    libpmcd_scan_digit(text.at[1]));
			text.at += 2;
		}
		*parser->chars++ = c;
	}
	*parser->chars++ = '\0';
	return (name);
}

static void
take_details(struct parser *parser, struct pmcd_record *record)
{
	struct cursor *cursor = parser->cursor;
	uint64_t *detail = parser->words;

	libpmcd_scan_expect(cursor, '{');
	if (cursor->failed || libpmcd_scan_take(cursor, '}'))
		return;
	record->detail = memset(detail, 0, PROTO_DETAILS * sizeof(*detail));
	parser->words += PROTO_DETAILS;
	do {
		size_t i =
		    libpmcd_scan_name(cursor, proto_details, PROTO_DETAILS);

		libpmcd_scan_expect(cursor, ':');
		if (i == PROTO_DETAILS) {
			libpmcd_scan_skip(cursor);
			continue;
		}
		detail[i] = libpmcd_scan_count(cursor);
		record->details |= 1U << i;
	} while (libpmcd_scan_take(cursor, ','));
	libpmcd_scan_expect(cursor, '}');
}

static void
take_place(struct parser *parser, struct pmcd_record *record)
{
	struct cursor *cursor = parser->cursor;

	if (libpmcd_scan_take(cursor, 'n')) { /* of null */
		libpmcd_scan_skip(cursor);
		return;
	}
	record->copy_lost = true;
	parser->place.position = libpmcd_scan_count(cursor);
	parser->place.length = (uint32_t)next_integer(cursor);
}

static void
take_sample(struct parser *parser, struct pmcd_record *record)
{
	struct cursor *cursor = parser->cursor;

	record->event = next_integer(cursor);
	libpmcd_scan_expect(cursor, ',');
	record->mode = libpmcd_scan_name(cursor, proto_modes, PROTO_MODES);
	record->period = next_count(cursor);
	record->kernel_depth = next_integer(cursor);
	record->stack = parser->words;
	libpmcd_scan_expect(cursor, ',');
	libpmcd_scan_expect(cursor, '[');
	if (!libpmcd_scan_take(cursor, ']')) {
		do
			parser->words[record->depth++] =
			    libpmcd_scan_count(cursor);
		while (libpmcd_scan_take(cursor, ','));
		libpmcd_scan_expect(cursor, ']');
	}
	parser->words += record->depth;
	cursor->failed |= record->kernel_depth > record->depth;
	if (libpmcd_scan_take(cursor, ','))
		take_details(parser, record);
	if (libpmcd_scan_take(cursor, ','))
		take_place(parser, record);
}

static void
take_map(struct parser *parser, struct pmcd_record *record)
{
	struct cursor *cursor = parser->cursor;

	record->address = next_count(cursor);
	record->length = next_count(cursor);
	record->offset = next_count(cursor);
	libpmcd_scan_expect(cursor, ',');
	record->name = take_name(parser);
	libpmcd_scan_expect(cursor, ',');
	if (libpmcd_scan_take(cursor, 'n')) /* of null */
		libpmcd_scan_skip(cursor);
	else
		record->build_id = take_name(parser);
	record->major = next_integer(cursor);
	record->minor = next_integer(cursor);
	record->inode = next_count(cursor);
}

static void
take_kprobe(struct cursor *cursor, struct pmcd_record *record)
{
	record->event = next_integer(cursor);
	record->address = next_count(cursor);
	record->stack_pointer = next_count(cursor);
	record->switches = next_count(cursor);
	libpmcd_scan_expect(cursor, ',');
	libpmcd_scan_expect(cursor, '[');
	if (libpmcd_scan_take(cursor, ']'))
		return;
	do
		record->counts[record->ncounts++] = libpmcd_scan_count(cursor);
	while (record->ncounts < PMCD_CALL_COUNTS &&
	    libpmcd_scan_take(cursor, ','));
	libpmcd_scan_expect(cursor, ']');
}

static void
take_elements(struct parser *parser, struct pmcd_record *record)
{
	struct cursor *cursor = parser->cursor;

	record->time_ns = next_count(cursor);
	record->cpu = next_integer(cursor);
	record->pid = next_integer(cursor);
	record->tid = next_integer(cursor);
	switch (record->kind) {
	case PMCD_RECORD_SAMPLE:
		take_sample(parser, record);
		break;
	case PMCD_RECORD_MAP:
		take_map(parser, record);
		break;
	case PMCD_RECORD_COMM:
	case PMCD_RECORD_EXEC:
	case PMCD_RECORD_CGROUP:
		libpmcd_scan_expect(cursor, ',');
		record->name = take_name(parser);
		break;
	case PMCD_RECORD_FORK:
		record->parent_pid = next_integer(cursor);
		record->parent_tid = next_integer(cursor);
		break;
	case PMCD_RECORD_LOST:
		record->event = next_integer(cursor);
		record->count = next_count(cursor);
		break;
	case PMCD_RECORD_THROTTLE:
		record->event = next_integer(cursor);
		break;
	case PMCD_RECORD_CALL:
	case PMCD_RECORD_RETURN:
		take_kprobe(cursor, record);
		break;
	case PMCD_RECORD_SWITCH_OUT:
		record->preempted = next_integer(cursor) != 0;
		break;
	case PMCD_RECORD_SWITCH_IN:
	case PMCD_RECORD_EXIT:
		break;
	}
}

/* Returns whether it is of a kind that this library knows. */
static bool
take_record(struct parser *parser, struct pmcd_record *record)
{
	struct cursor *cursor = parser->cursor;
	size_t kind;

	libpmcd_scan_expect(cursor, '[');
	kind = libpmcd_scan_name(cursor, proto_kinds, PROTO_KINDS);
	if (kind < PROTO_KINDS) {
		*record = (struct pmcd_record){ .kind = kind };
		take_elements(parser, record);
	}
	while (libpmcd_scan_take(cursor, ','))
		libpmcd_scan_skip(cursor);
	libpmcd_scan_expect(cursor, ']');
	return (kind < PROTO_KINDS);
}

static int
grow(struct records *records)
{
	size_t room = 2 * records->room + 64;
	void *more = realloc(records->list, room * sizeof(*records->list));

	if (more == NULL)
		return (-1);
	records->list = more;
	more = realloc(records->places, room * sizeof(*records->places));
	if (more == NULL)
		return (-1);
	records->places = more;
	records->room = room;
	return (0);
}

static int
take_list(struct parser *parser, struct records *records)
{
	libpmcd_scan_expect(parser->cursor, '[');
	if (libpmcd_scan_take(parser->cursor, ']'))
		return (0);
	do {
		if (records->count == records->room && grow(records) == -1)
			return (-1);
		parser->place =
		    (struct copy_reference){ .record = records->count };
		records->count +=
		    take_record(parser, &records->list[records->count]);
		if (parser->place.length != 0)
			records->places[records->nplaces++] = parser->place;
	} while (libpmcd_scan_take(parser->cursor, ','));
	libpmcd_scan_expect(parser->cursor, ']');
	return (0);
}

int
libpmcd_records_parse(struct records *records, struct cursor *cursor)
{
	static const char *const keys[] = { "session", "records" };
	size_t len = cursor->end - cursor->at;
	size_t nwords = len / TEXT_PER_WORD + 1;
	struct parser parser = { .cursor = cursor };

	if ((parser.words = malloc(nwords * sizeof(uint64_t) + len)) == NULL)
		return (-1);
	records->pool = parser.words;
	parser.chars = (char *)(parser.words + nwords);
	libpmcd_scan_expect(cursor, '{');
	do {
		size_t key = libpmcd_scan_name(cursor, keys, nitems(keys));

		libpmcd_scan_expect(cursor, ':');
		if (key == nitems(keys))
			libpmcd_scan_skip(cursor);
		else if (key == 0)
			records->session = libpmcd_scan_integer(cursor);
		else if (take_list(&parser, records) == -1)
			return (-1);
	} while (libpmcd_scan_take(cursor, ','));
	libpmcd_scan_expect(cursor, '}');
	errno = EPROTO;
	return (cursor->failed ? -1 : 0);
}

void
libpmcd_records_free(struct records *records)
{
	free(records->list);
	free(records->pool);
	free(records->places);
	free(records->copies);
	*records = (struct records){ 0 };
}
