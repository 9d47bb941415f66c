/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * pmcctl's error convention: a failure that ends the run is reported where it
 * is found, by die().  A function that returns one has already complained.
 */

#ifndef PMCCTL_BASE_UTIL_H
#define PMCCTL_BASE_UTIL_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "proto/value.h"

#define EXIT_USAGE 2
#define EXIT_NOT_MEASURED 125 /* as env(1) and timeout(1) fail */

#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

#define PRINTF_LIKE(n) __attribute__((format(printf, n, (n) + 1)))

extern int failure_status; /* what die() exits with */

/* These escape unprintable bytes, so a message may quote untrusted text. */
void complain(const char *, ...) PRINTF_LIKE(1);
#define die(...) (complain(__VA_ARGS__), exit(failure_status))
#define die_usage(...) (complain(__VA_ARGS__), exit(EXIT_USAGE))

/* Returns what was allocated, and dies if that is NULL. */
void *must(void *) __attribute__((returns_nonnull));

/* Makes room for one more zeroed element, and returns the array. */
void *grow(void *array, size_t count, size_t size);

/* These return a new string, for free(3). */
char *formatted(const char *, ...) PRINTF_LIKE(1);
char *vformatted(const char *, va_list) __attribute__((format(printf, 1, 0)));

/* qsort(3), for an array that is NULL while it is empty. */
void sort(void *array, size_t count, size_t size,
    int (*)(const void *, const void *));

/* Returns what follows the last slash, or the whole path if it has none. */
const char *last_component(const char *path);

/* Returns a copy with unprintable bytes escaped ("cleaned"), for free(3). */
char *cleaned(const char *);

/* Returns the width, in terminal cells, of that many bytes of cleaned text. */
int cells_of(const char *, size_t);

/*
 * A file for results is opened early, so that a bad path wastes no run.  It
 * keeps what it held until results_begin(), which complains if it returns -1.
 * A new file that gets no results is removed at exit, so its path must last.
 */
FILE *results_open(const char *path);
int results_begin(FILE *, const char *name);

bool is_pipe(int fd);

/* Flushes a stream.  Returns -1 if this or any earlier write to it failed. */
int check_written(FILE *, const char *name);

int64_t timespec_ns(struct timespec);
int64_t monotonic_ns(void);
int64_t realtime_ns(void);

#endif
