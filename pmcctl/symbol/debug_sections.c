/* SPDX-License-Identifier: BSD-2-Clause */

/* Unpacks debug sections that are compressed with zlib, zstd or xz. */

#include <lzma.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "pmcctl/symbol/debug_sections.h"

#define COMPRESSED_BY_ZSTD 2 /* ELFCOMPRESS_ZSTD, which older headers lack */

/* These bound the memory that a small file can claim. */
#define RATIO_MAX 1024
#define MINI_DEBUG_MAX ((size_t)256 * 1024 * 1024)

static bool
is_needed(const char *kind)
{
	static const char *const kinds[] = { "abbrev", "addr", "info", "line",
		"line_str", "ranges", "rnglists", "str", "str_offsets" };

	for (size_t i = 0; i < nitems(kinds); i++)
		if (strcmp(kind, kinds[i]) == 0)
			return (true);
	return (false);
}

/* libelf knows zstd only from version 0.189, and only if it was built so. */
static const char *
unpack_zstd(
    struct debug_sections *sections, Elf *elf, Elf_Scn *section, size_t size)
{
	size_t skip = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
	Elf_Data *data = section_bytes(section);
	GElf_Shdr header;
	void *buffer;

	if (data == NULL || gelf_getshdr(section, &header) == NULL ||
	    size / RATIO_MAX > data->d_size ||
	    (buffer = malloc(size + 1)) == NULL)
		return ("a compressed section is too large");
	sections->buffers =
	    grow(sections->buffers, sections->nbuffers, sizeof(buffer));
	sections->buffers[sections->nbuffers++] = buffer;
	if (ZSTD_decompress(buffer, size, (char *)data->d_buf + skip,
		data->d_size - skip) != size)
		return ("a section compressed with zstd is corrupt");
	data->d_buf = buffer;
	data->d_size = header.sh_size = size;
	data->d_type = ELF_T_BYTE;
	header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
	gelf_update_shdr(section, &header);
	return (NULL);
}

/* Returns why the section cannot be unpacked, or NULL. */
static const char *
unpack(struct debug_sections *sections, Elf *elf, Elf_Scn *section)
{
	GElf_Chdr header;

	if (gelf_getchdr(section, &header) == NULL)
		return (elf_errmsg(-1));
	if (header.ch_type == COMPRESSED_BY_ZSTD)
		return (unpack_zstd(sections, elf, section, header.ch_size));
	return (elf_compress(section, 0, 0) == -1 ? elf_errmsg(-1) : NULL);
}

/*
 * libdw unpacks every section that it knows by name, and opens whatever path
 * .gnu_debugaltlink has.  So a section that it must not use loses its name.
 */
static const char *
prepare(struct debug_sections *sections, Elf *elf, Elf_Scn *section)
{
	GElf_Shdr header;
	const char *name = section_name(elf, section, &header);
	const char *kind = strstr(name, "debug_");

	if (kind == NULL && strcmp(name, ".gnu_debugaltlink") != 0)
		return (NULL);
	if (kind == NULL || !is_needed(kind + strlen("debug_"))) {
		header.sh_name = 0;
		gelf_update_shdr(section, &header);
		return (NULL);
	}
	if ((header.sh_flags & SHF_COMPRESSED) == 0)
		return (NULL);
	return (unpack(sections, elf, section));
}

void
debug_sections_open(
    struct debug_sections *sections, struct search *search, Elf *elf)
{
	Elf_Scn *section = NULL;
	const char *problem = NULL;

	*sections = (struct debug_sections){ 0 };
	while (problem == NULL && (section = elf_nextscn(elf, section)) != NULL)
		problem = prepare(sections, elf, section);
	if (problem == NULL &&
	    (sections->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL)) ==
		NULL)
		problem = dwarf_errmsg(-1);
	if (problem != NULL)
		search_note_debug(search, problem);
}

void
debug_sections_close(struct debug_sections *sections)
{
	dwarf_end(sections->dwarf);
	for (size_t i = 0; i < sections->nbuffers; i++)
		free(sections->buffers[i]);
	free(sections->buffers);
}

/* Returns the size of the image, or 0. */
static size_t
unpack_xz(const Elf_Data *data, char **image)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret result = lzma_stream_decoder(&stream, MINI_DEBUG_MAX, 0);
	size_t size;

	stream.next_in = data->d_buf;
	stream.avail_in = data->d_size;
	for (size = 8 * data->d_size + 1;
	     result == LZMA_OK && size <= MINI_DEBUG_MAX; size *= 2) {
		*image = must(realloc(*image, size));
		stream.next_out = (uint8_t *)*image + stream.total_out;
		stream.avail_out = size - stream.total_out;
		result = lzma_code(&stream, LZMA_FINISH);
	}
	size = result == LZMA_STREAM_END ? stream.total_out : 0;
	lzma_end(&stream);
	return (size);
}

int
mini_debug_open(struct mini_debug *mini, Elf *elf)
{
	GElf_Shdr header;
	Elf_Data *data =
	    section_bytes(section_named(elf, ".gnu_debugdata", &header));
	size_t size;

	*mini = (struct mini_debug){ 0 };
	if (data == NULL)
		return (0);
	if ((size = unpack_xz(data, &mini->image)) > 0)
		mini->elf = elf_memory(mini->image, size);
	return (elf_kind(mini->elf) == ELF_K_ELF ? 0 : -1);
}

void
mini_debug_close(struct mini_debug *mini)
{
	elf_end(mini->elf);
	free(mini->image);
}
