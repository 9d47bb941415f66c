/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Records are read some time after they were written.  So a task that is found
 * to be the client's own is shown only from that moment on.  Its children are
 * shown from birth, and each until its exit record, which the kernel also
 * writes at an exec that gains privilege.
 */

#include <stdlib.h>
#include <string.h>

#include "os/process_scan.h"
#include "os/machine.h"
#include "os/process.h"
#include "access/sample_filter.h"

#define NEVER UINT64_MAX
#define SWEEP_MIN 1024
#define PEOPLE_MAX ((size_t)4 * TASKS_MAX)

/* An exit record is not quite the last that is heard of a thread. */
#define LINGER_NS (100 * NS_PER_MS)

/* Above every real pid. */
#define ALIAS_FIRST (1 << 22)
#define ALIASES_MAX (1 << 30)

struct person {
	RB_ENTRY(person) node;
	struct task task;
	struct task shown;
	uint64_t shown_from;
	uint64_t ended_at; /* or 0 */
};

/* A thread that is being described. */
struct portrait {
	struct sieve *sieve;
	struct task shown;
};

static const struct task nobody = { -1, -1 };

static int
compare(const struct person *a, const struct person *b)
{
	return ((a->task.tid > b->task.tid) - (a->task.tid < b->task.tid));
}

RB_PROTOTYPE(person_tree, person, node, compare)
RB_GENERATE(person_tree, person, node, compare)

static void
drop(struct sieve *sieve, struct person *person)
{
	RB_REMOVE(person_tree, &sieve->people, person);
	sieve->count--;
	sieve->last = NULL;
	free(person);
}

void
sieve_forget(struct sieve *sieve)
{
	struct person *person, *next;

	RB_FOREACH_SAFE(person, person_tree, &sieve->people, next)
		drop(sieve, person);
}

static void
sweep(struct sieve *sieve, uint64_t now)
{
	struct person *person, *next;

	RB_FOREACH_SAFE(person, person_tree, &sieve->people, next)
		if (person->ended_at != 0 && person->ended_at + LINGER_NS < now)
			drop(sieve, person);
	if (sieve->count > PEOPLE_MAX)
		sieve_forget(sieve);
	sieve->sweep_at = 2 * sieve->count + SWEEP_MIN;
}

static struct person *
find(struct sieve *sieve, struct task task)
{
	struct person key = { .task = task }, *person = sieve->last;

	if (person == NULL || person->task.tid != task.tid)
		person = sieve->last =
		    RB_FIND(person_tree, &sieve->people, &key);
	return (person != NULL && person->task.pid == task.pid ? person : NULL);
}

/* It starts hidden, and replaces any that had its number. */
static struct person *
add(struct sieve *sieve, struct task task)
{
	struct person *person = malloc(sizeof(*person)), *old;

	if (person == NULL)
		return (NULL);
	*person = (struct person){ .task = task, .shown_from = NEVER };
	while ((old = RB_INSERT(person_tree, &sieve->people, person)) != NULL)
		drop(sieve, old);
	sieve->count++;
	return (person);
}

/* For a task of the client's namespace that ended before it could be asked. */
static struct task
alias(struct sieve *sieve, struct task task)
{
	const struct person *leader =
	    find(sieve, (struct task){ task.pid, task.pid });
	pid_t number = ALIAS_FIRST + sieve->aliases;

	sieve->aliases = (sieve->aliases + 1) % ALIASES_MAX;
	if (task.tid == task.pid || leader == NULL || leader->shown.pid == 0)
		return ((struct task){ number, number });
	return ((struct task){ leader->shown.pid, number });
}

static void
emit_portrait(struct record *record, void *arg)
{
	const struct portrait *portrait = arg;

	record->time_ns = 0;
	record->cpu = -1;
	record->task = portrait->shown;
	portrait->sieve->emit(record, portrait->sieve->arg);
}

static struct person *
look_up(struct sieve *sieve, struct task task, bool mappings)
{
	const struct peer *owner = sieve->all_users ? NULL : sieve->peer;
	bool guarded = sieve->mixed && owner != NULL;
	struct portrait portrait = { .sieve = sieve };
	struct person *person = add(sieve, task);

	if (person == NULL)
		return (NULL);
	if (process_scan_numbers(task, sieve->peer, &portrait.shown) == -1) {
		if (sieve->mixed)
			return (person);
		portrait.shown = alias(sieve, task);
	}
	if (guarded && !process_scan_owns(owner, task))
		return (person);
	person->shown = portrait.shown;
	person->shown_from = guarded ? machine_now() : 0;
	process_scan_describe(
	    task, mappings, owner, &sieve->spare, emit_portrait, &portrait);
	return (person);
}

/* Each thread of a process whose first has ended gives the mappings. */
static struct person *
know(struct sieve *sieve, struct task task)
{
	struct task first = { task.pid, task.pid };
	struct person *person;

	if (task.pid <= 0 || task.tid <= 0)
		return (NULL);
	if ((person = find(sieve, task)) != NULL)
		return (person);
	if (task.tid != task.pid && find(sieve, first) == NULL) {
		look_up(sieve, first, false);
		return (look_up(sieve, task, true));
	}
	return (look_up(sieve, task, task.tid == task.pid));
}

