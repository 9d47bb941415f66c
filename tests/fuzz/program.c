/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * What a measured program leaves for pmcctl to read.  The first byte of an
 * input says which: a JIT map, the region table, or a ring of the hooks.
 */

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/command/command.h"
#include "pmcctl/stat/printer.h"
#include "pmcctl/symbol/search.h"
#include "pmcctl/trace/user_trace.h"
#include "support/pmcctl.h"

#define FRAMES 4
#define RING_SHIFT 5
#define READING                                                               \
	"{\"time_ns\":\"1\",\"epoch\":\"1\",\"elapsed_ns\":\"1\",\"counts\":" \
	"[{\"event\":\"cs\",\"state\":\"exact\",\"value\":\"1\",\"low\":"     \
	"\"1\",\"high\":\"1\",\"raw\":\"1\",\"enabled_ns\":\"1\","            \
	"\"running_ns\":\"1\"}]}"

WRAP(user_trace_object);

static void
read_map(struct fuzz_input input)
{
	struct frame frames[FRAMES] = { { .address = 1 }, { .address = 0x1000 },
		{ .address = 0x1010 }, { .address = UINT64_MAX } };
	struct frame *sorted[] = { frames, frames + 1, frames + 2, frames + 3 };
	struct object object = { .path = "map", .uid = geteuid() };
	struct profile profile;
	struct search search = { &profile, &object, NULL, sorted, FRAMES };

	fuzz_write(object.path, input);
	profile_init(&profile);
	require(search_jit(&search) == NULL);
	for (size_t i = 0; i < FRAMES; i++)
		require(frames[i].function == NULL || *frames[i].function != 0);
	profile_free(&profile);
}

static int
print_regions(const struct options *options)
{
	struct pmcd_reading *reading = must(pmcd_reading_parse(READING));
	struct printer printer;

	printer_init(&printer, options, stdout);
	printer_open(&printer, formatted("a program"));
	reading = regions_add(&printer, open("regions", O_RDONLY), reading);
	printer_add(&printer, reading, NULL);
	return (printer_close(&printer));
}

/* Entries are large, so an input gives the start of each. */
static void
read_regions(struct fuzz_input input)
{
	unsigned flags = fuzz_number(&input, 1);
	struct options options = { .json = flags % 4 == 1,
		.csv = flags % 4 == 2,
		.separator = flags % 4 == 3 ? "," : NULL,
		.per_thread = flags & 4,
		.repeat = 1 };
	struct region_shm_head head = { .taken = fuzz_number(&input, 1),
		.lost = fuzz_number(&input, 1) };
	struct bytes region_shm = { 0 };

	put_bytes(&region_shm, &head, sizeof(head));
	while (input.size > 0) {
		struct region_shm_entry entry = { 0 };

		fuzz_take(&input, &entry,
		    fuzz_number(&input, 1) * 4 % (sizeof(entry) + 1));
		put_bytes(&region_shm, &entry, sizeof(entry));
	}
	fuzz_write(
	    "regions", (struct fuzz_input){ region_shm.data, region_shm.size });
	free(region_shm.data);
	require(fuzz_run(print_regions, &options));
	fuzz_check_output(options.json);
}

/* The real one would open whichever file the program names. */
uint32_t
wrap_user_trace_object(struct user_trace *user, uint32_t number)
{
	const struct objects *objects = &user->log->objects;

	return (number == 0 ? objects->unknown : objects->vdso);
}

static void
begin_trace(struct trace_writer *log, unsigned ncounters)
{
	static const struct file_header header = { FILE_MAGIC, FILE_VERSION,
		FILE_TRACE };

	fuzz_write(FILE_DEFAULT,
	    (struct fuzz_input){ (const uint8_t *)&header, sizeof(header) });
	*log = (struct trace_writer){ .writer.fd = open(
					  FILE_DEFAULT, O_WRONLY | O_APPEND) };
	profile_init(&log->profile);
	records_put_event(&log->writer, &log->profile, TRACE_TIME);
	objects_init(&log->objects, &log->profile, &log->writer);
	while (ncounters-- > 0)
		records_put_event(&log->writer, &log->profile, "counter");
}

/* Whatever the ring holds, the file that comes of it is well formed. */
static void
read_ring(struct fuzz_input input)
{
	static struct trace_shm shm;
	static struct user_trace user;
	struct trace_writer log;
	struct ring *ring = &shm.rings[0];
	size_t size;
	char *steps;

	user = (struct user_trace){ .log = &log,
		.shm = &shm,
		.clock.ns_per_tick = 1,
		.settings.ring_shift = RING_SHIFT,
		.settings.ncounters =
		    fuzz_number(&input, 1) % (TRACE_SHM_COUNTERS + 1) };
	size = trace_shm_step_size(&user.settings) << RING_SHIFT;
	user.readers[0].steps = steps = must(malloc(size));
	ring->state = fuzz_number(&input, 1);
	ring->dropped = fuzz_number(&input, 1);
	fuzz_take(&input, ring->name, sizeof(ring->name));
	fuzz_take(&input, steps, size);
	begin_trace(&log, user.settings.ncounters);
	drain_ring(&user, 0, false);
	drain_ring(&user, 0, true);
	require(writer_close(&log.writer) == 0);
	objects_free(&log.objects);
	profile_free(&log.profile);
	free(steps);
	require(fuzz_run(command_report,
	    &(struct options){ .format = "calls", .limit = -1 }));
	fuzz_check_output(false);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static void (*const readers[])(
	    struct fuzz_input) = { read_map, read_regions, read_ring };
	struct fuzz_input input = { data, size };
	size_t which = fuzz_number(&input, 1) % nitems(readers);

	readers[which](input);
	return (0);
}
