/* SPDX-License-Identifier: BSD-2-Clause */

/* Turns the records of a sampling session into a profile file. */

#include "pmcctl/record/off_cpu.h"
#include "pmcctl/record/recorder.h"

void
recorder_open(struct recorder *recorder, const char *path, const char *title)
{
	struct profile *profile = &recorder->profile;

	*recorder = (struct recorder){ .off_cpu.event = NO_ID,
		.until.time_ns = UINT64_MAX };
	records_start(&recorder->writer, profile, path, FILE_SAMPLES, title);
	objects_init(&recorder->objects, profile, &recorder->writer);
	recorder->objects.tasks = &recorder->tasks;
}

static struct live_task *
process_of(struct recorder *recorder, pid_t pid)
{
	return (task_table_at(&recorder->tasks, pid));
}

/* The id of a thread's name among the texts, which the caller may change. */
static uint32_t *
name_of(struct recorder *recorder, pid_t tid)
{
	const char *nameless = tid == -1 ? "[hidden]" : "[unknown]";
	uint32_t *name = &task_table_at(&recorder->tasks, tid)->name;

	if (*name == NO_ID)
		*name = profile_text_id(
		    &recorder->profile, tid == 0 ? "[idle]" : nameless);
	return (name);
}

/* FreeBSD names no thread that has ended, but its process has a name. */
static uint32_t
sampled_name(struct recorder *recorder, const struct pmcd_record *record)
{
	bool named =
	    task_table_at(&recorder->tasks, record->tid)->name != NO_ID;

	return (*name_of(recorder, named ? record->tid : record->pid));
}

static void
take_fork(struct recorder *recorder, const struct pmcd_record *record)
{
	struct live_task *child = process_of(recorder, record->pid);

	*name_of(recorder, record->tid) =
	    *name_of(recorder, record->parent_tid);
	if (record->pid == record->parent_pid)
		return;
	address_space_copy(
	    &child->space, &process_of(recorder, record->parent_pid)->space);
}

static uint32_t
take_chain(struct recorder *recorder, const struct pmcd_record *record,
    struct stack_outcome *outcome)
{
	uint32_t frames[STACK_DEPTH_MAX];
	size_t depth = call_stacks_find(&recorder->stacks,
	    &process_of(recorder, record->pid)->space, record, frames, outcome);

	return (samples_put_chain(
	    &recorder->writer, &recorder->samples, frames, depth));
}

static void
take_sample(struct recorder *recorder, const struct pmcd_record *record)
{
	struct task task = { (uint32_t)record->pid, (uint32_t)record->tid,
		UNKNOWN, sampled_name(recorder, record),
		task_table_at(&recorder->tasks, record->tid)->cgroup };
	struct sample sample = { .time_ns = record->time_ns,
		.period = record->period,
		.event = (uint32_t)record->event,
		.cpu = (uint32_t)record->cpu,
		.details = record->details & ((1U << PROTO_DETAILS) - 1) };
	struct stack_outcome outcome;

	sample.chain = take_chain(recorder, record, &outcome);
	if (sample.event == recorder->off_cpu.event) {
		off_cpu_leaving(recorder, record, &sample, outcome);
		return;
	}
	for (int i = 0; i < PROTO_DETAILS; i++)
		if ((sample.details >> i & 1) != 0)
			sample.detail[i] = record->detail[i];
	sample.task =
	    records_put_task(&recorder->writer, &recorder->profile, &task);
	samples_put(&recorder->writer, &recorder->samples, &sample);
	call_stacks_count(&recorder->stacks, outcome);
	recorder->taken++;
}

static void
take_loss(struct recorder *recorder, const struct pmcd_record *record)
{
	bool throttled = record->kind == PMCD_RECORD_THROTTLE;

	recorder->tasks.missed_exits |= record->event < 0;
	if (record->event >= 0) {
		samples_put_loss(&recorder->writer, (uint32_t)record->event,
		    record->count, throttled);
		recorder->lost += record->count;
		recorder->throttled += throttled;
	} else if (!recorder->missed_changes) {
		records_put_note(&recorder->writer,
		    "news of some processes and their libraries was lost, so "
		    "samples may be charged to what ran there before");
		recorder->missed_changes = true;
	}
}

void
recorder_take(void *arg, const struct pmcd_record *record)
{
	struct recorder *recorder = arg;

	if (record->event >= (int)recorder->profile.nevents ||
	    (record->kind == PMCD_RECORD_SAMPLE &&
		(record->time_ns < boundary_on(&recorder->from, record->cpu) ||
		    record->time_ns >=
			boundary_on(&recorder->until, record->cpu))))
		return;
	task_table_sweep(&recorder->tasks, record->time_ns);
	objects_follow(&recorder->objects, record);
	switch (record->kind) {
	case PMCD_RECORD_SAMPLE:
		/* Idle and hidden tasks have no waits of their own. */
		if (record->event >= 0 &&
		    (record->tid > 0 ||
			(uint32_t)record->event != recorder->off_cpu.event))
			take_sample(recorder, record);
		break;
	case PMCD_RECORD_MAP:
		objects_map_into(&recorder->objects,
		    &process_of(recorder, record->pid)->space, record);
		break;
	case PMCD_RECORD_EXEC:
		address_space_clear(&process_of(recorder, record->pid)->space);
		/* FALLTHROUGH */
	case PMCD_RECORD_COMM:
		*name_of(recorder, record->tid) =
		    profile_text_id(&recorder->profile, record->name);
		break;
	case PMCD_RECORD_CGROUP:
		task_table_at(&recorder->tasks, record->tid)->cgroup =
		    *record->name != '\0' ?
		    profile_text_id(&recorder->profile, record->name) :
		    NO_ID;
		break;
	case PMCD_RECORD_FORK:
		take_fork(recorder, record);
		break;
	case PMCD_RECORD_EXIT:
		task_table_at(&recorder->tasks, record->tid)->exiting = true;
		process_of(recorder, record->pid)->exiting = true;
		break;
	case PMCD_RECORD_LOST:
	case PMCD_RECORD_THROTTLE:
		take_loss(recorder, record);
		break;
	default:
		break;
	}
	off_cpu_follow(recorder, record);
}

static void
note_stacks(struct recorder *recorder)
{
	for (enum stack_fault fault = 0; fault < STACK_FAULTS; fault++) {
		char *note = call_stacks_note(&recorder->stacks, fault);

		if (note != NULL)
			records_put_note(&recorder->writer, note);
		free(note);
	}
}

int
recorder_close(
    struct recorder *recorder, uint64_t duration_ns, const char *debug_dir)
{
	struct writer *writer = &recorder->writer;

	off_cpu_finish(recorder);
	note_stacks(recorder);
	call_stacks_free(&recorder->stacks);
	objects_finish(&recorder->objects);
	records_finish(writer, &recorder->profile, duration_ns, debug_dir);
	task_table_free(&recorder->tasks);
	hash_free(&recorder->samples.chains);
	objects_free(&recorder->objects);
	profile_free(&recorder->profile);
	return (writer_close(writer));
}
