/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Builds the records that a client receives.  Each is a new record, into which
 * only the fields that the client may see are copied.  So a field that is added
 * to struct record reaches nobody until it is added here.
 *
 * Records are read some time after they were written, so a task that is found
 * to be the client's own is shown only from that moment on.  Its children are
 * shown from birth.  Each task is shown until its exit record, which the kernel
 * also writes at an exec that gains privilege.
 *
 * A process can also make itself undumpable, which leaves no record.  So a
 * stack copy needs a check of its task that was made after the sample was
 * taken.
 */

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "access/sample_filter.h"
#include "os/machine.h"
#include "os/process_scan.h"

#define NEVER UINT64_MAX
#define SWEEP_MIN 1024
#define KNOWN_MAX ((size_t)4 * TASKS_MAX)

/* A thread can still be sampled for a moment after its exit record. */
#define LINGER_NS (100 * NS_PER_MS)

/* Stand-in numbers start above every real pid. */
#define ALIAS_FIRST (1 << 22)
#define ALIASES_MAX (1 << 30)

struct known_task {
	RB_ENTRY(known_task) node;
	struct task task;
	struct task shown;
	uint64_t shown_from;
	uint64_t ended_at;	/* or 0 */
	uint64_t checked_until; /* the owner is known for samples up to then */
	bool disowned;		/* so it gives no copies until its next exec */
	struct cgroup_sighting cgroup;
	uint64_t told_cgroup; /* the last that the client was told, or NEVER */
};

/* The argument of emit_description(). */
struct description {
	struct sample_filter *filter;
	struct task shown;
};

static const struct task hidden_task = { -1, -1 };

static int
compare(const struct known_task *a, const struct known_task *b)
{
	return ((a->task.tid > b->task.tid) - (a->task.tid < b->task.tid));
}

RB_PROTOTYPE(task_tree, known_task, node, compare)
RB_GENERATE(task_tree, known_task, node, compare)

static void
drop(struct sample_filter *filter, struct known_task *known)
{
	RB_REMOVE(task_tree, &filter->tasks, known);
	filter->count--;
	filter->last = NULL;
	free(known);
}

void
filter_forget_tasks(struct sample_filter *filter)
{
	struct known_task *known, *next;

	RB_FOREACH_SAFE(known, task_tree, &filter->tasks, next)
		drop(filter, known);
}

static void
sweep(struct sample_filter *filter, uint64_t now)
{
	struct known_task *known, *next;

	RB_FOREACH_SAFE(known, task_tree, &filter->tasks, next)
		if (known->ended_at != 0 && known->ended_at + LINGER_NS < now)
			drop(filter, known);
	if (filter->count > KNOWN_MAX)
		filter_forget_tasks(filter);
	filter->sweep_at = 2 * filter->count + SWEEP_MIN;
}

static struct known_task *
find(struct sample_filter *filter, struct task task)
{
	struct known_task key = { .task = task }, *known = filter->last;

	if (known == NULL || known->task.tid != task.tid)
		known = filter->last = RB_FIND(task_tree, &filter->tasks, &key);
	return (known != NULL && known->task.pid == task.pid ? known : NULL);
}

/* Adds a hidden task, in place of any that had its number. */
static struct known_task *
add(struct sample_filter *filter, struct task task)
{
	struct known_task *known = malloc(sizeof(*known)), *old;

	if (known == NULL)
		return (NULL);
	*known = (struct known_task){
		.task = task, .shown_from = NEVER, .told_cgroup = NEVER
	};
	while ((old = RB_INSERT(task_tree, &filter->tasks, known)) != NULL)
		drop(filter, old);
	filter->count++;
	return (known);
}

/*
 * Gives stand-in numbers to a task that ended before its numbers in the
 * client's namespace could be looked up.
 */
static struct task
alias(struct sample_filter *filter, struct task task)
{
	const struct known_task *leader =
	    find(filter, (struct task){ task.pid, task.pid });
	pid_t number = ALIAS_FIRST + filter->aliases;

	filter->aliases = (filter->aliases + 1) % ALIASES_MAX;
	if (task.tid == task.pid || leader == NULL || leader->shown.pid == 0)
		return ((struct task){ number, number });
	return ((struct task){ leader->shown.pid, number });
}

