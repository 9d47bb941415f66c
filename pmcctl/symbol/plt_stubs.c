/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Names the stubs of the procedure linkage table.  A stub jumps through a slot
 * of the global offset table, and the slot's relocation names the function.
 * This file knows the stubs of each architecture, whichever pmcctl runs on.
 */

#include <sys/param.h>

#include <stdlib.h>
#include <string.h>

#include "pmcctl/symbol/search.h"

#define STUB_SIZE 16

/* The slot, or else the index in .rela.plt, is not 0 if it was found. */
struct stub {
	uint64_t offset, size; /* in the section */
	uint64_t slot;
	uint64_t index; /* plus one */
};

struct plt {
	GElf_Shdr header;
	Elf_Data *code;
};

#define X86_JUMP 0x25ff /* jmp *disp32(%rip) */
#define X86_NOP2 0x9066 /* which pads that to 8 bytes */
#define X86_ENDBR64 0xfa1e0ff3
#define X86_PUSH 0x68

static struct stub
decode_x86_64(const struct plt *plt, uint64_t offset)
{
	struct stub stub = { .size = STUB_SIZE };
	uint64_t at;

	if (plt->header.sh_entsize == 8 ||
	    (number_at(plt->code, 0, 2) == X86_JUMP &&
		number_at(plt->code, 6, 2) == X86_NOP2))
		stub.size = 8;
	at = stub.offset = offset - offset % stub.size;
	/* Where there is a .plt.sec, a stub in .plt only calls the loader. */
	if (number_at(plt->code, at, 4) == X86_ENDBR64 &&
	    number_at(plt->code, at + 4, 1) == X86_PUSH) {
		stub.index = number_at(plt->code, at + 5, 4) + 1;
		return (stub);
	}
	for (; at + 6 <= stub.offset + stub.size && stub.slot == 0; at++)
		if (number_at(plt->code, at, 2) == X86_JUMP)
			stub.slot = plt->header.sh_addr + at + 6 +
			    (uint64_t)(int32_t)number_at(plt->code, at + 2, 4);
	return (stub);
}

/* A stub has "adrp x16, page" and then "ldr x17, [x16, offset]". */
static struct stub
decode_arm64(const struct plt *plt, uint64_t offset)
{
	for (uint64_t back = 0; back < STUB_SIZE && back <= offset; back += 4) {
		uint64_t at = offset - offset % 4 - back;
		uint64_t adrp = number_at(plt->code, at, 4);
		uint64_t ldr = number_at(plt->code, at + 4, 4);
		uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);

		if ((adrp & 0x9f00001f) != 0x90000010 ||
		    (ldr & 0xffc003ff) != 0xf9400211)
			continue;
		pages = (pages ^ 0x100000) - 0x100000; /* It has a sign. */
		return ((struct stub){ .offset = at,
		    .size = STUB_SIZE,
		    .slot =
			((((plt->header.sh_addr + at) >> 12) + pages) << 12) +
			(ldr >> 10 & 0xfff) * 8 });
	}
	return ((struct stub){ 0 });
}

static struct stub
decode(Elf *elf, const struct plt *plt, uint64_t offset)
{
	GElf_Ehdr header;

	if (gelf_getehdr(elf, &header) == NULL)
		return ((struct stub){ 0 });
	switch (header.e_machine) {
	case EM_X86_64:
		return (decode_x86_64(plt, offset));
	case EM_AARCH64:
		return (decode_arm64(plt, offset));
	default:
		return ((struct stub){ 0 });
	}
}

struct resolver {
	uint64_t address;
	const char *symbol;
};

static void
match_resolver(void *arg, const GElf_Sym *symbol, const char *name)
{
	struct resolver *resolver = arg;

	if (GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC &&
	    symbol->st_value == resolver->address &&
	    (resolver->symbol == NULL ||
		strlen(name) < strlen(resolver->symbol)))
		resolver->symbol = name;
}

/* One without a symbol has the address of code that picks the function. */
static const char *
symbol_of(Elf *elf, const GElf_Shdr *relocations, const GElf_Rela *relocation)
{
	Elf_Scn *table = elf_getscn(elf, relocations->sh_link);
	struct resolver resolver = { (uint64_t)relocation->r_addend, NULL };
	int index = (int)GELF_R_SYM(relocation->r_info);
	GElf_Shdr header;
	GElf_Sym symbol;

	if (index == 0) {
		elf_each_function(elf, match_resolver, &resolver);
		return (resolver.symbol);
	}
	if (gelf_getshdr(table, &header) == NULL ||
	    gelf_getsym(section_bytes(table), index, &symbol) == NULL)
		return (NULL);
	return (elf_strptr(elf, header.sh_link, symbol.st_name));
}

/* The tables are read from the end, as .rela.dyn starts with many others. */
static const char *
find_target(Elf *elf, const char *table, const struct stub *stub)
{
	GElf_Shdr header;
	GElf_Rela relocation;
	Elf_Data *data = section_bytes(section_named(elf, table, &header));

	if (data == NULL)
		return (NULL);
	for (uint64_t n = data->d_size / sizeof(relocation); n > 0; n--)
		if (gelf_getrela(data, (int)(n - 1), &relocation) != NULL &&
		    (stub->index != 0 ? stub->index == n :
					stub->slot == relocation.r_offset))
			return (symbol_of(elf, &header, &relocation));
	return (NULL);
}

static struct names
names_of(struct search *search, Elf *elf, const struct stub *stub)
{
	const char *symbol = NULL;
	struct names names;

	if (stub->slot != 0 || stub->index != 0)
		symbol = find_target(elf, ".rela.plt", stub);
	if (symbol == NULL && stub->slot != 0)
		symbol = find_target(elf, ".rela.dyn", stub);
	if (symbol == NULL || *symbol == '\0')
		return ((struct names){ "[plt]", NULL });
	names = search_names(search, demangle(symbol));
	names.function =
	    profile_format(search->profile, "%s@plt", names.function);
	if (names.full_name != NULL)
		names.full_name =
		    profile_format(search->profile, "%s@plt", names.full_name);
	return (names);
}

void
elf_name_stubs(struct search *search, Elf *elf)
{
	Elf_Scn *section = NULL;
	struct plt plt;

	while ((section = elf_nextscn(elf, section)) != NULL) {
		const char *name = section_name(elf, section, &plt.header);
		uint64_t base = plt.header.sh_addr;
		size_t end = search_from(search, base + plt.header.sh_size);

		if (strncmp(name, ".plt", strlen(".plt")) != 0 &&
		    strcmp(name, ".iplt") != 0)
			continue;
		for (size_t i = search_from(search, base); i < end; i++) {
			struct frame *frame = search->frames[i];
			struct stub stub = { 0 };

			if (frame->function != NULL)
				continue;
			if ((plt.code = section_bytes(section)) != NULL)
				stub = decode(elf, &plt, frame->address - base);
			frame_set_function(frame, names_of(search, elf, &stub),
			    base + stub.offset, stub.size);
		}
	}
}
