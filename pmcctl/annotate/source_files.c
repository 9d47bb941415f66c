/* SPDX-License-Identifier: BSD-2-Clause */

/* Finds and reads the source files that debug information names. */

#include <ctype.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/annotate/source_files.h"
#include "pmcctl/base/os_files.h"

#define SOURCE_SIZE_MAX (64 * 1024 * 1024)

struct source_file {
	bool tried;
	char *text;
	const char **lines;
	size_t nlines;
};

void
source_files_init(
    struct source_files *sources, struct profile *profile, const char *folder)
{
	*sources = (struct source_files){ .profile = profile,
		.folder = folder,
		.files = HASH_OF(struct source_file) };
}

/* The folder may stand for any leading part of the path, the shortest first. */
static int
open_in_folder(const char *folder, const char *path, struct stat *st)
{
	int fd = -1;

	while (fd == -1 && *(path += strspn(path, "/")) != '\0') {
		char *moved = formatted("%s/%s", folder, path);

		fd = os_open_regular(AT_FDCWD, moved, 0, st);
		free(moved);
		path += strcspn(path, "/");
	}
	return (fd);
}

static void
add_line(struct source_file *file, char *start, char *end)
{
	while (end > start && isspace((unsigned char)end[-1]))
		end--;
	*end = '\0';
	for (char *tab = start; (tab = strchr(tab, '\t')) != NULL;)
		*tab = ' ';
	file->lines = grow(file->lines, file->nlines, sizeof(*file->lines));
	file->lines[file->nlines++] = start + strspn(start, " ");
}

static void
read_lines(struct source_file *file, int fd, off_t size)
{
	ssize_t got;

	if (size > SOURCE_SIZE_MAX)
		return;
	file->text = must(malloc((size_t)size + 1));
	got = read(fd, file->text, (size_t)size);
	for (ssize_t at = 0; at < got;) {
		char *start = file->text + at;
		char *end = memchr(start, '\n', (size_t)(got - at));

		if (end == NULL)
			end = file->text + got;
		add_line(file, start, end);
		at = end - file->text + 1;
	}
}

/* A copy in the user's folder has the time of its copying, which says nothing.
 */
static void
load(struct source_files *sources, struct source_file *file,
    const struct object *object, const char *path)
{
	struct stat st;
	int fd = -1;

	if (sources->folder != NULL)
		fd = open_in_folder(sources->folder, path, &st);
	if (fd == -1 && (fd = os_open_regular(AT_FDCWD, path, 0, &st)) != -1 &&
	    object->time_ns != 0 &&
	    (uint64_t)timespec_ns(st.st_mtim) > object->time_ns)
		profile_note(sources->profile,
		    "%s has changed since %s was built, so its lines may not "
		    "match the code",
		    path, object_name(object));
	if (fd != -1) {
		read_lines(file, fd, st.st_size);
		close(fd);
	}
	if (file->nlines == 0 && sources->nmissing++ == 0)
		sources->first_missing = profile_text(sources->profile, path);
}

const char *
source_line(struct source_files *sources, const struct object *object,
    const char *path, uint32_t line)
{
	struct source_file *file = hash_at(&sources->files, path, strlen(path));

	if (!file->tried)
		load(sources, file, object, path);
	file->tried = true;
	return (
	    line >= 1 && line <= file->nlines ? file->lines[line - 1] : NULL);
}

void
source_files_close(struct source_files *sources)
{
	if (sources->nmissing == 1)
		profile_note(sources->profile,
		    "the source file %s cannot be read; --source-dir says where "
		    "it is",
		    sources->first_missing);
	else if (sources->nmissing > 1)
		profile_note(sources->profile,
		    "%zu source files, such as %s, cannot be read; --source-dir "
		    "says where they are",
		    sources->nmissing, sources->first_missing);
	for (uint32_t id = 0; id < sources->files.count; id++) {
		struct source_file *file = hash_value(&sources->files, id);

		free(file->text);
		free(file->lines);
	}
	hash_free(&sources->files);
}
