/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Reads the bounds of functions from .eh_frame, which strip(1) leaves, as
 * exceptions need it.  It has an entry (an FDE) for each function.
 */

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

#include "pmcctl/symbol/search.h"

#define FORMAT_MASK 0x0f /* of an encoding; the rest says what to add */

struct table {
	const unsigned char *ident;
	Elf_Data *data;
	uint64_t address;
};

/* Returns the size of a value, or 0 for a format that no linker uses here. */
static size_t
size_of(const struct table *table, unsigned encoding)
{
	switch (encoding & FORMAT_MASK) {
	case DW_EH_PE_absptr:
		return (table->ident[EI_CLASS] == ELFCLASS32 ? 4 : 8);
	case DW_EH_PE_udata4:
	case DW_EH_PE_sdata4:
		return (4);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return (8);
	default:
		return (0);
	}
}

/* Returns 0 for an encoding that is not known. */
static uint64_t
address_at(const struct table *table, uint64_t offset, unsigned encoding)
{
	uint64_t value =
	    number_at(table->data, offset, size_of(table, encoding));
	unsigned base = encoding & ~FORMAT_MASK;

	if ((encoding & FORMAT_MASK) == DW_EH_PE_sdata4)
		value = (uint64_t)(int32_t)value;
	if (value != 0 && base == DW_EH_PE_pcrel)
		return (table->address + offset + value);
	return (base == DW_EH_PE_absptr ? value : 0);
}

/* Each letter of a CIE's augmentation has data, and "R" has the encoding. */
static unsigned
encoding_of(const struct table *table, Dwarf_Off offset)
{
	Dwarf_CFI_Entry entry;
	const Dwarf_CIE *cie = &entry.cie;
	size_t at = 0;

	if (dwarf_next_cfi(table->ident, table->data, true, offset, &offset,
		&entry) != 0 ||
	    !dwarf_cfi_cie_p(&entry))
		return (DW_EH_PE_omit);
	if (*cie->augmentation != 'z')
		return (DW_EH_PE_absptr);
	for (const char *letter = cie->augmentation + 1;
	     *letter != '\0' && at < cie->augmentation_data_size; letter++) {
		if (*letter == 'R')
			return (cie->augmentation_data[at]);
		if (*letter == 'P')
			at += 1 + size_of(table, cie->augmentation_data[at]);
		else if (*letter == 'L')
			at++;
	}
	return (DW_EH_PE_absptr);
}

/* A file without section headers still has a segment that points to it. */
static void
find_by_segments(struct table *table, Elf *elf)
{
	uint64_t address = 0;
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(elf, i, &header) != NULL; i++) {
		struct table index = { table->ident, NULL, header.p_vaddr };

		if (header.p_type == PT_GNU_EH_FRAME &&
		    (index.data = elf_getdata_rawchunk(elf,
			 (int64_t)header.p_offset, 12, ELF_T_BYTE)) != NULL)
			address = address_at(
			    &index, 4, (unsigned)number_at(index.data, 1, 1));
	}
	for (int i = 0; address != 0 && gelf_getphdr(elf, i, &header) != NULL;
	     i++) {
		uint64_t into = address - header.p_vaddr;

		if (header.p_type != PT_LOAD || into >= header.p_filesz)
			continue;
		table->address = address;
		table->data =
		    elf_getdata_rawchunk(elf, (int64_t)(header.p_offset + into),
			header.p_filesz - into, ELF_T_BYTE);
		break;
	}
}

static bool
table_open(struct table *table, Elf *elf)
{
	GElf_Shdr header;
	Elf_Scn *section = section_named(elf, ".eh_frame", &header);

	*table =
	    (struct table){ .ident = (unsigned char *)elf_getident(elf, NULL) };
	if (table->ident == NULL)
		return (false);
	if (section == NULL) {
		find_by_segments(table, elf);
	} else {
		table->data = section_bytes(section);
		table->address = header.sh_addr;
	}
	return (table->data != NULL);
}

void
elf_each_range(Elf *elf, void (*each)(void *, uint64_t, uint64_t), void *arg)
{
	Dwarf_Off next, cie = (Dwarf_Off)-1;
	unsigned encoding = DW_EH_PE_omit;
	Dwarf_CFI_Entry entry;
	struct table table;

	if (!table_open(&table, elf))
		return;
	for (Dwarf_Off at = 0; dwarf_next_cfi(table.ident, table.data, true, at,
				   &next, &entry) == 0 &&
	     next > at;
	     at = next) {
		uint64_t offset, start;
		size_t size;

		if (dwarf_cfi_cie_p(&entry))
			continue;
		if (entry.fde.CIE_pointer != cie)
			encoding =
			    encoding_of(&table, cie = entry.fde.CIE_pointer);
		offset =
		    (uint64_t)(entry.fde.start - (uint8_t *)table.data->d_buf);
		size = size_of(&table, encoding);
		if ((start = address_at(&table, offset, encoding)) != 0)
			each(arg, start,
			    number_at(table.data, offset + size, size));
	}
}

static void
bound(void *arg, uint64_t start, uint64_t size)
{
	struct search *search = arg;

	for (size_t i = search_from(search, start);
	     i < search->count && search->frames[i]->address - start < size;
	     i++)
		if (search->frames[i]->function == NULL)
			frame_set_function(search->frames[i],
			    (struct names){ 0 }, start, size);
}

void
elf_bound_functions(struct search *search, Elf *elf)
{
	if (search_lacks_names(search))
		elf_each_range(elf, bound, search);
}
