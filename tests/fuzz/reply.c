/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * What the daemon says, as libpmcd reads it, and the saved readings that
 * "pmcctl compare" reads.  An input is one line, or else two
 * files.
 */

#include <sys/mman.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libpmcd/copies.h"
#include "libpmcd/message.h"
#include "pmcctl/command/command.h"
#include "proto/stack_copy.h"
#include "support/pmcctl.h"

static void
check_record(const struct pmcd_record *record)
{
	volatile uint64_t word;

	require(record->kernel_depth <= record->depth);
	require(record->ncounts <= PMCD_CALL_COUNTS);
	/* The sanitizer says whether these are all there. */
	for (unsigned i = 0; i < record->depth; i++)
		word = record->stack[i];
	for (unsigned i = 0; record->details >> i != 0; i++)
		word = record->detail[i];
	if (record->build_id != NULL)
		word = strlen(record->build_id);
	if (record->kind == PMCD_RECORD_MAP)
		word = strlen(record->name);
	for (unsigned i = 0; record->copy != NULL && i < PROTO_REGISTERS_MAX;
	     i++)
		if ((record->copy->known >> i & 1) != 0)
			word = record->copy->registers[i];
	if (record->copy != NULL && record->copy->size > 0)
		word = ((const uint8_t *)
			    record->copy->bytes)[record->copy->size - 1];
	(void)word;
}

/* The shared memory holds one sound copy, and then the input. */
static void
take_copies(struct records *records, struct fuzz_input input)
{
	static const struct proto_stack_copy sound = {
		.nregisters = 1, .size = 5, .known = 1
	};
	struct passed_fds passed = { 1, { memfd_create("copies", 0) } };
	struct stream stream = { .fd = -1 };
	struct copy_rings rings = { 0 };

	require(write(passed.fds[0], &sound, sizeof(sound)) > 0 &&
	    write(passed.fds[0], input.data, input.size) >= 0);
	require(libpmcd_copies_map(&rings, records->session, &passed) == 0);
	require(libpmcd_copies_take(&rings, records, &stream) == 0 ||
	    errno == EPROTO);
	libpmcd_copies_unmap_all(&rings);
	libpmcd_stream_close(&stream);
}

static void
check_reading(struct pmcd_reading *reading)
{
	const struct pmcd_count *count;
	struct pmcd_reading *again;

	if (reading == NULL) {
		require(fuzz_is_clean(pmcd_error_message()));
		return;
	}
	again = pmcd_reading_parse(pmcd_reading_json(reading));
	for (size_t i = 0; (count = pmcd_reading_count(reading, i)) != NULL;
	     i++) {
		require(pmcd_reading_find(reading, pmcd_count_event(count)));
		require(again == NULL ||
		    pmcd_count_state(pmcd_reading_count(again, i)) ==
			pmcd_count_state(count));
	}
	pmcd_reading_free(again);
	pmcd_reading_free(reading);
}

static void
read_line(struct fuzz_input input)
{
	char *line = fuzz_string(input);
	struct pmcd_message *message =
	    libpmcd_message_parse(line, strlen(line));
	const struct pmcd_record *record;

	require(message != NULL || errno == EPROTO);
	pmcd_message_free(libpmcd_message_skim(line, strlen(line)));
	free(line);
	if (message == NULL)
		return;
	if (message->records.nplaces > 0)
		take_copies(&message->records, input);
	for (size_t i = 0; (record = pmcd_message_record(message, i)) != NULL;
	     i++)
		check_record(record);
	check_reading(pmcd_message_reading(message));
	pmcd_message_free(message);
}

static void
compare(struct fuzz_input old, struct fuzz_input new)
{
	static char names[][4] = { "old", "new" };
	char *operands[] = { names[0], names[1], NULL };
	struct options options = { .fail_above = "5", .operands = operands };

	fuzz_write(operands[0], old);
	fuzz_write(operands[1], new);
	if (!fuzz_run(command_compare, &options))
		return;
	fuzz_check_output(false);
	options.json = true;
	require(fuzz_run(command_compare, &options));
	fuzz_check_output(true);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fuzz_input input = { data, size }, first = fuzz_part(&input);

	if (input.size > 0)
		compare(first, input);
	else
		read_line(first);
	return (0);
}
