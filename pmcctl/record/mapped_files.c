/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Opens the file behind each mapping, by whichever way still leads to it, and
 * identifies it by its build id or its inode.
 */

#include <sys/param.h>

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/os_files.h"
#include "pmcctl/record/object_tracking.h"
#include "pmcctl/symbol/object_files.h"

#define DELETED " (deleted)"
#define ANCESTORS_MAX 4

/* The last answer for what one kind of MAP record says. */
struct answer {
	uint32_t object;
	pid_t pid;
};

struct finder {
	const struct pmcd_record *record;
	char *path; /* without DELETED */
	bool deleted;
	int64_t mapped_ns; /* since the Epoch; the file was not written later */
	int root;	   /* the process's, or AT_FDCWD */
	int fd;		   /* the file, or -1 */
	struct stat st;
	int error; /* of the last try by path; 0 if it was another file */
};

static void
finder_init(struct finder *finder, const struct objects *objects,
    const struct pmcd_record *record)
{
	size_t len = strlen(record->name), mark = strlen(DELETED);
	bool deleted =
	    len > mark && strcmp(record->name + len - mark, DELETED) == 0;

	*finder = (struct finder){ .record = record,
		.path = must(strndup(record->name, deleted ? len - mark : len)),
		.deleted = deleted,
		.mapped_ns = MAX((int64_t)record->time_ns, objects->start_ns) -
		    monotonic_ns() + realtime_ns(),
		.root = AT_FDCWD,
		.fd = -1 };
}

static void
finder_free(struct finder *finder)
{
	if (finder->root != AT_FDCWD)
		close(finder->root);
	free(finder->path);
}

/* A process that has already ended most likely had its parent's root. */
static int
open_root(const struct objects *objects, const struct pmcd_record *record)
{
	pid_t pid = record->pid;
	int root = os_open_root(pid);

	if (root == -1 && record->tid != pid)
		root = os_open_root(record->tid);
	for (int i = 0; root == -1 && i < ANCESTORS_MAX; i++) {
		const struct recent_fork *fork =
		    &objects->forks[(uint32_t)pid % FORKS_KEPT];

		if (fork->child != pid)
			break;
		root = os_open_root(pid = fork->parent);
	}
	return (root != -1 ? root : AT_FDCWD);
}

/*
 * An inode can be written over, and its number given to a new file.  Deleting
 * one changes its status, but one that the process still holds is the same.
 */
static bool
was_mapped(const struct finder *finder, int fd, bool held)
{
	const struct pmcd_record *record = finder->record;
	const struct stat *st = &finder->st;
	struct binary binary;
	bool same;

	if (record->build_id == NULL)
		return (st->st_ino == record->inode &&
		    (timespec_ns(st->st_ctim) <= finder->mapped_ns ||
			(held &&
			    timespec_ns(st->st_mtim) <= finder->mapped_ns)));
	same = binary_adopt(&binary, fcntl(fd, F_DUPFD_CLOEXEC, 0)) == 0 &&
	    strcmp(record->build_id, binary.build_id) == 0;
	binary_close(&binary);
	return (same);
}

static bool
try_file(struct finder *finder, int root, const char *path, bool held)
{
	int fd = os_open_regular(root, path, 0, &finder->st);

	if (!held)
		finder->error = fd == -1 ? errno : 0;
	if (fd != -1 && was_mapped(finder, fd, held))
		finder->fd = fd;
	else if (fd != -1)
		close(fd);
	return (finder->fd != -1);
}

static bool
try_link(void *finder, const char *path)
{
	return (try_file(finder, AT_FDCWD, path, true));
}

/*
 * Anyone can give a file a build id, so our own copy is preferred.  An inode's
 * number says less on another file system, so then the process's root is.
 */
static bool
open_mapped(struct finder *finder, const struct objects *objects)
{
	const struct pmcd_record *record = finder->record;
	int root = finder->root = open_root(objects, record);
	int first = record->build_id != NULL ? AT_FDCWD : root;
	int second = record->build_id != NULL ? root : AT_FDCWD;

	return (try_file(finder, first, finder->path, false) ||
	    (second != first &&
		try_file(finder, second, finder->path, false)) ||
	    os_each_link(
		record->pid, record->address, finder->path, try_link, finder));
}

int
files_open_growing(
    const struct objects *objects, const struct pmcd_record *record)
{
	struct finder finder;

	finder_init(&finder, objects, record);
	finder.mapped_ns = INT64_MAX;
	open_mapped(&finder, objects);
	finder_free(&finder);
	return (finder.fd);
}

struct mapped_file *
files_get(const struct objects *objects, uint32_t object)
{
	uint32_t id = hash_find(&objects->files, &object, sizeof(object));

	return (id != NO_ID ? hash_value(&objects->files, id) : NULL);
}

static void
read_segments(struct mapped_file *file, Elf *elf)
{
	GElf_Ehdr top;
	GElf_Phdr header;

	file->program =
	    gelf_getehdr(elf, &top) != NULL && top.e_type == ET_EXEC;
	for (int i = 0; gelf_getphdr(elf, i, &header) != NULL; i++) {
		file->program |= header.p_type == PT_INTERP;
		if (header.p_type != PT_LOAD)
			continue;
		file->segments =
		    grow(file->segments, file->nsegments, sizeof(header));
		file->segments[file->nsegments++] = header;
	}
}

/* A file in a chroot is stored under the path at which we can see it. */
static uint32_t
add_readable(
    struct objects *objects, const struct binary *binary, const char *path)
{
	struct object object = object_blank(OBJECT_FILE, path);
	char *visible = NULL;
	struct mapped_file *file;
	struct stat st;
	uint32_t id;

