/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The guest's workloads.  The arguments are steps, which run in order:
 *
 *	loop N		exactly N instructions, for an even N
 *	turns N		N turns of the loop instruction alone
 *	thread N	the same in a new thread, and wait for it
 *	child N		the same in a new process, and wait for it
 *	phases SEED	about 200 million instructions of changing kinds
 *	cpu N		move to a CPU
 *	wait FILE	read a FIFO to its end
 *	exec PATH ...	become another program
 */

#include <sys/wait.h>

#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PHASES 40

/* The shapes that classify.c tells apart, each in a loop of its own. */
#define PHASE(name, body)                                           \
	static void name(uint64_t turns)                            \
	{                                                           \
		static uint64_t memory[128];                        \
                                                                    \
		__asm__ volatile(                                   \
		    "sub $128, %%rsp; xor %%edi, %%edi\n"           \
		    ".balign 64; nop; 1: " body "\n"                \
		    "dec %0; jnz 1b; add $128, %%rsp"               \
		    : "+c"(turns)                                   \
		    : "S"(memory)                                   \
		    : "rax", "rdx", "rdi", "xmm0", "cc", "memory"); \
	}

PHASE(multiply, "imul %%rax, %%rax; imul %%rdx, %%rdx; mov (%%rsi), %%rax")
PHASE(divide, "xor %%edx, %%edx; div %0; mov %%rax, 8(%%rsi)")
PHASE(copy, "mov 8(%%rsi), %%rax; mov %%rax, (%%rsi); mov %%rax, 512(%%rsi)")
PHASE(chase, "mov 512(%%rsi,%%rdi), %%rax; mov (%%rsi,%%rdi), %%rdx; nop")
PHASE(call, "call 2f; jmp 3f; 2: ret; 3:")
PHASE(mispredict, "test %0, %0; %{disp32%} jz 2f; 2: jz 3f; 3:")
PHASE(floats, "xorps %%xmm0, %%xmm0; addsd %%xmm0, %%xmm0; mov (%%rsi), %%rax")
PHASE(sprawl,
    "jmp 2f; .balign 1024; 2: %{disp32%} jmp 3f; .balign 64; 3: "
    "lea 1b(%%rip), %%rax; dec %0; jz 4f; jmp *%%rax; 4: inc %0")

static void
phases(uint64_t seed)
{
	static void (*const kinds[])(uint64_t) = { multiply, divide, copy,
		chase, call, mispredict, floats, sprawl };

	for (int i = 0; i < PHASES; i++) {
		seed = seed * 6364136223846793005 + 1442695040888963407;
		/* The first phases cover every kind. */
		kinds[i < 8 ? (uint64_t)i : seed >> 61](
		    200000 + (seed >> 32) % 1600000);
	}
}

static void *
loop(void *instructions)
{
	uint64_t turns = *(uint64_t *)instructions / 2;

	if (turns != 0)
		__asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
	return (NULL);
}

static void
turns(uint64_t count)
{
	__asm__ volatile("jrcxz 2f; 1: loop 1b; 2:" : "+c"(count));
}

static void
in_thread(uint64_t instructions)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, loop, &instructions) != 0 ||
	    pthread_join(thread, NULL) != 0)
		errx(1, "cannot run a thread");
}

static void
in_child(uint64_t instructions)
{
	pid_t pid = fork();

	if (pid == 0) {
		loop(&instructions);
		_exit(0);
	}
	if (pid == -1 || waitpid(pid, NULL, 0) == -1)
		err(1, "cannot run a child");
}

static void
move_to(uint64_t cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set) == -1)
		err(1, "cannot change CPU");
}

static void
wait_for(const char *fifo)
{
	int fd = open(fifo, O_RDONLY);
	char byte;

	if (fd == -1)
		err(1, "%s", fifo);
	while (read(fd, &byte, 1) > 0)
		continue;
	close(fd);
}

int
main(int argc, char **argv)
{
	for (argv++; argc > 2; argc -= 2, argv += 2) {
		uint64_t n = strtoull(argv[1], NULL, 10);

		if (strcmp(argv[0], "loop") == 0)
			loop(&n);
		else if (strcmp(argv[0], "turns") == 0)
			turns(n);
		else if (strcmp(argv[0], "thread") == 0)
			in_thread(n);
		else if (strcmp(argv[0], "child") == 0)
			in_child(n);
		else if (strcmp(argv[0], "phases") == 0)
			phases(n);
		else if (strcmp(argv[0], "cpu") == 0)
			move_to(n);
		else if (strcmp(argv[0], "wait") == 0)
			wait_for(argv[1]);
		else if (strcmp(argv[0], "exec") != 0)
			break;
		else if (execv(argv[1], argv + 1) == -1)
			err(1, "%s", argv[1]);
	}
	if (argc > 1)
		errx(2, "%s is not a step with its argument", argv[0]);
	return (0);
}
