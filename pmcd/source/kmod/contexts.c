/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Keeps one of the module's contexts for each combination of sessions that
 * count the same threads.
 */

#include <assert.h>
#include <stdlib.h>

#include "base/log.h"
#include "core/target.h"
#include "source/kmod/contexts.h"
#include "source/kmod/device.h"

/* These bound what a user's overlapping sessions can make the kernel hold. */
#define SETS_MAX 1024		/* that include one thread */
#define USER_CONTEXTS_MAX 2048	/* with a set of one user, not root */
#define USERS_CONTEXTS_MAX 4096 /* with a set of any such user */

/* A change to the CPUs' events rebuilds the tables of every context. */
#define USER_EVENTS_MAX 32768 /* of such a user, summed over contexts */

#define TOO_MANY "too many sessions overlap on these processes; delete some"

static RB_HEAD(context_tree, context) contexts = RB_INITIALIZER(&contexts);
static LIST_HEAD(, context) dirty_lists[DIRTY_KINDS];

static int
compare(const struct context *a, const struct context *b)
{
	return ((a->id > b->id) - (a->id < b->id));
}

RB_PROTOTYPE(context_tree, context, node, compare)
RB_GENERATE(context_tree, context, node, compare)

struct context *
context_next(struct context *context)
{
	return (context == NULL ? RB_MIN(context_tree, &contexts) :
				  RB_NEXT(context_tree, &contexts, context));
}

struct context *
context_by_id(uint32_t id)
{
	struct context key;

	key.id = id;
	return (RB_FIND(context_tree, &contexts, &key));
}

void
context_set_dirty(struct context *context, enum dirty kind, bool dirty)
{
	if (dirty && !context->dirty[kind])
		LIST_INSERT_HEAD(
		    &dirty_lists[kind], context, dirty_links[kind]);
	else if (!dirty && context->dirty[kind])
		LIST_REMOVE(context, dirty_links[kind]);
	context->dirty[kind] = dirty;
}

struct context *
context_next_dirty(struct context *context, enum dirty kind)
{
	return (context == NULL ? LIST_FIRST(&dirty_lists[kind]) :
				  LIST_NEXT(context, dirty_links[kind]));
}

/*
 * An overlap of sessions has begun or ended in this context, which may leave
 * the others that share a set with it empty.
 */
static void
mark_related(const struct context *context)
{
	const struct membership *member;

	for (unsigned i = 0; i < context->nmembers; i++)
		if (context->members[i].set != NULL)
			LIST_FOREACH(
			    member, &context->members[i].set->memberships, link)
				if (member->context->nmembers > 1)
					context_set_dirty(member->context,
					    DIRTY_THREADS, true);
}

const struct membership *
context_membership(const struct context *context, const struct task_set *set)
{
	for (unsigned i = 0; context != NULL && i < context->nmembers; i++)
		if (context->members[i].set == set)
			return (&context->members[i]);
	return (NULL);
}

bool
membership_counts(const struct membership *member)
{
	return (member != NULL && member->set != NULL &&
	    !(member->before_exec && member->set->awaits_exec));
}

static void
unlink_successor(struct successor *successor)
{
	if (successor->to == NULL)
		return;
	LIST_REMOVE(successor, link);
	/* This link may have been all that kept that context alive. */
	context_set_dirty(successor->to, DIRTY_THREADS, true);
	successor->to = NULL;
}

static void
destroy(struct context *context)
{
	unlink_successor(&context->at_fork);
	unlink_successor(&context->at_exec);
	while (!LIST_EMPTY(&context->predecessors))
		unlink_successor(LIST_FIRST(&context->predecessors));
	for (enum dirty kind = 0; kind < DIRTY_KINDS; kind++)
		context_set_dirty(context, kind, false);
	for (unsigned i = 0; i < context->nmembers; i++)
		if (context->members[i].set != NULL)
			LIST_REMOVE(&context->members[i], link);
	if (context->id != 0) {
		RB_REMOVE(context_tree, &contexts, context);
		module_drop(context->id);
		log_debug("kmod: dropped context %u", context->id);
	}
	bindings_free(&context->bindings);
	totals_free(&context->totals);
	free(context);
}

/* How a context's memberships pass to a successor. */
#define AT_FORK 0x1 /* only the sets that follow new tasks pass on */
#define AT_EXEC 0x2 /* none of them waits for an exec any more */

/* Makes an unregistered context from another, with room for one more set. */
static struct context *
derive(const struct context *from, int transition)
{
	unsigned count = from != NULL ? from->nmembers : 0;
	struct context *context = calloc(
	    1, sizeof(*context) + (count + 1) * sizeof(context->members[0]));

	for (unsigned i = 0; context != NULL && i < count; i++) {
		const struct membership *member = &from->members[i];

		if (member->set == NULL ||
		    ((transition & AT_FORK) != 0 &&
			!member->set->tasks->inherit))
			continue;
		context->members[context->nmembers++] =
		    (struct membership){ .set = member->set,
			    .before_exec = member->before_exec &&
				(transition & AT_EXEC) == 0 };
	}
	return (context);
}

/* Members are in the order in which their sets joined. */
static bool
same_members(const struct context *known, const struct context *wanted)
{
	unsigned matched = 0;

	for (unsigned i = 0; i < known->nmembers; i++) {
		const struct membership *member = &known->members[i];

		if (member->set == NULL)
			continue;
		if (matched == wanted->nmembers ||
		    member->set != wanted->members[matched].set ||
		    member->before_exec != wanted->members[matched].before_exec)
			return (false);
		matched++;
	}
	return (matched == wanted->nmembers);
}

