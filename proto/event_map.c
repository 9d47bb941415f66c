/* SPDX-License-Identifier: BSD-2-Clause */

/* Reads and writes mapfile.csv, and matches its lines to a CPU. */

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "proto/event_folder.h"
#include "proto/event_map.h"
#include "proto/text.h"
#include "proto/value.h"

#define PADDING " \t\""
#define NO_BREAK_SPACE "\xc2\xa0"
#define ROWS_MAX 2048
#define PATTERN_MAX 128
#define MIDR_REVISION 0x00f0000f /* with the variant */

enum column {
	CPUS,
	VERSION,
	FILENAME,
	TYPE,
	CORE_TYPE,
	NATIVE_MODEL
};

static const struct {
	const char *name;
	enum proto_map_kind kind;
} types[] = { { "core", PROTO_MAP_CORE }, { "hybridcore", PROTO_MAP_CORE },
	{ "uncore", PROTO_MAP_UNCORE },
	{ "uncore experimental", PROTO_MAP_UNCORE },
	{ "metrics", PROTO_MAP_METRICS },
	{ "retire latency", PROTO_MAP_LATENCIES } };

static void
split(char *line, const char *columns[PROTO_MAP_COLUMNS])
{
	for (char *at = line; (at = strstr(at, NO_BREAK_SPACE)) != NULL;)
		at[0] = at[1] = ' ';
	for (int i = 0; i < PROTO_MAP_COLUMNS; i++) {
		char *text = strsep(&line, ","), *end;

		columns[i] = "";
		if (text == NULL)
			continue;
		text += strspn(text, PADDING);
		for (end = strchr(text, '\0');
		     end > text && strchr(PADDING, end[-1]) != NULL;)
			*--end = '\0';
		columns[i] = text;
	}
}

static bool
parse_number(const char *text, uint64_t most, uint64_t *number)
{
	char *end;

	errno = 0;
	*number = strtoull(text, &end, 0);
	return (isdigit((unsigned char)*text) && *end == '\0' && errno == 0 &&
	    *number <= most);
}

static bool
leads_upwards(const char *name)
{
	for (const char *at = name; (at = strstr(at, "..")) != NULL; at++)
		if ((at == name || at[-1] == '/') &&
		    (at[2] == '/' || at[2] == '\0'))
			return (true);
	return (false);
}

/* The functions that take a part of a row return what is wrong, or NULL. */
static const char *
take_file(struct proto_map_row *row)
{
	const char *suffix;

	row->name =
	    row->columns[FILENAME] + strspn(row->columns[FILENAME], "/");
	if (*row->columns[CPUS] == '\0' || *row->name == '\0' ||
	    *row->columns[TYPE] == '\0')
		return ("write Family-model,Version,Filename,EventType");
	if (leads_upwards(row->name))
		return (
		    "the file's name leads out of the folder; remove \"..\"");
	suffix = strrchr(row->name, '.');
	row->is_folder = suffix == NULL || strcasecmp(suffix, ".json") != 0;
	for (size_t i = 0; i < nitems(types); i++)
		if (strcasecmp(types[i].name, row->columns[TYPE]) == 0)
			row->kind = types[i].kind;
	if (row->is_folder && row->kind == PROTO_MAP_CORE)
		row->kind = PROTO_MAP_FOLDER;
	return (NULL);
}

static const char *
take_core_type(struct proto_map_row *row)
{
	uint64_t type, model;

	if (strcasecmp(row->columns[TYPE], "hybridcore") != 0 &&
	    (row->kind != PROTO_MAP_METRICS ||
		*row->columns[CORE_TYPE] == '\0'))
		return (NULL);
	if (!parse_number(row->columns[CORE_TYPE], 0xff, &type) || type == 0 ||
	    !parse_number(row->columns[NATIVE_MODEL], 0xffffff, &model))
		return (
		    "a hybrid CPU's line needs a core type and native model");
	row->core_id = type << 24 | model;
	return (NULL);
}

static const char *
take_pattern(struct proto_map_row *row)
{
	const char *pattern = row->columns[CPUS];

	/* These could make regcomp(3) take any amount of time and memory. */
	if (strlen(pattern) > PATTERN_MAX || strpbrk(pattern, "{\\") != NULL)
		return ("the first column is too long, or has a brace or a "
			"backslash");
	if (regcomp(&row->cpus, pattern, REG_EXTENDED | REG_ICASE) != 0)
		return ("the first column is not a regular expression");
	return (NULL);
}

