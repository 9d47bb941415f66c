/* SPDX-License-Identifier: BSD-2-Clause */

/* Looks for an object's separate debug files, in the places where gdb looks. */

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "pmcctl/base/os_files.h"
#include "pmcctl/symbol/debuginfod.h"
#include "pmcctl/symbol/object_files.h"

#define DEBUG_ROOT "/usr/lib/debug"

struct lookup {
	int root;	      /* in which paths are resolved, or AT_FDCWD */
	const char *build_id; /* that the file must have, or "" */
	const char *link;     /* the file's name, if the object gives one */
	GElf_Word link_crc;
	enum debug_level level; /* that a file must exceed to be of use */
	struct binary *best;
};

enum debug_level
debug_level(Elf *elf)
{
	GElf_Shdr header;

	if (elf == NULL)
		return (HAS_NOTHING);
	if ((section_named(elf, ".debug_info", &header) != NULL ||
		section_named(elf, ".zdebug_info", &header) != NULL) &&
	    header.sh_type != SHT_NOBITS)
		return (HAS_DWARF);
	return (section_of_type(elf, SHT_SYMTAB, &header) != NULL ?
		HAS_SYMBOLS :
		HAS_CODE);
}

static uLong
checksum(const struct binary *binary)
{
	Bytef data[BUFSIZ];
	uLong crc = 0;
	ssize_t n;

	for (off_t at = 0; at < binary->st.st_size &&
	     (n = pread(binary->fd, data, sizeof(data), at)) > 0;
	     at += n)
		crc = crc32(crc, data, (uInt)n);
	return (crc);
}

static bool
describes(const struct lookup *lookup, const struct binary *binary)
{
	if (*lookup->build_id != '\0')
		return (strcmp(lookup->build_id, binary->build_id) == 0);
	return (lookup->link != NULL && checksum(binary) == lookup->link_crc);
}

/* Takes the descriptor, which may be -1, and the path, which may be NULL. */
static void
consider(struct lookup *lookup, int fd, char *path)
{
	struct binary binary;

	binary_adopt(&binary, fd);
	binary.path = path;
	if (debug_level(binary.elf) <= lookup->level ||
	    !describes(lookup, &binary)) {
		binary_close(&binary);
		return;
	}
	binary_close(lookup->best);
	*lookup->best = binary;
	lookup->level = debug_level(binary.elf);
}

__attribute__((format(printf, 2, 3))) static void
try_path(struct lookup *lookup, const char *format, ...)
{
	struct stat st;
	char *path;
	va_list ap;

	if (lookup->level == HAS_DWARF)
		return;
	va_start(ap, format);
	path = vformatted(format, ap);
	va_end(ap);
	consider(lookup, os_open_regular(lookup->root, path, 0, &st), path);
}

static void
try_held(struct lookup *lookup, int fd)
{
	if (fd != 0)
		consider(lookup, fcntl(fd, F_DUPFD_CLOEXEC, 0), NULL);
}

static void
try_build_id(struct lookup *lookup, const char *debug_dir)
{
	const char *roots[] = { debug_dir, DEBUG_ROOT }, *id = lookup->build_id;

	for (size_t i = 0; i < nitems(roots); i++)
		if (roots[i] != NULL && strlen(id) > 2)
			try_path(lookup, "%s/.build-id/%.2s/%s.debug", roots[i],
			    id, id + 2);
}

static int
folder_length(const char *path)
{
	return ((int)(last_component(path) - path));
}

