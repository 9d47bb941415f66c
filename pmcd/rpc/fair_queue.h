/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Work for clients is queued by user, and users take short turns.  So however
 * many connections and subscriptions one has, another waits for one turn only.
 * A job cannot be cut short, so a user whose turn ran long then sits out for as
 * long again, if others are about.  Root never does.
 */

#ifndef PMCD_RPC_FAIR_QUEUE_H
#define PMCD_RPC_FAIR_QUEUE_H

#include <sys/types.h>
#include <sys/queue.h>

#include <stdbool.h>
#include <stdint.h>

struct event_base;

struct turn {
	TAILQ_ENTRY(turn) link; /* while it has jobs */
	TAILQ_HEAD(, job) jobs;
	uid_t uid;
};

struct job {
	TAILQ_ENTRY(job) link;
	struct turn *turn;   /* NULL unless it is queued */
	uint64_t generation; /* of the counters, when its work came */
	void (*run)(void *);
	void *arg;
};

/* Returns -1 if memory ran out. */
int turn_init(struct event_base *);
void turn_fini(void);

/* Both do nothing if the job is already so. */
void job_queue(struct job *, struct turn *);
void job_cancel(struct job *);

/* Gives each user with work a turn.  Returns whether more can be done now. */
bool turn_run(void);

/* Whether more than one job has run within the last second. */
bool turn_is_shared(void);

/* The time of the counts that a job reads: never before its request came. */
uint64_t turn_now(void);

/*
 * The same for a job that wants only counts that have been read already.  Those
 * do not age, so all who were waiting when they were read can share them.
 */
uint64_t turn_then(void);

/* Makes that time the present, for work that is not a job. */
void turn_refresh(void);

#endif
