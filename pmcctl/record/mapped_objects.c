/* SPDX-License-Identifier: BSD-2-Clause */

/* Identifies the file behind each mapping, by its build id or its inode. */

#include <sys/param.h>

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/os.h"
#include "pmcctl/record/mapped_objects.h"
#include "pmcctl/symbol/binary.h"

/* Up to this many files are kept open, in case they are deleted meanwhile. */
#define HELD_MAX 256

#define DELETED " (deleted)"

struct file {
	uint32_t object;
	struct stat st;
	GElf_Phdr *segments; /* the executable ones */
	size_t nsegments;
};

static uint32_t
add(struct objects *objects, const struct object *object)
{
	records_put_object(objects->writer, object);
	return (profile_add_object(objects->profile, object));
}

static struct object
blank(enum object_kind kind, const char *path)
{
	return ((struct object){
	    .kind = kind, .path = path, .build_id = "", .fd = -1 });
}

static uint32_t
add_blank(struct objects *objects, enum object_kind kind, const char *path)
{
	struct object object = blank(kind, path);

	return (add(objects, &object));
}

void
objects_init(
    struct objects *objects, struct profile *profile, struct writer *writer)
{
	*objects = (struct objects){ .profile = profile,
		.writer = writer,
		.start_ns = monotonic_ns(),
		.files = HASH_OF(struct file),
		.jits = HASH_OF(uint32_t),
		.readable = HASH_OF(uint32_t) };
	objects->unknown = add_blank(objects, OBJECT_UNKNOWN, "");
	objects->kernel = add_blank(objects, OBJECT_KERNEL, "the kernel");
	objects->vdso = add_blank(objects, OBJECT_VDSO, "the vDSO");
}

void
objects_free(struct objects *objects)
{
	for (uint32_t id = 0; id < objects->files.count; id++) {
		struct file *file = hash_value(&objects->files, id);

		free(file->segments);
	}
	hash_free(&objects->files);
	hash_free(&objects->readable);
}

static int64_t
to_realtime(int64_t monotonic)
{
	return (monotonic - monotonic_ns() + realtime_ns());
}

/* An inode can be written over, and its number given to a new file. */
static bool
was_mapped(const struct objects *objects, const struct binary *binary,
    const struct pmcd_record *record)
{
	if (record->build_id != NULL)
		return (strcmp(record->build_id, binary->build_id) == 0);
	return (binary->st.st_ino == record->inode &&
	    timespec_ns(binary->st.st_ctim) <=
		to_realtime(MAX((int64_t)record->time_ns, objects->start_ns)));
}

/* Opens the mapped file.  Returns the reason if that fails, or else NULL. */
static const char *
open_mapped(struct objects *objects, struct binary *binary,
    const struct pmcd_record *record, const char *path)
{
	char *inside = os_path_in(record->pid, path);
	const char *paths[] = { inside, path }, *problem = NULL;

	for (size_t i = 0; i < nitems(paths); i++) {
		if (binary_open(binary, paths[i]) == -1)
			problem = errno == ENOENT ?
			    "was deleted before it could be read" :
			    profile_format(objects->profile,
				"could not be read (%s)", strerror(errno));
		else if (!was_mapped(objects, binary, record))
			problem = "was replaced before it could be read";
		else
			problem = NULL;
		if (problem == NULL)
			break;
		binary_close(binary);
	}
	free(inside);
	return (problem);
}

static void
read_segments(struct file *file, Elf *elf)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(elf, i, &header) != NULL; i++) {
		if (header.p_type != PT_LOAD || (header.p_flags & PF_X) == 0)
			continue;
		file->segments =
		    grow(file->segments, file->nsegments, sizeof(header));
		file->segments[file->nsegments++] = header;
	}
}

/* The kernel and /proc describe one file in two ways, but it is one object. */
static uint32_t
add_readable(
    struct objects *objects, const struct binary *binary, const char *path)
{
	struct object object = blank(OBJECT_FILE, path);
	uint32_t *id;
	char *key;

	object.build_id = binary->build_id;
	object.size = (uint64_t)binary->st.st_size;
	object.time_ns = (uint64_t)timespec_ns(binary->st.st_mtim);
	key = formatted("%s %ju %" PRId64 " %s", binary->build_id,
	    (uintmax_t)binary->st.st_ino, timespec_ns(binary->st.st_ctim),
	    path);
	id = hash_at(&objects->readable, key, strlen(key));
	free(key);
	if (*id != 0)
		return (*id);
	if (objects->readable.count <= HELD_MAX)
		object.fd = fcntl(binary->fd, F_DUPFD_CLOEXEC, 0);
	return (*id = add(objects, &object));
}

static void
identify(struct objects *objects, struct file *file,
    const struct pmcd_record *record, const char *path)
{
	struct object object = blank(OBJECT_FILE, path);
	struct binary binary;

	object.problem = open_mapped(objects, &binary, record, path);
	file->nsegments = 0;
	file->st = binary.st;
	if (object.problem != NULL) {
		object.unplaced = true;
		file->object = add(objects, &object);
		return;
	}
	read_segments(file, binary.elf);
	file->object = add_readable(objects, &binary, path);
	binary_close(&binary);
}

