/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A mapfile.csv, which says which event files are for which CPU.  A line of
 * Intel's names a JSON file, and all lines that match a CPU count.  A line of
 * Linux's names a folder of such files, and only the first that matches counts.
 */

#ifndef PROTO_EVENT_MAP_H
#define PROTO_EVENT_MAP_H

#include <regex.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define PROTO_MAP_NAME "mapfile.csv"

enum proto_map_kind {
	PROTO_MAP_UNUSED, /* pmcd has no use for it, or it was not installed */
	PROTO_MAP_CORE,
	PROTO_MAP_UNCORE,
	PROTO_MAP_METRICS,
	PROTO_MAP_LATENCIES,
	PROTO_MAP_FOLDER /* Linux's, with events and metrics of all kinds */
};

#define PROTO_MAP_COLUMNS 7

struct proto_map_row {
	const char *columns[PROTO_MAP_COLUMNS];
	regex_t cpus;
	const char *name; /* relative to the map's folder, and without ".." */
	bool is_folder;
	enum proto_map_kind kind;
	uint32_t core_id; /* CPUID's core type << 24 | native model, or 0 */
};

struct proto_map {
	char *text; /* the rows point into it */
	struct proto_map_row *rows;
	size_t count;
};

typedef void proto_map_reporter(void *, int line, const char *mistake);

/*
 * Loads every line that it can, and reports the others.  Returns -1 with errno
 * set, and an empty map, if the file cannot be read.
 */
int proto_map_load(
    struct proto_map *, const char *path, proto_map_reporter *, void *);
void proto_map_free(struct proto_map *);

/*
 * Returns the next row for a CPU after the given one, or with NULL the first.
 * The CPU is named as in "GenuineIntel-6-55-4", or on Arm by its MIDR in hex.
 * An Arm CPU with several kinds of core has a MIDR for each, joined by "+".
 */
const struct proto_map_row *proto_map_next(
    const struct proto_map *, const char *cpu, const struct proto_map_row *);

/* Whether a row is for an Arm CPU. */
bool proto_map_is_arm(const struct proto_map_row *);

/*
 * Returns a bit for each of an Arm CPU's kinds of core that is the listed part,
 * in the listed revision or a later one.
 */
unsigned proto_map_arm_cores(const char *listed, const char *cpu);

/* The same for a row, without the kinds that an earlier row is for. */
unsigned proto_map_row_cores(
    const struct proto_map *, const struct proto_map_row *, const char *cpu);

/*
 * Writes a map.  Its unused rows are kept, and marked as such, because without
 * them a later and wider pattern would give their CPUs the wrong events.
 */
void proto_map_write(const struct proto_map *, FILE *);

#endif