static struct lookup
find_debug(struct binary *best, const struct object *object,
    const struct binary *itself, const char *dir, int root)
{
	struct lookup lookup = { .root = root,
		.build_id = object->build_id,
		.level = debug_level(itself->elf),
		.best = best };
	const char *path = object->path, *name = last_component(path);
	int folder = folder_length(path);

	*best = (struct binary){ .fd = -1 };
	if (itself->elf != NULL)
		lookup.link =
		    dwelf_elf_gnu_debuglink(itself->elf, &lookup.link_crc);
	try_held(&lookup, object->debug_fd);
	try_build_id(&lookup, dir);
	if (dir != NULL) {
		try_path(&lookup, "%s/%s", dir, name);
		try_path(&lookup, "%s/%s.debug", dir, name);
		try_path(&lookup, "%s%s", dir, path);
	}
	if (lookup.link == NULL)
		return (lookup);
	if (dir != NULL)
		try_path(&lookup, "%s/%s", dir, lookup.link);
	try_path(&lookup, "%.*s%s", folder, path, lookup.link);
	try_path(&lookup, "%.*s.debug/%s", folder, path, lookup.link);
	try_path(&lookup, DEBUG_ROOT "%.*s%s", folder, path, lookup.link);
	return (lookup);
}

int
object_open_debug(struct binary *debug, const struct object *object,
    const struct binary *itself, const char *debug_dir)
{
	find_debug(debug, object, itself, debug_dir, AT_FDCWD);
	return (debug->elf != NULL ? 0 : -1);
}

int
search_open_debug(struct binary *debug, const struct search *search,
    const struct binary *itself)
{
	struct lookup lookup = find_debug(
	    debug, search->object, itself, search->debug_dir, AT_FDCWD);

	if (lookup.level != HAS_DWARF && !search->offline)
		consider(&lookup, debug_server_fetch(lookup.build_id), NULL);
	return (debug->elf != NULL ? 0 : -1);
}

/* The link is a path and a build id.  Returns the path, or NULL for no link. */
static const char *
find_shared(struct lookup *lookup, char id[2 * BUILD_ID_MAX + 1],
    const struct object *object, const struct binary *from, const char *dir)
{
	const char *near = from->path != NULL ? from->path : object->path,
		   *path;
	GElf_Shdr header;
	Elf_Data *link = section_bytes(
	    section_named(from->elf, ".gnu_debugaltlink", &header));

	*lookup->best = (struct binary){ .fd = -1 };
	if (link == NULL || (path = string_at(link, 0)) == NULL)
		return (NULL);
	build_id_text(
	    id, path + strlen(path) + 1, link->d_size - strlen(path) - 1);
	lookup->build_id = id;
	try_held(lookup, object->shared_fd);
	try_build_id(lookup, dir);
	try_path(lookup, "%.*s%s", *path == '/' ? 0 : folder_length(near), near,
	    path);
	if (dir != NULL)
		try_path(lookup, "%s/%s", dir, last_component(path));
	return (path);
}

int
search_open_shared(
    struct binary *shared, struct search *search, const struct binary *from)
{
	struct lookup lookup = { .root = AT_FDCWD, .best = shared };
	char id[2 * BUILD_ID_MAX + 1];
	const char *path =
	    find_shared(&lookup, id, search->object, from, search->debug_dir);

	if (path != NULL && shared->elf == NULL && !search->offline)
		consider(&lookup, debug_server_fetch(id), NULL);
	if (path != NULL && shared->elf == NULL)
		search_note_debug(search,
		    profile_format(search->profile,
			"they need %s, which was not found", path));
	return (shared->elf != NULL ? 0 : -1);
}

static void
hold(int *held, struct binary *binary)
{
	if (*held == 0 && binary->fd != -1 &&
	    (*held = fcntl(binary->fd, F_DUPFD_CLOEXEC, 1)) == -1)
		*held = 0;
	binary_close(binary);
}

void
object_hold_debug(struct object *object, const struct binary *itself, int root)
{
	struct binary debug, shared;
	struct lookup lookup = find_debug(&debug, object, itself, NULL, root);
	char id[2 * BUILD_ID_MAX + 1];

	/* Our own copy of a file may be stripped where the container's is not.
	 */
	if (*object->build_id != '\0')
		try_path(&lookup, "%s", object->path);
	lookup = (struct lookup){ .root = root, .best = &shared };
	find_shared(
	    &lookup, id, object, debug.elf != NULL ? &debug : itself, NULL);
	hold(&object->debug_fd, &debug);
	hold(&object->shared_fd, &shared);
}
