/* SPDX-License-Identifier: BSD-2-Clause */

/* Builds and parses the bytes of a state file, without any input or output. */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/cpus.h"
#include "core/event_list.h"
#include "proto/json.h"
#include "session/state_totals.h"

#define MAGIC "pmcd-session "

/* A file holds two copies of each kind of totals, which are written in turn. */
enum kind {
	TOTALS,
	BY_CPU
};

static size_t
cells_of(const struct state_file *file, enum kind kind)
{
	return (kind == TOTALS ? file->rows : (size_t)file->rows * file->width);
}

static size_t
offset_of(const struct state_file *file, enum kind kind, uint64_t copy)
{
	return (file->header_size +
	    (kind == BY_CPU ? 2 * totals_size(file->rows) : 0) +
	    copy * totals_size(cells_of(file, kind)));
}

static size_t
size_of(const struct state_file *file)
{
	return (offset_of(file, BY_CPU, file->width > 1 ? 2 : 0));
}

static uint64_t *
record_at(const struct state_image *image, size_t offset)
{
	return ((uint64_t *)(void *)(image->bytes + offset));
}

static struct image_span
span_of(const struct state_file *file, enum kind kind, uint64_t copy)
{
	return ((struct image_span){
	    offset_of(file, kind, copy), totals_size(cells_of(file, kind)) });
}

unsigned
image_records(
    const struct state_image *image, struct image_span spans[IMAGE_RECORDS_MAX])
{
	unsigned n = image->file.width > 1 ? 4 : 2;

	for (unsigned i = 0; i < n; i++)
		spans[i] =
		    span_of(&image->file, i < 2 ? TOTALS : BY_CPU, i % 2);
	return (n);
}

static struct image_span
store(struct state_image *image, enum kind kind,
    const struct state_status *status, const struct count *counts,
    unsigned stride)
{
	struct state_file *file = &image->file;
	uint64_t serial = ++file->serials[kind];
	struct image_span span = span_of(file, kind, serial % 2);

	totals_pack(record_at(image, span.offset), serial, status, counts,
	    cells_of(file, kind), stride);
	return (span);
}

unsigned
image_update(struct state_image *image, const struct state_status *status,
    const struct count *counts, unsigned width,
    struct image_span changed[IMAGE_RECORDS_MAX])
{
	unsigned n = 0;

	if (width > 1 && width == image->file.width)
		changed[n++] = store(image, BY_CPU, status, counts, 1);
	changed[n++] = store(image, TOTALS, status, counts, width);
	return (n);
}

/* The two lines of text are padded with newlines to align the records. */
int
image_make(struct state_image *image, const char *description,
    const struct state_status *status, const struct count *counts)
{
	struct state_file *file = &image->file;
	struct image_span changed[IMAGE_RECORDS_MAX];
	size_t len = strlen(description), first;
	char line[96];

	first = (size_t)snprintf(line, sizeof(line),
	    MAGIC "%d %u %u %016" PRIx64 "\n", STATE_VERSION, file->rows,
	    file->width, totals_checksum(description, len));
	file->header_size = (first + len + 8) / 8 * 8;
	image->size = size_of(file);
	if ((image->bytes = malloc(image->size)) == NULL)
		return (-1);
	memset(image->bytes, '\n', file->header_size);
	memcpy(image->bytes, line, first);
	memcpy(image->bytes + first, description, len);
	for (int copy = 0; copy < 2; copy++)
		image_update(image, status, counts, file->width, changed);
	return (0);
}

const char *
image_check(struct state_image *image)
{
	struct state_file *file = &image->file;
	unsigned long rows, width;
	uint64_t checksum;
	char *p, *end;

	if (strncmp(image->bytes, MAGIC, strlen(MAGIC)) != 0)
		return ("is not a state file");
	if (strtoul(image->bytes + strlen(MAGIC), &p, 10) != STATE_VERSION)
		return ("is from a newer pmcd");
	rows = strtoul(p, &p, 10);
	width = strtoul(p, &p, 10);
	checksum = strtoull(p, &p, 16);
	if (rows < 1 || rows > EVENT_LIST_MAX || width < 1 ||
	    width > 1 + CPUS_MAX || *p != '\n' ||
	    p != strchr(image->bytes, '\n') ||
	    (end = strchr(++p, '\n')) == NULL)
		return ("is damaged");
	file->rows = (unsigned)rows;
	file->width = (unsigned)width;
	file->header_size = ((size_t)(end - image->bytes) + 8) / 8 * 8;
	if (image->size != size_of(file) ||
	    totals_checksum(p, end - p) != checksum)
		return ("is damaged");
	return (NULL);
}

/* Returns the newer of a kind's two copies, or NULL if both are damaged. */
static uint64_t *
newest(const struct state_image *image, enum kind kind)
{
	uint64_t *best = NULL, highest = 0;

	for (int copy = 0; copy < 2; copy++) {
		uint64_t *totals =
		    record_at(image, offset_of(&image->file, kind, copy));
		uint64_t serial =
		    totals_check(totals, cells_of(&image->file, kind));

		if (serial > highest) {
			highest = serial;
			best = totals;
		}
	}
	return (best);
}

const char *
image_parse(struct state_image *image, struct state *state)
{
	const struct state_file *file = &image->file;
	const uint64_t *totals = newest(image, TOTALS), *by_cpu = NULL;
	const char *text = strchr(image->bytes, '\n') + 1;
	size_t cells = cells_of(file, BY_CPU);
	struct state_status older = { 0 };

	state->file = *file;
	state->description =
	    proto_json_load(text, strcspn(text, "\n"), 0, NULL);
	if (state->description == NULL || totals == NULL ||
	    (file->width > 1 && (by_cpu = newest(image, BY_CPU)) == NULL))
		return ("is damaged");
	if ((state->counts = calloc(cells, sizeof(*state->counts))) == NULL)
		return ("is too large to load");
	if (by_cpu != NULL)
		totals_unpack(by_cpu, &older, state->counts, cells, 1);
	totals_unpack(
	    totals, &state->status, state->counts, file->rows, file->width);
	/*
	 * The daemon was killed between the two writes of an unreported reset.
	 */
	if (by_cpu != NULL && older.epoch != state->status.epoch)
		totals_unpack(by_cpu, &state->status, state->counts, cells, 1);
	return (NULL);
}

void
image_set_epoch(struct state_image *image, uint64_t epoch)
{
	const struct state_file *file = &image->file;

	for (int i = 0; i < (file->width > 1 ? 4 : 2); i++) {
		enum kind kind = i < 2 ? TOTALS : BY_CPU;

		totals_set_epoch(record_at(image, offset_of(file, kind, i % 2)),
		    cells_of(file, kind), epoch);
	}
}