static const char *
take_line(struct proto_map *map, char *line)
{
	struct proto_map_row *row = &map->rows[map->count];
	const char *mistake;

	*row = (struct proto_map_row){ 0 };
	split(line, row->columns);
	if (*row->columns[CPUS] == '#' ||
	    strcasecmp(row->columns[TYPE], "EventType") == 0 ||
	    (*row->columns[CPUS] == '\0' && *row->columns[TYPE] == '\0'))
		return (NULL);
	if ((mistake = take_file(row)) == NULL &&
	    (mistake = take_core_type(row)) == NULL &&
	    (mistake = take_pattern(row)) == NULL)
		map->count++;
	return (mistake);
}

static void
take_lines(struct proto_map *map, char *rest, proto_map_reporter *report,
    void *argument)
{
	for (int n = 1; *rest != '\0'; n++) {
		char *line = rest, *end = line + strcspn(line, "\r\n");
		const char *mistake;

		if (map->count == ROWS_MAX) {
			report(argument, n, "the map has too many lines");
			return;
		}
		rest =
		    end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
		*end = '\0';
		if ((mistake = take_line(map, line)) != NULL)
			report(argument, n, mistake);
	}
}

int
proto_map_load(struct proto_map *map, const char *path,
    proto_map_reporter *report, void *argument)
{
	size_t length;

	*map = (struct proto_map){ .text = proto_folder_read(path, &length) };
	if (map->text == NULL)
		return (-1);
	if ((map->rows = calloc(ROWS_MAX, sizeof(*map->rows))) == NULL) {
		proto_map_free(map);
		return (-1);
	}
	if (strlen(map->text) < length)
		report(argument, 1,
		    "this is not plain text; save the file as UTF-8");
	else
		take_lines(map, map->text + proto_text_bom(map->text, length),
		    report, argument);
	return (0);
}

void
proto_map_free(struct proto_map *map)
{
	for (size_t i = 0; i < map->count; i++)
		regfree(&map->rows[i].cpus);
	free(map->rows);
	free(map->text);
	*map = (struct proto_map){ 0 };
}

bool
proto_map_is_arm(const struct proto_map_row *row)
{
	return (strncasecmp(row->columns[CPUS], "0x", 2) == 0);
}

unsigned
proto_map_arm_cores(const char *listed, const char *cpu)
{
	unsigned cores = 0;
	uint64_t least;
	char *end;

	if (!parse_number(listed, UINT64_MAX, &least))
		return (0);
	for (unsigned bit = 1; bit != 0; bit <<= 1, cpu = end + 1) {
		uint64_t midr = strtoull(cpu, &end, 16);

		if ((least | MIDR_REVISION) == (midr | MIDR_REVISION) &&
		    midr >= least)
			cores |= bit;
		if (*end != '+')
			break;
	}
	return (*end == '\0' ? cores : 0);
}

unsigned
proto_map_row_cores(const struct proto_map *map,
    const struct proto_map_row *row, const char *cpu)
{
	unsigned cores = proto_map_arm_cores(row->columns[CPUS], cpu);

	while (cores != 0 && row > map->rows)
		if ((--row)->is_folder)
			cores &= ~proto_map_arm_cores(row->columns[CPUS], cpu);
	return (cores);
}

/* A pattern must match all of the name, or all of it but the stepping. */
static bool
is_for(const struct proto_map *map, const struct proto_map_row *row,
    const char *cpu)
{
	regmatch_t match;

	if (proto_map_is_arm(row))
		return (proto_map_row_cores(map, row, cpu) != 0);
	return (regexec(&row->cpus, cpu, 1, &match, 0) == 0 &&
	    match.rm_so == 0 &&
	    (cpu[match.rm_eo] == '\0' ||
		cpu + match.rm_eo == strrchr(cpu, '-')));
}

const struct proto_map_row *
proto_map_next(const struct proto_map *map, const char *cpu,
    const struct proto_map_row *after)
{
	if (after != NULL && after->is_folder && !proto_map_is_arm(after))
		return (NULL);
	for (size_t i = after != NULL ? after - map->rows + 1 : 0;
	     i < map->count; i++)
		if (is_for(map, &map->rows[i], cpu))
			return (&map->rows[i]);
	return (NULL);
}

void
proto_map_write(const struct proto_map *map, FILE *file)
{
	fputs("Family-model,Version,Filename,EventType,Core Type,"
	      "Native Model ID,Core Role Name\n",
	    file);
	for (size_t n = 0; n < map->count; n++)
		for (int i = 0; i < PROTO_MAP_COLUMNS; i++)
			fprintf(file, "%s%c",
			    i == TYPE && map->rows[n].kind == PROTO_MAP_UNUSED ?
				"not installed" :
				map->rows[n].columns[i],
			    i < PROTO_MAP_COLUMNS - 1 ? ',' : '\n');
}