/* Starts the client's record with the fields that every kind has. */
static void
begin_record(struct record *out, const struct record *in, struct task shown)
{
	memset(out, 0, offsetof(struct record, stack));
	out->kind = in->kind;
	out->time_ns = in->time_ns;
	out->cpu = in->cpu;
	out->task = shown;
}

static void
emit_description(struct record *in, void *arg)
{
	const struct description *description = arg;
	struct record out;

	begin_record(&out, in, description->shown);
	out.time_ns = 0;
	out.cpu = -1;
	if (in->kind == PROTO_RECORD_MAP)
		out.mapping = in->mapping;
	strlcpy(out.name, in->name, sizeof(out.name));
	description->filter->emit(&out, description->filter->arg);
}

static struct known_task *
look_up(struct sample_filter *filter, struct task task, bool mappings)
{
	const struct peer *owner = filter->all_users ? NULL : filter->peer;
	bool check_owner = filter->mixed && owner != NULL;
	struct description description = { .filter = filter };
	struct known_task *known = add(filter, task);

	if (known == NULL)
		return (NULL);
	if (process_scan_numbers(task, filter->peer, &description.shown) ==
	    -1) {
		if (filter->mixed)
			return (known);
		description.shown = alias(filter, task);
	}
	if (check_owner && !process_scan_owns(owner, task))
		return (known);
	known->shown = description.shown;
	known->shown_from = check_owner ? machine_now() : 0;
	process_scan_describe(task, mappings, owner, &filter->spare,
	    emit_description, &description);
	return (known);
}

/*
 * If a process's first thread has ended, its mappings can be read only through
 * another, so they are described for the thread that was met first.
 */
static struct known_task *
find_or_look_up(struct sample_filter *filter, struct task task)
{
	struct task first = { task.pid, task.pid };
	struct known_task *known;
	bool disowned;

	if (task.pid <= 0 || task.tid <= 0)
		return (NULL);
	if ((known = find(filter, task)) != NULL)
		return (known);
	if (task.tid == task.pid)
		return (look_up(filter, task, true));
	if ((known = find(filter, first)) == NULL) {
		look_up(filter, first, false);
		return (look_up(filter, task, true));
	}
	/* FreeBSD tells of a child's process, but not of its threads. */
	disowned = known->disowned;
	if ((known = look_up(filter, task, false)) != NULL)
		known->disowned = disowned;
	return (known);
}

void
filter_describe_task(struct sample_filter *filter, struct task task)
{
	find_or_look_up(filter, task);
}

static bool
is_shown(const struct known_task *known, const struct record *record)
{
	return (known != NULL && record->time_ns >= known->shown_from);
}

/* Whether a task is outside the daemon's pid namespace, or may be. */
static bool
is_outside(struct task task)
{
	return (task.pid == 0 && !process_scan_zero_is_idle());
}

static void
copy_kernel_frames(struct record *out, const struct record *in)
{
	while (out->depth < in->kernel_depth) {
		out->stack[out->depth] = in->stack[out->depth];
		out->kernel_depth = ++out->depth;
	}
}

/* Interrupt skid can put a kernel address even among the user frames. */
static void
copy_user_frames(struct record *out, const struct record *in, bool kernel)
{
	for (unsigned i = in->kernel_depth;
	     i < in->depth && (kernel || !is_kernel_address(in->stack[i])); i++)
		out->stack[out->depth++] = in->stack[i];
}

static void
copy_details(struct record *out, const struct record *in, bool kernel)
{
	for (int i = 0; i < PROTO_DETAILS; i++) {
		uint64_t value = in->details.values[i];
		bool harmless = i == PROTO_DETAIL_FLAGS ||
		    i == PROTO_DETAIL_LATENCY || i == PROTO_DETAIL_MISS_LATENCY;

		if ((in->details.given & 1U << i) == 0)
			continue;
		if (kernel ||
		    (in->mode == PROTO_MODE_USER &&
			(harmless || !is_kernel_address(value)))) {
			out->details.given |= 1U << i;
			out->details.values[i] = value;
		}
	}
}

