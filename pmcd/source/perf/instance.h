/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The perf source's state for one instance.  An instance on a CPU has one fd
 * group.  An instance on tasks has one for each thread and core type, or, if it
 * samples, one for each thread and CPU.
 */

#ifndef PMCD_SOURCE_PERF_INSTANCE_H
#define PMCD_SOURCE_PERF_INSTANCE_H

#include "os/cgroup.h"
#include "source/perf/fd_group.h"

struct perf_member {
	struct raw_count carried; /* from descriptors that have been replaced */
	struct scale scale;
	struct count count;
};

struct perf_instance {
	LIST_ENTRY(perf_instance) link; /* in the list of hardware instances */
	struct instance *instance;
	int *fds;
	pid_t *tids; /* of each fd group, on tasks */
	unsigned nfd_groups, capacity;
	unsigned kinds;	 /* a thread's core types; 0 for a copy per CPU */
	bool confined;	 /* on tasks, with a core type left out */
	unsigned copies; /* fd groups for each thread */
	bool running;	 /* some session has started it */
	bool enabled; /* the kernel has been told to count, even if none has */
	bool start_failed;
	bool reopen_failed;
	bool prefetched;	/* the last read in steps succeeded */
	bool steady;		/* it was not multiplexed in the last span */
	uint64_t layout;	/* changes when its descriptors do */
	uint64_t generation;	/* of the last read */
	uint64_t read_at;	/* 0 unless it has run since the last read */
	uint64_t other_core_ns; /* time on a core type that it lacks */

	/* What the evidence said when it was last checked. */
	uint64_t cpu_life;
	struct cgroup_status cgroup;
	uint32_t tracker_gaps;
	uint64_t interruptions;

	/* Packing; see packer.h and repack.c. */
	struct pack_set *set;
	TAILQ_ENTRY(perf_instance) set_link;
	bool was_planned;  /* on tasks, which are planned only once */
	struct pack *pack; /* on a CPU */
	struct perf_instance
	    *leader; /* on tasks, unless it leads or is alone */
	LIST_HEAD(, perf_instance) followers;
	LIST_ENTRY(perf_instance) follower_link;
	bool is_copy; /* of another's descriptors; it never starts by itself */

	/*
	 * A copy that is normally stopped.  It is given a turn to shift the
	 * kernel's rotation, and on tasks replaces a leader whose pack is
	 * split.
	 */
	struct perf_instance *spare;

	/* The totals at earlier times, for starvation.c. */
	struct raw_count window_start, last_turn;
	uint64_t last_turn_at;

	struct perf_member members[];
};

TAILQ_HEAD(instance_list, perf_instance);

/* Whether it shares a pack on a CPU with others, or leads one on tasks. */
bool perf_instance_is_packed(const struct perf_instance *);

/* Whether the kernel may make its events wait for a counter. */
bool perf_on_hardware(const struct event_group *);

/* Returns NULL if memory ran out.  Freeing also closes it. */
struct perf_instance *perf_instance_new(struct instance *);
void perf_instance_free(struct perf_instance *);

/*
 * Opens all the fd groups, stopped.  An instance has none while its CPU is
 * offline or its cgroup is absent.  Close the instance even if this fails.
 */
int perf_instance_open(struct perf_instance *, struct refusal *);
void perf_instance_close(struct perf_instance *);

/*
 * Software events on tasks are never disabled.  Stopping them would free no
 * counter, and a task that forks while they are enabled again can pass on a
 * copy that stays disabled.
 */
bool perf_stays_enabled(const struct event_group *);

/* Returns one of an instance's fd groups, or NULL past the last. */
const int *perf_instance_fds(const struct instance *, unsigned index);

/*
 * Opens the same events a second time, in a pack on their CPU or else stopped.
 * Returns NULL if that fails.
 */
struct perf_instance *perf_instance_copy(
    const struct perf_instance *, struct pack *);

/* Exchanges the descriptors of an instance and its copy. */
void perf_instance_swap(struct perf_instance *, struct perf_instance *copy);

/* Forgets the followers, which closing the leader's descriptors sets free. */
void perf_instance_ungroup(struct perf_instance *leader);

/* A leader adds the thread for its followers too. */
int perf_instance_add_task(struct perf_instance *, pid_t tid, struct refusal *);
void perf_instance_remove_task(struct perf_instance *, pid_t tid);

/* Enables or disables all the fd groups in the kernel. */
void perf_instance_enable(struct perf_instance *, bool);

/* Opens one fd group, with the codes for the core type of the given CPU. */
int perf_instance_open_cpu(
    int *fds, const struct instance *, struct location, struct refusal *);

#endif
