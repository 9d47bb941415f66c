/* SPDX-License-Identifier: BSD-2-Clause */

#include <event2/event.h>
#include <stddef.h>

#include "core/event_group.h"
#include "os/machine.h"
#include "rpc/fair_queue.h"

#define TURN_NS (NS_PER_MS / 10)
#define TURN_JOBS 64
#define LONG_TURN_NS (10 * NS_PER_MS)

/* How long after a round began a job may start to read counters in it. */
#define FRESH_NS (NS_PER_MS / 10)

static TAILQ_HEAD(, turn) waiting = TAILQ_HEAD_INITIALIZER(waiting);
static unsigned nwaiting;
static struct job *current;
static uintptr_t last_job;
static uint64_t shared_until;

/* The counters' round that jobs are reading in, and when it began. */
static uint64_t fresh_round, fresh_at;
static bool aged = true; /* that was over FRESH_NS before the job began */

/* Kept by uid, so that a user cannot end a rest by connecting again. */
static struct event *rest; /* pending while it lasts */
static uid_t resting_uid, last_uid;
static uint64_t contended_until;

static void
on_rested(int fd, short what, void *arg)
{
	/* Waking the loop was all that it had to do. */
	(void)fd, (void)what, (void)arg;
}

int
turn_init(struct event_base *base)
{
	rest = evtimer_new(base, on_rested, NULL);
	return (rest == NULL ? -1 : 0);
}

void
turn_fini(void)
{
	if (rest != NULL)
		event_free(rest);
	rest = NULL;
}

void
job_queue(struct job *job, struct turn *turn)
{
	/* A job that queues itself again goes on with what had come before. */
	if (job != current)
		job->generation = generation_current();
	if (job->turn != NULL)
		return;
	if (TAILQ_EMPTY(&turn->jobs)) {
		TAILQ_INSERT_TAIL(&waiting, turn, link);
		nwaiting++;
	}
	TAILQ_INSERT_TAIL(&turn->jobs, job, link);
	job->turn = turn;
}

void
job_cancel(struct job *job)
{
	struct turn *turn = job->turn;

	if (turn == NULL)
		return;
	TAILQ_REMOVE(&turn->jobs, job, link);
	job->turn = NULL;
	if (TAILQ_EMPTY(&turn->jobs)) {
		TAILQ_REMOVE(&waiting, turn, link);
		nwaiting--;
	}
}

static void
run_job(struct job *job, uint64_t now)
{
	aged = now - fresh_at > FRESH_NS;
	if (job->generation >= fresh_round ||
	    generation_current() != fresh_round)
		turn_refresh();
	if ((uintptr_t)job != last_job)
		shared_until = now + NS_PER_S;
	last_job = (uintptr_t)job;
	job_cancel(job);
	current = job;
	job->run(job->arg);
	current = NULL;
}

static bool
is_resting(const struct turn *turn)
{
	return (turn->uid == resting_uid && evtimer_pending(rest, NULL));
}

static void
account(uid_t uid, uint64_t began, uint64_t ended)
{
	uint64_t ns = ended - began < NS_PER_S ? ended - began : NS_PER_S - 1;
	struct timeval length = { 0, (suseconds_t)(ns / 1000) };

	if (uid != last_uid)
		contended_until = began + NS_PER_S;
	last_uid = uid;
	if (uid == 0 || ns < LONG_TURN_NS || began >= contended_until)
		return;
	resting_uid = uid;
	evtimer_add(rest, &length);
}

/* A job may free its user, so the turn is known only by its uid. */
static void
take_turn(uid_t uid)
{
	uint64_t began = machine_now(), now = began;
	struct turn *turn;
	unsigned done = 0;

	while ((turn = TAILQ_FIRST(&waiting)) != NULL && turn->uid == uid) {
		if (done == TURN_JOBS || now - began > TURN_NS ||
		    is_resting(turn)) {
			TAILQ_REMOVE(&waiting, turn, link);
			TAILQ_INSERT_TAIL(&waiting, turn, link);
			break;
		}
		run_job(TAILQ_FIRST(&turn->jobs), now);
		now = machine_now();
		done++;
	}
	if (done > 0)
		account(uid, began, now);
}

bool
turn_run(void)
{
	for (unsigned turns = nwaiting; turns > 0 && nwaiting > 0; turns--)
		take_turn(TAILQ_FIRST(&waiting)->uid);
	aged = true;
	return (nwaiting > 1 ||
	    (nwaiting == 1 && !is_resting(TAILQ_FIRST(&waiting))));
}

bool
turn_is_shared(void)
{
	return (machine_now() < shared_until);
}

/*
 * A long job keeps its one time, or it would read shared counters over and
 * over. But what it reads late is not of that time, so the next job must not
 * get it.
 */
uint64_t
turn_now(void)
{
	if (aged)
		turn_refresh();
	else if (machine_now() - fresh_at > FRESH_NS)
		fresh_round = 0;
	return (fresh_at);
}

uint64_t
turn_then(void)
{
	return (current != NULL ? fresh_at : turn_now());
}

void
turn_refresh(void)
{
	generation_advance();
	fresh_round = generation_current();
	fresh_at = machine_now();
	aged = false;
}
