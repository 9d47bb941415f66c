/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Keeps each mapped file open while a process has it, and for a while after.
 * The frames in a file get their names before it is closed.
 */

#include <sys/param.h>
#include <sys/resource.h>

#include <fcntl.h>
#include <unistd.h>

#include "pmcctl/base/os_files.h"
#include "pmcctl/record/object_tracking.h"
#include "pmcctl/symbol/symbols.h"

#define SWEEP_NS (250 * NS_PER_MS)
#define SPARE_DESCRIPTORS 24
#define DESCRIPTORS_MAX 65536

/* So many that no process has are kept, as a build runs its tools again. */
#define IDLE_MAX 24

/* Naming a larger file would take long enough for samples to be lost. */
#define NAMED_EARLY_MAX (16 * 1024 * 1024)

/* The files that are copied, and all the copies that are held at one time. */
#define COPIED_AGE_MAX_NS (NS_PER_S * 24 * 60 * 60)
#define COPIED_SIZE_MAX (8 << 20)
#define COPIES_SIZE_MAX (64 << 20)

/* This is first called after the command has been forked, with its own limit.
 */
static int
raise_limit(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur =
	    MAX(limit.rlim_cur, MIN(limit.rlim_max, DESCRIPTORS_MAX));
	setrlimit(RLIMIT_NOFILE, &limit);
	getrlimit(RLIMIT_NOFILE, &limit);
	return ((int)MIN(limit.rlim_cur, DESCRIPTORS_MAX));
}

/* A new descriptor has the lowest free number, so that tells how many are used.
 */
bool
held_has_room(struct objects *objects, int fd)
{
	if (objects->descriptor_limit == 0)
		objects->descriptor_limit = raise_limit();
	objects->crowded |= fd >= objects->descriptor_limit / 2;
	return (fd < objects->descriptor_limit - SPARE_DESCRIPTORS);
}

/* cp(1) writes over a file in place, which is likely only for new work. */
static bool
deserves_copy(const struct objects *objects, const struct stat *st)
{
	uint64_t total = (uint64_t)st->st_size;

	if (st->st_uid != geteuid() || st->st_nlink == 0 ||
	    st->st_size > COPIED_SIZE_MAX ||
	    timespec_ns(st->st_mtim) < realtime_ns() - COPIED_AGE_MAX_NS)
		return (false);
	for (size_t i = 0; i < objects->nheld; i++)
		if (objects->held[i]->copied)
			total +=
			    objects->profile->objects[objects->held[i]->object]
				.size;
	return (total <= COPIES_SIZE_MAX);
}

void
held_add(struct objects *objects, struct mapped_file *file,
    const struct binary *binary)
{
	struct object *object = &objects->profile->objects[file->object];
	int fd = -1;

	if ((object->fd != -1 && file->copied) ||
	    !held_has_room(objects, binary->fd))
		return;
	if (deserves_copy(objects, &binary->st))
		fd = os_copy_file(binary->fd, &binary->st);
	file->copied = fd != -1;
	if (fd == -1 && (fd = fcntl(binary->fd, F_DUPFD_CLOEXEC, 0)) == -1)
		return;
	if (object->fd != -1) {
		close(object->fd);
	} else {
		objects->held =
		    grow(objects->held, objects->nheld, sizeof(*objects->held));
		objects->held[objects->nheld++] = file;
	}
	object->fd = fd;
	file->changed_ns = timespec_ns(binary->st.st_ctim);
}

static void
mark_mapped(void *arg, const struct live_task *task)
{
	bool *mapped = arg;

	for (size_t i = 0; i < task->space.count; i++)
		if (task->space.mappings[i].object != NO_ID)
			mapped[task->space.mappings[i].object] = true;
}

static int
by_recency(const void *left, const void *right)
{
	return (ORDER((*(struct mapped_file *const *)right)->last_use,
	    (*(struct mapped_file *const *)left)->last_use));
}

/* A large file that is still at its path is named at the end, from there. */
static bool
can_wait(const struct object *object)
{
	struct stat st;

	return (object->size > NAMED_EARLY_MAX && !object->elsewhere &&
	    object->debug_fd == 0 && stat(object->path, &st) == 0 &&
	    binary_unchanged(object, &st));
}

static void
release_idle(struct objects *objects, size_t idle_max)
{
	struct profile *profile = objects->profile;
	bool *mapped = must(calloc(profile->nobjects, sizeof(*mapped)));
	bool *closing = must(calloc(profile->nobjects, sizeof(*closing)));
	size_t kept = 0, idle = 0;

	task_table_each(objects->tasks, mark_mapped, mapped);
	sort(objects->held, objects->nheld, sizeof(*objects->held), by_recency);
	for (size_t i = 0; i < objects->nheld; i++) {
		uint32_t id = objects->held[i]->object;

		if (mapped[id] || ++idle <= idle_max)
			objects->held[kept++] = objects->held[i];
		else if (can_wait(&profile->objects[id]))
			object_release(&profile->objects[id]);
		else
			closing[id] = true;
	}
	if (kept < objects->nheld)
		symbols_find_some(profile, objects->debug_dir, closing);
	objects->nheld = kept;
	for (size_t id = 0; id < profile->nobjects; id++)
		if (closing[id])
			object_release(&profile->objects[id]);
	free(closing);
	free(mapped);
}

void
held_sweep(struct objects *objects, uint64_t time_ns)
{
	size_t idle_max = objects->crowded ? 0 : IDLE_MAX;

	if (objects->tasks == NULL ||
	    time_ns < objects->swept_ns +
		    (objects->crowded ? SWEEP_NS / 10 : SWEEP_NS))
		return;
	objects->swept_ns = time_ns;
	objects->crowded = false;
	jits_end_others(objects, objects->tasks);
	if (objects->nheld > idle_max)
		release_idle(objects, idle_max);
}
