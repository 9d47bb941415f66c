/* SPDX-License-Identifier: BSD-2-Clause */

/* Opens an ELF file safely, and reads its build id and its sections. */

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/os_files.h"
#include "pmcctl/symbol/binary.h"

int
binary_open(struct binary *binary, const char *path)
{
	return (binary_adopt(
	    binary, os_open_regular(AT_FDCWD, path, 0, &binary->st)));
}

int
binary_adopt(struct binary *binary, int fd)
{
	const void *id;
	ssize_t size;

	*binary = (struct binary){ .fd = fd };
	if (fd == -1)
		return (-1);
	elf_version(EV_CURRENT);
	/* The file is not mapped, as truncating it would then raise SIGBUS. */
	binary->elf = elf_begin(fd, ELF_C_READ, NULL);
	if (elf_kind(binary->elf) != ELF_K_ELF ||
	    fstat(fd, &binary->st) == -1) {
		binary_close(binary);
		errno = ENOEXEC;
		return (-1);
	}
	if ((size = dwelf_elf_gnu_build_id(binary->elf, &id)) > 0)
		build_id_text(binary->build_id, id, (size_t)size);
	return (0);
}

void
binary_close(struct binary *binary)
{
	if (binary->elf != NULL)
		elf_end(binary->elf);
	if (binary->fd != -1)
		close(binary->fd);
	free(binary->path);
	*binary = (struct binary){ .fd = -1 };
}

bool
binary_unchanged(const struct object *object, const struct stat *st)
{
	return (object->size == (uint64_t)st->st_size &&
	    object->time_ns == (uint64_t)timespec_ns(st->st_mtim));
}

void
build_id_text(char text[2 * BUILD_ID_MAX + 1], const void *id, size_t size)
{
	*text = '\0';
	for (size_t i = 0; i < size && size <= BUILD_ID_MAX; i++)
		snprintf(text + 2 * i, sizeof("ff"), "%02x",
		    ((const unsigned char *)id)[i]);
}

const char *
section_name(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
	const char *name = NULL;
	size_t names;

	if (gelf_getshdr(section, header) == NULL)
		*header = (GElf_Shdr){ 0 };
	else if (elf_getshdrstrndx(elf, &names) == 0)
		name = elf_strptr(elf, names, header->sh_name);
	return (name != NULL ? name : "");
}

Elf_Scn *
section_named(Elf *elf, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(elf, section)) != NULL)
		if (strcmp(section_name(elf, section, header), name) == 0)
			break;
	return (section);
}

Elf_Scn *
section_of_type(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(elf, section)) != NULL)
		if (gelf_getshdr(section, header) != NULL &&
		    header->sh_type == type)
			break;
	return (section);
}

Elf_Data *
section_bytes(Elf_Scn *section)
{
	Elf_Data *data = elf_getdata(section, NULL);

	return (data != NULL && data->d_buf != NULL ? data : NULL);
}

uint64_t
number_at(const Elf_Data *data, uint64_t offset, size_t size)
{
	const unsigned char *bytes = data->d_buf;
	uint64_t number = 0;

	if (offset > data->d_size || size > data->d_size - offset)
		return (0);
	while (size-- > 0)
		number = number << 8 | bytes[offset + size];
	return (number);
}

const char *
string_at(const Elf_Data *data, uint64_t offset)
{
	const char *bytes = data->d_buf;

	if (offset >= data->d_size || bytes[offset] == '\0' ||
	    memchr(bytes + offset, '\0', data->d_size - offset) == NULL)
		return (NULL);
	return (bytes + offset);
}
