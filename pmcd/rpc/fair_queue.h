/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Work for clients is queued by user, and users take short turns.  However many
 * connections and subscriptions one user has, another waits for one turn only.
 * A job cannot be interrupted, so a user whose turn ran long is then passed
 * over for as long again, if others are being served.  Root never is.
 */

#ifndef PMCD_RPC_FAIR_QUEUE_H
#define PMCD_RPC_FAIR_QUEUE_H

#include <sys/queue.h>

#include "access/quota.h"

struct event_base;

struct job {
	TAILQ_ENTRY(job) link;
	struct user *user;   /* NULL unless it is queued */
	uint64_t generation; /* of the counts, when its work arrived */
	void (*run)(void *);
	void *arg;
};

/* Returns -1 if memory ran out. */
int fair_queue_init(struct event_base *);
void fair_queue_fini(void);

/* Queuing a job twice, or cancelling one that is not queued, is harmless. */
void job_queue(struct job *, struct user *);
void job_cancel(struct job *);

/* Gives each user with work a turn.  Returns whether more can be done now. */
bool fair_queue_run(void);

#endif
