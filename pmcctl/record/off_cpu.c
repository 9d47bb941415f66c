/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Follows threads off their CPUs and back.  Each time that one blocks becomes a
 * sample, which has the stack with which it left and the wait as its period.
 */

#include "pmcctl/record/off_cpu.h"

/* Waiting for a CPU gets a note if it took this part of the recording. */
#define PREEMPTED_NOTE_DIVISOR 20

static struct wait *
wait_of(struct recorder *recorder, pid_t tid)
{
	return (&task_table_at(&recorder->tasks, tid)->wait);
}

void
off_cpu_leaving(struct recorder *recorder, const struct pmcd_record *record,
    const struct sample *sample, struct stack_outcome outcome)
{
	struct wait *wait = wait_of(recorder, record->tid);

	if (wait->state != WAIT_ENDED)
		*wait = (struct wait){ .state = WAIT_LEAVING,
			.pid = record->pid,
			.cpu = sample->cpu,
			.chain = sample->chain,
			.fault = outcome.fault,
			.object = outcome.object };
}

/* The stack of a wait is unknown if its sample was lost, or came too early. */
static uint32_t
unknown_chain(struct recorder *recorder)
{
	uint32_t frame = records_put_frame(&recorder->writer,
	    &recorder->profile, recorder->objects.unknown, 0);

	return (samples_put_chain(
	    &recorder->writer, &recorder->samples, &frame, 1));
}

static void
put_wait(struct recorder *recorder, const struct live_task *thread,
    uint64_t start_ns, uint64_t end_ns)
{
	const struct wait *wait = &thread->wait;
	bool has_stack = wait->state == WAIT_BLOCKED && wait->chain != NO_ID;
	struct task task = { (uint32_t)wait->pid, (uint32_t)thread->id, UNKNOWN,
		thread->name, thread->cgroup };
	struct sample sample = { .time_ns = start_ns,
		.period = end_ns - start_ns,
		.event = recorder->off_cpu.event,
		.cpu = wait->cpu };

	if (end_ns <= start_ns)
		return;
	if (task.name == NO_ID)
		task.name = profile_text_id(&recorder->profile, "[unknown]");
	sample.task =
	    records_put_task(&recorder->writer, &recorder->profile, &task);
	sample.chain = has_stack ? wait->chain : unknown_chain(recorder);
	samples_put(&recorder->writer, &recorder->samples, &sample);
	recorder->taken++;
	recorder->off_cpu.early_waits += wait->state == WAIT_UNSEEN;
	if (has_stack)
		call_stacks_count(&recorder->stacks,
		    (struct stack_outcome){ wait->fault, wait->object });
}

static void
end_wait(
    struct recorder *recorder, const struct live_task *thread, uint64_t time_ns)
{
	struct off_cpu *off_cpu = &recorder->off_cpu;
	const struct wait *wait = &thread->wait;

	if (wait->state == WAIT_BLOCKED)
		put_wait(recorder, thread, wait->since_ns, time_ns);
	else if (wait->state == WAIT_PREEMPTED && time_ns > wait->since_ns)
		off_cpu->preempted_ns += time_ns - wait->since_ns;
	else if (wait->state == WAIT_UNSEEN && off_cpu->every_thread &&
	    wait->pid != 0)
		put_wait(recorder, thread, off_cpu->start_ns, time_ns);
}

static void
switch_out(struct wait *wait, const struct pmcd_record *record)
{
	if (wait->state != WAIT_LEAVING)
		wait->chain = NO_ID;
	wait->state = record->preempted ? WAIT_PREEMPTED : WAIT_BLOCKED;
	wait->cpu = (uint32_t)record->cpu;
	wait->since_ns = record->time_ns;
}

void
off_cpu_follow(struct recorder *recorder, const struct pmcd_record *record)
{
	struct live_task *thread;
	struct wait *wait;

	if (recorder->off_cpu.event == NO_ID || record->tid <= 0)
		return;
	thread = task_table_at(&recorder->tasks, record->tid);
	wait = &thread->wait;
	wait->pid = record->pid;
	/* A thread's last switch comes after its exit, and is not a wait. */
	if (wait->state == WAIT_ENDED && record->kind != PMCD_RECORD_FORK &&
	    record->kind != PMCD_RECORD_EXEC)
		return;
	switch (record->kind) {
	case PMCD_RECORD_SWITCH_OUT:
		switch_out(wait, record);
		break;
	case PMCD_RECORD_SWITCH_IN:
		end_wait(recorder, thread, record->time_ns);
		/* FALLTHROUGH */
	case PMCD_RECORD_FORK:
	case PMCD_RECORD_EXEC:
		wait->state = WAIT_RUNNING;
		break;
	case PMCD_RECORD_SAMPLE:
		/* If it seemed to be waiting, the news of its return was lost.
		 */
		if (wait->state != WAIT_LEAVING)
			wait->state = WAIT_RUNNING;
		break;
	case PMCD_RECORD_EXIT:
		wait->state = WAIT_ENDED;
		break;
	default:
		break;
	}
}

static void
end_last_wait(void *arg, const struct live_task *thread)
{
	struct recorder *recorder = arg;

	end_wait(recorder, thread, recorder->off_cpu.stop_ns);
}

void
off_cpu_finish(struct recorder *recorder)
{
	struct off_cpu *off_cpu = &recorder->off_cpu;

	if (off_cpu->event == NO_ID)
		return;
	task_table_each(&recorder->tasks, end_last_wait, recorder);
	if (off_cpu->early_waits > 0)
		records_put_note(&recorder->writer,
		    "waits that began before the recording are charged to "
		    "[unknown], as a stack is taken when its thread blocks; "
		    "record for longer, or from the program's start");
	if (off_cpu->preempted_ns >
	    (off_cpu->stop_ns - off_cpu->start_ns) / PREEMPTED_NOTE_DIVISOR)
		records_put_note(&recorder->writer,
		    profile_format(&recorder->profile,
			"threads also spent %.3f s preempted, which is neither "
			"running nor blocked and is in no share; record when "
			"more CPUs are free",
			(double)off_cpu->preempted_ns / NS_PER_S));
}
