/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Reads and writes the files in state-dir.
 *
 * They are never synced.  The page cache outlives a killed daemon, and after a
 * reboot the totals start from zero anyway.
 */

#include <sys/file.h>
#include <sys/stat.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "session/state_file.h"

#define SUFFIX ".session"
#define TEMPORARY "draft"
#define NAME_SIZE 64
#define FILE_MAX (512 << 20)

static int folder = -1;
static char folder_path[PATH_MAX];
static uint64_t highest_id, epoch_override;

int
state_lock(const char *path, struct fault *fault)
{
	strlcpy(folder_path, path, sizeof(folder_path));
	if ((mkdir(path, 0700) == -1 && errno != EEXIST) ||
	    (folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) == -1)
		return (fail(fault, FAULT_DENIED, "cannot use state-dir %s: %s",
		    path, strerror(errno)));
	if (flock(folder, LOCK_EX | LOCK_NB) == 0)
		return (0);
	state_unlock();
	return (fail(fault, FAULT_BUSY,
	    "another pmcd is using state-dir %s; give each its own", path));
}

void
state_unlock(void)
{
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

int
state_folder(void)
{
	return (folder);
}

static char *
name_of(uint64_t id, char name[NAME_SIZE])
{
	snprintf(name, NAME_SIZE, "%" PRIu64 SUFFIX, id);
	return (name);
}

static bool
parse_name(const char *name, uint64_t *id)
{
	char expected[NAME_SIZE];

	*id = strtoull(name, NULL, 10);
	return (strcmp(name, name_of(*id, expected)) == 0);
}

static int
open_file(uint64_t id)
{
	char name[NAME_SIZE];

	return (openat(folder, name_of(id, name),
	    O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
}

/* A file says whose rights its session has, so only the daemon may write it. */
static bool
is_trusted(const struct stat *st)
{
	return (S_ISREG(st->st_mode) && st->st_uid == geteuid() &&
	    (st->st_mode & (S_IWGRP | S_IWOTH)) == 0);
}

static int
write_span(int fd, const struct state_image *image, struct image_span span)
{
	ssize_t written = pwrite(
	    fd, image->bytes + span.offset, span.size, (off_t)span.offset);

	if (written >= 0 && (size_t)written < span.size)
		errno = ENOSPC;
	return (written == (ssize_t)span.size ? 0 : -1);
}

static bool
has_header(int fd, const struct state_image *image)
{
	size_t size = image->file.header_size;
	char *header = malloc(size);
	struct stat st;
	bool same = header != NULL && fstat(fd, &st) == 0 && is_trusted(&st) &&
	    st.st_size == (off_t)image->size &&
	    pread(fd, header, size, 0) == (ssize_t)size &&
	    memcmp(header, image->bytes, size) == 0;

	free(header);
	return (same);
}

/*
 * This needs no more room, so it works on a full disk.  The records are written
 * one at a time, so that a kill can tear only one of a pair.
 */
static bool
overwrite(const struct state_image *image)
{
	struct image_span records[IMAGE_RECORDS_MAX];
	unsigned n = image_records(image, records);
	int fd = open_file(image->file.id);
	bool done = fd != -1 && has_header(fd, image);

	while (done && n > 0)
		done = write_span(fd, image, records[--n]) == 0;
	if (fd != -1)
		close(fd);
	return (done);
}

int
state_write(const struct state_image *image)
{
	char name[NAME_SIZE];
	int fd, error;
	bool done;

	if (overwrite(image))
		return (0);
	unlinkat(folder, TEMPORARY, 0);
	fd = openat(
	    folder, TEMPORARY, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd == -1)
		return (-1);
	done =
	    write_span(fd, image, (struct image_span){ 0, image->size }) == 0 &&
	    renameat(
		folder, TEMPORARY, folder, name_of(image->file.id, name)) == 0;
	error = errno;
	close(fd);
	if (!done)
		unlinkat(folder, TEMPORARY, 0);
	errno = error;
	return (done ? 0 : -1);
}

int
state_unlink(uint64_t id)
{
	char name[NAME_SIZE];

	if (unlinkat(folder, name_of(id, name), 0) == -1 && errno != ENOENT)
		return (-1);
	return (0);
}

int
state_discard(uint64_t id)
{
	log_error("cannot bring session %" PRIu64 " up to date in %s: %s", id,
	    folder_path, strerror(errno));
	return (state_unlink(id));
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

int
state_list(int (*visit)(const char *, void *), void *arg)
{
	int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *files = fd != -1 ? fdopendir(fd) : NULL;
	const struct dirent *entry;
	int error;

	if (files == NULL) {
		if (fd != -1)
			close(fd);
		return (-1);
	}
	while ((errno = 0, entry = readdir(files)) != NULL &&
	    visit(entry->d_name, arg) == 0)
		continue;
	error = errno;
	closedir(files);
	errno = error;
	return (entry == NULL && error == 0 ? 0 : -1);
}

/*
 * Returns what is wrong with a file.  One that the daemon cannot write may have
 * fallen behind the totals that were reported.  The caller frees the bytes.
 */
static const char *
read_image(struct state_image *image)
{
	const char *problem = "cannot be read and written";
	int fd = open_file(image->file.id);
	struct stat st;

	if (fd == -1)
		return (problem);
	if (fstat(fd, &st) == -1 || !is_trusted(&st)) {
		problem = "is not a file that only pmcd's user can write";
	} else if (st.st_size <= FILE_MAX &&
	    (image->bytes = calloc(1, st.st_size + 1)) != NULL &&
	    read(fd, image->bytes, st.st_size) == st.st_size) {
		image->size = (size_t)st.st_size;
		problem = image_check(image);
	}
	close(fd);
	return (problem);
}

static int
load(const char *name, void *arg)
{
	void (**receive)(struct state *) = arg;
	struct state_image image = { 0 };
	struct state state = { 0 };
	const char *problem;

	if (!parse_name(name, &image.file.id))
		return (0);
	if (image.file.id > highest_id)
		highest_id = image.file.id;
	if ((problem = read_image(&image)) == NULL)
		problem = image_parse(&image, &state);
	free(image.bytes);
	if (problem != NULL) {
		state_set_aside(&image.file, problem);
		json_decref(state.description);
		free(state.counts);
		return (0);
	}
	if (epoch_override != 0)
		state.status.epoch = epoch_override;
	(*receive)(&state);
	return (0);
}

void
state_load_all(void (*receive)(struct state *))
{
	if (state_list(load, (void *)&receive) == -1)
		log_warn("cannot list %s: %s", folder_path, strerror(errno));
}

void
state_override_epoch(uint64_t epoch)
{
	epoch_override = epoch;
}

bool
state_may_exist(uint64_t id)
{
	return (id <= highest_id);
}

struct renewal {
	uint64_t epoch;
	int files;
};

static int
renew(const char *name, void *arg)
{
	struct renewal *renewal = arg;
	struct state_image image = { 0 };
	const char *problem;
	int result = 0;

	if (!parse_name(name, &image.file.id))
		return (0);
	if ((problem = read_image(&image)) != NULL) {
		state_set_aside(&image.file, problem);
	} else {
		image_set_epoch(&image, renewal->epoch);
		if (state_write(&image) == -1)
			result = state_discard(image.file.id);
		renewal->files++;
	}
	free(image.bytes);
	return (result);
}

int
state_renew_epochs(uint64_t epoch)
{
	struct renewal renewal = { .epoch = epoch };

	return (state_list(renew, &renewal) == -1 ? -1 : renewal.files);
}
