/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Keeps images of state files in one object of shared memory.
 *
 * A preamble is followed by blocks, each a header and an image.  A block's size
 * is a power of two and never changes, and a free block is reused for the same
 * size.  A header is written after what it describes and lies within one page,
 * so a kill at any point leaves a journal that can be replayed.
 */

#include <sys/mman.h>
#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/fault.h"
#include "base/log.h"
#include "session/state_journal.h"

#define VERSION 1
#define ORDER_MIN 10
#define ORDER_MAX 30
#define FIRST_BLOCK (1 << ORDER_MIN)

/* This much is taken at once, since any user can fill shared memory later. */
#define RESERVE (256 << 10)

struct preamble {
	uint64_t version;
	uint64_t incomplete;
	char name[JOURNAL_NAME_SIZE];
};

struct header {
	uint64_t order;	 /* log2 of the block's size, or 0 after the last */
	uint64_t serial; /* 0 if there is nothing to replay */
	uint64_t id;
	uint64_t size; /* of the image, or 0 for a removal */
};

struct journal_block {
	struct journal_block *next; /* while it is free */
	uint64_t offset;
	struct header header;
};

static int journal = -1;
static struct preamble preamble;
static struct journal_block *free_blocks[ORDER_MAX + 1];
static uint64_t end, last_serial;

static int
write_at(const void *bytes, size_t size, uint64_t offset)
{
	return (pwrite(journal, bytes, size, (off_t)offset) == (ssize_t)size ?
		0 :
		-1);
}

void
journal_close(bool remove)
{
	struct journal_block *block;

	for (int order = 0; order <= ORDER_MAX; order++)
		while ((block = free_blocks[order]) != NULL) {
			free_blocks[order] = block->next;
			free(block);
		}
	if (journal == -1)
		return;
	if (remove)
		shm_unlink(preamble.name);
	close(journal);
	journal = -1;
}

int
journal_create(const char *name)
{
	int error;

	preamble = (struct preamble){ .version = VERSION };
	strlcpy(preamble.name, name, sizeof(preamble.name));
	end = FIRST_BLOCK;
	if ((journal = shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600)) == -1)
		return (-1);
	error = posix_fallocate(journal, 0, RESERVE);
	if (error == 0 && write_at(&preamble, sizeof(preamble), 0) == 0)
		return (0);
	error = error != 0 ? error : errno;
	journal_close(true);
	errno = error;
	return (-1);
}

/* A journal with a wrong header would mislead the next daemon, so it goes. */
static int
write_or_abandon(const void *bytes, size_t size, uint64_t offset)
{
	if (journal == -1)
		return (-1);
	if (write_at(bytes, size, offset) == 0)
		return (0);
	log_warn("cannot write to shared memory: %s; if pmcd is killed, its "
		 "sessions will go on in a new epoch",
	    strerror(errno));
	journal_close(true);
	return (-1);
}

static int
write_header(struct journal_block *block, uint64_t serial)
{
	block->header.serial = serial;
	return (write_or_abandon(
	    &block->header, sizeof(block->header), block->offset));
}

void
journal_set_incomplete(bool incomplete)
{
	preamble.incomplete = incomplete;
	write_or_abandon(&preamble, sizeof(preamble), 0);
}

void
journal_settle(struct journal_block *block)
{
	if (block != NULL && block->header.serial != 0)
		write_header(block, 0);
}

void
journal_free(struct journal_block *block)
{
	if (block == NULL)
		return;
	journal_settle(block);
	block->next = free_blocks[block->header.order];
	free_blocks[block->header.order] = block;
}

static struct journal_block *
allocate(size_t size)
{
	struct journal_block *block;
	unsigned order = ORDER_MIN;

	while (UINT64_C(1) << order < sizeof(struct header) + size)
		if (++order > ORDER_MAX)
			return (NULL);
	if ((block = free_blocks[order]) != NULL) {
		free_blocks[order] = block->next;
		return (block);
	}
	if (posix_fallocate(journal, (off_t)end, (off_t)1 << order) != 0 ||
	    (block = malloc(sizeof(*block))) == NULL)
		return (NULL);
	*block = (struct journal_block){ .offset = end, .header.order = order };
	end += UINT64_C(1) << order;
	write_header(block, 0);
	return (block);
}

static int
write_span(const struct journal_block *block, const struct state_image *image,
    struct image_span span)
{
	return (write_at(image->bytes + span.offset, span.size,
	    block->offset + sizeof(struct header) + span.offset));
}

