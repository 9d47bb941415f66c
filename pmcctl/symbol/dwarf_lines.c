/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Finds the source line and the inlined calls at each frame's address.  Only
 * the units and the functions that have frames in them are read.
 */

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/symbol/debug_sections.h"
#include "pmcctl/symbol/dwarf_names.h"
#include "pmcctl/symbol/object_files.h"

#define NESTING_MAX 512 /* of entries */

/*
 * A function is at level 1, a call inlined into it at 2, and so on.  Each frame
 * has the level of the outermost of those that it has been found in so far.
 */
#define LEVEL_NONE 0
#define LEVEL_FUNCTION 1
#define NOT_FOUND UINT8_MAX

struct walk {
	struct search *search;
	uint8_t *levels; /* for each frame */
	struct hash_table names;
	Dwarf_Die unit;
	const void *last; /* the entry last visited */
	bool thorough;	  /* look for functions within other functions too */
};

/* Steps through the frames that are in an entry's ranges. */
struct covered {
	Dwarf_Die *die;
	ptrdiff_t at;
	Dwarf_Addr base, low, high;
	size_t next, end;
	size_t index; /* of the current frame */
};

static bool
next_covered(struct walk *walk, struct covered *in)
{
	while (in->next >= in->end) {
		in->at = dwarf_ranges(
		    in->die, in->at, &in->base, &in->low, &in->high);
		if (in->at == -1)
			search_note_debug(walk->search, dwarf_errmsg(-1));
		if (in->at <= 0)
			return (false);
		in->next = search_from(walk->search, in->low);
		/* Code that the linker dropped is left at 0. */
		in->end = in->low > 0 ? search_from(walk->search, in->high) : 0;
	}
	in->index = in->next++;
	return (true);
}

/* Several units can describe one function.  The first of them is used. */
static bool
has_work(struct walk *walk, Dwarf_Die *die)
{
	for (struct covered in = { .die = die }; next_covered(walk, &in);)
		if (walk->levels[in.index] > LEVEL_FUNCTION)
			return (true);
	return (false);
}

static struct inlined_call
describe_call(struct walk *walk, Dwarf_Die *die)
{
	struct names names =
	    names_of_die(walk->search, &walk->names, &walk->unit, die);
	struct inlined_call call = { .function = names.function,
		.full_name = names.full_name };
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;

	if (call.function == NULL)
		search_note_debug(
		    walk->search, "an inlined function has no name");
	if (dwarf_formudata(
		dwarf_attr(die, DW_AT_call_file, &attribute), &file) != 0 ||
	    dwarf_formudata(
		dwarf_attr(die, DW_AT_call_line, &attribute), &line) != 0 ||
	    line == 0 || dwarf_getsrcfiles(&walk->unit, &files, NULL) != 0)
		return (call);
	call.source = source_of_unit(
	    walk->search, &walk->unit, dwarf_filesrc(files, file, NULL, NULL));
	call.line = (uint32_t)line;
	return (call);
}

/* The calls within this one have been added already. */
static void
add_call(struct walk *walk, Dwarf_Die *die, int level)
{
	struct inlined_call call = describe_call(walk, die);

	for (struct covered in = { .die = die };
	     call.function != NULL && next_covered(walk, &in);) {
		struct frame *frame = walk->search->frames[in.index];

		if (walk->levels[in.index] <= level)
			continue;
		walk->levels[in.index] = (uint8_t)level;
		call.inner = frame->calls;
		frame->calls =
		    profile_add_inlined_call(walk->search->profile, &call);
	}
}

static void
add_function(struct walk *walk, Dwarf_Die *die)
{
	for (struct covered in = { .die = die }; next_covered(walk, &in);) {
		struct frame *frame = walk->search->frames[in.index];

		walk->levels[in.index] = LEVEL_FUNCTION;
		if (frame->function == NULL)
			frame_set_function(frame,
			    names_of_die(
				walk->search, &walk->names, &walk->unit, die),
			    in.low, in.high - in.low);
	}
}

static bool
holds_functions(int tag)
{
	return (tag == DW_TAG_namespace || tag == DW_TAG_module ||
	    tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
	    tag == DW_TAG_union_type || tag == DW_TAG_lexical_block ||
	    tag == DW_TAG_subprogram);
}

static void visit_children(struct walk *, Dwarf_Die *, int level, int nesting);

/* NOLINTBEGIN(misc-no-recursion): NESTING_MAX bounds it. */
static void
visit(struct walk *walk, Dwarf_Die *die, int level, int nesting)
{
	int tag = dwarf_tag(die);

	if (tag == DW_TAG_subprogram && has_work(walk, die)) {
		visit_children(walk, die, LEVEL_FUNCTION, nesting);
		add_function(walk, die);
	} else if (tag == DW_TAG_inlined_subroutine && level != LEVEL_NONE &&
	    level <= INLINED_DEPTH_MAX && has_work(walk, die)) {
		visit_children(walk, die, level + 1, nesting);
		add_call(walk, die, level + 1);
	} else if (tag == DW_TAG_lexical_block && level != LEVEL_NONE) {
		visit_children(walk, die, level, nesting);
	} else if (tag == DW_TAG_namespace ||
	    (walk->thorough && holds_functions(tag))) {
		visit_children(walk, die, LEVEL_NONE, nesting);
	}
}

