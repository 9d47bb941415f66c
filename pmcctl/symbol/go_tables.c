/* SPDX-License-Identifier: BSD-2-Clause */

/* Finds the tables in a Go program, with no help from symbols. */

#include <string.h>

#include "pmcctl/symbol/go_tables.h"

/* The words of the run time's "moduledata", which starts with the header's. */
#define MODULE_NAMES 1
#define MODULE_TEXT 22
#define MODULE_FUNCTION_DATA_1_18 38
#define MODULE_FUNCTION_DATA_1_20 40

struct section {
	GElf_Shdr header;
	Elf_Data *data;
};

static Elf_Data
rest_of(const Elf_Data *data, uint64_t offset)
{
	if (offset >= data->d_size)
		return ((Elf_Data){ 0 });
	return ((Elf_Data){ .d_buf = (char *)data->d_buf + offset,
	    .d_size = data->d_size - offset });
}

static bool
read_version(struct go_tables *go, const Elf_Data *header)
{
	static const uint64_t magics[] = { [GO_1_16] = 0xfffffffa,
		[GO_1_18] = 0xfffffff0,
		[GO_1_20] = 0xfffffff1 };
	uint64_t magic = number_at(header, 0, 6);

	for (size_t i = 0; i < nitems(magics); i++) {
		if (magic != magics[i])
			continue;
		*go = (struct go_tables){ .version = (enum go_version)i,
			.quantum = (unsigned)number_at(header, 6, 1),
			.word = number_at(header, 7, 1) };
		return ((go->word == 4 || go->word == 8) && go->quantum > 0);
	}
	return (false);
}

/* The header has two counts, a word that 1.18 added, and five offsets. */
static bool
read_header(struct go_tables *go, const Elf_Data *header)
{
	Elf_Data *tables[] = { &go->names, &go->units, &go->files, &go->values,
		&go->functions };
	uint64_t at, last = 0;

	if (!read_version(go, header))
		return (false);
	go->count = number_at(header, 8, go->word);
	at = 8 + 2 * go->word;
	if (go->version >= GO_1_18) {
		go->text = number_at(header, at, go->word);
		at += go->word;
	}
	for (size_t i = 0; i < nitems(tables); i++, at += go->word) {
		uint64_t offset = number_at(header, at, go->word);

		if (offset <= last || offset >= header->d_size)
			return (false);
		*tables[i] = rest_of(header, last = offset);
	}
	return (go->count > 0 && go->count < go->functions.d_size / 8);
}

/* Returns the header's address, or 0.  Another linker may merge its section. */
static uint64_t
find_header(struct go_tables *go, Elf *elf)
{
	static const char *const names[] = { ".gopclntab",
		".data.rel.ro.gopclntab", ".data.rel.ro" };
	GElf_Shdr header;

	for (size_t i = 0; i < nitems(names); i++) {
		Elf_Data *data;

		if (i == nitems(names) - 1 &&
		    section_named(elf, ".go.buildinfo", &header) == NULL)
			break;
		data = section_bytes(section_named(elf, names[i], &header));
		for (size_t at = 0; data != NULL && at < data->d_size;
		     at += 4) {
			Elf_Data rest = rest_of(data, at);

			if (read_header(go, &rest))
				return (header.sh_addr + at);
		}
	}
	return (0);
}

/* lld leaves a pointer as 0 in the file, and has its value in a relocation. */
static void
relocate(const struct section *section, Elf *elf)
{
	GElf_Shdr header;
	Elf_Data *table =
	    section_bytes(section_named(elf, ".rela.dyn", &header));
	GElf_Rela next;

	for (int n = 0; gelf_getrela(table, n, &next) != NULL; n++) {
		uint64_t at = next.r_offset - section->header.sh_addr;

		if (GELF_R_SYM(next.r_info) == 0 &&
		    at < section->data->d_size &&
		    section->data->d_size - at >= sizeof(next.r_addend))
			memcpy((char *)section->data->d_buf + at,
			    &next.r_addend, sizeof(next.r_addend));
	}
}

/* The module's description starts with pointers to the header and the names. */
static Elf_Data
find_module(const struct go_tables *go, Elf *elf, uint64_t address)
{
	static const char *const names[] = { ".go.module", ".noptrdata" };
	struct section section;

	for (size_t i = 0; i < nitems(names); i++) {
		section.data = section_bytes(
		    section_named(elf, names[i], &section.header));
		if (section.data == NULL)
			continue;
		relocate(&section, elf);
		for (size_t at = 0; at < section.data->d_size; at += go->word)
			if (number_at(section.data, at, go->word) == address &&
			    number_at(section.data,
				at + MODULE_NAMES * go->word,
				go->word) > address)
				return (rest_of(section.data, at));
	}
	return ((Elf_Data){ 0 });
}

static Elf_Data
data_at(Elf *elf, uint64_t address)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	Elf_Data *data;

	while ((section = elf_nextscn(elf, section)) != NULL)
		if (gelf_getshdr(section, &header) != NULL &&
		    (header.sh_flags & SHF_ALLOC) != 0 &&
		    address - header.sh_addr < header.sh_size &&
		    (data = section_bytes(section)) != NULL)
			return (rest_of(data, address - header.sh_addr));
	return ((Elf_Data){ 0 });
}

bool
go_tables_find(struct go_tables *go, Elf *elf)
{
	uint64_t address = find_header(go, elf), index;
	Elf_Data module;

	if (address == 0 || go->version == GO_1_16)
		return (address != 0);
	module = find_module(go, elf, address);
	if (go->text == 0)
		go->text = number_at(&module, MODULE_TEXT * go->word, go->word);
	index = go->version == GO_1_18 ? MODULE_FUNCTION_DATA_1_18 :
					 MODULE_FUNCTION_DATA_1_20;
	go->function_data =
	    data_at(elf, number_at(&module, index * go->word, go->word));
	return (go->text != 0);
}

/* The table starts with each function's start and entry, and then their end. */
struct go_function
go_function_at(const struct go_tables *go, uint64_t index)
{
	size_t size = go->version == GO_1_16 ? go->word : 4;
	uint64_t at = 2 * index * size;
	uint64_t start = number_at(&go->functions, at, size);
	uint64_t entry = number_at(&go->functions, at + size, size);
	uint64_t end = number_at(&go->functions, at + 2 * size, size);

	return ((struct go_function){
	    go->text + start, end > start ? end - start : 0, entry + size });
}

/* The first field of an entry is the offset of the name. */
struct go_function
go_function_named(const struct go_tables *go, const char *wanted)
{
	for (uint64_t i = 0; i < go->count; i++) {
		struct go_function function = go_function_at(go, i);
		const char *name = string_at(
		    &go->names, number_at(&go->functions, function.fields, 4));

		if (name != NULL && strcmp(name, wanted) == 0)
			return (function);
	}
	return ((struct go_function){ 0 });
}