/* Whether a task that the client may see was closed to it at some time. */
static bool
is_disowned(
    struct sample_filter *filter, struct known_task *known, uint64_t time_ns)
{
	if (filter->all_users)
		return (false);
	if (!known->disowned && time_ns > known->checked_until) {
		known->checked_until = filter->now;
		known->disowned =
		    process_scan_disowned(filter->peer, known->task);
	}
	return (known->disowned);
}

/* Whether the client may read the memory of a task that it may see. */
static bool
may_copy(struct sample_filter *filter, struct known_task *known,
    const struct record *sample)
{
	return ((filter->kernel || !is_kernel_address(sample->copy->pc)) &&
	    !is_disowned(filter, known, sample->time_ns));
}

/* Tells the client of a sample's cgroup, unless it is its thread's last. */
static void
emit_cgroup(struct sample_filter *filter, struct known_task *known,
    const struct record *sample)
{
	const char *path;
	uint64_t id = sample_cgroups_find(
	    filter->cgroups, &known->cgroup, sample, filter->now, &path);
	struct record out;

	if (id == known->told_cgroup)
		return;
	begin_record(&out, sample, known->shown);
	out.kind = PROTO_RECORD_CGROUP;
	strlcpy(out.name, path, sizeof(out.name));
	filter->emit(&out, filter->arg);
	if (!filter->dropped)
		known->told_cgroup = id;
}

/* Returns where a task is, as last seen.  Its children start there too. */
static struct cgroup_sighting
last_cgroup(struct sample_filter *filter, struct known_task *known)
{
	if (filter->cgroups != NULL && known->cgroup.time_ns == 0)
		sample_cgroups_look(
		    filter->cgroups, &known->cgroup, known->task, filter->now);
	return (known->cgroup);
}

static void
emit_sample(struct sample_filter *filter, const struct record *in)
{
	struct known_task *known = find_or_look_up(filter, in->task);
	bool shown = is_shown(known, in);
	bool outside = is_outside(in->task);
	bool visible = shown ||
	    (filter->all_users && filter->peer->pid_depth == 0 && !outside);
	bool idle =
	    in->task.pid == 0 && in->mode != PROTO_MODE_USER && !outside;
	struct record out;

	if (shown && filter->cgroups != NULL)
		emit_cgroup(filter, known, in);
	begin_record(&out, in, visible || idle ? in->task : hidden_task);
	if (shown)
		out.task = known->shown;
	out.sample_event = in->sample_event;
	out.mode = in->mode;
	out.period = in->period;
	if (filter->kernel && (visible || in->mode != PROTO_MODE_GUEST))
		copy_kernel_frames(&out, in);
	if (visible) {
		copy_user_frames(&out, in, filter->kernel);
		copy_details(&out, in, filter->kernel);
	}
	if (visible && in->copy != NULL && may_copy(filter, known, in))
		out.copy = in->copy;
	filter->emit(&out, filter->arg);
}

/* The switches of hidden tasks, and of the idle task, are left out. */
static void
emit_switch(struct sample_filter *filter, const struct record *in)
{
	const struct known_task *known = find_or_look_up(filter, in->task);
	struct record out;

	if (!is_shown(known, in))
		return;
	begin_record(&out, in, known->shown);
	out.sample_event = in->sample_event;
	out.preempted = in->preempted;
	filter->emit(&out, filter->arg);
}

/* Only root can trace the kernel, so only the task's numbers need care. */
static void
emit_kprobe(struct sample_filter *filter, const struct record *in)
{
	const struct known_task *known = find_or_look_up(filter, in->task);
	struct record out;

	begin_record(&out, in, in->task);
	if (is_shown(known, in))
		out.task = known->shown;
	else if (is_outside(in->task) ||
	    (in->task.pid != 0 && filter->peer->pid_depth > 0))
		out.task = hidden_task;
	out.sample_event = in->sample_event;
	out.kprobe = in->kprobe;
	filter->emit(&out, filter->arg);
}

