/* SPDX-License-Identifier: BSD-2-Clause */

/* Parses --time, in perf's forms and as seconds from the first sample. */

#include <sys/param.h>

#include <ctype.h>
#include <string.h>

#include "pmcctl/profile/time_spans.h"

#define ONE ((uint64_t)NS_PER_S) /* numbers are read in billionths */
#define WHOLE_MAX (UINT64_MAX / ONE - 1)

struct parser {
	const char *text, *at;
	struct time_span whole;
};

static _Noreturn void
refuse(const struct parser *parser, const char *why)
{
	die_usage(
	    "--time \"%s\" %s; give START,STOP in the seconds that script "
	    "prints, +1.5,+3 from the first sample, 0%%-10%% or 10%%/2, "
	    "or by the clock as in 03:00,03:05",
	    parser->text, why);
}

static bool
skip(struct parser *parser, char character)
{
	bool found = *parser->at == character;

	parser->at += found;
	return (found);
}

static void
expect(struct parser *parser, char character)
{
	if (!skip(parser, character))
		refuse(parser, "is malformed");
}

static uint64_t
saturating_add(uint64_t a, uint64_t b)
{
	return (a + MIN(b, UINT64_MAX - a));
}

/* A double would lose the nanoseconds of a machine that has been up for long.
 */
static uint64_t
read_billionths(struct parser *parser)
{
	uint64_t whole = 0, fraction = 0, place = ONE;
	size_t digits = 0;

	for (; isdigit((unsigned char)*parser->at); digits++)
		if ((whole = whole * 10 + (*parser->at++ - '0')) > WHOLE_MAX)
			refuse(parser, "has too large a number");
	if (skip(parser, '.'))
		for (; isdigit((unsigned char)*parser->at); digits++)
			fraction += (place /= 10) * (*parser->at++ - '0');
	if (digits == 0)
		refuse(parser, "is malformed");
	return (whole * ONE + fraction);
}

static uint64_t
read_time(struct parser *parser, uint64_t absent)
{
	if (skip(parser, '+'))
		return (saturating_add(
		    parser->whole.start_ns, read_billionths(parser)));
	if (strchr(", ", *parser->at) != NULL)
		return (absent);
	return (read_billionths(parser));
}

/* As in perf, a sample at the very time of the stop is included. */
static struct time_span
read_times(struct parser *parser)
{
	bool relative = *parser->at == '+';
	uint64_t start = read_time(parser, 0), stop;

	expect(parser, ',');
	relative = relative == (*parser->at == '+');
	stop = read_time(parser, UINT64_MAX);
	if (stop < start && relative)
		refuse(parser, "stops before it starts");
	return ((struct time_span){ start, saturating_add(stop, 1) });
}

static long double
read_percent(struct parser *parser)
{
	uint64_t billionths = read_billionths(parser);

	expect(parser, '%');
	return ((long double)billionths / ONE);
}

static uint64_t
time_at(const struct parser *parser, long double percent)
{
	uint64_t length = parser->whole.end_ns - parser->whole.start_ns;

	if (percent >= 100)
		return (parser->whole.end_ns);
	return (parser->whole.start_ns + (uint64_t)(length * percent / 100));
}

static struct time_span
read_percentages(struct parser *parser)
{
	long double from = read_percent(parser), to;

	if (skip(parser, '/')) {
		uint64_t slice = read_billionths(parser);
		uint64_t number = slice / ONE;

		if (number == 0 || slice % ONE != 0)
			refuse(parser, "must number its slice from 1");
		to = from * number;
		from *= number - 1;
	} else {
		expect(parser, '-');
		to = read_percent(parser);
	}
	if (to < from)
		refuse(parser, "stops before it starts");
	if (to > 100)
		refuse(parser, "goes beyond 100%");
	return (
	    (struct time_span){ time_at(parser, from), time_at(parser, to) });
}

static int
by_start(const void *left, const void *right)
{
	const struct time_span *a = left, *b = right;

	return (ORDER(a->start_ns, b->start_ns));
}

static void
merge(struct time_spans *spans)
{
	struct time_span *last = spans->items;

	sort(spans->items, spans->count, sizeof(*last), by_start);
	for (size_t i = 1; i < spans->count; i++) {
		if (spans->items[i].start_ns <= last->end_ns)
			last->end_ns =
			    MAX(last->end_ns, spans->items[i].end_ns);
		else
			*++last = spans->items[i];
	}
	spans->count = (size_t)(last - spans->items) + 1;
}

struct time_spans
time_spans_parse(const char *text, struct time_span whole)
{
	struct parser parser = { text, text, whole };
	bool percentages = strchr(text, '%') != NULL;
	struct time_spans spans = { 0 };

	do {
		spans.items =
		    grow(spans.items, spans.count, sizeof(*spans.items));
		spans.items[spans.count++] = percentages ?
		    read_percentages(&parser) :
		    read_times(&parser);
	} while (skip(&parser, percentages ? ',' : ' '));
	if (*parser.at != '\0')
		refuse(&parser, "is malformed");
	merge(&spans);
	return (spans);
}

uint64_t
time_spans_overlap(
    const struct time_spans *spans, uint64_t time_ns, uint64_t length_ns)
{
	uint64_t end_ns = saturating_add(time_ns, length_ns), sum = 0;

	for (size_t i = 0; i < spans->count; i++) {
		uint64_t from = MAX(time_ns, spans->items[i].start_ns);
		uint64_t to = MIN(end_ns, spans->items[i].end_ns);

		if (from < to)
			sum += to - from;
	}
	return (sum);
}

void
time_span_extend(struct time_span *span, uint64_t time_ns, uint64_t length_ns)
{
	if (span->end_ns == 0 || time_ns < span->start_ns)
		span->start_ns = time_ns;
	span->end_ns = MAX(span->end_ns, saturating_add(time_ns, length_ns));
}
