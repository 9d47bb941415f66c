/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A simulated machine and kernel under the module's real core: the PMU model,
 * a virtual clock, and tasks that run when told to.  It provides kmod/os.h,
 * and aborts if the core breaks that header's rules.  There is one machine at
 * a time, and it is not thread-safe.
 *
 * Call pmk_ioctl() and the like directly.  They run as CPU sim.here.
 */

#ifndef SIM_SIM_H
#define SIM_SIM_H

#include <sys/queue.h>

#include "kmod/os.h"
#include "tests/sim/model/pmu.h"

#define SIM_STEP_NS 1000
#define SIM_USER_ADDRESS 0x401000
#define SIM_KERNEL_ADDRESS 0xffffffff81000000

/* Each task's stack has these frames, whose callers are 1, 2, ... bytes on. */
#define SIM_USER_FRAME 0x7ffd0000
#define SIM_FRAME_SIZE 32
#define SIM_USER_CALLERS 3
#define SIM_KERNEL_CALLERS 2

/*
 * Those frames lie in a stack whose other words hold their own addresses.  A
 * register other than sp, bp and ip holds its index in a pmk_stack_copy.
 */
#define SIM_USER_SP (SIM_USER_FRAME - 0x1008)
#define SIM_STACK_TOP (SIM_USER_FRAME + 0x1000)

#define SIM_VIEWS 64

struct sim_task {
	uint32_t pid, tid;
	int cpu; /* where it runs, or last ran */
	bool exiting;
	uint64_t truth[PMU_RINGS][PMU_SIGNALS];
	TAILQ_ENTRY(sim_task) link;
};

struct sim_cpu {
	/* Tests may set these. */
	uint64_t rates[PMU_RINGS][PMU_SIGNALS]; /* for each SIM_STEP_NS */
	bool nmi_held; /* PMIs wait, and arrive at sim_nmi() */

	bool online, lvt_masked, nmi_pending, in_nmi, interrupts_off;
	int locks;
	uint64_t timer;	       /* 0 if stopped */
	struct sim_task *task; /* NULL if idle */
	uint64_t truth[PMU_RINGS][PMU_SIGNALS];
};

struct sim {
	/* Tests may set these. */
	int here;
	bool perf_has_pmu;
	int perf_before_call; /* sim_perf_open() precedes the nth cross call */
	enum pmk_watch watch;
	bool user_rdpmc;
	uint64_t access_cost;	/* kernel instructions in each PMU access */
	int failing_allocation; /* the nth from now fails; 0 for none */

	struct pmu *pmu;
	struct sim_cpu *cpus;
	int ncpus;
	TAILQ_HEAD(, sim_task) tasks;
	uint64_t now;
	int wake_fd; /* an eventfd, written by pmk_os_wake() */
	bool loaded, hooks;
	int holds, reservations;
	long allocations; /* outstanding */
	struct {
		struct pmk_viewer *viewer;
		int fd;
	} views[SIM_VIEWS];
	uint64_t peek_ns; /* how long a read of a user's memory takes */

	/* Since boot. */
	uint64_t reads, writes, calls, ticks, wakes, nmis, unknown_nmis;
};

extern struct sim sim;

/* All CPUs start online and idle.  False if pmu_create() refuses the model. */
bool sim_boot(const char *model, int cpus);

/* Closes and unloads the module if need be. */
void sim_shutdown(void);

/* Loading returns 0 or an errno.  Unloading closes the device first. */
int sim_load(void);
void sim_unload(void);

/* A CPU loses its task when it goes, and its registers by its return. */
void sim_offline(int cpu);
void sim_online(int cpu);

/* Repeats a step, in no time at all.  PMIs arrive as they fall due. */
void sim_run(
    int cpu, enum pmu_ring, const uint64_t step[PMU_SIGNALS], uint64_t repeats);

/* The same, for instructions that take one cycle and do nothing else. */
void sim_execute(int cpu, enum pmu_ring, uint64_t instructions);

/* Each online CPU works at its rates; timers and PMIs fire when due. */
void sim_advance(uint64_t ns);

/* Advances to the next timer or PMI, but not past a time. */
void sim_step(uint64_t until);

/* Sends an NMI, merged with any PMI that is held.  True if it was claimed. */
bool sim_nmi(int cpu);

/*
 * The kernel's profiler asks for the PMU, until perf_has_pmu is cleared.  False
 * if the module has not given way.
 */
bool sim_perf_open(void);

/* A task that the module has not seen start.  It runs nowhere yet. */
struct sim_task *sim_spawn(uint32_t pid, uint32_t tid);
struct sim_task *sim_find(uint32_t tid);

/* Gives a CPU to a task, which leaves any other; NULL idles it. */
void sim_switch(int cpu, struct sim_task *);

/*
 * A task that is not running borrows its last CPU for these.  One that has
 * exited can still be looked at.
 */
struct sim_task *sim_fork(struct sim_task *, uint32_t tid, bool thread);
void sim_exec(struct sim_task *, bool privileged);
void sim_exit(struct sim_task *);

/* What is behind a descriptor from PMK_VIEW, and its last close. */
struct pmk_viewer *sim_viewer(int fd);
void sim_close_view(int fd);

/* Runs a function on a CPU with interrupts off. */
void sim_interrupt(int cpu, void (*)(void *), void *);

/* Aborts, naming the rule that was broken. */
_Noreturn void sim_panic(const char *rule);
#define sim_require(condition, rule) ((condition) ? (void)0 : sim_panic(rule))

#endif
