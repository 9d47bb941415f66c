/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * What a measured program leaves for pmcctl to read.  The first byte of an
 * input says which: a JIT map, the region table, a ring of the hooks, a
 * jitdump, the program's own file, or a symbol.
 */

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/command/command.h"
#include "pmcctl/stat/printer.h"
#include "pmcctl/symbol/jit_file.h"
#include "pmcctl/symbol/search.h"
#include "pmcctl/trace/user_trace.h"
#include "support/pmcctl.h"

#define FRAMES 4
#define ELF_FRAMES 256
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
	struct search search = { .profile = &profile,
		.object = &object,
		.frames = sorted,
		.count = FRAMES };

	fuzz_write(object.path, input);
	profile_init(&profile);
	require(search_jit(&search) == NULL);
	for (size_t i = 0; i < FRAMES; i++)
		require(frames[i].function == NULL || *frames[i].function != 0);
	profile_free(&profile);
}

/* The dump is read while it grows, as it is in a recording. */
static void
read_dump(struct fuzz_input input)
{
	struct jit_file *file;

	fuzz_write("dump", (struct fuzz_input){ input.data, input.size / 2 });
	file = jit_open(open("dump", O_RDONLY), JIT_DUMP);
	for (int64_t time_ns = 0; time_ns < 8; time_ns++) {
		uint64_t address = 0x1000 + (uint64_t)time_ns % 2 * 0x1000;
		const struct jit_code *code = jit_find(file, address, time_ns);

		require(code == NULL ||
		    (code->start <= address && address < code->end &&
			*code->name != 0));
		if (time_ns == 2)
			fuzz_write("dump", input);
		jit_poll(file, time_ns == 6);
	}
	jit_close(file);
}

static void
check_frame(const struct frame *frame, uint64_t address)
{
	size_t depth = 0;

	require(frame->address == address);
	require(frame->function == NULL || *frame->function != 0);
	require(frame->size == 0 || address - frame->start < frame->size);
	for (const struct inlined_call *call = frame->calls; call != NULL;
	     call = call->inner)
		require(call->function != NULL && ++depth <= INLINED_DEPTH_MAX);
}

/* The seeds are small enough to have all their code at these addresses. */
static uint64_t
elf_address(size_t index)
{
	return (0x100 + 5 * index);
}

static void
read_elf(struct fuzz_input input)
{
	struct object object = {
		.kind = OBJECT_FILE, .path = "elf", .elsewhere = true, .fd = -1
	};
	struct frame *frames[ELF_FRAMES];
	struct profile profile;
	struct binary binary;

	fuzz_write(object.path, input);
	if (binary_open(&binary, object.path) == -1)
		return;
	object.build_id = binary.build_id;
	object.size = input.size;
	object.time_ns = (uint64_t)timespec_ns(binary.st.st_mtim);
	profile_init(&profile);
	for (size_t i = 0; i < ELF_FRAMES; i++)
		frames[i] = profile_frame(
		    &profile, profile_add_frame(&profile, 0, elf_address(i)));
	search_file(&(struct search){ .profile = &profile,
	    .object = &object,
	    .frames = frames,
	    .count = ELF_FRAMES,
	    .offline = true });
	for (size_t i = 0; i < ELF_FRAMES; i++)
		check_frame(frames[i], elf_address(i));
	profile_free(&profile);
	binary_close(&binary);
}

static void
read_symbol(struct fuzz_input input)
{
	char *symbol = fuzz_string(input);
	struct demangled name = demangle(symbol),
			 plain = demangle_plain(symbol);

	require(*symbol == 0 || *name.full != 0);
	require(strlen(plain.brief) <= strlen(symbol));
	demangled_free(&name);
	demangled_free(&plain);
	free(symbol);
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
	static void (*const readers[])(struct fuzz_input) = { read_map,
		read_regions, read_ring, read_dump, read_elf, read_symbol };
	struct fuzz_input input = { data, size };
	size_t which = fuzz_number(&input, 1) % nitems(readers);

	readers[which](input);
	return (0);
}