int
journal_put(struct journal_block **place, const struct state_image *image)
{
	struct journal_block *old = *place, *block = old;

	if (journal == -1)
		return (-1);
	if ((old == NULL || image->size > 0) &&
	    (block = allocate(image->size)) == NULL)
		return (-1);
	if (image->size > 0 &&
	    write_span(block, image, (struct image_span){ 0, image->size }) ==
		-1) {
		journal_free(block);
		return (-1);
	}
	block->header.id = image->file.id;
	block->header.size = image->size;
	write_header(block, ++last_serial);
	*place = block;
	if (old != block)
		journal_free(old);
	return (journal != -1 ? 0 : -1);
}

int
journal_update(struct journal_block *block, const struct state_image *image,
    const struct image_span *changed, unsigned n)
{
	for (unsigned i = 0; i < n; i++)
		if (journal == -1 || write_span(block, image, changed[i]) == -1)
			return (-1);
	return (
	    block->header.serial != 0 ? 0 : write_header(block, ++last_serial));
}

/* Bytes beyond the end read as zeroes. */
static int
read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
	memset(bytes, 0, size);
	return (pread(fd, bytes, size, (off_t)offset) == -1 ? -1 : 0);
}

/* Lists the blocks that have something to replay.  The caller frees it. */
static int
list_blocks(int fd, struct journal_block **list, size_t *count)
{
	struct journal_block block = { .offset = FIRST_BLOCK }, *more;
	const struct header *header = &block.header;

	for (;; block.offset += UINT64_C(1) << header->order) {
		if (read_at(fd, &block.header, sizeof(*header), block.offset) ==
		    -1)
			return (-1);
		if (header->order < ORDER_MIN || header->order > ORDER_MAX ||
		    header->size >= UINT64_C(1) << header->order)
			return (header->order == 0);
		if (header->serial == 0)
			continue;
		more = reallocarray(*list, *count + 1, sizeof(block));
		if (more == NULL)
			return (-1);
		*list = more;
		more[(*count)++] = block;
	}
}

static int
compare_serials(const void *left, const void *right)
{
	const struct journal_block *a = left, *b = right;

	return ((a->header.serial > b->header.serial) -
	    (a->header.serial < b->header.serial));
}

static int
replay_block(int fd, const struct journal_block *block,
    int (*apply)(struct state_image *))
{
	struct state_image image = { .file.id = block->header.id,
		.size = block->header.size };
	int result;

	if (image.size == 0)
		return (apply(&image) == -1 ? -1 : 1);
	if ((image.bytes = calloc(1, image.size + 1)) == NULL)
		return (-1);
	result = read_at(
	    fd, image.bytes, image.size, block->offset + sizeof(struct header));
	if (result == 0 && image_check(&image) == NULL)
		result = apply(&image) == -1 ? -1 : 1;
	free(image.bytes);
	return (result);
}

/* Images say whose rights sessions have, so a stranger's must not be used. */
static int
replay(int fd, const char *name, int (*apply)(struct state_image *))
{
	struct journal_block *list = NULL;
	struct preamble found;
	struct stat st;
	size_t count = 0;
	int result, one;

	if (fstat(fd, &st) == -1)
		return (-1);
	if (!S_ISREG(st.st_mode) || st.st_uid != geteuid() ||
	    (st.st_mode & (S_IRWXG | S_IRWXO)) != 0)
		return (0);
	if (read_at(fd, &found, sizeof(found), 0) == -1)
		return (-1);
	if (found.version != VERSION ||
	    strncmp(found.name, name, sizeof(found.name)) != 0)
		return (0);
	result = list_blocks(fd, &list, &count);
	if (count > 0)
		qsort(list, count, sizeof(*list), compare_serials);
	for (size_t i = 0; result != -1 && i < count; i++)
		if ((one = replay_block(fd, &list[i], apply)) < result)
			result = one;
	free(list);
	return (result == 1 && found.incomplete ? 0 : result);
}

int
journal_replay(const char *name, int (*apply)(struct state_image *))
{
	/*
	 * On Linux a stranger's file of this name could delay the opening.
	 * FreeBSD has no such files, and refuses the flag.
	 */
	int fd = shm_open(name, O_RDWR | O_NONBLOCK, 0), result;

	if (fd == -1 && errno == EINVAL)
		fd = shm_open(name, O_RDWR, 0);
	if (fd == -1)
		return (fault_is_shortage(errno) ? -1 : 0);
	result = replay(fd, name, apply);
	close(fd);
	return (result);
}
