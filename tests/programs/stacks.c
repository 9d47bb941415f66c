/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * usage: stacks shape [number]
 *
 * Spins for a tenth of a second at the end of a known stack, which starts with
 * main, outer and then the function of that shape.  The tests compile it in
 * several ways.  With -DLIBRARY it is only "hop", which calls its argument.
 */

#include <sys/time.h>

#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define FUNCTION __attribute__((noinline, used)) static void
#define SPIN_TICKS (CLOCKS_PER_SEC / 10)

/* Counting after a call keeps it from becoming a jump. */
static volatile long sink;

void hop(void (*)(long), long) __attribute__((weak));

#ifdef LIBRARY
/* Its frame holds a return address that is not in use, as an old frame may. */
FUNCTION
cluttered(void (*function)(long), void *address)
{
	void *volatile slots[2] = { address, address };

	function(0);
	sink += slots[0] == slots[1];
}

void
hop(void (*function)(long), long n)
{
	if (n != 0)
		cluttered(function, __builtin_return_address(0));
	else
		function(0);
	sink++;
}
#else
FUNCTION
leaf(long n)
{
	(void)n;
	while (clock() < SPIN_TICKS)
		for (int i = 0; i < 300000; i++)
			sink++;
}

FUNCTION
recurse(long n)
{
	if (n > 1)
		recurse(n - 1);
	else
		leaf(0);
	sink++;
}

/* Both together make gcc write rules that are expressions. */
FUNCTION
realign(long n)
{
	volatile char aligned[64] __attribute__((aligned(64)));
	volatile char *sized = alloca((size_t)n + 1);

	aligned[0] = sized[0] = 1;
	leaf(0);
	sink += aligned[0] + sized[0];
}

FUNCTION
large(long n)
{
	volatile char *room = memset(alloca((size_t)n + 1), 1, (size_t)n + 1);

	recurse(2);
	sink += room[0];
}

FUNCTION
handler(int number)
{
	leaf(number);
	sink++;
}

/* With a number, the handler has a stack of its own. */
FUNCTION
signalled(long n)
{
	static char room[64 * 1024];
	stack_t stack = { .ss_sp = room, .ss_size = sizeof(room) };
	struct sigaction action = { .sa_handler = handler,
		.sa_flags = n != 0 ? SA_ONSTACK : 0 };

	sigaltstack(&stack, NULL);
	sigaction(SIGVTALRM, &action, NULL);
	setitimer(
	    ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_usec = 1 }, NULL);
	for (volatile long *flag = &sink; *flag == 0;)
		continue;
}

FUNCTION
stop(int number)
{
	_exit(number != SIGVTALRM);
}

FUNCTION
in_vdso(long n)
{
	struct timespec now;

	while (clock() < SPIN_TICKS)
		for (int i = 0; i < 30000; i++)
			clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	sink += n;
}

/*
 * Makes a PLT stub jump to itself, until a timer ends the program.  It needs
 * x86-64 and -fno-pic, with which a function's address is that of its stub.
 */
FUNCTION
in_plt(long n)
{
	char *volatile stub = (char *)getppid;
	char *jump = stub;
	int32_t distance;

	while (memcmp(jump, "\xff\x25", 2) != 0)
		jump++;
	memcpy(&distance, jump + 2, sizeof(distance));
	*(char *volatile *)(void *)(jump + 6 + distance) = stub;
	signal(SIGVTALRM, stop);
	setitimer(ITIMER_VIRTUAL,
	    &(struct itimerval){ .it_value.tv_usec = 100000 }, NULL);
	sink += getppid() + n;
}

static void *
thread(void *arg)
{
	leaf(0);
	sink++;
	return (arg);
}

FUNCTION
threaded(long n)
{
	pthread_t id;

	pthread_create(&id, NULL, thread, NULL);
	pthread_join(id, NULL);
	sink += n;
}

FUNCTION
hopping(long n)
{
	hop(leaf, n);
	sink++;
}

__attribute__((noinline)) static int
compare(const void *a, const void *b)
{
	leaf(0);
	return (*(const char *)a - *(const char *)b);
}

FUNCTION
sorting(long n)
{
	char letters[] = { 'b', 'a' };

	qsort(letters, sizeof(letters), 1, compare);
	sink += n;
}

FUNCTION
decoy(long n)
{
	for (int i = 0; i < 100; i++)
		sink += n;
}

/*
 * Overwrites its callers' frames, and so cannot return.  The number chooses
 * random words, records that point to themselves, or addresses within decoy.
 */
FUNCTION
litter(long n)
{
	volatile uintptr_t *frame = __builtin_frame_address(0);

	for (int i = 0; i < 16; i += 2) {
		frame[i] = (uintptr_t)&frame[n == 1 ? i : i + 2];
		frame[i + 1] =
		    n == 2 ? (uintptr_t)decoy + 1 : (uintptr_t)random() << 12;
	}
	leaf(0);
	_exit(0);
}

FUNCTION
outer(const char *shape, long n)
{
	static const struct {
		const char *name;
		void (*function)(long);
	} shapes[] = { { "recurse", recurse }, { "realign", realign },
		{ "large", large }, { "signalled", signalled },
		{ "in_vdso", in_vdso }, { "in_plt", in_plt },
		{ "threaded", threaded }, { "hopping", hopping },
		{ "sorting", sorting }, { "litter", litter } };

	for (size_t i = 0; i < sizeof(shapes) / sizeof(*shapes); i++)
		if (strcmp(shape, shapes[i].name) == 0)
			shapes[i].function(n);
}

int
main(int argc, char **argv)
{
	if (argc < 2)
		return (2);
	outer(argv[1], argc > 2 ? strtol(argv[2], NULL, 10) : 0);
	return (0);
}
#endif
