/* SPDX-License-Identifier: BSD-2-Clause */

/* Follows maps of event files, and copies and checks what they name. */

#include <sys/stat.h>

#include <errno.h>
#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/install/gather.h"
#include "pmcctl/install/origin.h"
#include "proto/event_folder.h"
#include "proto/event_map.h"

#define LINUX_EVENTS "tools/perf/pmu-events/arch/"
#define LINUX_FILES \
	"https://raw.githubusercontent.com/torvalds/linux/master/" LINUX_EVENTS
#define LINUX_INDEX \
	"https://api.github.com/repos/torvalds/linux/contents/" LINUX_EVENTS

static const struct origin intel = {
	"https://raw.githubusercontent.com/intel/perfmon/main/", true, NULL
};
static const struct origin linux_x86 = { LINUX_FILES "x86/", true,
	LINUX_INDEX "x86/" };
static const struct origin linux_arm = { LINUX_FILES "arm64/", true,
	LINUX_INDEX "arm64/" };

/* The copy of one map and its files. */
struct copy {
	const struct origin *origin;
	struct proto_map map;
	enum store_kind kind;
	char *stage;
	size_t files;
};

static bool
has_right_shape(const json_t *root, enum proto_map_kind kind)
{
	const json_t *list = json_is_array(root) ?
	    root :
	    json_object_get(
		root, kind == PROTO_MAP_METRICS ? "Metrics" : "Events");

	if (kind == PROTO_MAP_LATENCIES)
		return (json_is_object(root));
	if (kind == PROTO_MAP_FOLDER)
		return (json_is_array(list));
	return (json_is_object(json_array_get(list, 0)));
}

/* A mistake within one entry is left for the daemon, which loads the rest. */
static void
check_file(const struct copy *copy, const char *name, enum proto_map_kind kind)
{
	char *path = formatted("%s/%s", copy->stage, name);
	bool strict = kind == PROTO_MAP_CORE || kind == PROTO_MAP_UNCORE;
	json_error_t error;
	json_t *root = proto_folder_load(
	    path, strict ? JSON_REJECT_DUPLICATES : 0, &error);
	bool sound = has_right_shape(root, kind);

	free(path);
	if (root == NULL)
		die("%s%s:%d:%d: %s", copy->origin->base, name, error.line,
		    error.column, error.text);
	json_decref(root);
	if (!sound)
		die("%s%s holds no list of events or metrics",
		    copy->origin->base, name);
}

/* Returns false if the origin has no such file. */
static bool
copy_file(struct copy *copy, const char *name, enum proto_map_kind kind)
{
	size_t length;
	char *text;

	if (store_is_staged(copy->stage, name))
		return (true);
	if ((text = origin_read(copy->origin, name, &length)) == NULL)
		return (false);
	store_write(copy->stage, name, text, length);
	free(text);
	check_file(copy, name, kind);
	copy->files++;
	return (true);
}

static void
copy_listed(void *argument, const char *name)
{
	struct copy *copy = argument;

	if (!copy_file(copy, name, PROTO_MAP_FOLDER))
		die("%s%s is listed, but missing", copy->origin->base, name);
}

/* Returns false if the origin lacks what the row names. */
static bool
copy_row(struct copy *copy, const struct proto_map_row *row)
{
	char *folder;

	if (row->kind == PROTO_MAP_UNUSED)
		return (true);
	if (row->kind != PROTO_MAP_FOLDER)
		return (copy_file(copy, row->name, row->kind));
	folder = formatted("%s/", row->name);
	origin_list(copy->origin, folder, copy_listed, copy);
	free(folder);
	return (store_is_staged(copy->stage, row->name));
}

/*
 * A mirror may have only some of the files.  But core events are needed, and a
 * file that is installed now must not be lost.
 */
static void
copy_for_cpu(struct copy *copy, const char *cpu)
{
	const struct proto_map_row *row = NULL;
	const char *base = copy->origin->base;

	while ((row = proto_map_next(&copy->map, cpu, row)) != NULL) {
		if (copy_row(copy, row))
			continue;
		if (row->kind == PROTO_MAP_CORE ||
		    store_is_installed(copy->kind, row->name))
			die("cannot download %s%s: the server does not have it",
			    base, row->name);
		complain("the server does not have %s%s", base, row->name);
	}
}

static bool
has_kind(const struct proto_map *map, const char *cpu, enum proto_map_kind kind)
{
	const struct proto_map_row *row = NULL;

	while ((row = proto_map_next(map, cpu, row)) != NULL)
		if (row->kind == kind)
			return (true);
	return (false);
}

static void
ignore_line(void *argument, int line, const char *mistake)
{
	(void)argument, (void)line, (void)mistake;
}

/* A map has no mark at its end, so only the installed one can show a cut. */
static void
check_nothing_is_lost(const struct copy *copy, const char *cpu)
{
	char *path = store_installed_path(copy->kind, PROTO_MAP_NAME);
	const struct proto_map_row *row = NULL;
	struct proto_map old;

	(void)proto_map_load(&old, path, ignore_line, NULL);
	free(path);
	while ((row = proto_map_next(&old, cpu, row)) != NULL)
		if (row->kind != PROTO_MAP_UNUSED &&
		    !has_kind(&copy->map, cpu, row->kind))
			die("%s" PROTO_MAP_NAME " has nothing in place of %s, "
			    "and may be cut short; if it is whole, remove the "
			    "installed link \"%s\" first",
			    copy->origin->base, row->name,
			    store_kind_names[copy->kind]);
	proto_map_free(&old);
}

