/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Maps addresses to the loaded objects that hold them.  The hooks do this
 * themselves, as a process may be gone by the time that pmcctl reads its steps.
 */

#include <sys/param.h>
#include <sys/stat.h>

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "pmcctl/hook/hook.h"

#define RANGES_MAX 4096
#define RULES_WAIT_MS 10000

/* A file with no path can be opened only while its process lives. */
#define OPEN_WAIT_MS 1000

/* Entries are only ever added.  Each is valid until the next dlclose(). */
static struct entry {
	struct range range;
	_Atomic uint32_t unloads; /* plus one; 0 until it is filled in */
} entries[RANGES_MAX];
static _Atomic uint32_t nentries;

_Atomic uint32_t hook_unloads;

struct search {
	uintptr_t address;
	struct range range;
	const char *name;
};

int
dlclose(void *handle)
{
	int (*next)(void *) = (int (*)(void *))dlsym(RTLD_NEXT, "dlclose");
	int result = next(handle);

	hook_unloads++;
	return (result);
}

static int
visit(struct dl_phdr_info *info, size_t size, void *arg)
{
	struct search *search = arg;

	(void)size;
	for (int i = 0; i < info->dlpi_phnum; i++) {
		uintptr_t start = info->dlpi_addr + info->dlpi_phdr[i].p_vaddr;

		if (info->dlpi_phdr[i].p_type != PT_LOAD ||
		    search->address - start >= info->dlpi_phdr[i].p_memsz)
			continue;
		search->range = (struct range){ .start = start,
			.size = info->dlpi_phdr[i].p_memsz,
			.bias = info->dlpi_addr };
		search->name = *info->dlpi_name != '\0' ? info->dlpi_name :
							  hook_os_program();
		return (1);
	}
	return (0);
}

/*
 * The loader's name for a file may be relative to a folder that the program has
 * left, or lead to a newer file, so the kernel is asked first.  A file that no
 * path leads to any more gets only its inode.
 */
static bool
identify(const struct search *search, char path[PATH_MAX], struct stat *st)
{
	uint64_t inode;

	if (!hook_os_mapped_file(search->address, path, &inode))
		return (realpath(search->name, path) != NULL &&
		    stat(path, st) == 0);
	if (stat(path, st) == -1)
		*st = (struct stat){ .st_ino = inode };
	return (true);
}

/* Lists a file in shared memory.  Two threads may both add it, harmlessly. */
static struct trace_shm_object *
post(const struct search *search, pid_t pid)
{
	struct trace_shm_object *object, *objects = hook_shm->objects;
	uint32_t count = MIN(hook_shm->nobjects, TRACE_SHM_OBJECTS);
	char path[PATH_MAX];
	uint64_t changed_ns;
	struct stat st;

	if (!identify(search, path, &st))
		return (NULL);
	changed_ns = (uint64_t)st.st_ctim.tv_sec * 1000000000 +
	    (uint64_t)st.st_ctim.tv_nsec;
	for (object = objects; object < objects + count; object++)
		if (object->state != OBJECT_BLANK &&
		    object->inode == st.st_ino && object->device == st.st_dev &&
		    object->changed_ns == changed_ns)
			return (object);
	if ((count = hook_shm->nobjects++) >= TRACE_SHM_OBJECTS)
		return (NULL);
	object = &objects[count];
	object->pid = pid;
	object->address = search->address;
	object->device = st.st_dev;
	object->inode = st.st_ino;
	object->changed_ns = changed_ns;
	memcpy(object->path, path, strlen(path) + 1);
	object->state = OBJECT_POSTED;
	return (object);
}

static bool
await_pmcctl(const struct trace_shm_object *object, int most_ms)
{
	static const struct timespec millisecond = { .tv_nsec = 1000000 };

	for (int ms = 0; object->state != OBJECT_TAKEN; ms++) {
		if (ms == most_ms || hook_shm->unfiltered > 0)
			return (false);
		nanosleep(&millisecond, NULL);
	}
	return (true);
}

/* Filters name functions, and only pmcctl reads symbols. */
static void
await_rules(struct range *range, const struct trace_shm_object *object)
{
	if (!await_pmcctl(object, RULES_WAIT_MS)) {
		hook_shm->unfiltered++;
		return;
	}
	range->rules = hook_shm->rules + object->first_rule;
	range->nrules = object->nrules;
}

static void
describe(struct thread *t, uintptr_t address, struct range *range)
{
	/* Code in no file, such as a JIT's, is taken a page at a time. */
	struct search search = { .address = address,
		.range = { .start = address - address % TRACE_SHM_PAGE,
		    .size = TRACE_SHM_PAGE } };
	const struct trace_shm_object *object;
	struct saved_state saved;

	hook_suspend(t, &saved);
	dl_iterate_phdr(visit, &search);
	*range = search.range;
	if (search.name != NULL &&
	    (object = post(&search, t->ring->pid)) != NULL) {
		range->object = (uint32_t)(object - hook_shm->objects) + 1;
		if (hook_settings.filtered)
			await_rules(range, object);
		else if (object->changed_ns == 0)
			await_pmcctl(object, OPEN_WAIT_MS);
	}
	hook_restore(t, &saved);
}

static const struct range *
find(struct thread *t, uintptr_t address, uint32_t unloads)
{
	static const struct range nowhere;
	uint32_t count = MIN(nentries, RANGES_MAX);

	for (struct entry *entry = entries + count; entry-- > entries;)
		if (entry->unloads == unloads + 1 &&
		    address - entry->range.start < entry->range.size)
			return (&entry->range);
	if (count == RANGES_MAX || (count = nentries++) >= RANGES_MAX)
		return (&nowhere);
	describe(t, address, &entries[count].range);
	entries[count].unloads = unloads + 1;
	return (&entries[count].range);
}

const struct range *
hook_find_range(struct thread *t, uintptr_t address)
{
	uint32_t unloads = hook_unloads;
	const struct range *range = find(t, address, unloads);

	t->range = range;
	t->unloads = unloads;
	return (range);
}