void
sieve_introduce(struct sieve *sieve, struct task task)
{
	know(sieve, task);
}

static bool
is_shown(const struct person *person, const struct record *record)
{
	return (person != NULL && record->time_ns >= person->shown_from);
}

static void
hide_kernel(struct record *record)
{
	static const enum proto_detail addresses[] = {
		PROTO_DETAIL_DATA_ADDRESS, PROTO_DETAIL_BRANCH_TARGET
	};
	struct details *details = &record->details;
	unsigned kept = 0;

	for (unsigned i = record->kernel_depth;
	     i < record->depth && !is_kernel_address(record->stack[i]); i++)
		record->stack[kept++] = record->stack[i];
	record->depth = kept;
	record->kernel_depth = 0;
	if (record->mode != PROTO_MODE_USER)
		details->given = 0;
	for (size_t i = 0; i < sizeof(addresses) / sizeof(addresses[0]); i++)
		if ((details->given & 1U << addresses[i]) != 0 &&
		    is_kernel_address(details->values[addresses[i]]))
			details->given &= ~(1U << addresses[i]);
}

static void
pass_sample(struct sieve *sieve, struct record *record)
{
	const struct person *person = know(sieve, record->task);

	if (is_shown(person, record)) {
		record->task = person->shown;
	} else if (!sieve->all_users || sieve->peer->pid_depth != 0) {
		if (record->task.pid != 0 || record->mode == PROTO_MODE_USER)
			record->task = nobody;
		if (record->mode == PROTO_MODE_GUEST)
			record->kernel_depth = 0;
		record->depth = record->kernel_depth;
		record->details.given = 0;
	}
	if (!sieve->kernel)
		hide_kernel(record);
	sieve->emit(record, sieve->arg);
}

/* Only root has these, so all that they need is its numbers for the task. */
static void
pass_hit(struct sieve *sieve, struct record *record)
{
	const struct person *person = know(sieve, record->task);

	if (is_shown(person, record))
		record->task = person->shown;
	else if (record->task.pid != 0 && sieve->peer->pid_depth > 0)
		record->task = nobody;
	sieve->emit(record, sieve->arg);
}

static void
pass_fork(struct sieve *sieve, struct record *record)
{
	const struct person *parent = know(sieve, record->parent);
	bool shown = is_shown(parent, record);
	struct person *child;

	/* Whether the child of a stranger is the client's own is seen later. */
	if (!shown) {
		if ((child = find(sieve, record->task)) != NULL)
			drop(sieve, child);
		return;
	}
	record->parent = parent->shown;
	if ((child = add(sieve, record->task)) == NULL)
		return;
	if (process_scan_numbers(record->task, sieve->peer, &child->shown) ==
	    -1)
		child->shown = alias(sieve, record->task);
	child->shown_from = 0;
	record->task = child->shown;
	sieve->emit(record, sieve->arg);
}

/* A stranger may have become the client's own, as at a login. */
static struct person *
know_at_exec(struct sieve *sieve, const struct record *record)
{
	struct person *person = find(sieve, record->task);

	if (person != NULL && person->shown_from == NEVER)
		drop(sieve, person);
	if ((person = know(sieve, record->task)) != NULL)
		person->ended_at = 0;
	return (person);
}

static void
pass_news(struct sieve *sieve, struct record *record, struct person *person)
{
	if (is_shown(person, record)) {
		record->task = person->shown;
		sieve->emit(record, sieve->arg);
	}
	if (person == NULL || record->kind != PROTO_RECORD_EXIT)
		return;
	person->ended_at = record->time_ns;
	if (sieve->mixed && !sieve->all_users)
		person->shown_from = NEVER;
}

void
sieve_pass(struct sieve *sieve, struct record *record)
{
	if (sieve->count >= sieve->sweep_at)
		sweep(sieve, record->time_ns);
	switch (record->kind) {
	case PROTO_RECORD_SAMPLE:
		pass_sample(sieve, record);
		break;
	case PROTO_RECORD_CALL:
	case PROTO_RECORD_RETURN:
		pass_hit(sieve, record);
		break;
	case PROTO_RECORD_FORK:
		pass_fork(sieve, record);
		break;
	case PROTO_RECORD_EXEC:
		pass_news(sieve, record, know_at_exec(sieve, record));
		break;
	case PROTO_RECORD_EXIT:
		pass_news(sieve, record, find(sieve, record->task));
		break;
	case PROTO_RECORD_MAP:
	case PROTO_RECORD_COMM:
		pass_news(sieve, record, know(sieve, record->task));
		break;
	case PROTO_RECORD_LOST:
	case PROTO_RECORD_THROTTLE:
		record->task = nobody;
		sieve->emit(record, sieve->arg);
		break;
	}
}