static void
refuse_line(void *argument, int line, const char *mistake)
{
	const struct copy *copy = argument;

	die("%s" PROTO_MAP_NAME ":%d: %s", copy->origin->base, line, mistake);
}

/* Returns false if the origin has no map. */
static bool
read_map(struct copy *copy)
{
	const struct proto_map_row *first;
	char path[PATH_MAX + 64], *text;
	size_t length;

	if ((text = origin_read(copy->origin, PROTO_MAP_NAME, &length)) == NULL)
		return (false);
	copy->stage = store_stage();
	store_write(copy->stage, PROTO_MAP_NAME, text, length);
	free(text);
	snprintf(path, sizeof(path), "%s/" PROTO_MAP_NAME, copy->stage);
	if (proto_map_load(&copy->map, path, refuse_line, copy) == -1)
		die("%s: %s", path, proto_folder_error(errno));
	if (copy->map.count == 0)
		refuse_line(copy, 1, "no line of this map names a file");
	first = &copy->map.rows[0];
	if (first->is_folder)
		copy->kind =
		    proto_map_is_arm(first) ? STORE_LINUX_ARM : STORE_LINUX_X86;
	return (true);
}

/* The installed map marks the lines whose files were not copied. */
static void
write_map(struct copy *copy)
{
	size_t length;
	char *text;
	FILE *memory = must(open_memstream(&text, &length));

	for (size_t i = 0; i < copy->map.count; i++)
		if (!store_is_staged(copy->stage, copy->map.rows[i].name))
			copy->map.rows[i].kind = PROTO_MAP_UNUSED;
	proto_map_write(&copy->map, memory);
	if (fclose(memory) != 0)
		die("out of memory");
	store_write(copy->stage, PROTO_MAP_NAME, text, length);
	free(text);
}

static void
copy_files(struct copy *copy, const char *cpu)
{
	if (copy->origin->remote)
		copy_for_cpu(copy, cpu);
	else
		for (size_t i = 0; i < copy->map.count; i++)
			copy_row(copy, &copy->map.rows[i]);
	if (copy->origin->remote && copy->files > 0)
		check_nothing_is_lost(copy, cpu);
	/* Arm's standard events are beside the map. */
	if (copy->kind == STORE_LINUX_ARM && copy->files > 0)
		origin_list(copy->origin, "", copy_listed, copy);
	write_map(copy);
}

/* Returns false if the origin has no map. */
static bool
gather_map(struct gathering *gathering, const struct origin *origin)
{
	struct copy copy = { .origin = origin, .kind = STORE_INTEL };

	if (!read_map(&copy))
		return (false);
	if (gathering->stages[copy.kind] != NULL)
		complain(
		    "%s is left out, as an earlier map is of the same kind",
		    origin->base);
	else
		copy_files(&copy, gathering->cpu);
	if (copy.files > 0) {
		gathering->stages[copy.kind] = copy.stage;
		gathering->files[copy.kind] = copy.files;
	} else
		free(copy.stage);
	proto_map_free(&copy.map);
	return (true);
}

static bool
is_empty(const struct gathering *gathering)
{
	for (int kind = 0; kind < STORE_KINDS; kind++)
		if (gathering->stages[kind] != NULL)
			return (false);
	return (true);
}

/* Linux has Intel's events too, but Intel's own files are the fuller. */
static void
gather_from_makers(struct gathering *gathering)
{
	const char *cpu = gathering->cpu;
	const struct origin *const makers[] = { &intel,
		strncmp(cpu, "0x", 2) == 0 ? &linux_arm : &linux_x86 };
	size_t i = strncmp(cpu, "GenuineIntel", strlen("GenuineIntel")) != 0;

	for (; i < nitems(makers) && is_empty(gathering); i++)
		if (!gather_map(gathering, makers[i]))
			die("%s has no " PROTO_MAP_NAME
			    "; name a folder or URL "
			    "that has",
			    makers[i]->base);
	if (is_empty(gathering))
		die("neither Intel's map nor Linux's matches this CPU, %s",
		    cpu);
}

static void
gather_from(struct gathering *gathering, const char *where, bool remote)
{
	const char *slash = where[strlen(where) - 1] == '/' ? "" : "/";
	bool found = false;

	for (size_t i = 0; proto_folder_places[i] != NULL; i++) {
		char *base =
		    formatted("%s%s%s", where, slash, proto_folder_places[i]);

		found |= gather_map(
		    gathering, &(struct origin){ base, remote, NULL });
		free(base);
		/* A server is not searched further if the URL is a map's own.
		 */
		if (found && remote && i == 0)
			break;
	}
	if (!found)
		die("%s has no " PROTO_MAP_NAME
		    "; name a copy of Intel's perfmon "
		    "repository, or of Linux's tools/perf/pmu-events",
		    where);
	if (is_empty(gathering) && remote)
		die("the map at %s matches no files to this CPU, %s", where,
		    gathering->cpu);
	if (is_empty(gathering))
		die("%s has none of the files that its map names", where);
}

void
gather(struct gathering *gathering, const char *where)
{
	struct stat st;

	if (where == NULL)
		gather_from_makers(gathering);
	else if (strncasecmp(where, "http://", strlen("http://")) == 0 ||
	    strncasecmp(where, "https://", strlen("https://")) == 0)
		gather_from(gathering, where, true);
	else if (stat(where, &st) == 0 && S_ISDIR(st.st_mode))
		gather_from(gathering, where, false);
	else
		die("\"%s\" is neither a folder nor an http or https URL",
		    where);
}
