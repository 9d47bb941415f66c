/* SPDX-License-Identifier: BSD-2-Clause */

/* Implements trace -k, by turning the daemon's kprobe records into steps. */

#include <stdlib.h>
#include <string.h>

#include "pmcctl/client/connection.h"
#include "pmcctl/client/target.h"
#include "pmcctl/trace/kernel_trace.h"

#define STACK_SIZE (16 * 1024) /* of a thread in the kernel */

struct open_call {
	int function;
	uint32_t frame;
	uint64_t sp;
};

struct thread {
	char name[16];
	bool followed;
	uint32_t number; /* in the file, plus one; 0 until its first step */
	struct open_call *calls;
	uint32_t depth;
	struct pmcd_record last; /* of its previous step */
};

static json_t *
split_at_commas(const struct words *words)
{
	json_t *list = must(json_array());

	for (size_t i = 0; i < words->count; i++) {
		char *copy = cleaned(words->items[i]), *rest = copy, *word;

		while ((word = strsep(&rest, ",")) != NULL)
			json_array_append_new(list, json_string(word));
		free(copy);
	}
	return (list);
}

static void
ask_for_functions(struct kernel_trace *k)
{
	const struct options *options = k->log->options;
	json_t *result, *name;
	size_t i;

	k->functions = split_at_commas(&options->kernel);
	result = connection_call("session.trace",
	    must(json_pack("{sI sO so*}", "session",
		(json_int_t)pmcd_session_id(k->session), "functions",
		k->functions, "events", param_words(&options->events))));
	json_array_foreach(json_object_get(result, "events"), i, name)
		records_put_event(
		    &k->log->writer, &k->log->profile, json_string_value(name));
	json_decref(result);
}

void
kernel_trace_open(
    struct kernel_trace *k, struct trace_writer *log, pid_t command)
{
	struct pmcd_spec *spec = must(pmcd_spec_new());

	*k = (struct kernel_trace){ .log = log,
		.pmcd = connection_open(log->options, FALLBACK_SUMMARY),
		.command = command,
		.threads = HASH_OF(struct thread) };
	pmcd_spec_add_events(spec, "dummy");
	pmcd_spec_set_cpus(spec, "all");
	pmcd_spec_set_period(spec, 0);
	pmcd_spec_set_start(spec, PMCD_START_MANUAL);
	k->session = pmcd_session_open(k->pmcd, spec);
	pmcd_spec_free(spec);
	if (k->session == NULL && strcmp(pmcd_error_name(), "denied") == 0)
		die("tracing kernel functions needs root, and a pmcd that "
		    "root started");
	if (k->session == NULL)
		die("%s", connection_error());
	ask_for_functions(k);
}

/* Each CPU has an idle thread, and they are all number 0. */
static struct thread *
thread_of(struct kernel_trace *k, pid_t tid, int cpu)
{
	int key[] = { tid, tid == 0 ? cpu : 0 };

	return (hash_at(&k->threads, key, sizeof(key)));
}

static void
put(struct kernel_trace *k, const struct thread *thread,
    const struct step *step)
{
	steps_begin(&k->log->writer, thread->number - 1);
	steps_put(&k->log->writer, step);
	steps_end(&k->log->writer);
}

/* Ends calls whose return was not seen, and charges the gap to no call. */
static void
end_unseen_calls(struct kernel_trace *k, struct thread *thread, uint32_t depth)
{
	struct step step = { .kind = STEP_GAP, .known = 1 };

	if (depth == thread->depth)
		return;
	put(k, thread, &step);
	step.kind = STEP_RESUME;
	step.caller = trace_add_frame(k->log, k->log->objects.kernel, 0);
	for (step.level = 1; step.level <= depth; step.level++) {
		step.callee = thread->calls[step.level - 1].frame;
		put(k, thread, &step);
	}
	thread->depth = depth;
}

/* A CPU's counts are one thread's only for as long as it does not switch. */
static struct step
step_to(struct thread *thread, const struct pmcd_record *record)
{
	const struct pmcd_record *last = &thread->last;
	struct step step = { .known = 1,
		.since = { record->time_ns - last->time_ns } };

	if (record->cpu == last->cpu && record->switches == last->switches)
		for (unsigned i = 0; i < record->ncounts; i++) {
			step.known |= 2U << i;
			step.since[i + 1] = record->counts[i] - last->counts[i];
		}
	thread->last = *record;
	return (step);
}

