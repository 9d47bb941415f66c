/* SPDX-License-Identifier: BSD-2-Clause */

/* Turns the mappings of processes into objects, and their addresses to frames.
 */

#include <string.h>

#include "pmcctl/record/object_tracking.h"

struct object
object_blank(enum object_kind kind, const char *path)
{
	return ((struct object){
	    .kind = kind, .path = path, .build_id = "", .fd = -1 });
}

uint32_t
objects_add(struct objects *objects, const struct object *object)
{
	records_put_object(objects->writer, object);
	return (profile_add_object(objects->profile, object));
}

static uint32_t
add_blank(struct objects *objects, enum object_kind kind, const char *path)
{
	struct object object = object_blank(kind, path);

	return (objects_add(objects, &object));
}

void
objects_init(
    struct objects *objects, struct profile *profile, struct writer *writer)
{
	*objects = (struct objects){ .profile = profile,
		.writer = writer,
		.start_ns = monotonic_ns(),
		.readable = HASH_OF(uint32_t),
		.files = HASH_OF(struct mapped_file) };
	objects->unknown = add_blank(objects, OBJECT_UNKNOWN, "");
	objects->kernel = add_blank(objects, OBJECT_KERNEL, "the kernel");
	objects->vdso = add_blank(objects, OBJECT_VDSO, "the vDSO");
}

void
objects_finish(struct objects *objects)
{
	jits_end_others(objects, NULL);
}

void
objects_free(struct objects *objects)
{
	objects_finish(objects);
	files_free(objects);
	free(objects->held);
}

void
objects_follow(struct objects *objects, const struct pmcd_record *record)
{
	bool forked = record->kind == PMCD_RECORD_FORK &&
	    record->pid != record->parent_pid;

	if (forked)
		objects->forks[(uint32_t)record->pid % FORKS_KEPT] =
		    (struct recent_fork){ record->pid, record->parent_pid };
	if (forked || record->kind == PMCD_RECORD_EXEC)
		jits_end(objects, record->pid);
	held_sweep(objects, record->time_ns);
}

static struct mapping
anonymous(const struct pmcd_record *record)
{
	return ((struct mapping){
	    record->address, record->address + record->length, 0, NO_ID });
}

struct mapping
objects_map(struct objects *objects, const struct pmcd_record *record)
{
	struct mapping mapping = anonymous(record);
	const struct mapped_file *file;

	if (strcmp(record->name, "[vdso]") == 0) {
		/* A 32-bit process has another vDSO, whose symbols we lack. */
		mapping.object = record->address > UINT32_MAX ?
		    objects->vdso :
		    objects->unknown;
		mapping.bias = -record->address;
		return (mapping);
	}
	if ((mapping.object = files_find(objects, record)) == NO_ID)
		return (mapping);
	mapping.bias = record->offset - record->address;
	if ((file = files_get(objects, mapping.object)) == NULL)
		return (mapping);
	for (size_t i = 0; i < file->nsegments; i++) {
		const GElf_Phdr *segment = &file->segments[i];

		if ((segment->p_flags & PF_X) != 0 &&
		    record->offset < segment->p_offset + segment->p_filesz &&
		    segment->p_offset < record->offset + record->length) {
			mapping.bias += segment->p_vaddr - segment->p_offset;
			break;
		}
	}
	return (mapping);
}

void
objects_map_into(struct objects *objects, struct address_space *space,
    const struct pmcd_record *record)
{
	struct mapping mapping, text;
	bool moved;

	if (jits_take_dump(objects, record))
		return;
	mapping = objects_map(objects, record);
	moved = mapping.object == NO_ID &&
	    moved_text_find(objects, space, record, &text);
	address_space_map(space, &mapping);
	if (moved)
		address_space_map(space, &text);
}

uint32_t
objects_frame(struct objects *objects, const struct address_space *space,
    const struct pmcd_record *sample, uint64_t address)
{
	const struct mapping *mapping = address_space_find(space, address);
	struct profile *profile = objects->profile;
	uint32_t known = profile->frames.count, id;

	/* Without frame pointers the address may be the program's private data.
	 */
	if (mapping == NULL || mapping->object == objects->unknown)
		return (records_put_frame(
		    objects->writer, profile, objects->unknown, 0));
	if (mapping->object == NO_ID)
		return (jits_frame(
		    objects, sample->pid, address, (int64_t)sample->time_ns));
	id = records_put_frame(
	    objects->writer, profile, mapping->object, address + mapping->bias);
	if (id == known)
		profile->objects[mapping->object].named = false;
	return (id);
}

uint32_t
objects_marker(struct objects *objects, enum marker marker)
{
	if (objects->marker == 0)
		objects->marker = add_blank(objects, OBJECT_MARKER, "");
	return (records_put_frame(
	    objects->writer, objects->profile, objects->marker, marker));
}
