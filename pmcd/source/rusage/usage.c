/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Adds up the resource usage of tasks into counts, for a kernel without perf
 * events.
 *
 * Usage can be read only while a process exists, and its parent may reap it
 * first.  But a zombie's usage includes that of the children it reaped, which
 * makes up for them.  Until then the account is short, and its counts show a
 * gap.
 */

#include <assert.h>
#include <stddef.h>

#include "proto/value.h"
#include "source/rusage/usage.h"

#define KIND(name) (1U << USAGE_##name)
#define FAULTS (KIND(MINOR_FAULTS) | KIND(MAJOR_FAULTS))

#define GAP_UNREAD                                                          \
	"a process or thread ended before pmcd could read the last of its " \
	"resource usage"

/* This is indexed by a software event's number; see events/software.c. */
static const unsigned event_kinds[] = { KIND(TIME), KIND(TIME), FAULTS,
	KIND(SWITCHES), 0, KIND(MINOR_FAULTS), KIND(MAJOR_FAULTS) };

void
account_update(struct account *account, struct task_usage *task_usage,
    const struct usage *now)
{
	for (int k = 0; k < USAGE_KINDS; k++) {
		if (now->of[k] <= task_usage->last.of[k])
			continue;
		account->total.of[k] += now->of[k] - task_usage->last.of[k];
		task_usage->last.of[k] = now->of[k];
	}
}

/*
 * Whether a task's final usage includes the children that were charged, and no
 * others.  If it has less time than they had, one of them was orphaned.
 */
static bool
includes_children(const struct task_usage *task_usage, uint64_t children_ns)
{
	return (task_usage->all_children_tracked && children_ns > 0 &&
	    children_ns >= task_usage->reaped.of[USAGE_TIME]);
}

static void
defer_to_parent(struct account *account, struct task_usage *parent)
{
	if (parent == NULL)
		account->losses++;
	else if (!parent->has_unread_children) {
		parent->has_unread_children = true;
		account->incomplete++;
	}
}

void
account_task_exit(struct account *account, struct task_usage *task_usage,
    struct task_usage *parent, const struct usage *final, uint64_t children_ns)
{
	bool covered =
	    final != NULL && includes_children(task_usage, children_ns);
	bool childless = final != NULL && children_ns == 0;

	assert(account->incomplete >= task_usage->has_unread_children);
	account->incomplete -= task_usage->has_unread_children;
	if (childless)
		account->losses += task_usage->has_unread_children;
	for (int k = 0; !childless && k < USAGE_KINDS; k++)
		task_usage->last.of[k] += task_usage->reaped.of[k];
	if (covered || childless)
		account_update(account, task_usage, final);
	else
		defer_to_parent(account, parent);
	for (int k = 0; parent != NULL && k < USAGE_KINDS; k++)
		parent->reaped.of[k] += task_usage->last.of[k];
}

const char *
usage_count_init(
    struct usage_count *uc, const struct encoding *encoding, bool on_tasks)
{
	uint64_t number = encoding->codes[0].config[0];

	*uc = (struct usage_count){ 0 };
	if (encoding->class == EVENT_SOFTWARE && number < nitems(event_kinds))
		uc->kinds = event_kinds[number];
	if (uc->kinds == 0)
		return ("this kernel's resource usage gives only the clocks, "
			"page faults and context switches");
	if ((encoding->flags & (ENC_GUEST_ONLY | ENC_NOT_IDLE)) != 0)
		return (
		    "this kernel's resource usage does not set guests or idle "
		    "time apart; drop :G or :I");
	if (uc->kinds == KIND(TIME))
		return (NULL);
	if (!on_tasks)
		return ("this kernel keeps it for each process, and not for "
			"each CPU; count a command or a pid");
	if ((encoding->flags & ENC_USER) == 0 ||
	    (encoding->flags & ENC_KERNEL) == 0)
		return (
		    "this kernel does not count user and kernel mode apart; "
		    "drop :u or :k");
	return (NULL);
}

void
usage_count_update(
    struct usage_count *uc, const struct account *account, bool running)
{
	struct count *count = &uc->count;
	struct raw_count now = { count->raw, count->enabled_ns, 0 };
	const struct usage *total = &account->total;

	for (int k = 0; k < USAGE_KINDS; k++)
		if ((uc->kinds & 1U << k) != 0)
			now.raw += total->of[k] - uc->baseline.of[k];
	now.enabled_ns += total->of[USAGE_TIME] - uc->baseline.of[USAGE_TIME];
	now.running_ns = now.enabled_ns;
	if (running)
		count_advance(count, now, 0);
	if (running &&
	    (account->incomplete > 0 || account->losses != uc->losses))
		count_gap(count, GAP_UNREAD);
	uc->baseline = *total;
	uc->losses = account->losses;
}
