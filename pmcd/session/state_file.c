/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Reads and writes the files in state-dir.
 *
 * Totals are written with pwrite() and never synced.  The page cache outlives a
 * killed daemon, and after a reboot the totals start from zero anyway.  Unlike
 * a store to a mapping, a write can fail gracefully on a full disk.
 */

#include <sys/file.h>
#include <sys/stat.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "core/cpus.h"
#include "core/event_list.h"
#include "proto/json.h"
#include "proto/value.h"
#include "session/state_totals.h"

#define MAGIC "pmcd-session "
#define SUFFIX ".session"
#define TEMPORARY "draft"
#define NAME_SIZE 64
#define FILE_MAX (512 << 20)

/* A file holds two copies of each kind of totals, which are written in turn. */
enum kind {
	TOTALS,
	BY_CPU
};

static int folder = -1;
static char folder_path[PATH_MAX];

/* The file that was written last, since a client tends to poll one session. */
static int recent = -1;
static uint64_t recent_id;

int
state_open(const char *path, struct fault *fault)
{
	strlcpy(folder_path, path, sizeof(folder_path));
	if ((mkdir(path, 0700) == -1 && errno != EEXIST) ||
	    (folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) == -1)
		return (fail(fault, FAULT_DENIED, "cannot use state-dir %s: %s",
		    path, strerror(errno)));
	if (flock(folder, LOCK_EX | LOCK_NB) == 0)
		return (0);
	state_close();
	return (fail(fault, FAULT_BUSY,
	    "another pmcd is using state-dir %s; give each its own", path));
}

static void
forget_recent(void)
{
	if (recent != -1)
		close(recent);
	recent = -1;
}

void
state_close(void)
{
	forget_recent();
	if (folder != -1)
		close(folder);
	folder = -1;
}

bool
state_is_open(void)
{
	return (folder != -1);
}

const char *
state_path(void)
{
	return (folder_path);
}

static char *
name_of(uint64_t id, char name[NAME_SIZE])
{
	snprintf(name, NAME_SIZE, "%" PRIu64 SUFFIX, id);
	return (name);
}

static size_t
cells_of(const struct state_file *file, enum kind kind)
{
	return (kind == TOTALS ? file->rows : (size_t)file->rows * file->width);
}

static size_t
offset_of(const struct state_file *file, enum kind kind, uint64_t copy)
{
	return (file->header_size +
	    (kind == BY_CPU ? 2 * totals_size(file->rows) : 0) +
	    copy * totals_size(cells_of(file, kind)));
}

static size_t
size_of(const struct state_file *file)
{
	return (offset_of(file, BY_CPU, file->width > 1 ? 2 : 0));
}

static int
write_at(int fd, const void *bytes, size_t len, size_t offset)
{
	ssize_t written = pwrite(fd, bytes, len, (off_t)offset);

	if (written >= 0 && (size_t)written < len)
		errno = ENOSPC;
	return (written == (ssize_t)len ? 0 : -1);
}

static int
write_totals(int fd, struct state_file *file, enum kind kind,
    const struct state_status *status, const struct count *counts,
    unsigned width)
{
	size_t cells = cells_of(file, kind), size = totals_size(cells);
	uint64_t serial = ++file->serials[kind], *words = malloc(size);
	int result;

	if (words == NULL)
		return (-1);
	totals_pack(
	    words, serial, status, counts, cells, kind == TOTALS ? width : 1);
	result = write_at(fd, words, size, offset_of(file, kind, serial % 2));
	free(words);
	return (result);
}

static int
write_both_kinds(int fd, struct state_file *file,
    const struct state_status *status, const struct count *counts,
    unsigned width)
{
	if (width > 1 &&
	    write_totals(fd, file, BY_CPU, status, counts, width) == -1)
		return (-1);
	return (write_totals(fd, file, TOTALS, status, counts, width));
}

