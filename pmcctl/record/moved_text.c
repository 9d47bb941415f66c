/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Recognises code that a program has copied to anonymous memory at the same
 * address, as some do to get huge pages.  Unmapping is not reported, so it must
 * be told from JIT code where a library once was.
 */

#include <sys/param.h>

#include <string.h>
#include <unistd.h>

#include "pmcctl/base/os_files.h"
#include "pmcctl/record/object_tracking.h"

#define COMPARED 256 /* bytes */

/* A JIT compiler makes thousands of mappings, so only the first are looked up.
 */
#define LOOKUPS_MAX 8

/* A file's next segment starts within this of the end of its code. */
#define GAP_MAX (4 * 1024 * 1024)

/* If the memory cannot be read, or is not yet filled, only a program passes. */
static bool
holds_file(const struct objects *objects, const struct mapped_file *file,
    pid_t pid, const struct mapping *part, uint64_t offset)
{
	static const char zeroes[COMPARED];
	char memory[COMPARED], stored[COMPARED];
	size_t size = MIN(part->end - part->start, COMPARED);

	if (os_read_memory(pid, part->start, memory, size) == -1 ||
	    memcmp(memory, zeroes, size) == 0 ||
	    pread(objects->profile->objects[file->object].fd, stored, size,
		(off_t)offset) != (ssize_t)size)
		return (file->program);
	return (memcmp(memory, stored, size) == 0);
}

/* Tries a file as if it were loaded so that address + bias is its own address.
 */
static bool
try_placement(const struct objects *objects, const struct mapped_file *file,
    uint64_t bias, const struct pmcd_record *record, struct mapping *part)
{
	for (size_t i = 0; i < file->nsegments; i++) {
		const GElf_Phdr *segment = &file->segments[i];
		uint64_t start = segment->p_vaddr - bias;

		*part = (struct mapping){ MAX(start, record->address),
			MIN(start + segment->p_filesz,
			    record->address + record->length),
			bias, file->object };
		if ((segment->p_flags & PF_X) != 0 && part->start < part->end &&
		    holds_file(objects, file, record->pid, part,
			segment->p_offset + (part->start - start)))
			return (true);
	}
	return (false);
}

/* Code that was moved before the recording began is found by what follows it.
 */
static bool
try_neighbour(struct objects *objects, const struct pmcd_record *record,
    struct mapping *part)
{
	uint64_t end = record->address + record->length;
	uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
	struct pmcd_record next = { .kind = PMCD_RECORD_MAP,
		.pid = record->pid,
		.tid = record->tid,
		.time_ns = record->time_ns };
	const struct mapped_file *file;
	struct os_mapping found;

	if (os_mapping_from(record->pid, end, &found) == -1 ||
	    found.start - end > GAP_MAX || found.offset == 0)
		return (false);
	next.name = found.path;
	next.address = found.start;
	next.inode = found.inode;
	file = files_get(objects, files_find(objects, &next));
	for (size_t i = 0; file != NULL && i < file->nsegments; i++) {
		const GElf_Phdr *segment = &file->segments[i];

		if (found.offset + page > segment->p_offset &&
		    found.offset < segment->p_offset + segment->p_filesz &&
		    try_placement(objects, file,
			found.offset - found.start + segment->p_vaddr -
			    segment->p_offset,
			record, part))
			return (true);
	}
	return (false);
}

bool
moved_text_find(struct objects *objects, const struct address_space *space,
    const struct pmcd_record *record, struct mapping *part)
{
	const struct mapping *old = address_space_find(space, record->address);
	const struct mapped_file *file =
	    old != NULL ? files_get(objects, old->object) : NULL;

	if (file != NULL &&
	    try_placement(objects, file, old->bias, record, part))
		return (true);
	/* This is the kernel's page, which every process has. */
	if (strcmp(record->name, "[vsyscall]") == 0)
		return (false);
	return (jits_watch(objects, record->pid) <= LOOKUPS_MAX &&
	    try_neighbour(objects, record, part));
}
