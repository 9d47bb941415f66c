/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_SYMBOL_BINARY_H
#define PMCCTL_SYMBOL_BINARY_H

#include <sys/stat.h>

#include <gelf.h>

#include "pmcctl/profile/profile.h"

#define BUILD_ID_MAX 64 /* bytes; a longer one counts as none */

struct binary {
	int fd;
	struct stat st;
	Elf *elf;
	char *path; /* by which a debug file was found, or NULL */
	char build_id[2 * BUILD_ID_MAX + 1]; /* in hex, or "" */
};

/* These return -1 with errno set.  The second takes the descriptor. */
int binary_open(struct binary *, const char *path);
int binary_adopt(struct binary *, int fd);
void binary_close(struct binary *);

/* These return NULL if there is no such section. */
Elf_Scn *section_named(Elf *, const char *name, GElf_Shdr *);
Elf_Scn *section_of_type(Elf *, GElf_Word type, GElf_Shdr *);

/* Returns NULL if the section is NULL, or its bytes are not in the file. */
Elf_Data *section_bytes(Elf_Scn *);

/* Returns a section's name, or "".  The header is filled in or zeroed. */
const char *section_name(Elf *, Elf_Scn *, GElf_Shdr *);

/* Reads a little-endian number of up to 8 bytes, or 0 if it is out of range. */
uint64_t number_at(const Elf_Data *, uint64_t offset, size_t size);

/* Returns the string there, or NULL if it is empty or out of range. */
const char *string_at(const Elf_Data *, uint64_t offset);

/* Writes a build id in hex.  One that is too long becomes "". */
void build_id_text(char[2 * BUILD_ID_MAX + 1], const void *id, size_t size);

/* Whether a file has the object's size and time. */
bool binary_unchanged(const struct object *, const struct stat *);

#endif
