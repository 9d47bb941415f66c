/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Reads pmcd.conf, the files that it includes and the -o overrides, and writes
 * a copy of the files.
 */

#include <sys/stat.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/config.h"
#include "base/line.h"
#include "base/log.h"
#include "proto/text.h"

#define MISTAKES_MAX 20
#define DEPTH_MAX 8
#define PLACE_SIZE 256

struct reader {
	struct config *conf;
	int mistakes;
	int depth;
	struct stat open_files[DEPTH_MAX]; /* each includes the next */
};

static void read_lines(struct reader *, FILE *, const char *path);

static void
report(struct reader *reader, const char *place, const struct fault *fault)
{
	log_error("%s: %s", place, fault->message);
	reader->mistakes++;
}

static int
fail_reading(const char *path, struct fault *fault)
{
	return (fail(fault, fault_of_errno(FAULT_PARAMS),
	    "cannot read %.300s: %s", path, strerror(errno)));
}

/* Notes that a file is being read, unless it is already. */
static int
enter(struct reader *reader, FILE *file, const char *path, struct fault *fault)
{
	struct stat st;

	if (fstat(fileno(file), &st) == -1)
		return (fail_reading(path, fault));
	if (reader->depth > 0 && !S_ISREG(st.st_mode))
		return (fail(fault, FAULT_PARAMS,
		    "%.300s is not a plain file; move it away", path));
	for (int i = 0; i < reader->depth; i++)
		if (reader->open_files[i].st_dev == st.st_dev &&
		    reader->open_files[i].st_ino == st.st_ino)
			return (fail(fault, FAULT_PARAMS,
			    "%.300s would include itself; keep included files "
			    "in a folder of their own",
			    path));
	if (reader->depth == DEPTH_MAX)
		return (fail(fault, FAULT_PARAMS,
		    "files may include one another %d deep", DEPTH_MAX));
	reader->open_files[reader->depth++] = st;
	return (0);
}

/*
 * A mistake within the file is reported, and is no failure.  An included FIFO
 * must not make the daemon wait for a writer.
 */
static int
read_file(struct reader *reader, const char *path, struct fault *fault)
{
	int fd = open(
	    path, O_RDONLY | O_CLOEXEC | (reader->depth > 0 ? O_NONBLOCK : 0));
	FILE *file = fd != -1 ? fdopen(fd, "r") : NULL;
	int result;

	if (file == NULL) {
		result = fail_reading(path, fault);
		if (fd != -1)
			close(fd);
		return (result);
	}
	if ((result = enter(reader, file, path, fault)) == 0) {
		read_lines(reader, file, path);
		reader->depth--;
	}
	fclose(file);
	return (result);
}

/* Reads the matching files by name.  A folder that is absent has none. */
static int
read_folder(struct reader *reader, const char *folder, const char *pattern,
    struct fault *fault)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, NULL, alphasort), result = 0;

	if (count == -1)
		return (errno == ENOENT ? 0 : fail_reading(folder, fault));
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;
		char path[PATH_MAX + sizeof(entries[i]->d_name)];

		snprintf(path, sizeof(path), "%s/%s", folder, name);
		if (result == 0 && name[0] != '.' &&
		    fnmatch(pattern, name, 0) == 0)
			result = read_file(reader, path, fault);
		free(entries[i]);
	}
	free(entries);
	return (result);
}

/* A relative path starts from the folder of the file in which it is written. */
static int
include(struct reader *reader, const char *value, const char *from,
    struct fault *fault)
{
	const char *slash = strrchr(from, '/');
	const char *wildcard = strpbrk(value, "*?[");
	char path[PATH_MAX], *last;
	struct stat st;

