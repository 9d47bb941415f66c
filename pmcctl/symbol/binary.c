/* SPDX-License-Identifier: BSD-2-Clause */

/* Opens an ELF file safely, and reads its build id. */

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "pmcctl/symbol/binary.h"

int
open_regular(const char *path, int flags, struct stat *st)
{
	int fd;

	/* Merely opening a device can have side effects. */
	if (stat(path, st) == -1)
		return (-1);
	if (S_ISREG(st->st_mode)) {
		fd = open(
		    path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC | flags);
		if (fd == -1 || (fstat(fd, st) == 0 && S_ISREG(st->st_mode)))
			return (fd);
		close(fd);
	}
	errno = EINVAL;
	return (-1);
}

int
binary_open(struct binary *binary, const char *path)
{
	return (binary_adopt(binary, open_regular(path, 0, &binary->st)));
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
	size = dwelf_elf_gnu_build_id(binary->elf, &id);
	for (ssize_t i = 0; i < size && size <= BUILD_ID_MAX; i++)
		snprintf(binary->build_id + 2 * i, sizeof("ff"), "%02x",
		    ((const unsigned char *)id)[i]);
	return (0);
}

void
binary_close(struct binary *binary)
{
	if (binary->elf != NULL)
		elf_end(binary->elf);
	if (binary->fd != -1)
		close(binary->fd);
	*binary = (struct binary){ .fd = -1 };
}

bool
binary_unchanged(const struct object *object, const struct stat *st)
{
	return (object->size == (uint64_t)st->st_size &&
	    object->time_ns == (uint64_t)timespec_ns(st->st_mtim));
}