/* Without a build id, the same path and inode can hold another program. */
static bool
is_stale(
    const struct file *file, const struct pmcd_record *record, const char *path)
{
	struct stat st;

	return (record->build_id == NULL && stat(path, &st) == 0 &&
	    st.st_ino == record->inode &&
	    timespec_ns(st.st_ctim) != timespec_ns(file->st.st_ctim));
}

static const struct file *
find_file(struct objects *objects, const struct pmcd_record *record)
{
	size_t len = strlen(record->name), mark = strlen(DELETED);
	bool deleted =
	    len > mark && strcmp(record->name + len - mark, DELETED) == 0;
	char *path = must(strndup(record->name, deleted ? len - mark : len));
	char *key = formatted("%s %u %u %" PRIu64 " %s",
	    record->build_id != NULL ? record->build_id : "", record->major,
	    record->minor, record->inode, path);
	uint32_t known = objects->files.count;
	struct file *file = hash_at(&objects->files, key, strlen(key));

	if (objects->files.count > known || is_stale(file, record, path))
		identify(objects, file, record, path);
	free(key);
	free(path);
	return (file);
}

/* JIT compilers also keep their code in shared memory, which has a name. */
static bool
is_anonymous(const char *name)
{
	static const char *const prefixes[] = { "//", "/dev/zero",
		"/memfd:", "/anon_hugepage", "/SYSV" };

	for (size_t i = 0; i < nitems(prefixes); i++)
		if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
			return (true);
	return (*name != '/');
}

struct mapping
objects_map(struct objects *objects, const struct pmcd_record *record)
{
	struct mapping mapping = { record->address,
		record->address + record->length, 0, NO_ID };
	const struct file *file;

	if (strcmp(record->name, "[vdso]") == 0) {
		/* A 32-bit process has another vDSO, whose symbols we lack. */
		mapping.object = record->address > UINT32_MAX ?
		    objects->vdso :
		    objects->unknown;
		mapping.bias = -record->address;
	}
	if (is_anonymous(record->name))
		return (mapping);
	file = find_file(objects, record);
	mapping.object = file->nsegments > 0 ||
		objects->profile->objects[file->object].unplaced ?
	    file->object :
	    objects->unknown;
	mapping.bias = record->offset - record->address;
	for (size_t i = 0; i < file->nsegments; i++) {
		const GElf_Phdr *segment = &file->segments[i];

		if (record->offset < segment->p_offset + segment->p_filesz &&
		    segment->p_offset < record->offset + record->length) {
			mapping.bias += segment->p_vaddr - segment->p_offset;
			break;
		}
	}
	return (mapping);
}

static uint32_t
add_jit(struct objects *objects, pid_t pid)
{
	struct os_process process;
	struct object object;
	char *path, *inside;
	uint32_t id;

	/* If the process has gone, accept only a map that is our own user's. */
	if (os_process(pid, &process) == -1)
		process = (struct os_process){ geteuid(), pid,
			to_realtime(objects->start_ns) };
	path = formatted("/tmp/perf-%d.map", process.own_pid);
	inside = os_path_in(pid, path);
	object = blank(OBJECT_JIT, process.own_pid != pid ? inside : path);
	object.pid = (uint32_t)pid;
	object.uid = process.uid;
	object.time_ns = (uint64_t)process.start_ns;
	id = add(objects, &object);
	free(inside);
	free(path);
	return (id);
}

void
objects_follow(struct objects *objects, const struct pmcd_record *record)
{
	if (record->kind == PMCD_RECORD_FORK &&
	    record->pid != record->parent_pid)
		*(uint32_t *)hash_at(
		    &objects->jits, &record->pid, sizeof(record->pid)) = 0;
}

void
objects_map_into(struct objects *objects, struct address_space *space,
    const struct pmcd_record *record)
{
	struct mapping mapping = objects_map(objects, record);

	address_space_map(space, &mapping);
}

uint32_t
objects_frame(struct objects *objects, const struct address_space *space,
    const struct pmcd_record *sample, uint64_t address)
{
	const struct mapping *mapping = address_space_find(space, address);
	uint32_t object = objects->unknown, *jit;

	if (mapping != NULL && mapping->object != NO_ID) {
		object = mapping->object;
		address += mapping->bias;
	} else if (mapping != NULL) {
		jit =
		    hash_at(&objects->jits, &sample->pid, sizeof(sample->pid));
		if (*jit == 0)
			*jit = add_jit(objects, sample->pid);
		object = *jit;
	}
	/* Without frame pointers it may be the program's private data. */
	if (object == objects->unknown)
		address = 0;
	return (records_put_frame(
	    objects->writer, objects->profile, object, address));
}

uint32_t
objects_marker(struct objects *objects, enum marker marker)
{
	if (objects->marker == 0)
		objects->marker = add_blank(objects, OBJECT_MARKER, "");
	return (records_put_frame(
	    objects->writer, objects->profile, objects->marker, marker));
}

void
objects_finish(struct objects *objects)
{
	hash_free(&objects->jits);
}