	object.build_id = binary->build_id;
	object.size = (uint64_t)binary->st.st_size;
	object.time_ns = (uint64_t)timespec_ns(binary->st.st_mtim);
	object.elsewhere = stat(path, &st) == -1 ||
	    st.st_ino != binary->st.st_ino || st.st_dev != binary->st.st_dev;
	if (object.elsewhere &&
	    (visible = os_visible_path(binary->fd)) != NULL &&
	    strcmp(last_component(visible), last_component(path)) == 0) {
		object.path = visible;
		object.elsewhere = false;
	}
	id = objects_add(objects, &object);
	file = hash_at(&objects->files, &id, sizeof(id));
	file->object = id;
	read_segments(file, binary->elf);
	free(visible);
	return (id);
}

/* The kernel and /proc describe one file in two ways, but it is one object. */
static uint32_t
take_readable(struct objects *objects, const struct finder *finder,
    const struct binary *binary)
{
	const struct stat *st = &binary->st;
	char *key = *binary->build_id != '\0' ?
	    formatted("%s %jd %s", binary->build_id, (intmax_t)st->st_size,
		finder->path) :
	    formatted(" %ju %" PRId64 " %s", (uintmax_t)st->st_ino,
		timespec_ns(st->st_ctim), finder->path);
	uint32_t *id = hash_at(&objects->readable, key, strlen(key));
	struct object *object, inside;

	free(key);
	if (*id == 0)
		*id = add_readable(objects, binary, finder->path);
	held_add(objects, files_get(objects, *id), binary);
	object = &objects->profile->objects[*id];
	if (finder->root != AT_FDCWD && object->fd != -1) {
		inside = *object;
		inside.path = finder->path;
		object_hold_debug(&inside, binary, finder->root);
		object->debug_fd = inside.debug_fd;
		object->shared_fd = inside.shared_fd;
	}
	return (*id);
}

static uint32_t
add_unreadable(struct objects *objects, const struct finder *finder)
{
	struct object object = object_blank(OBJECT_FILE, finder->path);

	object.unplaced = true;
	if (finder->error == 0)
		object.problem = "was replaced before it could be read";
	else if (finder->error != ENOENT)
		object.problem = profile_format(objects->profile,
		    "could not be read (%s)", strerror(finder->error));
	else if (finder->deleted)
		object.problem = "was deleted before it could be read";
	else
		object.problem =
		    "was deleted, or its container ended, before it could be read";
	return (objects_add(objects, &object));
}

/* JIT compilers also keep their code in files, which they delete or never name.
 */
static uint32_t
identify(struct objects *objects, struct finder *finder, uint32_t before)
{
	const struct pmcd_record *record = finder->record;
	bool opened = open_mapped(finder, objects);
	struct binary binary;
	uint32_t id;

	if (binary_adopt(&binary, finder->fd) == 0) {
		id = take_readable(objects, finder, &binary);
		binary_close(&binary);
		return (id);
	}
	if (opened)
		finder->error = ENOEXEC;
	if (record->build_id == NULL &&
	    (opened ? finder->deleted :
		      strncmp(finder->path, "/memfd:", strlen("/memfd:")) == 0))
		return (NO_ID);
	if (before != 0 &&
	    (record->build_id != NULL || files_get(objects, before) == NULL))
		return (before);
	return (add_unreadable(objects, finder));
}

/* A file that is held cannot lose its inode, but it can be written over. */
static bool
still_stands(const struct objects *objects, const struct answer *answer,
    const struct pmcd_record *record)
{
	const struct mapped_file *file = files_get(objects, answer->object);
	const struct object *object;
	struct stat st;

	if (file == NULL)
		return (answer->object != 0 && answer->pid == record->pid);
	object = &objects->profile->objects[file->object];
	if (file->copied)
		return (object->fd != -1 && record->build_id != NULL);
	return (object->fd != -1 && fstat(object->fd, &st) == 0 &&
	    (timespec_ns(st.st_ctim) == file->changed_ns ||
		(st.st_nlink == 0 && binary_unchanged(object, &st))));
}

static bool
is_anonymous(const char *name)
{
	static const char *const prefixes[] = { "//", "/dev/zero",
		"/anon_hugepage", "/SYSV" };

	for (size_t i = 0; i < nitems(prefixes); i++)
		if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
			return (true);
	return (*name != '/');
}

uint32_t
files_find(struct objects *objects, const struct pmcd_record *record)
{
	struct mapped_file *file;
	struct answer *answer;
	struct finder finder;
	char *key;

	if (is_anonymous(record->name))
		return (NO_ID);
	finder_init(&finder, objects, record);
	key = formatted("%s %u %u %" PRIu64 " %s",
	    record->build_id != NULL ? record->build_id : "", record->major,
	    record->minor, record->inode, finder.path);
	objects->answers.value_size = sizeof(*answer);
	answer = hash_at(&objects->answers, key, strlen(key));
	if (!still_stands(objects, answer, record))
		*answer =
		    (struct answer){ identify(objects, &finder, answer->object),
			    record->pid };
	if ((file = files_get(objects, answer->object)) != NULL)
		file->last_use = ++objects->uses;
	free(key);
	finder_free(&finder);
	return (answer->object);
}

void
files_free(struct objects *objects)
{
	for (uint32_t id = 0; id < objects->files.count; id++)
		free(((struct mapped_file *)hash_value(&objects->files, id))
			 ->segments);
	hash_free(&objects->files);
	hash_free(&objects->readable);
	hash_free(&objects->answers);
}