static void
emit_fork(struct sample_filter *filter, const struct record *in)
{
	struct known_task *parent = find_or_look_up(filter, in->parent);
	struct task parent_shown;
	struct known_task *child;
	struct cgroup_sighting cgroup;
	struct record out;
	bool disowned;

	/* The child of a hidden task is looked up when it first appears. */
	if (!is_shown(parent, in)) {
		if ((child = find(filter, in->task)) != NULL)
			drop(filter, child);
		return;
	}
	cgroup = last_cgroup(filter, parent);
	parent_shown = parent->shown;
	/* The child may be gone before it can be checked itself. */
	disowned = is_disowned(filter, parent, in->time_ns);
	if ((child = add(filter, in->task)) == NULL)
		return;
	if (process_scan_numbers(in->task, filter->peer, &child->shown) == -1)
		child->shown = alias(filter, in->task);
	child->shown_from = 0;
	child->disowned = disowned;
	child->cgroup = cgroup;
	begin_record(&out, in, child->shown);
	out.parent = parent_shown;
	filter->emit(&out, filter->arg);
}

/* A hidden task may have become the client's own, as at a login. */
static struct known_task *
look_up_at_exec(struct sample_filter *filter, const struct record *record)
{
	struct known_task *known = find(filter, record->task);

	if (known != NULL && known->shown_from == NEVER)
		drop(filter, known);
	if ((known = find_or_look_up(filter, record->task)) != NULL) {
		known->ended_at = known->checked_until = 0;
		known->disowned = false;
	}
	if (filter->cgroups != NULL && is_shown(known, record))
		sample_cgroups_look(
		    filter->cgroups, &known->cgroup, known->task, filter->now);
	return (known);
}

/* Emits a task's mapping, name, exec or exit. */
static void
emit_sideband(struct sample_filter *filter, const struct record *in,
    struct known_task *known)
{
	struct record out;

	if (is_shown(known, in)) {
		begin_record(&out, in, known->shown);
		if (in->kind == PROTO_RECORD_MAP)
			out.mapping = in->mapping;
		if (in->kind != PROTO_RECORD_EXIT)
			strlcpy(out.name, in->name, sizeof(out.name));
		filter->emit(&out, filter->arg);
	}
	if (known == NULL || in->kind != PROTO_RECORD_EXIT)
		return;
	known->ended_at = in->time_ns;
	if (filter->mixed && !filter->all_users)
		known->shown_from = NEVER;
}

static void
emit_loss(struct sample_filter *filter, const struct record *in)
{
	struct record out;

	begin_record(&out, in, hidden_task);
	out.sample_event = in->sample_event;
	if (in->kind == PROTO_RECORD_LOST)
		out.count = in->count;
	filter->emit(&out, filter->arg);
}

void
filter_record(struct sample_filter *filter, const struct record *record)
{
	if (filter->count >= filter->sweep_at)
		sweep(filter, record->time_ns);
	switch (record->kind) {
	case PROTO_RECORD_SAMPLE:
		emit_sample(filter, record);
		break;
	case PROTO_RECORD_CALL:
	case PROTO_RECORD_RETURN:
		emit_kprobe(filter, record);
		break;
	case PROTO_RECORD_SWITCH_OUT:
	case PROTO_RECORD_SWITCH_IN:
		emit_switch(filter, record);
		break;
	case PROTO_RECORD_FORK:
		emit_fork(filter, record);
		break;
	case PROTO_RECORD_EXEC:
		emit_sideband(filter, record, look_up_at_exec(filter, record));
		break;
	case PROTO_RECORD_EXIT:
		emit_sideband(filter, record, find(filter, record->task));
		break;
	case PROTO_RECORD_MAP:
	case PROTO_RECORD_COMM:
		emit_sideband(
		    filter, record, find_or_look_up(filter, record->task));
		break;
	case PROTO_RECORD_LOST:
	case PROTO_RECORD_THROTTLE:
		emit_loss(filter, record);
		break;
	case PROTO_RECORD_CGROUP: /* no source makes these */
		break;
	}
}
