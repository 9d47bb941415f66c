/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Two processes that hand one CPU back and forth, through the FIFOs "ping" and
 * "pong".  They have one real-time priority, so each round is two switches.
 *
 *	rally			returns each byte, for ever
 *	rally ROUNDS PAUSE	serves them, and prints the switches, the PMU
 *				accesses and the kernel's instructions, in all
 *				and in the cheapest round
 *
 * Before each switch, a process runs PAUSE times 100,000 instructions.
 */

#include <sys/resource.h>

#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/guest/backdoor.h"
#include "tests/sim/model/pmu.h"

#define QUIET_US 200000
#define WARM_UP 10

struct totals {
	uint64_t switches, accesses, instructions, cheapest;
};

static int ping, pong;

static void
hit(int fd, uint8_t pause)
{
	uint64_t turns = pause * 50000ULL;

	if (turns != 0)
		__asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
	if (write(fd, &pause, 1) != 1)
		err(1, "write");
}

static uint8_t
await(int fd)
{
	uint8_t pause;

	if (read(fd, &pause, 1) != 1)
		err(1, "read");
	return (pause);
}

static uint64_t
instructions(void)
{
	return (knock(
	    BACKDOOR_TRUTH, BANK_KERNEL * PMU_SIGNALS + PMU_INSTRUCTIONS, 0));
}

static long
switches(void)
{
	struct rusage usage;

	if (getrusage(RUSAGE_SELF, &usage) == -1)
		err(1, "getrusage");
	return (2 * (usage.ru_nvcsw + usage.ru_nivcsw));
}

static struct totals
play(long rounds, uint8_t pause)
{
	struct totals totals = { .switches = -switches(),
		.accesses = -knock(BACKDOOR_ACCESSES, 0, 0),
		.cheapest = UINT64_MAX };
	uint64_t last = instructions();

	for (long i = 0; i < rounds; i++) {
		uint64_t round;

		hit(ping, pause);
		await(pong);
		round = instructions() - last;
		last += round;
		totals.instructions += round;
		if (round < totals.cheapest)
			totals.cheapest = round;
	}
	totals.accesses += knock(BACKDOOR_ACCESSES, 0, 0);
	totals.switches += switches();
	return (totals);
}

int
main(int argc, char **argv)
{
	struct sched_param priority = { .sched_priority = 1 };
	struct totals totals;

	if (argc != 1 && argc != 3)
		errx(2, "usage: rally [ROUNDS PAUSE]");
	if ((ping = open("ping", O_RDWR)) == -1 ||
	    (pong = open("pong", O_RDWR)) == -1)
		err(1, "cannot open the FIFOs");
	if (sched_setscheduler(0, SCHED_FIFO, &priority) == -1)
		err(1, "cannot have real-time priority");
	if (argc == 1)
		for (;;)
			hit(pong, await(ping));
	/* A task that waited for the CPU throughout would change the paths. */
	usleep(QUIET_US);
	play(WARM_UP, 0);
	totals = play(strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10));
	printf("%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
	    totals.switches, totals.accesses, totals.instructions,
	    totals.cheapest);
	return (0);
}
