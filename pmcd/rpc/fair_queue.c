/* SPDX-License-Identifier: BSD-2-Clause */

/* Shares the event loop between users, round-robin. */

#include <event2/event.h>
#include <stddef.h>

#include "core/event_group.h"
#include "os/machine.h"
#include "rpc/fair_queue.h"
#include "rpc/read_time.h"

#define TURN_NS (NS_PER_MS / 10)
#define TURN_JOBS 64
#define LONG_TURN_NS (10 * NS_PER_MS)

/* The users who have jobs, in the order of their turns. */
static TAILQ_HEAD(, user) waiting = TAILQ_HEAD_INITIALIZER(waiting);
static unsigned nwaiting;
static struct job *current;

/* A penalty is kept by uid, so that connecting again does not end it. */
static struct event *penalty; /* pending while it lasts */
static uid_t penalized_uid, last_uid;
static uint64_t contended_until;

static void
on_penalty_over(int fd, short what, void *arg)
{
	/* The timer has only to wake the loop. */
	(void)fd, (void)what, (void)arg;
}

int
fair_queue_init(struct event_base *base)
{
	penalty = evtimer_new(base, on_penalty_over, NULL);
	return (penalty == NULL ? -1 : 0);
}

void
fair_queue_fini(void)
{
	if (penalty != NULL)
		event_free(penalty);
	penalty = NULL;
}

void
job_queue(struct job *job, struct user *user)
{
	/* A job that queues itself again is still serving its first request. */
	if (job != current)
		job->generation = generation_current();
	if (job->user != NULL)
		return;
	if (TAILQ_EMPTY(&user->jobs)) {
		TAILQ_INSERT_TAIL(&waiting, user, waiting);
		nwaiting++;
	}
	TAILQ_INSERT_TAIL(&user->jobs, job, link);
	job->user = user;
}

void
job_cancel(struct job *job)
{
	struct user *user = job->user;

	if (user == NULL)
		return;
	TAILQ_REMOVE(&user->jobs, job, link);
	job->user = NULL;
	if (TAILQ_EMPTY(&user->jobs)) {
		TAILQ_REMOVE(&waiting, user, waiting);
		nwaiting--;
	}
}

static void
run_job(struct job *job, uint64_t now)
{
	read_time_begin_job(job->generation, now);
	job_cancel(job);
	current = job;
	job->run(job->arg);
	current = NULL;
	read_time_end_job();
}

static bool
is_penalized(const struct user *user)
{
	return (user->uid == penalized_uid && evtimer_pending(penalty, NULL));
}

static void
note_turn(uid_t uid, uint64_t began, uint64_t ended)
{
	uint64_t ns = ended - began < NS_PER_S ? ended - began : NS_PER_S - 1;
	struct timeval length = { 0, (suseconds_t)(ns / 1000) };

	if (uid != last_uid)
		contended_until = began + NS_PER_S;
	last_uid = uid;
	if (uid == 0 || ns < LONG_TURN_NS || began >= contended_until)
		return;
	penalized_uid = uid;
	evtimer_add(penalty, &length);
}

/* A job may free its user, so the user is identified by uid. */
static void
take_turn(uid_t uid)
{
	uint64_t began = machine_now(), now = began;
	struct user *user;
	unsigned done = 0;

	while ((user = TAILQ_FIRST(&waiting)) != NULL && user->uid == uid) {
		if (done == TURN_JOBS || now - began > TURN_NS ||
		    is_penalized(user)) {
			TAILQ_REMOVE(&waiting, user, waiting);
			TAILQ_INSERT_TAIL(&waiting, user, waiting);
			break;
		}
		run_job(TAILQ_FIRST(&user->jobs), now);
		now = machine_now();
		done++;
	}
	if (done > 0)
		note_turn(uid, began, now);
}

bool
fair_queue_run(void)
{
	for (unsigned turns = nwaiting; turns > 0 && nwaiting > 0; turns--)
		take_turn(TAILQ_FIRST(&waiting)->uid);
	return (nwaiting > 1 ||
	    (nwaiting == 1 && !is_penalized(TAILQ_FIRST(&waiting))));
}