static int
register_context(struct context *context, struct fault *fault)
{
	struct pmk_context arg = { 0 };

	context_set_dirty(context, DIRTY_TABLES, true);
	for (struct membership *member = context->members;
	     member < context->members + context->nmembers; member++) {
		member->context = context;
		LIST_INSERT_HEAD(&member->set->memberships, member, link);
	}
	if (context->nmembers > SETS_MAX)
		return (fail(fault, FAULT_LIMIT, TOO_MANY));
	if (module_call(PMK_CONTEXT, &arg, fault) == -1)
		return (-1);
	context->id = arg.id;
	RB_INSERT(context_tree, &contexts, context);
	return (0);
}

static int intern(struct context *, struct context **, struct fault *);

/* Gives the module's id for the successor, or 0 if there is none. */
static int
link_successor(struct context *from, struct successor *successor,
    int transition, uint32_t *id, struct fault *fault)
{
	struct context *to;

	if (intern(derive(from, transition), &to, fault) == -1)
		return (-1);
	*id = to == NULL ? 0 : to == from ? PMK_SAME : to->id;
	if (to != NULL && to != from) {
		successor->to = to;
		LIST_INSERT_HEAD(&to->predecessors, successor, link);
	}
	return (0);
}

/* Each step drops sets or a wait for exec, so this recurses at most twice. */
static int
link_successors(struct context *context, struct fault *fault)
{
	struct pmk_context arg = { .id = context->id };

	if (link_successor(context, &context->at_fork, AT_FORK, &arg.at_fork,
		fault) == -1 ||
	    link_successor(
		context, &context->at_exec, AT_EXEC, &arg.at_exec, fault) == -1)
		return (-1);
	arg.at_thread = arg.at_fork;
	if (arg.at_exec == PMK_SAME)
		arg.at_exec = 0;
	return (module_call(PMK_CONTEXT, &arg, fault));
}

/*
 * Consumes a context from derive(), and gives the registered one with the same
 * members, or NULL if it has no members.
 */
static int
intern(struct context *wanted, struct context **result, struct fault *fault)
{
	const struct membership *member;

	*result = NULL;
	if (wanted == NULL)
		return (fail_memory(fault));
	/*
	 * Several contexts can come to have the same task sets.  Using the
	 * oldest, which is last in the list, lets the others be freed.
	 */
	if (wanted->nmembers > 0)
		LIST_FOREACH(member,
		    &wanted->members[wanted->nmembers - 1].set->memberships,
		    link)
			if (same_members(member->context, wanted))
				*result = member->context;
	if (wanted->nmembers == 0 || *result != NULL) {
		free(wanted);
		return (0);
	}
	if (register_context(wanted, fault) == -1 ||
	    link_successors(wanted, fault) == -1) {
		destroy(wanted);
		return (-1);
	}
	*result = wanted;
	return (0);
}

static bool
is_over_limit(uid_t user)
{
	struct context *context;
	unsigned count = 0, events = 0, all = 0;

	RB_FOREACH(context, context_tree, &contexts) {
		unsigned before = events;
		bool of_users = false;

		for (unsigned i = 0; i < context->nmembers; i++) {
			const struct task_set *set = context->members[i].set;

			if (set != NULL && set->user == user)
				events += set->events;
			of_users |= set != NULL && set->user != 0;
		}
		count += events > before;
		all += of_users;
	}
	return (count >= USER_CONTEXTS_MAX || events >= USER_EVENTS_MAX ||
	    all >= USERS_CONTEXTS_MAX);
}

struct context *
context_with(
    const struct context *from, struct task_set *set, struct fault *fault)
{
	struct context *wanted, *context;

	if (set->user != 0 && is_over_limit(set->user)) {
		fault_set(fault, FAULT_LIMIT, TOO_MANY);
		return (NULL);
	}
	if ((wanted = derive(from, 0)) != NULL)
		wanted->members[wanted->nmembers++] =
		    (struct membership){ .set = set,
			    .before_exec = set->tasks->on_exec };
	if (intern(wanted, &context, fault) == -1)
		return (NULL);
	if (from != NULL)
		mark_related(from);
	return (context);
}

static bool
has_sets(const struct context *context)
{
	for (unsigned i = 0; i < context->nmembers; i++)
		if (context->members[i].set != NULL)
			return (true);
	return (false);
}

void
context_leave_all(struct task_set *set)
{
	struct membership *member, *next;

	LIST_FOREACH_SAFE(member, &set->memberships, link, next) {
		assert(member->set == set);
		LIST_REMOVE(member, link);
		member->set = NULL;
		context_set_dirty(member->context, DIRTY_TABLES, true);
		if (has_sets(member->context))
			mark_related(member->context);
		else
			destroy(member->context);
	}
}

void
context_retire(struct context *context)
{
	struct request *request;

	if (context->threads > 0 || !LIST_EMPTY(&context->predecessors))
		return;
	for (unsigned i = 0; i < context->nmembers; i++) {
		if (!membership_counts(&context->members[i]))
			continue;
		LIST_FOREACH(request, &context->members[i].set->requests, link)
			for (unsigned m = 0; m < request->group.size; m++)
				count_add(&request->retired[m],
				    totals_count(
					&context->totals, request->slots[m]));
	}
	destroy(context);
}
