/* SPDX-License-Identifier: BSD-2-Clause */

/* Names frames from one ELF image.  A frame keeps any name that it has. */

#include <elfutils/libdw.h>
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

/* A symbol names only what its size covers: what follows may be stripped. */
static void
name_from_table(struct search *search, Elf *elf, Elf_Data *data, size_t strings)
{
	struct candidate *best = must(calloc(search->count, sizeof(*best)));
	struct candidate next;
	GElf_Sym *symbol = &next.symbol;

	for (int n = 0; gelf_getsym(data, n, symbol) != NULL; n++) {
		if (!is_function(symbol))
			continue;
		for (size_t i = search_from(search, symbol->st_value);
		     i < search->count &&
		     search->frames[i]->address - symbol->st_value <
			 symbol->st_size;
		     i++) {
			next.name = elf_strptr(elf, strings, symbol->st_name);
			if (next.name != NULL && *next.name != '\0' &&
			    better(&next, &best[i]))
				best[i] = next;
		}
	}
	for (size_t i = 0; i < search->count; i++)
		if (best[i].name != NULL && search->frames[i]->function == NULL)
			search->frames[i]->function =
			    search_name(search, best[i].name);
	free(best);
}

bool
elf_name_functions(struct search *search, Elf *elf, GElf_Word type)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(elf, section)) != NULL)
		if (gelf_getshdr(section, &header) != NULL &&
		    header.sh_type == type) {
			name_from_table(search, elf, elf_getdata(section, NULL),
			    header.sh_link);
			return (true);
		}
	return (false);
}

void
elf_each_function(
    Elf *elf, void (*each)(void *, uint64_t, const char *), void *arg)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	GElf_Sym symbol;
	const char *name;

	while ((section = elf_nextscn(elf, section)) != NULL) {
		Elf_Data *data;

		if (gelf_getshdr(section, &header) == NULL ||
		    (header.sh_type != SHT_SYMTAB &&
			header.sh_type != SHT_DYNSYM))
			continue;
		data = elf_getdata(section, NULL);
		for (int n = 0; gelf_getsym(data, n, &symbol) != NULL; n++)
			if (is_function(&symbol) &&
			    (name = elf_strptr(elf, header.sh_link,
				 symbol.st_name)) != NULL &&
			    *name != '\0')
				each(arg, symbol.st_value, name);
	}
}

void
elf_name_stubs(struct search *search, Elf *elf)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	const char *name;
	size_t names, end;

	if (elf_getshdrstrndx(elf, &names) != 0)
		return;
	while ((section = elf_nextscn(elf, section)) != NULL) {
		if (gelf_getshdr(section, &header) == NULL ||
		    (name = elf_strptr(elf, names, header.sh_name)) == NULL ||
		    strncmp(name, ".plt", strlen(".plt")) != 0)
			continue;
		end = search_from(search, header.sh_addr + header.sh_size);
		for (size_t i = search_from(search, header.sh_addr); i < end;
		     i++)
			if (search->frames[i]->function == NULL)
				search->frames[i]->function = "[plt]";
	}
}

static void
name_line(struct search *search, struct frame *frame, Dwarf_Die *unit)
{
	Dwarf_Line *line = dwarf_getsrc_die(unit, frame->address);
	const char *source = dwarf_linesrc(line, NULL, NULL);
	int number;

	if (frame->source != NULL || source == NULL ||
	    dwarf_lineno(line, &number) != 0 || number <= 0)
		return;
	frame->source = profile_text(search->profile, source);
	frame->line = (uint32_t)number;
}

/* Goes by each unit's own ranges, since clang writes no .debug_aranges. */
bool
elf_name_lines(struct search *search, Elf *elf)
{
	Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	Dwarf_CU *cu = NULL;
	Dwarf_Addr base, low, high;
	Dwarf_Die unit;
	bool found = false;

	if (dwarf == NULL)
		return (false);
	while (dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &unit, NULL) == 0) {
		ptrdiff_t at = 0;

		found = true;
		while ((at = dwarf_ranges(&unit, at, &base, &low, &high)) > 0) {
			/* Code that the linker dropped is left at 0. */
			size_t end = low > 0 ? search_from(search, high) : 0;

			for (size_t i = search_from(search, low); i < end; i++)
				name_line(search, search->frames[i], &unit);
		}
	}
	dwarf_end(dwarf);
	return (found);
}
