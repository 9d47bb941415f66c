/* SPDX-License-Identifier: BSD-2-Clause */

/* Finds the instructions of a function, and the names at their addresses. */

#include <inttypes.h>
#include <string.h>

#include "pmcctl/annotate/instructions.h"
#include "pmcctl/annotate/objdump.h"
#include "pmcctl/symbol/object_files.h"
#include "pmcctl/symbol/symbols.h"

/* Makes a profile of one object, in which any address can be given its names.
 */
static void
start_scratch(struct profile *scratch, const struct maker *maker)
{
	struct object object = *maker->listing->object;

	profile_init(scratch);
	scratch->boot_id = maker->profile->boot_id;
	object.named = false;
	object.problem = NULL;
	object.fd = -1;
	object.debug_fd = object.shared_fd = 0;
	profile_add_object(scratch, &object);
}

/*
 * A profile from an older release has no bounds.  If the file has none either,
 * only a sampled address is known to be the start of an instruction.
 */
static void
find_bounds(const struct maker *maker, uint64_t *start, uint64_t *end)
{
	const struct hot_function *function = maker->function;
	const struct frame *frame = function->real;
	uint64_t last = function->addresses[function->naddresses - 1].address;
	struct profile scratch;

	start_scratch(&scratch, maker);
	if (frame->size == 0) {
		frame = profile_frame(
		    &scratch, profile_add_frame(&scratch, 0, last));
		symbols_find(&scratch, maker->options->debug_dir);
	}
	*start = frame->start;
	*end = frame->start + frame->size;
	if (frame->size == 0 || function->addresses[0].address < *start ||
	    last >= *end) {
		*start = function->addresses[0].address;
		*end = function->addresses[0].cost.self.count > 0 ? last + 1 :
								    *start;
	}
	profile_free(&scratch);
}

static void
add_instruction(void *arg, uint64_t address, const char *text)
{
	struct listing *listing = arg;

	listing->instructions = grow(listing->instructions,
	    listing->ninstructions, sizeof(*listing->instructions));
	listing->instructions[listing->ninstructions++] =
	    (struct instruction){ .address = address,
		    .text = text != NULL ? profile_text(&listing->code, text) :
					   NULL };
}

/* Returns NULL, or else why there are no instructions, for free(3). */
static char *
disassemble(const struct maker *maker, const struct binary *binary)
{
	struct listing *listing = maker->listing;
	uint64_t start, end;
	char *problem;

	find_bounds(maker, &start, &end);
	if (start >= end)
		return (formatted("%s does not say where the function starts",
		    listing->object->path));
	problem = objdump_run(
	    maker->options, binary->fd, start, end, add_instruction, listing);
	if (problem == NULL && listing->instructions[0].address != start)
		problem = formatted("objdump left out the function's start");
	return (problem);
}

/* Opens a copy of the program in --debug-dir, which its build id vouches for.
 */
static bool
open_copy(
    struct binary *binary, const struct object *object, const char *folder)
{
	const char *names[] = { last_component(object->path), object->path };
	bool found = false;

	if (folder == NULL || *object->build_id == '\0')
		return (false);
	for (size_t i = 0; i < nitems(names) && !found; i++) {
		char *path = formatted("%s/%s", folder, names[i]);

		binary_close(binary);
		found = binary_open(binary, path) == 0 &&
		    strcmp(binary->build_id, object->build_id) == 0;
		free(path);
	}
	return (found);
}

/* Returns whether the file that ran is at hand. */
static bool
read_file(const struct maker *maker, bool *stripped)
{
	struct listing *listing = maker->listing;
	const struct object *object = listing->object;
	struct binary binary;
	GElf_Shdr header;
	const char *why;

	if (object->kind != OBJECT_FILE && object->kind != OBJECT_VDSO) {
		listing->problem = formatted(
		    "the code of %s is in no file", object_name(object));
		return (false);
	}
	why = object_open(&binary, maker->profile, object);
	if (why == NULL && object->unplaced)
		why = "could not be read during the recording";
	if (why != NULL && !object->unplaced &&
	    open_copy(&binary, object, maker->options->debug_dir))
		why = NULL;
	listing->problem = why != NULL ?
	    formatted("%s %s; --debug-dir may name a folder with a copy",
		object->path, why) :
	    disassemble(maker, &binary);
	*stripped = listing->problem == NULL &&
	    section_of_type(binary.elf, SHT_SYMTAB, &header) == NULL;
	binary_close(&binary);
	return (why == NULL);
}

static void
add_operands(struct listing *listing)
{
	uint64_t address;

	for (size_t i = 0; i < listing->ninstructions; i++)
		if (objdump_offset_operand(
			listing->instructions[i].text, &address) != NULL)
			profile_add_frame(&listing->code, 0, address);
}

/*
 * In a stripped file objdump names an address after the nearest exported
 * symbol, which is another function's.  Such an address gets the name that
 * reports use, which may come from a debug file.
 */
static void
rename_operands(struct listing *listing)
{
	struct profile *code = &listing->code;

	for (size_t i = 0; i < listing->ninstructions; i++) {
		const char **text = &listing->instructions[i].text;
		const struct frame *target;
		uint64_t address, offset;
		const char *old = objdump_offset_operand(*text, &address),
			   *name;

		if (old == NULL)
			continue;
		target =
		    profile_frame(code, profile_add_frame(code, 0, address));
		name = object_name(listing->object);
		offset = address;
		if (target->function != NULL && target->size != 0) {
			name = target->function;
			offset -= target->start;
		}
		if (offset != 0)
			name =
			    profile_format(code, "%s+0x%" PRIx64, name, offset);
		*text = profile_format(
		    code, "%.*s<%s>", (int)(old - *text), *text, name);
	}
}

static void
name_instructions(const struct maker *maker, bool stripped)
{
	struct listing *listing = maker->listing;
	const struct hot_function *function = maker->function;

	if (listing->problem != NULL) {
		listing->ninstructions = 0;
		for (size_t i = 0; i < function->naddresses; i++)
			add_instruction(
			    listing, function->addresses[i].address, NULL);
	}
	for (size_t i = 0; i < listing->ninstructions; i++)
		profile_add_frame(
		    &listing->code, 0, listing->instructions[i].address);
	if (stripped)
		add_operands(listing);
	if (listing->problem == NULL)
		symbols_find(&listing->code, maker->options->debug_dir);
	if (stripped)
		rename_operands(listing);
	profile_expand_inlined(&listing->code);
}

bool
instructions_find(const struct maker *maker)
{
	bool at_hand, stripped = false;

	start_scratch(&maker->listing->code, maker);
	at_hand = read_file(maker, &stripped);
	name_instructions(maker, stripped);
	return (at_hand);
}
