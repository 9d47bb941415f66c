/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Names the code that a process makes at run time, while the process lives.
 * An address can hold several functions in turn.  As a frame is an object and
 * an address, the process gets one more object for each turn.
 */

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#include "pmcctl/base/os.h"
#include "pmcctl/base/os_files.h"
#include "pmcctl/record/object_tracking.h"
#include "pmcctl/symbol/jit_file.h"
#include "pmcctl/symbol/search.h"

/* A frame that was sampled before its name had been written. */
struct nameless {
	uint32_t frame;
	int64_t time_ns;
};

struct jit_process {
	RB_ENTRY(jit_process) node;
	pid_t pid, own_pid;
	struct object object; /* from which each of its objects is made */
	uint32_t *objects;
	size_t nobjects;
	unsigned watched;
	int tmp; /* its /tmp, if it has a root of its own; or -1 */
	struct jit_file *files[JIT_FORMATS];
	int64_t polled_ns;
	struct hash_table frames; /* their ids, by address and name */
	struct hash_table turns;  /* how many frames each address has */
	struct nameless *nameless;
	size_t nnameless, retried;
};

static int
compare(const struct jit_process *a, const struct jit_process *b)
{
	return (ORDER(a->pid, b->pid));
}

RB_PROTOTYPE(jit_processes, jit_process, node, compare)
RB_GENERATE(jit_processes, jit_process, node, compare)

static struct jit_process *
find(struct objects *objects, pid_t pid)
{
	static struct jit_process key;

	key.pid = pid;
	return (RB_FIND(jit_processes, &objects->jits, &key));
}

/* The folder is held, as some compilers write their map only as they exit. */
static int
open_tmp(struct objects *objects, pid_t pid)
{
	int root = os_open_root(pid), tmp;

	if (root == -1 || root == AT_FDCWD)
		return (-1);
	tmp = held_has_room(objects, root) ? os_open_folder(root, "/tmp") : -1;
	close(root);
	return (tmp);
}

static struct jit_process *
process_of(struct objects *objects, pid_t pid)
{
	struct jit_process *process = find(objects, pid);
	struct os_process about;

	if (process != NULL)
		return (process);
	/* If the process has gone, accept only a map that is our own user's. */
	if (os_process(pid, &about) == -1)
		about = (struct os_process){ geteuid(), pid,
			objects->start_ns - monotonic_ns() + realtime_ns() };
	process = must(malloc(sizeof(*process)));
	*process = (struct jit_process){ .pid = pid,
		.own_pid = about.own_pid,
		.object = object_blank(OBJECT_JIT, NULL),
		.tmp = open_tmp(objects, pid),
		.frames = HASH_OF(uint32_t),
		.turns = HASH_OF(uint32_t) };
	process->object.pid = (uint32_t)pid;
	process->object.uid = about.uid;
	process->object.time_ns = (uint64_t)about.start_ns;
	RB_INSERT(jit_processes, &objects->jits, process);
	return (process);
}

unsigned
jits_watch(struct objects *objects, pid_t pid)
{
	return (++process_of(objects, pid)->watched);
}

/* A compiler maps its dump as if it were code, so that a profiler hears of it.
 */
bool
jits_take_dump(struct objects *objects, const struct pmcd_record *record)
{
	struct jit_file **file;
	int fd;

	if (fnmatch("jit-[0-9]*.dump*", last_component(record->name), 0) != 0 ||
	    (fd = files_open_growing(objects, record)) == -1)
		return (false);
	file = &process_of(objects, record->pid)->files[JIT_DUMP];
	if (*file == NULL && held_has_room(objects, fd))
		*file = jit_open(fd, JIT_DUMP);
	else
		close(fd);
	return (true);
}

/* Returns why there is no map to use, or NULL. */
static const char *
open_map(struct objects *objects, struct jit_process *process, bool last)
{
	char *inside = formatted("perf-%d.map", process->own_pid);
	char *outside = formatted("/tmp/perf-%d.map", process->pid);
	const char *problem;
	struct stat st;
	int fd = -1, error;

	if (process->tmp != -1)
		fd = os_open_regular(process->tmp, inside, O_NOFOLLOW, &st);
	if (fd == -1)
		fd = os_open_regular(AT_FDCWD, outside, O_NOFOLLOW, &st);
	error = errno;
	free(inside);
	free(outside);
	if (fd == -1)
		return (jit_unreadable(objects->profile, error));
	problem = jit_distrust(&process->object, &st);
	if (problem != NULL || (!last && !held_has_room(objects, fd))) {
		close(fd);
		return (problem);
	}
	jit_close(process->files[JIT_MAP]);
	process->files[JIT_MAP] = jit_open(fd, JIT_MAP);
	return (NULL);
}

static struct jit_code *
code_at(struct objects *objects, struct jit_process *process, uint64_t address,
    int64_t time_ns)
{
	struct jit_code *code = NULL;

	for (int i = 0; i < JIT_FORMATS && code == NULL; i++)
		if (process->files[i] != NULL)
			code = jit_find(process->files[i], address, time_ns);
	if (code != NULL && code->text == NULL)
		code->text = profile_text(objects->profile, code->name);
	return (code);
}

