/* SPDX-License-Identifier: BSD-2-Clause */

/* Sets of CPUs, and parsing and formatting lists of them. */

#include <stdio.h>
#include <string.h>

#include "core/cpus.h"

void
cpus_add(struct cpus *set, int cpu)
{
	set->bits[cpu / 64] |= UINT64_C(1) << cpu % 64;
}

void
cpus_add_all(struct cpus *set, const struct cpus *more)
{
	for (size_t i = 0; i < CPUS_MAX / 64; i++)
		set->bits[i] |= more->bits[i];
}

void
cpus_remove(struct cpus *set, int cpu)
{
	set->bits[cpu / 64] &= ~(UINT64_C(1) << cpu % 64);
}

bool
cpus_has(const struct cpus *set, int cpu)
{
	return (cpu >= 0 && cpu < CPUS_MAX &&
	    (set->bits[cpu / 64] >> cpu % 64 & 1) != 0);
}

bool
cpus_has_all(const struct cpus *cpus, const struct cpus *subset)
{
	for (size_t i = 0; i < CPUS_MAX / 64; i++)
		if ((subset->bits[i] & ~cpus->bits[i]) != 0)
			return (false);
	return (true);
}

int
cpus_count(const struct cpus *set)
{
	int count = 0;

	for (int i = 0; i < CPUS_MAX / 64; i++)
		count += __builtin_popcountll(set->bits[i]);
	return (count);
}

int
cpus_next(const struct cpus *set, int cpu)
{
	for (; cpu < CPUS_MAX; cpu = (cpu / 64 + 1) * 64) {
		uint64_t rest = set->bits[cpu / 64] >> cpu % 64;

		if (rest != 0)
			return (cpu + __builtin_ctzll(rest));
	}
	return (-1);
}

/* Steps over a number, which saturates at CPUS_MAX.  -1 if there is none. */
static int
take_number(const char **text)
{
	int number = -1;

	for (; **text >= '0' && **text <= '9'; (*text)++) {
		number = (number < 0 ? 0 : number * 10) + **text - '0';
		if (number > CPUS_MAX)
			number = CPUS_MAX;
	}
	return (number);
}

int
cpus_parse(struct cpus *set, const char *text, struct fault *fault)
{
	const char *p = text;

	memset(set, 0, sizeof(*set));
	if (strlen(text) >= CPUS_TEXT_MAX)
		return (fail(fault, FAULT_BAD_TARGET,
		    "the CPU list is too long; write ranges, as in 0-3,8"));
	do {
		int first, last;

		p += strspn(p, " ");
		first = last = take_number(&p);
		if (*p == '-') {
			p++;
			last = take_number(&p);
		}
		p += strspn(p, " \n");
		if (first < 0 || last < 0 || (*p != ',' && *p != '\0'))
			return (fail(fault, FAULT_BAD_TARGET,
			    "\"%.80s\" is not a CPU list; write numbers and "
			    "ranges, as in 0-3,8",
			    text));
		if (first >= CPUS_MAX || last >= CPUS_MAX)
			return (fail(fault, FAULT_BAD_TARGET,
			    "the CPU list \"%.80s\" goes past CPU %d, the "
			    "highest that pmcd handles",
			    text, CPUS_MAX - 1));
		if (last < first)
			return (fail(fault, FAULT_BAD_TARGET,
			    "the CPU range %d-%d runs backwards; write %d-%d",
			    first, last, last, first));
		while (first <= last)
			cpus_add(set, first++);
	} while (*p++ == ',');
	return (0);
}

char *
cpus_format(const struct cpus *set, char text[CPUS_TEXT_MAX])
{
	int at = 0;

	text[0] = '\0';
	CPUS_FOREACH(cpu, set) {
		int first = cpu;

		while (cpus_has(set, cpu + 1))
			cpu++;
		at += snprintf(text + at, CPUS_TEXT_MAX - at,
		    cpu > first ? "%s%d-%d" : "%s%d", at > 0 ? "," : "", first,
		    cpu);
	}
	return (text);
}
