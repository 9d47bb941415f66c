/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The catalogue of a folder of Intel's perfmon files, whose mapfile.csv says
 * which files are for which CPU.
 */

#include <sys/queue.h>

#include <errno.h>
#include <limits.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "base/config.h"
#include "base/line.h"
#include "events/data_file.h"
#include "events/x86/catalogue.h"
#include "events/x86/perfmon_json.h"
#include "proto/text.h"

#define PADDING BLANKS "\""

enum column {
	CPUS,
	VERSION,
	FILENAME,
	TYPE,
	CORE_TYPE,
	NATIVE_MODEL,
	COLUMNS
};

/* A line of the mapfile.  Lines that name one file share the first's events. */
struct map_row {
	STAILQ_ENTRY(map_row) link;
	regex_t cpus;
	uint32_t core_id;      /* a hybrid CPU's core_id, or 0 */
	bool matches;	       /* it is for the CPU in folder.id */
	struct map_row *owner; /* the first line that names its file */
	bool loaded;
	struct perfmon_file file;
	char path[];
};

static struct {
	char path[PATH_MAX];
	bool loaded;
	STAILQ_HEAD(, map_row) mappings;
	char id[sizeof(((struct x86_pmu *)NULL)->id)];
	struct string_list problems;
} folder;

static void
report(const char *message)
{
	data_file_report(&folder.problems, message);
}

const char *
event_problem(size_t n)
{
	return (string_list_at(&folder.problems, n));
}

void
event_set_folder(const char *path)
{
	struct map_row *mapping;

	while ((mapping = STAILQ_FIRST(&folder.mappings)) != NULL) {
		STAILQ_REMOVE_HEAD(&folder.mappings, link);
		regfree(&mapping->cpus);
		perfmon_file_free(&mapping->file);
		free(mapping);
	}
	strlcpy(folder.path, path, sizeof(folder.path));
	data_file_reloads++;
	folder.loaded = false;
	folder.id[0] = '\0';
	string_list_free(&folder.problems);
}