static void
set_name(struct frame *frame, const struct jit_code *code)
{
	if (code != NULL)
		frame_set_function(frame, (struct names){ code->text, NULL },
		    code->start, code->end - code->start);
}

static void
retry(struct objects *objects, struct jit_process *process, size_t index,
    int64_t time_ns)
{
	struct frame *frame =
	    profile_frame(objects->profile, process->nameless[index].frame);

	if (frame->function == NULL)
		set_name(
		    frame, code_at(objects, process, frame->address, time_ns));
}

/* Reads on, and tries each nameless frame once the files have passed its time.
 */
static void
poll_files(struct objects *objects, struct jit_process *process, bool last)
{
	struct jit_file **map = &process->files[JIT_MAP];
	int64_t written_ns = INT64_MIN;

	process->polled_ns = monotonic_ns();
	if (*map != NULL)
		jit_poll(*map, last);
	/* One that has lost its name may have been replaced by a newer one. */
	if (*map == NULL || jit_status(*map)->st_nlink == 0)
		process->object.problem = open_map(objects, process, last);
	for (int i = 0; i < JIT_FORMATS; i++) {
		if (process->files[i] == NULL)
			continue;
		jit_poll(process->files[i], last);
		if (jit_written_ns(process->files[i]) > written_ns)
			written_ns = jit_written_ns(process->files[i]);
		process->object.problem = NULL;
	}
	for (; process->retried < process->nnameless &&
	     process->nameless[process->retried].time_ns < written_ns;
	     process->retried++)
		retry(objects, process, process->retried,
		    process->nameless[process->retried].time_ns);
}

static uint32_t
object_for_turn(
    struct objects *objects, struct jit_process *process, uint32_t turn)
{
	struct object object = process->object;
	char *path, *inside;

	if (turn < process->nobjects)
		return (process->objects[turn]);
	path = formatted("/tmp/perf-%d.map", process->own_pid);
	inside = os_path_in(process->pid, path);
	object.path = process->own_pid != process->pid ? inside : path;
	object.problem = NULL;
	process->objects =
	    grow(process->objects, process->nobjects, sizeof(uint32_t));
	process->objects[process->nobjects++] = objects_add(objects, &object);
	free(inside);
	free(path);
	return (process->objects[turn]);
}

uint32_t
jits_frame(
    struct objects *objects, pid_t pid, uint64_t address, int64_t time_ns)
{
	struct jit_process *process = process_of(objects, pid);
	uint32_t known = process->frames.count, *id, *turns;
	const struct jit_code *code;
	uint64_t key[2] = { address };

	if (time_ns >= process->polled_ns)
		poll_files(objects, process, false);
	if ((code = code_at(objects, process, address, time_ns)) != NULL)
		key[1] = (uintptr_t)code->text;
	id = hash_at(&process->frames, key, sizeof(key));
	if (process->frames.count == known)
		return (*id);
	turns = hash_at(&process->turns, &address, sizeof(address));
	*id = records_put_frame(objects->writer, objects->profile,
	    object_for_turn(objects, process, (*turns)++), address);
	set_name(profile_frame(objects->profile, *id), code);
	if (code == NULL) {
		process->nameless = grow(process->nameless, process->nnameless,
		    sizeof(*process->nameless));
		process->nameless[process->nnameless++] =
		    (struct nameless){ *id, time_ns };
	}
	return (*id);
}

/* A map that has since changed hands may have been written by anyone. */
static void
check_map(struct objects *objects, struct jit_process *process)
{
	const struct jit_file *map = process->files[JIT_MAP];

	if (map == NULL || process->files[JIT_DUMP] != NULL ||
	    (process->object.problem =
		    jit_distrust(&process->object, jit_status(map))) == NULL)
		return;
	for (uint32_t i = 0; i < process->frames.count; i++)
		frame_set_function(
		    profile_frame(objects->profile,
			*(uint32_t *)hash_value(&process->frames, i)),
		    (struct names){ 0 }, 0, 0);
}

static void
end(struct objects *objects, struct jit_process *process)
{
	if (process->nobjects > 0) {
		poll_files(objects, process, true);
		for (size_t i = 0; i < process->nnameless; i++)
			retry(objects, process, i, INT64_MAX);
		check_map(objects, process);
		objects->profile->objects[process->objects[0]].problem =
		    process->object.problem;
	}
	for (size_t i = 0; i < process->nobjects; i++)
		objects->profile->objects[process->objects[i]].named = true;
	for (int i = 0; i < JIT_FORMATS; i++)
		jit_close(process->files[i]);
	if (process->tmp != -1)
		close(process->tmp);
	RB_REMOVE(jit_processes, &objects->jits, process);
	hash_free(&process->frames);
	hash_free(&process->turns);
	free(process->nameless);
	free(process->objects);
	free(process);
}

void
jits_end(struct objects *objects, pid_t pid)
{
	struct jit_process *process = find(objects, pid);

	if (process != NULL)
		end(objects, process);
}

void
jits_end_others(struct objects *objects, struct task_table *tasks)
{
	struct jit_process *process, *next;

	RB_FOREACH_SAFE(process, jit_processes, &objects->jits, next)
		if (tasks == NULL || !task_table_has(tasks, process->pid))
			end(objects, process);
}
