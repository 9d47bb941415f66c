/* SPDX-License-Identifier: BSD-2-Clause */

/* Parses --time as dates and times of day, and formats those. */

#include <sys/param.h>

#include <ctype.h>
#include <string.h>

#include "pmcctl/profile/clock_time.h"

struct clock_time {
	struct tm tm;
	uint64_t fraction_ns;
	bool given, dated, utc;
};

static _Noreturn void
refuse(const char *text, const char *why)
{
	die_usage("--time \"%s\" %s; give START,STOP as in 03:00,03:05 or "
		  "\"2026-12-31 03:00,03:05:30\"",
	    text, why);
}

bool
clock_span_is_given(const char *text)
{
	return (text != NULL && strchr(text, '%') == NULL &&
	    (strchr(text, ':') != NULL ||
		(isdigit((unsigned char)text[*text == ',']) &&
		    text[strspn(text, ",0123456789")] == '-')));
}

/* Takes what fits a format of strptime(3), or else changes nothing. */
static bool
take(const char **at, const char *format, struct tm *tm)
{
	struct tm taken = *tm;
	const char *end = strptime(*at, format, &taken);

	if (end != NULL) {
		*at = end;
		*tm = taken;
	}
	return (end != NULL);
}

/* Takes as much as there is of a time, as in "2026-12-31T03:00:05.25Z". */
static struct clock_time
take_time(const char **at)
{
	struct clock_time time = { 0 };
	uint64_t place = NS_PER_S;

	time.given = time.dated = take(at, " %Y-%m-%d", &time.tm);
	if (take(at, time.dated && **at == 'T' ? "T%H:%M" : " %H:%M",
		&time.tm)) {
		time.given = true;
		if (take(at, ":%S", &time.tm) && **at == '.')
			while (isdigit((unsigned char)*++*at))
				time.fraction_ns +=
				    (place /= 10) * (**at - '0');
	}
	time.utc = time.given && **at == 'Z';
	*at += time.utc;
	*at += strspn(*at, " ");
	return (time);
}

/* The day of the month may be out of range, and is then brought into it. */
static uint64_t
instant_of(const struct clock_time *time, struct tm *tm)
{
	time_t seconds;

	tm->tm_isdst = -1;
	seconds = time->utc ? timegm(tm) : mktime(tm);
	if (seconds < 0)
		return (0);
	if ((uint64_t)seconds >= UINT64_MAX / NS_PER_S)
		return (UINT64_MAX);
	return ((uint64_t)seconds * NS_PER_S + time->fraction_ns);
}

/* Returns a time of day, so many days after the date of another time. */
static uint64_t
on_day_of(const struct clock_time *time, uint64_t other_ns, int days)
{
	time_t seconds = (time_t)(other_ns / NS_PER_S);
	struct tm tm = { 0 };

	(time->utc ? gmtime_r : localtime_r)(&seconds, &tm);
	tm.tm_mday += days;
	tm.tm_hour = time->tm.tm_hour;
	tm.tm_min = time->tm.tm_min;
	tm.tm_sec = time->tm.tm_sec;
	return (instant_of(time, &tm));
}

/* A time with no date is the nearest one after "near_ns", or up to it. */
static uint64_t
resolve(const char *text, const struct clock_time *time, uint64_t near_ns,
    bool after)
{
	struct tm tm = time->tm;
	uint64_t ns;

	if (time->dated) {
		ns = instant_of(time, &tm);
		if (tm.tm_mon != time->tm.tm_mon)
			refuse(text, "has a day that its month lacks");
		return (ns);
	}
	ns = on_day_of(time, near_ns, 0);
	return ((ns > near_ns) == after ?
		ns :
		on_day_of(time, near_ns, after ? 1 : -1));
}

struct time_span
clock_span_parse(const char *text, uint64_t latest_ns)
{
	struct time_span span = { 0, UINT64_MAX };
	const char *at = text;
	struct clock_time start = take_time(&at), stop;

	if (*at++ != ',')
		refuse(text, at[-1] == '\0' ? "has no stop" : "is malformed");
	stop = take_time(&at);
	if (*at != '\0')
		refuse(text, "is malformed");
	start.utc = stop.utc = start.utc || stop.utc;
	if (start.given && !start.dated && stop.dated)
		latest_ns = resolve(text, &stop, 0, false) - 1;
	if (start.given)
		span.start_ns = resolve(text, &start, latest_ns, false);
	if (stop.given)
		span.end_ns = resolve(text, &stop,
		    start.given ? span.start_ns : latest_ns, start.given);
	if (span.end_ns < span.start_ns)
		refuse(text, "stops before it starts");
	return (span);
}

uint64_t
clock_convert(uint64_t time_ns, uint64_t from_ns, uint64_t to_ns)
{
	if (time_ns >= from_ns)
		return (to_ns + MIN(time_ns - from_ns, UINT64_MAX - to_ns));
	return (to_ns - MIN(from_ns - time_ns, to_ns));
}

char *
clock_format(char text[CLOCK_TEXT_SIZE], uint64_t time_ns)
{
	time_t seconds = (time_t)(time_ns / NS_PER_S);
	char date[32] = "", zone[16] = "";
	struct tm tm;

	if (localtime_r(&seconds, &tm) != NULL) {
		strftime(date, sizeof(date), "%Y-%m-%d %H:%M:%S", &tm);
		strftime(zone, sizeof(zone), "%Z", &tm);
	}
	snprintf(text, CLOCK_TEXT_SIZE, "%s.%03u %s", date,
	    (unsigned)(time_ns % NS_PER_S / NS_PER_MS), zone);
	return (text);
}
