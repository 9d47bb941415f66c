/* SPDX-License-Identifier: BSD-2-Clause */

/* Looks behind the model from inside the guest, and injects its faults. */

#include <err.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/guest/backdoor.h"
#include "tests/sim/model/pmu.h"

static bool
move_to(uint64_t cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return (sched_setaffinity(0, sizeof(set), &set) == 0);
}

static uint64_t
sum_online(enum backdoor door, uint32_t first, int count, uint64_t *sums)
{
	for (int cpu = 0; cpu < GUEST_CPUS; cpu++)
		if (move_to(cpu))
			for (int i = 0; i < count; i++)
				sums[i] += knock(door, first + i, 0);
	return (sums[0]);
}

static uint64_t
number(const char *text)
{
	char *end;
	uint64_t value = strtoull(text, &end, 0);

	if (end == text || *end != '\0')
		errx(2, "%s is not a number", text);
	return (value);
}

static uint32_t
choose(const char *word, const char *const choices[3])
{
	for (int i = 0; i < 3; i++)
		if (strcmp(word, choices[i]) == 0)
			return (i);
	errx(2, "choose %s, %s or %s", choices[0], choices[1], choices[2]);
}

/* Takes a CPU and a register: an address, or selectN. */
static uint32_t
go_to_register(char **argv)
{
	if (!move_to(number(argv[0])))
		err(1, "CPU %s", argv[0]);
	if (strncmp(argv[1], "select", 6) == 0)
		return (knock(BACKDOOR_SELECT_MSR, number(argv[1] + 6), 0));
	return (number(argv[1]));
}

static void
truth(char **argv)
{
	static const char *const banks[] = { "kernel", "user", "workload" };
	uint64_t sums[PMU_SIGNALS] = { 0 };

	sum_online(BACKDOOR_TRUTH, choose(argv[0], banks) * PMU_SIGNALS,
	    PMU_SIGNALS, sums);
	for (int i = 0; i < PMU_SIGNALS; i++)
		printf("%s %" PRIu64 "\n", pmu_signal_names[i], sums[i]);
}

static void
events(char **argv)
{
	(void)argv;
	for (int i = 0; i < PMU_SIGNALS; i++) {
		uint64_t bits = knock(BACKDOOR_EVENT_BITS, i, 0);

		if (bits != 0)
			printf("%s r%" PRIx64 "\n", pmu_signal_names[i], bits);
	}
}

static void
peek(char **argv)
{
	printf("%#" PRIx64 "\n", knock(BACKDOOR_PEEK, go_to_register(argv), 0));
}

static void
poke(char **argv)
{
	knock(BACKDOOR_POKE, go_to_register(argv), number(argv[2]));
}

static void
raise_event(char **argv)
{
	uint64_t signal = 0, rate = number(argv[2]);

	while (strcmp(argv[1], pmu_signal_names[signal]) != 0)
		if (++signal == PMU_SIGNALS)
			errx(2, "%s is not a signal", argv[1]);
	if (rate >= UINT32_MAX / PMU_SIGNALS)
		errx(2, "%s is too high a rate", argv[2]);
	knock(BACKDOOR_RAISE, signal + rate * PMU_SIGNALS, number(argv[0]));
}

static void
programmed(char **argv)
{
	uint64_t cpus = 0;

	(void)argv;
	printf("%" PRIu64 "\n", sum_online(BACKDOOR_PROGRAMMED, 0, 1, &cpus));
}

static void
writes(char **argv)
{
	static const char *const modes[] = { "work", "refused", "dropped" };

	knock(BACKDOOR_WRITES, choose(argv[0], modes), 0);
}

static void
faults(char **argv)
{
	struct pmu_record record;

	(void)argv;
	for (size_t at = 0; at < sizeof(record.last); at += sizeof(uint64_t)) {
		uint64_t bytes = knock(BACKDOOR_COMPLAINT, at, 0);

		memcpy(record.last + at, &bytes, sizeof(bytes));
	}
	printf("%" PRIu64 " %" PRIu64 " %s\n", knock(BACKDOOR_FAULTS, 0, 0),
	    knock(BACKDOOR_MISUSES, 0, 0), record.last);
}

/* clang-format off */
static const struct command {
	const char *name;
	int arguments;
	void (*run)(char **);
	const char *help;
} commands[] = {
	{ "truth", 1, truth, "kernel|user|workload: true counts since boot" },
	{ "events", 0, events, ": the raw event that counts each signal" },
	{ "peek", 2, peek, "CPU MSR|selectN" },
	{ "poke", 3, poke, "CPU MSR|selectN VALUE: write, as another agent" },
	{ "raise", 3, raise_event, "SELECT SIGNAL N: N for each million of it" },
	{ "programmed", 0, programmed, ": how many CPUs have a select set" },
	{ "writes", 1, writes, "work|refused|dropped" },
	{ "faults", 0, faults, ": faults, misuses, and the last of them" },
	{ NULL, 0, NULL, NULL }
};
/* clang-format on */

int
main(int argc, char **argv)
{
	const struct command *c;

	for (c = commands; c->name != NULL; c++) {
		if (argc == c->arguments + 2 && strcmp(argv[1], c->name) == 0) {
			c->run(argv + 2);
			return (0);
		}
	}
	for (c = commands; c->name != NULL; c++)
		fprintf(stderr, "usage: pmu %s %s\n", c->name, c->help);
	return (2);
}