/* Entries are taken only in order, so that no corrupt link repeats any. */
static void
visit_children(struct walk *walk, Dwarf_Die *parent, int level, int nesting)
{
	Dwarf_Die die;
	int result;

	if (nesting == NESTING_MAX)
		return;
	for (result = dwarf_child(parent, &die);
	     result == 0 && die.addr > walk->last;
	     result = dwarf_siblingof(&die, &die)) {
		walk->last = die.addr;
		visit(walk, &die, level, nesting + 1);
	}
	if (result == -1)
		search_note_debug(walk->search, dwarf_errmsg(-1));
}
/* NOLINTEND(misc-no-recursion) */

static void
add_line(struct walk *walk, Dwarf_Die *unit, struct frame *frame)
{
	Dwarf_Line *line = dwarf_getsrc_die(unit, frame->address);
	int number;

	if (dwarf_lineno(line, &number) != 0 || number <= 0)
		return;
	frame->source =
	    source_of_unit(walk->search, unit, dwarf_linesrc(line, NULL, NULL));
	frame->line = (uint32_t)number;
}

/*
 * libdw itself opens the file that -gsplit-dwarf made, at whatever path the
 * unit gives.  That is allowed only for a program of this user's own.
 */
static void
find_split_unit(struct walk *walk, const struct binary *binary)
{
	Dwarf_Die split;

	if (binary->st.st_uid == geteuid() &&
	    !walk->search->object->elsewhere &&
	    dwarf_cu_info(walk->unit.cu, NULL, NULL, NULL, &split, NULL, NULL,
		NULL) == 0 &&
	    split.addr != NULL)
		walk->unit = split;
	else
		search_note_debug(walk->search,
		    "a .dwo file is missing, or is not this user's");
}

static void
read_unit(struct walk *walk, Dwarf_Die *unit)
{
	Dwarf_Lines *lines;
	size_t count;

	for (int pass = 0; pass < 2 && has_work(walk, unit); pass++) {
		walk->thorough = pass > 0;
		walk->last = walk->unit.addr;
		visit_children(walk, &walk->unit, LEVEL_NONE, 0);
	}
	if (dwarf_getsrclines(unit, &lines, &count) != 0) {
		search_note_debug(walk->search, dwarf_errmsg(-1));
		return;
	}
	for (struct covered in = { .die = unit }; next_covered(walk, &in);)
		if (walk->search->frames[in.index]->source == NULL)
			add_line(walk, unit, walk->search->frames[in.index]);
}

/* Goes by each unit's own ranges, since clang writes no .debug_aranges. */
static void
read_units(struct search *search, Dwarf *dwarf, const struct binary *binary)
{
	struct walk walk = { .search = search,
		.levels = must(malloc(search->count)),
		.names = HASH_OF(struct names) };
	Dwarf_CU *cu = NULL;
	Dwarf_Die unit;
	uint8_t type;
	int result;

	for (size_t i = 0; i < search->count; i++)
		walk.levels[i] = search->frames[i]->source != NULL ||
			search->frames[i]->calls != NULL ?
		    LEVEL_FUNCTION :
		    NOT_FOUND;
	while ((result = dwarf_get_units(
		    dwarf, cu, &cu, NULL, &type, &unit, NULL)) == 0) {
		if (unit.addr == NULL || dwarf_tag(&unit) == 0) {
			search_note_debug(search,
			    "a unit is corrupt, or of an unknown version");
			continue;
		}
		if (!has_work(&walk, &unit))
			continue;
		walk.unit = unit;
		if (type == DW_UT_skeleton)
			find_split_unit(&walk, binary);
		read_unit(&walk, &unit);
	}
	if (result == -1 || cu == NULL)
		search_note_debug(
		    search, result == -1 ? dwarf_errmsg(-1) : "invalid DWARF");
	hash_free(&walk.names);
	free(walk.levels);
}

void
elf_name_lines(struct search *search, const struct binary *binary)
{
	struct debug_sections own, common = { 0 };
	struct binary shared;

	if (!search_lacks_lines(search) ||
	    debug_level(binary->elf) != HAS_DWARF)
		return;
	if (search_open_shared(&shared, search, binary) == 0)
		debug_sections_open(&common, search, shared.elf);
	debug_sections_open(&own, search, binary->elf);
	if (own.dwarf != NULL) {
		dwarf_setalt(own.dwarf, common.dwarf);
		read_units(search, own.dwarf, binary);
	}
	debug_sections_close(&own);
	debug_sections_close(&common);
	binary_close(&shared);
}
