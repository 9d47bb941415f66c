/* SPDX-License-Identifier: BSD-2-Clause */

/* Finds the files that describe an object: itself, and its debug file. */

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "pmcctl/base/os.h"
#include "pmcctl/symbol/object_files.h"
#include "pmcctl/symbol/search.h"

#define DEBUG_ROOT "/usr/lib/debug"

struct lookup {
	struct search *search;
	const char *link; /* the debug file's name, if the object gives one */
	GElf_Word link_crc;
	bool has_symbols, has_lines;
};

static void
use(struct lookup *lookup, Elf *elf)
{
	struct search *search = lookup->search;

	if (!lookup->has_symbols)
		lookup->has_symbols =
		    elf_name_functions(search, elf, SHT_SYMTAB);
	if (!lookup->has_symbols)
		elf_name_functions(search, elf, SHT_DYNSYM);
	elf_name_stubs(search, elf);
	if (!lookup->has_lines)
		lookup->has_lines = elf_name_lines(search, elf);
}

static uLong
checksum(int fd)
{
	Bytef data[BUFSIZ];
	uLong crc = 0;
	ssize_t n;

	for (off_t at = 0; (n = pread(fd, data, sizeof(data), at)) > 0; at += n)
		crc = crc32(crc, data, (uInt)n);
	return (crc);
}

static bool
describes(const struct lookup *lookup, const struct binary *binary)
{
	const char *build_id = lookup->search->object->build_id;

	if (*build_id != '\0')
		return (strcmp(build_id, binary->build_id) == 0);
	return (
	    lookup->link != NULL && checksum(binary->fd) == lookup->link_crc);
}

__attribute__((format(printf, 2, 3))) static void
try_path(struct lookup *lookup, const char *format, ...)
{
	struct binary binary;
	char *path;
	va_list ap;

	if (lookup->has_symbols && lookup->has_lines)
		return;
	va_start(ap, format);
	path = vformatted(format, ap);
	va_end(ap);
	if (binary_open(&binary, path) == 0 && describes(lookup, &binary))
		use(lookup, binary.elf);
	binary_close(&binary);
	free(path);
}

/* Tries the places where gdb looks, and the folder that the user named. */
static void
try_debug_files(struct lookup *lookup)
{
	const struct object *object = lookup->search->object;
	const char *id = object->build_id, *path = object->path;
	const char *name = last_component(path),
		   *dir = lookup->search->debug_dir;
	const char *roots[] = { dir, DEBUG_ROOT };
	int folder = (int)(name - path);

	for (size_t i = 0; i < nitems(roots); i++)
		if (roots[i] != NULL && strlen(id) > 2)
			try_path(lookup, "%s/.build-id/%.2s/%s.debug", roots[i],
			    id, id + 2);
	if (dir != NULL) {
		try_path(lookup, "%s/%s", dir, name);
		try_path(lookup, "%s/%s.debug", dir, name);
		try_path(lookup, "%s%s", dir, path);
	}
	if (lookup->link == NULL)
		return;
	if (dir != NULL)
		try_path(lookup, "%s/%s", dir, lookup->link);
	try_path(lookup, "%.*s%s", folder, path, lookup->link);
	try_path(lookup, "%.*s.debug/%s", folder, path, lookup->link);
	try_path(lookup, DEBUG_ROOT "%.*s%s", folder, path, lookup->link);
}

const char *
search_file(struct search *search)
{
	struct lookup lookup = { .search = search };
	struct binary binary;
	const char *problem =
	    object_open(&binary, search->profile, search->object);

	if (problem == NULL) {
		lookup.link =
		    dwelf_elf_gnu_debuglink(binary.elf, &lookup.link_crc);
		use(&lookup, binary.elf);
		problem = "is stripped, and no debug file was found";
	}
	try_debug_files(&lookup);
	binary_close(&binary);
	return (lookup.has_symbols ? NULL : problem);
}

/* The vDSO is always stripped, so missing names are not reported. */
const char *
search_vdso(struct search *search)
{
	size_t size;
	char *image = os_vdso(&size);
	Elf *elf;

	if (image == NULL)
		return (NULL);
	elf_version(EV_CURRENT);
	image = memcpy(must(malloc(size)), image, size); /* libelf may write */
	if ((elf = elf_memory(image, size)) != NULL) {
		elf_name_functions(search, elf, SHT_DYNSYM);
		elf_end(elf);
	}
	free(image);
	return (NULL);
}
