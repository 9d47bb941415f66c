/* SPDX-License-Identifier: BSD-2-Clause */

/* Names frames from a Go program's tables. */

#include "pmcctl/base/bytes.h"
#include "pmcctl/symbol/go_tables.h"
#include "pmcctl/symbol/search.h"

/* The 32-bit fields that follow the start address in a function's entry. */
enum field {
	FIELD_NAME = 0,
	FIELD_FILES = 4,
	FIELD_LINES = 5,
	FIELD_VALUE_TABLES = 6,
	FIELD_UNIT = 7,
	FIELD_FLAGS_1_18 = 8, /* whose last byte counts the function's data */
	FIELD_FLAGS_1_20 = 9
};

/* The value table and the data that describe a function's inlined calls. */
#define INLINED_INDEXES 2
#define INLINED_TREE 3

/* Where an inlined call has its function's name, and an address at its line. */
static const struct call_layout {
	unsigned size, name, parent;
} call_layouts[] = {
	[GO_1_18] = { 20, 12, 16 },
	[GO_1_20] = { 16, 4, 8 },
};

struct function {
	struct search *search;
	const struct go_tables *go;
	uint64_t start, size;
	uint64_t fields; /* an offset in the table of functions */
};

static uint64_t
field(const struct function *function, uint64_t index)
{
	return (number_at(
	    &function->go->functions, function->fields + 4 * index, 4));
}

/*
 * A value table is pairs of a change in the value, with its sign in bit 0, and
 * the number of instructions that have that value.  Returns -1 for none.
 */
static int32_t
value_at(const struct function *function, uint64_t table, uint64_t offset)
{
	const Elf_Data *values = &function->go->values;
	const unsigned char *bytes = values->d_buf;
	uint32_t value = UINT32_MAX;
	uint64_t end = 0;
	struct cursor in;

	if (table == 0 || table >= values->d_size)
		return (-1);
	in = (struct cursor){ bytes + table, bytes + values->d_size, false };
	while (end <= offset) {
		uint32_t change = get_u32(&in), length = get_u32(&in);

		if (length == 0 || (change == 0 && end > 0))
			return (-1);
		value += (change & 1) != 0 ? ~(change >> 1) : change >> 1;
		end += (uint64_t)length * function->go->quantum;
	}
	return ((int32_t)value);
}

/* Returns the profile's copy of the file's name, or NULL. */
static const char *
source_at(const struct function *function, uint64_t offset, uint32_t *line)
{
	const struct go_tables *go = function->go;
	int32_t file = value_at(function, field(function, FIELD_FILES), offset);
	int32_t number =
	    value_at(function, field(function, FIELD_LINES), offset);
	const char *name = string_at(&go->files,
	    number_at(&go->units,
		4 * (field(function, FIELD_UNIT) + (uint32_t)file), 4));

	*line = 0;
	if (file < 0 || number <= 0 || name == NULL)
		return (NULL);
	*line = (uint32_t)number;
	return (profile_text(function->search->profile, name));
}

/* Each call leads to an address at its own line, which may be inlined too. */
static const struct inlined_call *
calls_at(const struct function *function, uint64_t offset)
{
	const struct go_tables *go = function->go;
	const struct call_layout *layout = &call_layouts[go->version];
	struct profile *profile = function->search->profile;
	unsigned flags =
	    go->version == GO_1_18 ? FIELD_FLAGS_1_18 : FIELD_FLAGS_1_20;
	uint64_t tables = field(function, FIELD_VALUE_TABLES);
	uint64_t indexes = field(function, flags + 1 + INLINED_INDEXES);
	uint64_t tree = field(function, flags + 1 + tables + INLINED_TREE);
	const struct inlined_call *inner = NULL;
	int32_t index;

	if (tables <= INLINED_INDEXES ||
	    field(function, flags) >> 24 <= INLINED_TREE)
		return (NULL);
	for (int depth = 0; (index = value_at(function, indexes, offset)) >= 0;
	     depth++) {
		uint64_t at = tree + (uint64_t)index * layout->size;
		const char *name = string_at(&go->names,
		    number_at(&go->function_data, at + layout->name, 4));
		struct inlined_call call = { .inner = inner };
		struct names names;
		uint32_t line;

		if (depth == INLINED_DEPTH_MAX || name == NULL ||
		    at + layout->size > go->function_data.d_size)
			return (NULL);
		offset = number_at(&go->function_data, at + layout->parent, 4);
		names = search_names(function->search, demangle_go(name));
		call.function = names.function;
		call.full_name = names.full_name;
		call.source = source_at(function, offset, &line);
		call.line = line;
		inner = profile_add_inlined_call(profile, &call);
	}
	return (inner);
}

static void
name_frame(const struct function *function, struct frame *frame)
{
	const char *name =
	    string_at(&function->go->names, field(function, FIELD_NAME));
	uint64_t offset = frame->address - function->start;

	if (name == NULL || frame->function != NULL)
		return;
	frame_set_function(frame,
	    search_names(function->search, demangle_go(name)), function->start,
	    function->size);
	frame->source = source_at(function, offset, &frame->line);
	if (function->go->function_data.d_size > 0)
		frame->calls = calls_at(function, offset);
}

void
elf_name_go(struct search *search, Elf *elf)
{
	struct go_tables go;
	size_t i = 0;

	if (!go_tables_find(&go, elf))
		return;
	for (uint64_t n = 0; n < go.count && i < search->count; n++) {
		struct go_function at = go_function_at(&go, n);
		struct function function = { search, &go, at.start, at.size,
			at.fields };

		for (; i < search->count &&
		     search->frames[i]->address < at.start + at.size;
		     i++)
			if (search->frames[i]->address >= at.start)
				name_frame(&function, search->frames[i]);
	}
}
