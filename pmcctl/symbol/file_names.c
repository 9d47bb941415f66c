/* SPDX-License-Identifier: BSD-2-Clause */

/* Names the frames of one program or library from all that describes it. */

#include "pmcctl/symbol/debug_sections.h"
#include "pmcctl/symbol/object_files.h"
#include "pmcctl/symbol/symbols.h"

struct sources {
	struct binary itself, debug;
	struct mini_debug mini;
};

/* What to add to the program's addresses.  prelink(8) moves only the program.
 */
static uint64_t
distance_to(const struct sources *from, Elf *elf)
{
	GElf_Shdr ours, its;

	if (section_named(from->itself.elf, ".text", &ours) == NULL ||
	    section_named(elf, ".text", &its) == NULL)
		return (0);
	return (its.sh_addr - ours.sh_addr);
}

static void
move_frames(struct search *search, uint64_t distance)
{
	for (size_t i = 0; i < search->count && distance != 0; i++) {
		search->frames[i]->address += distance;
		if (search->frames[i]->size != 0)
			search->frames[i]->start += distance;
	}
}

static void
use_symbols(
    struct search *search, struct sources *from, Elf *elf, GElf_Word type)
{
	uint64_t distance = distance_to(from, elf);

	move_frames(search, distance);
	elf_name_functions(search, elf, type);
	move_frames(search, -distance);
}

static void
use_dwarf(
    struct search *search, struct sources *from, const struct binary *binary)
{
	uint64_t distance = distance_to(from, binary->elf);

	move_frames(search, distance);
	elf_name_lines(search, binary);
	move_frames(search, -distance);
}

/* The better sources come first.  Any of the images may be NULL. */
static void
use_all(struct search *search, struct sources *from)
{
	const struct binary *best =
	    from->debug.elf != NULL ? &from->debug : &from->itself;
	Elf *code =
	    from->itself.elf != NULL ? from->itself.elf : from->debug.elf;
	Elf *symbols = best->elf;
	GElf_Shdr header;

	if (section_of_type(symbols, SHT_SYMTAB, &header) == NULL)
		symbols = code;
	if (section_of_type(symbols, SHT_SYMTAB, &header) == NULL) {
		if (mini_debug_open(&from->mini, code) == -1)
			search_note_debug(search, ".gnu_debugdata is corrupt");
		symbols = from->mini.elf;
	}
	elf_name_go(search, code);
	use_symbols(search, from, symbols, SHT_SYMTAB);
	use_symbols(search, from, code, SHT_DYNSYM);
	elf_name_stubs(search, code);
	use_dwarf(search, from, best);
	elf_bound_functions(search, code);
	if (distance_to(from, symbols) == 0)
		elf_name_labels(search, symbols, code, SHT_SYMTAB);
	elf_name_labels(search, code, code, SHT_DYNSYM);
}

static void
sources_close(struct sources *from)
{
	mini_debug_close(&from->mini);
	binary_close(&from->debug);
	binary_close(&from->itself);
}

const char *
search_file(struct search *search)
{
	struct sources from = { 0 };
	const char *problem =
	    object_open(&from.itself, search->profile, search->object);
	bool found = search_open_debug(&from.debug, search, &from.itself) == 0;

	if (problem == NULL)
		problem = "is stripped, and no debug file was found";
	if (debug_level(from.itself.elf) >= HAS_SYMBOLS ||
	    debug_level(from.debug.elf) >= HAS_SYMBOLS)
		problem = NULL;
	/* On a second search, only a debug file can have anything to add. */
	if (found || (from.itself.elf != NULL && !search->object->named)) {
		search->object->debug_problem = NULL;
		use_all(search, &from);
	}
	sources_close(&from);
	return (problem);
}

/* The vDSO is always stripped, so missing names are not reported. */
const char *
search_vdso(struct search *search)
{
	struct sources from = { .debug.fd = -1 };

	if (object_open(&from.itself, search->profile, search->object) == NULL)
		use_all(search, &from);
	sources_close(&from);
	return (NULL);
}

struct listing {
	void (*each)(void *, uint64_t, const char *);
	void *arg;
	uint64_t distance;
};

static void
list_one(void *arg, const GElf_Sym *symbol, const char *name)
{
	struct listing *listing = arg;

	listing->each(listing->arg, symbol->st_value - listing->distance, name);
}

static void
list_all(struct listing *listing, const struct sources *from, Elf *elf)
{
	listing->distance = distance_to(from, elf);
	elf_each_function(elf, list_one, listing);
}

void
symbols_each(struct profile *profile, uint32_t id, const char *debug_dir,
    void (*each)(void *, uint64_t, const char *), void *arg)
{
	struct listing listing = { each, arg, 0 };
	const struct object *object = &profile->objects[id];
	struct sources from;

	object_open(&from.itself, profile, object);
	object_open_debug(&from.debug, object, &from.itself, debug_dir);
	mini_debug_open(&from.mini, from.itself.elf);
	list_all(&listing, &from, from.itself.elf);
	list_all(&listing, &from, from.debug.elf);
	list_all(&listing, &from, from.mini.elf);
	sources_close(&from);
}