/* The kernel tracks only so many returns of a function, so some are missed. */
static void
take_call(struct kernel_trace *k, struct thread *thread,
    const struct pmcd_record *record)
{
	struct trace_writer *log = k->log;
	uint32_t depth = thread->depth;
	struct open_call call = { record->event,
		trace_add_frame(log, log->objects.kernel, record->address),
		record->stack_pointer };
	struct step step;
	const char *name =
	    json_string_value(json_array_get(k->functions, call.function));

	if (name != NULL)
		profile_frame(&log->profile, call.frame)->function =
		    profile_text(&log->profile, name);
	/* After a tail call, two functions have the same stack pointer. */
	for (uint32_t i = depth; i-- > 0;)
		if (call.sp - thread->calls[i].sp < STACK_SIZE &&
		    (call.sp != thread->calls[i].sp ||
			call.function == thread->calls[i].function))
			depth = i;
	if (depth == TRACE_SHM_LEVELS)
		depth = 0;
	trace_drop(log, thread->depth - depth);
	end_unseen_calls(k, thread, depth);
	if (thread->number == 0)
		thread->number = 1 +
		    trace_add_thread(log, record->pid, record->tid,
			record->tid == 0 ? "[idle]" : thread->name);
	thread->calls =
	    must(reallocarray(thread->calls, depth + 1, sizeof(call)));
	thread->calls[thread->depth++] = call;
	step = step_to(thread, record);
	step.kind = STEP_CALL;
	step.level = thread->depth;
	step.callee = call.frame;
	step.caller = trace_add_frame(log, log->objects.kernel, 0);
	put(k, thread, &step);
	log->calls++;
}

static void
take_return(struct kernel_trace *k, struct thread *thread,
    const struct pmcd_record *record)
{
	uint32_t depth = thread->depth;
	struct step step;

	while (depth > 0 && thread->calls[depth - 1].function != record->event)
		depth--;
	if (depth == 0)
		return;
	trace_drop(k->log, thread->depth - depth);
	end_unseen_calls(k, thread, depth);
	step = step_to(thread, record);
	step.kind = STEP_RETURN;
	step.level = thread->depth--;
	put(k, thread, &step);
}

/* A thread in the file has one name, so it changes only between calls. */
static void
take_name(struct thread *thread, const char *name)
{
	strlcpy(thread->name, name, sizeof(thread->name));
	if (thread->depth == 0) {
		thread->number = 0;
		thread->last.time_ns = 0;
	}
}

static void
take_loss(struct kernel_trace *k, const struct pmcd_record *record)
{
	if (record->event >= 0) {
		trace_drop(k->log, record->count);
	} else if (!k->missed_tasks) {
		trace_note(k->log,
		    "news of some processes was lost, so their calls may be "
		    "missing");
		k->missed_tasks = true;
	}
}

static void
take(void *arg, const struct pmcd_record *record)
{
	struct kernel_trace *k = arg;
	struct thread *thread = thread_of(k, record->tid, record->cpu), *parent;
	bool wanted =
	    record->tid >= 0 && (thread->followed || k->log->options->all_cpus);

	switch (record->kind) {
	case PMCD_RECORD_CALL:
		if (wanted)
			take_call(k, thread, record);
		break;
	case PMCD_RECORD_RETURN:
		take_return(k, thread, record);
		break;
	case PMCD_RECORD_FORK:
		parent = thread_of(k, record->parent_tid, record->cpu);
		end_unseen_calls(k, thread, 0);
		thread->followed = parent->followed;
		take_name(thread, parent->name);
		break;
	case PMCD_RECORD_EXEC:
		thread->followed |= record->pid == k->command;
		take_name(thread, record->name);
		break;
	case PMCD_RECORD_COMM:
		take_name(thread, record->name);
		break;
	case PMCD_RECORD_LOST:
		take_loss(k, record);
		break;
	default:
		break;
	}
}

static void
on_daemon_lost(struct kernel_trace *k)
{
	if (!k->lost)
		trace_note(
		    k->log, "the trace ended early: %s", connection_error());
	k->lost = true;
	/* Records that came while a call was waiting are still to be taken. */
	while (target_receive(k->pmcd, take, k, NULL) == 1)
		continue;
}

bool
kernel_trace_drain(struct kernel_trace *k)
{
	int got = k->lost ? 0 : target_receive(k->pmcd, take, k, NULL);

	if (got == -1)
		on_daemon_lost(k);
	writer_flush(&k->log->writer);
	return (got == 1);
}

void
kernel_trace_switch(struct kernel_trace *k, bool on)
{
	if (!k->lost &&
	    (on ? pmcd_session_start : pmcd_session_stop)(k->session) == -1)
		on_daemon_lost(k);
	if (on)
		return;
	while (kernel_trace_drain(k))
		continue;
	for (uint32_t id = 0; id < k->threads.count; id++)
		end_unseen_calls(k, hash_value(&k->threads, id), 0);
}

int
kernel_trace_close(struct kernel_trace *k)
{
	kernel_trace_switch(k, false);
	pmcd_session_close(k->session);
	for (uint32_t id = 0; id < k->threads.count; id++)
		free(((struct thread *)hash_value(&k->threads, id))->calls);
	hash_free(&k->threads);
	json_decref(k->functions);
	return (k->lost ? -1 : 0);
}
