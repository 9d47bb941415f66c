/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Samples itself through libpmcd, with stack copies.  Each round takes some
 * page faults below an array on the stack that holds the round's number.  The
 * messages are kept until the end, and then it prints how many copies hold
 * their round's array, how many were lost, and how many are wrong.
 *
 *	copier event rounds faults
 */

#include <sys/mman.h>

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmcd.h"

#define WORDS 512
#define MESSAGES_MAX 4096

static struct kept {
	struct pmcd_message *message;
	int round;
} kept[MESSAGES_MAX];
static size_t nkept;
static uintptr_t array_at;
static unsigned long right, lost, wrong;

static uint64_t
word_of(int round, size_t index)
{
	return ((uint64_t)round << 32 | index);
}

/* The session runs only while the array is whole. */
__attribute__((noinline, no_sanitize("address"))) static void
take_faults(struct pmcd_session *session, int round, size_t faults)
{
	size_t page = (size_t)getpagesize();
	volatile uint64_t array[WORDS];
	volatile char *memory = mmap(NULL, faults * page,
	    PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	(void)madvise((void *)memory, faults * page, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < WORDS; i++)
		array[i] = word_of(round, i);
	array_at = (uintptr_t)array;
	if (pmcd_session_start(session) == -1)
		errx(1, "%s", pmcd_error_message());
	for (size_t i = 0; i < faults; i++)
		memory[i * page] = 1;
	if (pmcd_session_stop(session) == -1)
		errx(1, "%s", pmcd_error_message());
	munmap((void *)memory, faults * page);
}

static bool
holds_array(const struct pmcd_record *sample, int round)
{
	const struct pmcd_stack_copy *copy = sample->copy;
	const uint64_t *words;

	if (copy == NULL || sample->kernel_depth == sample->depth ||
	    copy->pc != sample->stack[sample->kernel_depth] ||
	    copy->sp > array_at ||
	    array_at - copy->sp + WORDS * sizeof(*words) > copy->size)
		return (false);
	words =
	    (const void *)((const char *)copy->bytes + (array_at - copy->sp));
	for (size_t i = 0; i < WORDS; i++)
		if (words[i] != word_of(round, i))
			return (false);
	return (true);
}

static void
check(const struct kept *one)
{
	const struct pmcd_record *record;

	for (size_t i = 0;
	     (record = pmcd_message_record(one->message, i)) != NULL; i++) {
		if (record->copy_lost)
			lost++;
		else if (record->kind == PMCD_RECORD_SAMPLE)
			++*(holds_array(record, one->round) ? &right : &wrong);
	}
	pmcd_message_free(one->message);
}

int
main(int argc, char **argv)
{
	struct pmcd_spec *spec = pmcd_spec_new();
	struct pmcd *pmcd = pmcd_connect(NULL);
	struct pmcd_session *session;

	if (argc != 4)
		errx(2, "usage: copier event rounds faults");
	pmcd_spec_add_events(spec, argv[1]);
	pmcd_spec_add_tid(spec, getpid());
	pmcd_spec_set_start(spec, PMCD_START_MANUAL);
	pmcd_spec_set_callers(spec, true);
	pmcd_spec_set_stack_copy(spec, 16384);
	if (pmcd == NULL || (session = pmcd_session_open(pmcd, spec)) == NULL)
		errx(1, "%s", pmcd_error_message());
	for (int round = 0; round < strtol(argv[2], NULL, 10); round++) {
		take_faults(session, round, strtoul(argv[3], NULL, 10));
		while (nkept < MESSAGES_MAX &&
		    pmcd_receive(pmcd, 0, &kept[nkept].message) == 1)
			kept[nkept++].round = round;
	}
	pmcd_session_close(session);
	pmcd_disconnect(pmcd);
	pmcd_spec_free(spec);
	while (nkept > 0)
		check(&kept[--nkept]);
	printf("%lu %lu %lu\n", right, lost, wrong);
	return (0);
}
