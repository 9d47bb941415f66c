/* SPDX-License-Identifier: BSD-2-Clause */

/* Dates and times of day.  They are in nanoseconds since the Epoch. */

#ifndef PMCCTL_PROFILE_CLOCK_TIME_H
#define PMCCTL_PROFILE_CLOCK_TIME_H

#include "pmcctl/profile/time_spans.h"

#define CLOCK_TEXT_SIZE 64

/* Whether an argument of --time, which may be NULL, is of this kind. */
bool clock_span_is_given(const char *);

/*
 * Parses START,STOP, or dies.  A start with no date is the last such time up to
 * "latest_ns", and a stop with none is the first after the start.
 */
struct time_span clock_span_parse(const char *, uint64_t latest_ns);

/* Takes a time by one clock to another, given one instant by each of them. */
uint64_t clock_convert(uint64_t time_ns, uint64_t from_ns, uint64_t to_ns);

/* Gives local time, as in "2026-12-31 03:00:00.250 CET". */
char *clock_format(char[CLOCK_TEXT_SIZE], uint64_t time_ns);

/* The same, into a buffer that lasts until the end of the enclosing block. */
#define CLOCK_TEXT(ns) clock_format((char[CLOCK_TEXT_SIZE]){ "" }, ns)

#endif