static void
split(char *line, const char *columns[COLUMNS])
{
	for (int i = 0; i < COLUMNS; i++) {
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

/* Returns what is wrong with the line, or NULL. */
static const char *
add_mapping(const char *const columns[COLUMNS], uint32_t core_id)
{
	const char *name = columns[FILENAME] + (columns[FILENAME][0] == '/');
	size_t size = strlen(folder.path) + strlen(name) + 2;
	struct map_row *mapping, *other;

	if ((mapping = calloc(1, sizeof(*mapping) + size)) == NULL)
		return (strerror(errno));
	if (regcomp(&mapping->cpus, columns[CPUS], REG_EXTENDED | REG_ICASE) !=
	    0) {
		free(mapping);
		return ("the first column is not a regular expression");
	}
	snprintf(mapping->path, size, "%s/%s", folder.path, name);
	mapping->core_id = core_id;
	STAILQ_INSERT_TAIL(&folder.mappings, mapping, link);
	STAILQ_FOREACH(other, &folder.mappings, link)
		if (mapping->owner == NULL &&
		    strcmp(other->path, mapping->path) == 0)
			mapping->owner = other;
	return (NULL);
}

static const char *
take_line(char *line)
{
	const char *columns[COLUMNS];
	uint64_t type, model = 0;

	split(line + proto_text_bom(line, strlen(line)), columns);
	if (*columns[CPUS] == '#' ||
	    (*columns[CPUS] == '\0' && *columns[TYPE] == '\0'))
		return (NULL);
	if (*columns[CPUS] == '\0' || *columns[FILENAME] == '\0' ||
	    *columns[TYPE] == '\0')
		return ("write Family-model,Version,Filename,EventType");
	if (strcasecmp(columns[TYPE], "core") == 0)
		return (add_mapping(columns, 0));
	if (strcasecmp(columns[TYPE], "hybridcore") != 0)
		return (NULL);
	if (!syntax_number(columns[CORE_TYPE], &type) || type == 0 ||
	    type > 0xff || !syntax_number(columns[NATIVE_MODEL], &model) ||
	    model > 0xffffff)
		return ("a hybridcore line needs a core type and native model");
	return (add_mapping(columns, type << 24 | model));
}

/* A missing mapfile is reported, except in the default folder. */
static void
read_mapfile(void)
{
	char path[PATH_MAX + 16], line[2 * PATH_MAX];
	struct fault fault;
	FILE *file;
	int got = 1;

	STAILQ_INIT(&folder.mappings);
	snprintf(path, sizeof(path), "%s/mapfile.csv", folder.path);
	if ((file = data_file_open(path)) == NULL) {
		fault_set(
		    &fault, FAULT_BAD_EVENT, "%s: %s", path, strerror(errno));
		if (errno != ENOENT ||
		    strcmp(folder.path, CONFIG_EVENT_DIR) != 0)
			report(fault.message);
		return;
	}
	for (int n = 1; got == 1; n++) {
		const char *problem = NULL;

		if ((got = line_read(file, line, sizeof(line), &fault)) != 0)
			problem = got == 1 ? take_line(line) : fault.message;
		if (problem == NULL)
			continue;
		fault_set(
		    &fault, FAULT_BAD_EVENT, "%s:%d: %s", path, n, problem);
		report(fault.message);
	}
	if (STAILQ_EMPTY(&folder.mappings)) {
		fault_set(&fault, FAULT_BAD_EVENT,
		    "%s: no line has the EventType core or hybridcore", path);
		report(fault.message);
	}
	fclose(file);
}

/* The pattern must match the whole id, or all of it but the stepping. */
static bool
is_for(const struct map_row *mapping, const char *id)
{
	regmatch_t match;

	return (regexec(&mapping->cpus, id, 1, &match, 0) == 0 &&
	    match.rm_so == 0 &&
	    (id[match.rm_eo] == '\0' || id + match.rm_eo == strrchr(id, '-')));
}

static void
select_cpu(const struct x86_pmu *pmu)
{
	struct map_row *mapping;

	if (!folder.loaded && folder.path[0] != '\0')
		read_mapfile();
	folder.loaded = true;
	if (strcmp(folder.id, pmu->id) == 0)
		return;
	strlcpy(folder.id, pmu->id, sizeof(folder.id));
	STAILQ_FOREACH(mapping, &folder.mappings, link)
		mapping->matches = is_for(mapping, pmu->id);
}

void
perfmon_describe_core_types(struct x86_pmu *pmu)
{
	const struct map_row *mapping;

	select_cpu(pmu);
	STAILQ_FOREACH(mapping, &folder.mappings, link)
		if (mapping->matches && mapping->core_id != 0)
			x86_describe_core_type(pmu, mapping->core_id);
}

/* Returns the core type's next file, or with *at NULL its first. */
static const struct perfmon_file *
next_file(const struct lookup *lookup, struct map_row **at)
{
	uint32_t core_id = lookup->pmu->core_types[lookup->core_type].core_id;

	if (*at == NULL)
		select_cpu(lookup->pmu);
	*at = *at == NULL ? STAILQ_FIRST(&folder.mappings) :
			    STAILQ_NEXT(*at, link);
	for (; *at != NULL; *at = STAILQ_NEXT(*at, link)) {
		struct map_row *owner = (*at)->owner;

		if (!(*at)->matches ||
		    ((*at)->core_id != 0 && (*at)->core_id != core_id))
			continue;
		if (!owner->loaded)
			perfmon_file_load(&owner->file, owner->path, report);
		owner->loaded = true;
		return (&owner->file);
	}
	return (NULL);
}

static const struct perfmon_event *
find_event(const struct lookup *lookup)
{
	const struct perfmon_file *file;
	struct map_row *at = NULL;

	while ((file = next_file(lookup, &at)) != NULL)
		for (size_t i = 0; i < file->count; i++)
			if (syntax_same(file->events[i].name, lookup->name))
				return (&file->events[i]);
	return (NULL);
}

int
perfmon_find(
    const struct lookup *lookup, struct x86_event *event, struct fault *fault)
{
	const struct perfmon_event *found = find_event(lookup);

	if (found == NULL)
		return (0);
	if (found->refusal != NULL)
		return (fail(fault, FAULT_BAD_EVENT, "%s", found->refusal));
	*event = found->event;
	/* Without its sibling, a thread has counters 4 to 7 as well. */
	if (found->limit_ht_off != 0 &&
	    (lookup->pmu->core_types[lookup->core_type].counters &
		COUNTER_BIT(7)) != 0)
		event->limit = found->limit_ht_off;
	return (1);
}

bool
perfmon_list(const struct lookup *lookup, size_t n, catalogue_visitor *visit,
    void *argument)
{
	const struct perfmon_file *file, *first = NULL;
	const struct perfmon_event *event;
	struct lookup named = *lookup;
	struct map_row *at = NULL;

	while ((file = next_file(lookup, &at)) != NULL) {
		if (file == first)
			continue;
		if (first == NULL)
			first = file;
		if (n < file->count)
			break;
		n -= file->count;
	}
	if (file == NULL)
		return (false);
	event = &file->events[n];
	named.name = event->name;
	if (file == first || find_event(&named) == event)
		visit(event->name, event->description, argument);
	return (true);
}
