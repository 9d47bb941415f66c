/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Counts instructions through /dev/pmcd while a command runs, and prints what
 * the module reports as JSON.  The target is the command, from its exec on.
 *
 *	-a		all CPUs instead
 *	-p PID		a running process instead
 *	-c PERIOD	sample as well
 *	-g		give way to perf
 *	-k		in the kernel as well
 *	-r		rotate between slots 0 and 1; slot 2 stays on throughout
 */

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>

#include "tests/guest/programs/opener.h"

#define RING_SIZE (1 << 16)

static struct pmk_setting setting = { .select = INSTRUCTIONS | IN_USER,
	.flags = PMK_PER_THREAD };
static bool all, give_way, rotate;
static pid_t target;

static struct pmk_ring *rings[64];
static uint64_t cpus, wakeups;
static struct log logged;

static void
plan(uint32_t context)
{
	struct pmk_slice slices[2] = { slice_of(0, setting) };

	if (rotate) {
		slices[1] = slices[0];
		slices[1].settings[0].slot = 1;
		for (int i = 0; i < 2; i++)
			slice_add(&slices[i], 1,
			    (struct pmk_setting){
				.select = setting.select, .slot = 2 });
	}
	program(context, slices, rotate ? 2 : 1);
}

/* While it waits, the child must not keep the device open or be orphaned. */
static pid_t
spawn_stopped(char **command)
{
	pid_t pid = fork();

	if (pid == 0) {
		close(device);
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		raise(SIGSTOP);
		prctl(PR_SET_PDEATHSIG, 0);
		execvp(command[0], command);
		err(127, "%s", command[0]);
	}
	if (pid == -1 || waitpid(pid, NULL, WUNTRACED) == -1)
		err(1, "cannot start the command");
	return (pid);
}

static void
drain_all(void)
{
	for (int cpu = 0; cpu < 64; cpu++)
		if (rings[cpu] != NULL)
			drain(rings[cpu], RING_SIZE, &logged);
}

static int
attend(pid_t child, int pidfd)
{
	struct pollfd fds[] = { { device, POLLIN, 0 }, { pidfd, POLLIN, 0 } };
	uint64_t word;
	int status;

	kill(child, SIGCONT);
	do {
		EXPECT(poll(fds, 2, -1) > 0);
		if (fds[0].revents != 0) {
			EXPECT(read(device, &word, 8) == 8);
			wakeups++;
			drain_all();
		}
	} while (fds[1].revents == 0);
	EXPECT(waitpid(child, &status, 0) == child);
	return (status != 0);
}

static void
field(const char *name, uint64_t value)
{
	printf("\"%s\":%" PRIu64 ",", name, value);
}

static void
report(const struct reading *from, const struct reading *to)
{
	uint64_t lost = 0;

	for (int cpu = 0; cpu < 64; cpu++)
		lost += rings[cpu] != NULL ? rings[cpu]->lost : 0;
	printf("{");
	field("time_ns", to->time_ns - from->time_ns);
	field("yielded_ns", to->yielded_ns - from->yielded_ns);
	field("threads", to->context.threads);
	field("missed", to->context.missed);
	field("privileged", to->context.privileged);
	field("stolen", describe(0).stolen);
	field("wakeups", wakeups);
	field("lost", lost);
	field("throttled", logged.throttled);
	field("finished", logged.finished);
	field("logged_ns", logged.duration_ns);
	field("address", logged.last.address);
	field("pid", logged.last.pid);
	field("user", (logged.last.record.flags & PMK_USER) != 0);
	field("target", target);
	printf("\"slots\":[");
	for (int i = 0; i < SLOTS; i++) {
		const struct pmk_total *a = &from->slots[i], *b = &to->slots[i];

		printf("{");
		field("running_ns", b->running_ns - a->running_ns);
		field("overflows", b->overflows - a->overflows);
		field("samples", logged.samples[i]);
		field("logged", logged.counts[i]);
		printf("\"count\":%" PRIu64 "}%s", b->count - a->count,
		    i + 1 < SLOTS ? "," : "]}\n");
	}
}

static void
parse(int argc, char **argv)
{
	for (int c; (c = getopt(argc, argv, "+ac:gkp:r")) != -1;) {
		if (c == 'c')
			setting.period = strtoull(optarg, NULL, 10);
		else if (c == 'p')
			target = strtol(optarg, NULL, 10);
		else if (c == '?')
			exit(2);
		all |= c == 'a';
		give_way |= c == 'g';
		rotate |= c == 'r';
		setting.select |= c == 'k' ? IN_KERNEL : 0;
	}
	if (optind == argc)
		errx(2, "no command");
}

int
main(int argc, char **argv)
{
	struct reading from = { 0 }, to;
	uint32_t context = 0;
	pid_t child;
	int status;

	parse(argc, argv);
	open_device();
	child = spawn_stopped(argv + optind);
	MUST(PMK_ACQUIRE,
	    &(uint32_t){ PMK_VERSION | (give_way ? PMK_GIVE_WAY : 0) });
	cpus = online_cpus().bits[0];
	for (int cpu = 0; cpu < 64; cpu++)
		if ((cpus >> cpu & 1) != 0)
			rings[cpu] = map_ring(cpu, RING_SIZE);
	if (!all)
		context = context_new(PMK_SAME, PMK_SAME, 0);
	plan(context);
	if (all)
		from = read_cpus(cpus);
	else if (target != 0)
		move_process(target, 0, context);
	else
		move_process(target = child, 0, context_new(0, 0, context));

	status = attend(child, syscall(SYS_pidfd_open, child, 0));
	to = all ? read_cpus(cpus) : read_context(context);
	drain_all();
	report(&from, &to);
	return (status);
}