int
state_save(struct state_file *file, const struct state_status *status,
    const struct count *counts, unsigned width)
{
	char name[NAME_SIZE];

	if (recent == -1 || recent_id != file->id) {
		forget_recent();
		recent_id = file->id;
		recent = openat(folder, name_of(file->id, name),
		    O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	}
	if (recent == -1)
		return (-1);
	return (write_both_kinds(recent, file, status, counts, width));
}

/*
 * Writes two lines of text, padded with newlines so that the totals are
 * aligned.
 */
static int
write_header(int fd, struct state_file *file, const char *text)
{
	char *header;
	int len, result;

	len = asprintf(&header,
	    MAGIC "%d %u %u %016" PRIx64 "\n%s\n\n\n\n\n\n\n\n", STATE_VERSION,
	    file->rows, file->width, totals_checksum(text, strlen(text)), text);

	if (len == -1)
		return (-1);
	file->header_size = (size_t)len / 8 * 8;
	result = write_at(fd, header, file->header_size, 0);
	free(header);
	return (result);
}

int
state_create(struct state_file *file, const char *description,
    const struct state_status *status, const struct count *counts)
{
	char name[NAME_SIZE];
	int fd, error;
	bool done;

	forget_recent();
	unlinkat(folder, TEMPORARY, 0);
	fd = openat(
	    folder, TEMPORARY, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	done = fd != -1 && write_header(fd, file, description) == 0;
	/* Writing both copies now takes all the room that saves will need. */
	for (int copy = 0; done && copy < 2; copy++)
		done = write_both_kinds(
			   fd, file, status, counts, file->width) == 0;
	if (done &&
	    renameat(folder, TEMPORARY, folder, name_of(file->id, name)) == 0) {
		recent = fd;
		recent_id = file->id;
		return (0);
	}
	error = errno;
	if (fd != -1)
		close(fd);
	unlinkat(folder, TEMPORARY, 0);
	/* An older file of that name is now out of date. */
	unlinkat(folder, name_of(file->id, name), 0);
	file->header_size = 0;
	errno = error;
	return (-1);
}

void
state_remove(struct state_file *file)
{
	char name[NAME_SIZE];

	forget_recent();
	if (file->header_size > 0 &&
	    unlinkat(folder, name_of(file->id, name), 0) == -1 &&
	    errno != ENOENT)
		log_warn("cannot remove %s/%s: %s", folder_path, name,
		    strerror(errno));
	file->header_size = 0;
}

void
state_set_aside(const struct state_file *file, const char *why)
{
	char name[NAME_SIZE], aside[NAME_SIZE + 32];
	struct stat st;
	int n = 0;

	name_of(file->id, name);
	do
		snprintf(aside, sizeof(aside), "%s.aside-%d", name, ++n);
	while (fstatat(folder, aside, &st, AT_SYMLINK_NOFOLLOW) == 0);
	if (renameat(folder, name, folder, aside) == 0)
		log_warn("%s/%s %s; it is set aside as %s", folder_path, name,
		    why, aside);
	else
		log_warn(
		    "%s/%s %s; it cannot be set aside (%s), and is left alone",
		    folder_path, name, why, strerror(errno));
}

/* Returns the newer of a kind's two copies, or NULL if both are damaged. */
static const uint64_t *
newest(const char *bytes, struct state_file *file, enum kind kind)
{
	const uint64_t *best = NULL;

	for (int copy = 0; copy < 2; copy++) {
		const uint64_t *totals =
		    (const void *)(bytes + offset_of(file, kind, copy));
		uint64_t serial = totals_check(totals, cells_of(file, kind));

		if (serial > file->serials[kind]) {
			file->serials[kind] = serial;
			best = totals;
		}
	}
	return (best);
}

static const char *
parse_totals(const char *bytes, struct state *state)
{
	struct state_file *file = &state->file;
	const uint64_t *totals = newest(bytes, file, TOTALS), *by_cpu = NULL;
	size_t cells = cells_of(file, BY_CPU);
	struct state_status older = { 0 };

	if (totals == NULL ||
	    (file->width > 1 && (by_cpu = newest(bytes, file, BY_CPU)) == NULL))
		return ("is damaged");
	if ((state->counts = calloc(cells, sizeof(*state->counts))) == NULL)
		return ("is too large to load");
	if (by_cpu != NULL)
		totals_unpack(by_cpu, &older, state->counts, cells, 1);
	totals_unpack(
	    totals, &state->status, state->counts, file->rows, file->width);
	/*
	 * The daemon was killed between the two writes of an unreported reset.
	 */
	if (by_cpu != NULL && older.epoch != state->status.epoch)
		totals_unpack(by_cpu, &state->status, state->counts, cells, 1);
	return (NULL);
}

/* Returns what is wrong with a file's bytes, which end in an added NUL. */
static const char *
parse(char *bytes, size_t size, struct state *state)
{
	struct state_file *file = &state->file;
	unsigned long rows, width;
	uint64_t checksum;
	char *p, *end;

	if (strncmp(bytes, MAGIC, strlen(MAGIC)) != 0)
		return ("is not a state file");
	if (strtoul(bytes + strlen(MAGIC), &p, 10) != STATE_VERSION)
		return ("is from a newer pmcd");
	rows = strtoul(p, &p, 10);
	width = strtoul(p, &p, 10);
	checksum = strtoull(p, &p, 16);
	if (rows < 1 || rows > EVENT_LIST_MAX || width < 1 ||
	    width > 1 + CPUS_MAX || *p++ != '\n' ||
	    (end = strchr(p, '\n')) == NULL)
		return ("is damaged");
	file->rows = (unsigned)rows;
	file->width = (unsigned)width;
	file->header_size = ((size_t)(end - bytes) + 8) / 8 * 8;
	if (size != size_of(file) || totals_checksum(p, end - p) != checksum ||
	    (state->description = proto_json_load(p, end - p, 0, NULL)) == NULL)
		return ("is damaged");
	return (parse_totals(bytes, state));
}

/*
 * A file says whose rights its session has, so it must be one that only the
 * daemon can write.  One that the daemon cannot write may have fallen behind
 * the totals that were reported.
 */
static const char *
load(const char *name, struct state *state)
{
	int fd =
	    openat(folder, name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	const char *problem = "cannot be read and written";
	char *bytes = NULL;
	struct stat st;

	if (fd == -1)
		return (problem);
	if (fstat(fd, &st) == -1 || !S_ISREG(st.st_mode) ||
	    st.st_uid != geteuid() || (st.st_mode & (S_IWGRP | S_IWOTH)) != 0)
		problem = "is not a file that only pmcd's user can write";
	else if (st.st_size <= FILE_MAX &&
	    (bytes = calloc(1, st.st_size + 1)) != NULL &&
	    read(fd, bytes, st.st_size) == st.st_size)
		problem = parse(bytes, (size_t)st.st_size, state);
	free(bytes);
	close(fd);
	return (problem);
}

void
state_load_all(void (*receive)(struct state *))
{
	int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *files = fd != -1 ? fdopendir(fd) : NULL;
	const struct dirent *entry;

	if (files == NULL) {
		log_warn("cannot list %s: %s", folder_path, strerror(errno));
		if (fd != -1)
			close(fd);
		return;
	}
	while ((errno = 0, entry = readdir(files)) != NULL) {
		uint64_t id = strtoull(entry->d_name, NULL, 10);
		struct state state = { .file.id = id };
		const char *problem;
		char name[NAME_SIZE];

		if (strcmp(entry->d_name, name_of(id, name)) != 0)
			continue;
		if ((problem = load(name, &state)) == NULL) {
			receive(&state);
			continue;
		}
		state_set_aside(&state.file, problem);
		json_decref(state.description);
		free(state.counts);
	}
	if (errno != 0)
		log_warn("cannot list %s: %s", folder_path, strerror(errno));
	closedir(files);
}