	if (*value == '\0')
		return (fail(fault, FAULT_PARAMS, "include needs a value"));
	if (strchr("\"'", *value) != NULL ||
	    (wildcard != NULL && strchr(wildcard, '/') != NULL))
		return (fail(fault, FAULT_PARAMS,
		    "include takes a path without quotes, and with wildcards "
		    "only in its last part, not \"%.80s\"",
		    value));
	if (slash == NULL)
		slash = (from = "./") + 1;
	if (snprintf(path, sizeof(path), "%.*s%s",
		value[0] == '/' ? 0 : (int)(slash + 1 - from), from,
		value) >= (int)sizeof(path))
		return (fail(fault, FAULT_PARAMS, "the path is too long"));
	if (wildcard != NULL) {
		*(last = strrchr(path, '/')) = '\0';
		return (read_folder(
		    reader, last > path ? path : "/", last + 1, fault));
	}
	if (stat(path, &st) == 0 && S_ISDIR(st.st_mode))
		return (read_folder(reader, path, "*.conf", fault));
	return (read_file(reader, path, fault));
}

static int
take_line(struct reader *reader, char *line, const char *path,
    const char *place, struct fault *fault)
{
	char *value, *key = line_split(line, &value);

	if (key == NULL)
		return (0);
	if (strcmp(key, "include") == 0)
		return (include(reader, value, path, fault));
	return (config_set(reader->conf, key, value, place, fault));
}

static void
read_lines(struct reader *reader, FILE *file, const char *path)
{
	char line[PATH_MAX + 256] = "";
	char name[PLACE_SIZE], place[PLACE_SIZE + 16];
	struct fault fault;
	int got = 1;

	proto_text_clean(name, sizeof(name), path);
	for (int number = 1; got == 1 && reader->mistakes < MISTAKES_MAX;
	     number++) {
		snprintf(place, sizeof(place), "%s:%d", name, number);
		got = line_read(file, line, sizeof(line), &fault);
		if (got == -1 ||
		    (got == 1 &&
			take_line(reader, line, path, place, &fault) == -1))
			report(reader, place, &fault);
	}
}

static int
override(struct config *conf, const char *text, struct fault *fault)
{
	size_t len = strcspn(text, "=");
	char key[CONFIG_NAME_SIZE];

	if (text[len] == '\0')
		return (fail(fault, FAULT_PARAMS, "write it as key=value"));
	snprintf(key, sizeof(key), "%.*s", (int)len, text);
	if (strcmp(key, "include") == 0)
		return (fail(fault, FAULT_PARAMS,
		    "only a file can include others; name one with -f"));
	return (config_set(conf, key, text + len + 1, "-o session", fault));
}

int
config_load(struct config *conf, const struct config_origin *origin)
{
	struct reader reader = { .conf = conf };
	bool absent = origin->optional && access(origin->path, F_OK) == -1 &&
	    errno == ENOENT;
	struct fault fault;

	config_set_defaults(conf);
	if (!absent && read_file(&reader, origin->path, &fault) == -1) {
		log_error("%s", fault.message);
		reader.mistakes++;
	}
	conf->files_end = conf->text_used;
	for (size_t i = 0; i < origin->noverrides; i++)
		if (override(conf, origin->overrides[i], &fault) == -1) {
			log_error(
			    "-o %s: %s", origin->overrides[i], fault.message);
			reader.mistakes++;
		}
	return (reader.mistakes > 0 ? -1 : 0);
}

/* Returns -1 with errno. */
static int
write_copy(const struct config *conf, const char *path)
{
	FILE *file = fopen(path, "we");
	bool failed;

	if (file == NULL)
		return (-1);
	fputs("# The last configuration that pmcd accepted.\n", file);
	for (const char *line = conf->text; line < conf->text + conf->files_end;
	     line += strlen(line) + 1)
		fprintf(file, "%s\n", line);
	failed = ferror(file) != 0;
	return (fclose(file) == EOF || failed ? -1 : 0);
}

/* An outdated copy is removed, as it could bring back rights that were ended.
 */
void
config_keep_copy(const struct config *conf, const struct config_origin *origin)
{
	char draft[PATH_MAX + 1];

	if (origin->last_good == NULL)
		return;
	snprintf(draft, sizeof(draft), "%s~", origin->last_good);
	if (write_copy(conf, draft) == 0 &&
	    renameat(AT_FDCWD, draft, AT_FDCWD, origin->last_good) == 0)
		return;
	log_warn("cannot write %s: %s; pmcd will not restart if its "
		 "configuration has a mistake",
	    origin->last_good, strerror(errno));
	unlink(draft);
	unlink(origin->last_good);
}
