/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * handover ROUNDS SEED
 *
 * In each round a rival process opens a perf event at a random moment.  This
 * one meanwhile counts, rotates, samples and makes requests, or else takes and
 * drops the PMU over and over.  The rival must always get its exact count.
 *
 * "handover -p MICROSECONDS" leaves the module to a daemon.  It waits that
 * long, and then checks that perf counts a loop in full.
 */

#include <sys/prctl.h>
#include <sys/syscall.h>

#include <linux/perf_event.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>

#include "tests/guest/programs/opener.h"

#define BOTH_CPUS 0x3 /* online or not */
#define LOOP 200000
#define RING_SIZE (1 << 16)

static int orders[2], answers[2];
static struct pmk_ring *rings[2];
static struct log logged;

static uint64_t
count_with_perf(bool pinned)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
		    PERF_FORMAT_TOTAL_TIME_RUNNING,
		.pinned = pinned,
		.exclude_kernel = 1 };
	int fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	uint64_t words[3];

	if (fd == -1)
		err(1, "perf_event_open");
	spin(LOOP);
	EXPECT(read(fd, words, sizeof(words)) == sizeof(words));
	EXPECT(words[1] == words[2]);
	close(fd);
	return (words[0]);
}

/* The CPU may be offline just now, unless it is the first. */
static void
keep_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	EXPECT(sched_setaffinity(0, sizeof(set), &set) == 0 || cpu != 0);
}

/* It keeps to CPU 0, since on a hybrid CPU its event is a P-core's. */
static void
be_rival(void)
{
	uint64_t undisturbed, count;
	unsigned delay_us;

	keep_to(0);
	EXPECT(
	    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }) == 0);
	undisturbed = count_with_perf(false);
	EXPECT(undisturbed - LOOP < 1000);
	while (write(answers[1], "", 1) == 1 &&
	    read(orders[0], &delay_us, sizeof(delay_us)) > 0) {
		usleep(delay_us);
		if ((count = count_with_perf(delay_us % 2)) != undisturbed)
			errx(
			    1, "perf counted %lu, not %lu", count, undisturbed);
	}
}

static void
be_worker(void)
{
	for (;;) {
		spin(LOOP);
		usleep(200);
	}
}

static pid_t
spawn(void (*role)(void))
{
	pid_t pid = fork();

	EXPECT(pid != -1);
	if (pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		role();
		_exit(1);
	}
	return (pid);
}

static void
order(void)
{
	unsigned delay_us = random() % 4000;

	EXPECT(write(orders[1], &delay_us, sizeof(delay_us)) > 0);
}

static bool
answered(int timeout_ms)
{
	char byte;

	if (poll(&(struct pollfd){ answers[0], POLLIN, 0 }, 1, timeout_ms) == 0)
		return (false);
	EXPECT(read(answers[0], &byte, 1) == 1);
	return (true);
}

/* Slot 0 is always on.  Slots 1 and 2 take turns to sample. */
static void
plan(uint32_t context)
{
	struct pmk_slice slices[2];
	struct pmk_load load = { .slices = (uintptr_t)slices,
		.nslices = 1 + random() % 2,
		.flags = PMK_LOGGED };

	for (int i = 0; i < 2; i++) {
		int counter = random() % 2;

		slices[i] = slice_of(counter,
		    (struct pmk_setting){ .select = INSTRUCTIONS | IN_USER });
		slices[i].duration_ns = PMK_SLICE_MIN_NS * (1 + random() % 4);
		slice_add(&slices[i], 1 - counter,
		    (struct pmk_setting){
			.select = INSTRUCTIONS | IN_USER | IN_KERNEL,
			.period = 20000 + random() % 50000,
			.slot = 1 + i });
	}
	MUST(PMK_LOAD, &load);
	MUST(PMK_BIND,
	    (&(struct pmk_bind){ { { BOTH_CPUS } }, context, load.id }));
	drop(load.id);
}

static void
follow(struct reading *last, struct reading now)
{
	EXPECT(now.time_ns >= last->time_ns);
	for (int i = 0; i < SLOTS; i++)
		EXPECT(now.slots[i].count >= last->slots[i].count &&
		    now.slots[i].running_ns >= last->slots[i].running_ns);
	/* Each moment was counted, or is admitted to have been missed. */
	EXPECT(now.time_ns - last->time_ns ==
	    now.slots[0].running_ns - last->slots[0].running_ns +
		now.yielded_ns - last->yielded_ns);
	*last = now;
}

static void
count_until_yield(pid_t worker)
{
	struct reading cpus, task = { 0 }, later;
	uint32_t context;
	uint64_t word;

	EXPECT(ask_politely(PMK_ACQUIRE) == 0);
	plan(0);
	plan(context = context_new(0, 0, 0));
	move_process(worker, 0, context);
	cpus = read_cpus(BOTH_CPUS);
	order();
	while (!answered(random() % 8 == 0)) {
		if (random() % 2 == 0)
			plan(random() % 2 == 0 ? context : 0);
		follow(&cpus, read_cpus(BOTH_CPUS));
		follow(&task, read_context(context));
	}
	EXPECT(read(device, &word, sizeof(word)) > 0 && has_yielded());
	follow(&task, read_context(context));
	follow(&cpus, read_cpus(BOTH_CPUS));
	later = read_cpus(BOTH_CPUS);
	EXPECT(later.yielded_ns > cpus.yielded_ns &&
	    later.slots[0].count == cpus.slots[0].count);
	EXPECT((describe(0).stolen | describe(1).stolen) == 0);
	for (int cpu = 0; cpu < 2; cpu++)
		drain(rings[cpu], RING_SIZE, &logged);
	MUST(PMK_RELEASE, NULL);
}

static void
take_and_drop(void)
{
	order();
	while (!answered(0)) {
		bool only_check = random() % 2 == 0;
		int error = ask_politely(only_check ? PMK_CHECK : PMK_ACQUIRE);

		EXPECT(error == 0 || error == EBUSY);
		if (error == 0 && !only_check) {
			plan(0);
			MUST(PMK_RELEASE, NULL);
		}
	}
}

/* The events of a daemon that has moved to perf must not displace this one. */
static int
be_rival_once(unsigned delay_us)
{
	keep_to(0);
	usleep(delay_us);
	EXPECT(count_with_perf(true) - LOOP < 1000);
	return (0);
}

int
main(int argc, char **argv)
{
	pid_t worker;

	if (argc == 3 && strcmp(argv[1], "-p") == 0)
		return (be_rival_once(atoi(argv[2])));
	EXPECT(argc == 3 && pipe(orders) == 0 && pipe(answers) == 0);
	srandom(strtoul(argv[2], NULL, 10));
	spawn(be_rival);
	close(answers[1]);
	worker = spawn(be_worker);
	answered(-1);
	open_device();
	for (int cpu = 0; cpu < 2; cpu++)
		rings[cpu] = map_ring(cpu, RING_SIZE);
	for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
		keep_to(random() % 2);
		count_until_yield(worker);
		if (round % 2 == 0)
			take_and_drop();
	}
	EXPECT(logged.samples[1] > 0 && logged.finished > 0);
	return (0);
}
