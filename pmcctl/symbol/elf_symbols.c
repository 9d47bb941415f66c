/* SPDX-License-Identifier: BSD-2-Clause */

/* Names frames from the symbol tables of one ELF image. */

#include <sys/param.h>

#include <stdlib.h>
#include <string.h>

#include "pmcctl/symbol/search.h"

struct candidate {
	const char *name;
	GElf_Sym symbol;
};

/* Prefers the innermost symbol, and among aliases the most public name. */
static bool
better(const struct candidate *a, const struct candidate *b)
{
	bool a_local = GELF_ST_BIND(a->symbol.st_info) == STB_LOCAL;
	bool b_local = GELF_ST_BIND(b->symbol.st_info) == STB_LOCAL;

	if (b->name == NULL)
		return (true);
	if (a->symbol.st_size != b->symbol.st_size)
		return (a->symbol.st_size < b->symbol.st_size);
	if (a_local != b_local)
		return (b_local);
	if (strspn(a->name, "_") != strspn(b->name, "_"))
		return (strspn(a->name, "_") < strspn(b->name, "_"));
	return (strcspn(a->name, "@") < strcspn(b->name, "@"));
}

static bool
is_function(const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);

	return (symbol->st_shndx != SHN_UNDEF &&
	    (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE));
}

struct table {
	Elf *elf;
	Elf_Data *data;
	size_t strings;
};

static bool
table_open(struct table *table, Elf *elf, GElf_Word type)
{
	GElf_Shdr header;
	Elf_Data *data = section_bytes(section_of_type(elf, type, &header));

	if (data != NULL)
		*table = (struct table){ elf, data, header.sh_link };
	return (data != NULL);
}

/* Names such as "$x" and ".L1" mark places for the assembler's own use. */
static const char *
name_of(const struct table *table, const GElf_Sym *symbol)
{
	const char *name =
	    elf_strptr(table->elf, table->strings, symbol->st_name);

	if (name == NULL || *name == '\0' ||
	    (GELF_ST_TYPE(symbol->st_info) == STT_NOTYPE &&
		(*name == '$' || *name == '.')))
		return (NULL);
	return (name);
}

/* Frames of one function are neighbours, so its name is demangled once. */
static void
give_names(struct search *search, const struct candidate *best)
{
	const char *last = NULL;
	struct names names = { 0 };

	for (size_t i = 0; i < search->count; i++) {
		if (best[i].name == NULL || search->frames[i]->function != NULL)
			continue;
		if (best[i].name != last)
			names = search_names(search, demangle(best[i].name));
		last = best[i].name;
		frame_set_function(search->frames[i], names,
		    best[i].symbol.st_value, best[i].symbol.st_size);
	}
}

/* A symbol names only what its size covers: what follows may be stripped. */
void
elf_name_functions(struct search *search, Elf *elf, GElf_Word type)
{
	struct candidate *best, next;
	GElf_Sym *symbol = &next.symbol;
	struct table table;

	if (!search_lacks_names(search) || !table_open(&table, elf, type))
		return;
	best = must(calloc(search->count, sizeof(*best)));
	for (int n = 0; gelf_getsym(table.data, n, symbol) != NULL; n++) {
		if (!is_function(symbol))
			continue;
		for (size_t i = search_from(search, symbol->st_value);
		     i < search->count &&
		     search->frames[i]->address - symbol->st_value <
			 symbol->st_size;
		     i++)
			if ((next.name = name_of(&table, symbol)) != NULL &&
			    better(&next, &best[i]))
				best[i] = next;
	}
	give_names(search, best);
	free(best);
}

/* What starts nearest to each frame, below it and above it. */
struct neighbours {
	struct search *search;
	struct candidate *below; /* nameless for the start of a range */
	uint64_t *above;
};

/* Of several at one address, a symbol with a size says where the code ends. */
static void
add_neighbour(struct neighbours *near, const struct candidate *next)
{
	uint64_t start = next->symbol.st_value;
	size_t i = search_from(near->search, start);
	struct candidate *below = &near->below[i];

	if (i > 0 && start - 1 < near->above[i - 1] - 1)
		near->above[i - 1] = start;
	if (start > below->symbol.st_value ||
	    (start == below->symbol.st_value && next->name != NULL &&
		(below->name == NULL || next->symbol.st_size != 0 ||
		    (below->symbol.st_size == 0 && better(next, below)))))
		*below = *next;
}

static void
add_range(void *near, uint64_t start, uint64_t size)
{
	add_neighbour(near,
	    &(struct candidate){
		.symbol = { .st_value = start, .st_size = size } });
}

/* Returns where the code that has a symbol ends at the latest, or 0. */
static uint64_t
end_of_section(Elf *elf, const GElf_Sym *symbol)
{
	GElf_Shdr header;

	if (gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &header) == NULL ||
	    (header.sh_flags & SHF_EXECINSTR) == 0)
		return (0);
	return (header.sh_addr + header.sh_size);
}

/* Gives each label its size, and drops those that do not reach their frame. */
static void
measure_labels(struct neighbours *near, Elf *elf)
{
	size_t count = near->search->count;

	for (size_t i = 1; i < count; i++)
		if (near->below[i].symbol.st_value == 0)
			near->below[i] = near->below[i - 1];
	for (size_t i = count; i-- > 0;) {
		const struct frame *frame = near->search->frames[i];
		GElf_Sym *symbol = &near->below[i].symbol;
		uint64_t end = end_of_section(elf, symbol);

		if (near->above[i] == 0)
			near->above[i] = near->above[i + 1];
		if (near->above[i] != 0)
			end = MIN(end, near->above[i]);
		if (frame->size != 0)
			end = MIN(end, frame->start + frame->size);
		if (symbol->st_size != 0 || frame->address >= end)
			near->below[i].name = NULL;
		symbol->st_size = end - symbol->st_value;
	}
}

/* A label reaches to the next symbol, unwind range or end of its section. */
void
elf_name_labels(struct search *search, Elf *elf, Elf *code, GElf_Word type)
{
	struct neighbours near = { .search = search };
	struct candidate next;
	struct table table;
	bool any = false;

	if (!search_lacks_names(search) || !table_open(&table, elf, type))
		return;
	near.below = must(calloc(search->count + 1, sizeof(*near.below)));
	near.above = must(calloc(search->count + 1, sizeof(*near.above)));
	for (int n = 0; gelf_getsym(table.data, n, &next.symbol) != NULL; n++)
		if (is_function(&next.symbol) &&
		    (next.name = name_of(&table, &next.symbol)) != NULL)
			add_neighbour(&near, &next);
	for (size_t i = 0; i < search->count; i++)
		any |= near.below[i].name != NULL &&
		    near.below[i].symbol.st_size == 0;
	if (any) {
		elf_each_range(code, add_range, &near);
		measure_labels(&near, elf);
		give_names(search, near.below);
	}
	free(near.below);
	free(near.above);
}

void
elf_each_function(
    Elf *elf, void (*each)(void *, const GElf_Sym *, const char *), void *arg)
{
	static const GElf_Word types[] = { SHT_SYMTAB, SHT_DYNSYM };
	struct table table;
	GElf_Sym symbol;
	const char *name;

	for (size_t i = 0; i < nitems(types); i++) {
		if (!table_open(&table, elf, types[i]))
			continue;
		for (int n = 0; gelf_getsym(table.data, n, &symbol) != NULL;
		     n++)
			if (is_function(&symbol) &&
			    (name = name_of(&table, &symbol)) != NULL)
				each(arg, &symbol, name);
	}
}
