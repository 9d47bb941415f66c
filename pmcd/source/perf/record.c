/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Requests and decodes the records that perf events write to their rings, for
 * both samplers and the tracker.
 */

#include <string.h>
#include <time.h>

#include "arch/pmu.h"
#include "source/perf/record.h"

/* A sample starts with these, and other records end with them, id last. */
#define COMMON (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

struct ids {
	int32_t pid, tid;
};

struct sample_record {
	struct perf_event_header header;
	uint64_t id, address;
	struct ids ids;
	uint64_t time;
	uint64_t rest[];
};

struct map_record {
	struct perf_event_header header;
	struct ids ids;
	uint64_t address, length, offset;
	union {
		struct {
			uint32_t major, minor;
			uint64_t inode, generation;
		};
		struct {
			uint8_t build_id_size, unused[3];
			uint8_t build_id[RECORD_BUILD_ID_MAX];
		};
	};
	uint32_t protection, flags;
	char path[];
};

struct comm_record {
	struct perf_event_header header;
	struct ids ids;
	char name[];
};

struct task_record {
	struct perf_event_header header;
	int32_t pid, parent_pid, tid, parent_tid;
};

/* A record that is not a sample ends with this. */
struct trailer {
	struct ids ids;
	uint64_t time, id;
};

struct dropped_record {
	struct perf_event_header header;
	uint64_t count;
};

/* If asked to record their period, software events sample at every event. */
void
perf_record_request_samples(
    struct perf_event_attr *attr, const struct sample_event *sample_event)
{
	attr->freq = sample_event->rate.frequency != 0;
	attr->sample_period = attr->freq ? sample_event->rate.frequency :
					   sample_event->rate.period;
	attr->sample_type = COMMON | PERF_SAMPLE_IP |
	    (attr->freq ? PERF_SAMPLE_PERIOD : 0) |
	    (sample_event->sampler->callers ? PERF_SAMPLE_CALLCHAIN : 0);
	if (sample_event->sampler->addresses)
		attr->sample_type |= PERF_SAMPLE_ADDR;
	if (code_is_ibs(&sample_event->encoding.codes[0]))
		attr->sample_type |= PERF_SAMPLE_RAW;
	if (sample_event->sampler->copy_bytes != 0) {
		attr->sample_type |=
		    PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr->sample_regs_user = arch.user_registers;
		attr->sample_stack_user = sample_event->sampler->copy_bytes;
	}
	if (sample_event->sampler->cgroup_ids)
		attr->sample_type |= PERF_SAMPLE_CGROUP;
	attr->context_switch = sample_event->off_cpu;
	attr->exclude_callchain_kernel = !sample_event->sampler->kernel;
	attr->read_format |= PERF_FORMAT_LOST;
	attr->sample_id_all = 1;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
}

void
perf_record_request_kprobe(struct perf_event_attr *attr)
{
	attr->sample_period = 1;
	attr->sample_type =
	    COMMON | PERF_SAMPLE_IP | PERF_SAMPLE_READ | PERF_SAMPLE_REGS_INTR;
	attr->sample_regs_intr = arch.stack_pointer;
	attr->sample_id_all = 1;
}

struct perf_event_attr
perf_record_dummy_attr(void)
{
	return ((struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
	    .config = PERF_COUNT_SW_DUMMY,
	    .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
	    .exclude_kernel = 1,
	    .exclude_hv = 1,
	    .sample_id_all = 1,
	    .use_clockid = 1,
	    .clockid = CLOCK_MONOTONIC,
	    .watermark = 1 });
}

struct perf_event_attr
perf_record_sideband_attr(void)
{
	struct perf_event_attr attr = perf_record_dummy_attr();

	attr.sample_type = COMMON;
	attr.read_format |= PERF_FORMAT_LOST;
	attr.mmap = attr.mmap2 = attr.build_id = 1;
	attr.comm = attr.comm_exec = attr.task = 1;
	return (attr);
}

static const uint64_t *
end_of(const struct perf_event_header *header)
{
	return ((const void *)((const char *)header + header->size));
}

uint64_t
perf_record_id(const struct perf_event_header *header)
{
	const struct sample_record *sample = (const void *)header;

	return (header->type == PERF_RECORD_SAMPLE ? sample->id :
						     end_of(header)[-1]);
}

uint64_t
perf_record_time(const struct perf_event_header *header, bool has_id)
{
	const struct sample_record *sample = (const void *)header;

	return (header->type == PERF_RECORD_SAMPLE ?
		sample->time :
		end_of(header)[has_id ? -2 : -1]);
}

static enum proto_mode
mode_of(const struct perf_event_header *header)
{
	switch (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) {
	case PERF_RECORD_MISC_USER:
		return (PROTO_MODE_USER);
	case PERF_RECORD_MISC_HYPERVISOR:
		return (PROTO_MODE_HYPERVISOR);
	case PERF_RECORD_MISC_GUEST_KERNEL:
	case PERF_RECORD_MISC_GUEST_USER:
		return (PROTO_MODE_GUEST);
	default:
		return (PROTO_MODE_KERNEL);
	}
}

/*
 * Markers divide the chain into the kernel's part and the user's.  The part
 * that was interrupted starts with the sampled address, or one just after it.
 * The user's part comes last, so a marker within it is only junk from the
 * user's stack.
 */
static void
decode_chain(const uint64_t *chain, uint64_t count, struct record *record)
{
	bool in_user = record->mode == PROTO_MODE_USER;
	bool user = false, first = true;

	for (uint64_t i = 0; i < count && record->depth < RECORD_DEPTH_MAX;
	     i++) {
		if (chain[i] >= (uint64_t)PERF_CONTEXT_MAX) {
			if (user)
				break;
			user = chain[i] == (uint64_t)PERF_CONTEXT_USER;
			continue;
		}
		if (first && user == in_user) {
			first = false;
		} else if (user || !in_user) {
			record->stack[record->depth++] = chain[i];
			record->kernel_depth += !user;
		}
	}
}

/*
 * The words are the thread's ABI and its registers, and then the room for its
 * stack: the size, the bytes, and how many of those the kernel could fill.  A
 * kernel thread has only an ABI of 0.
 */
static const struct stack_copy *
decode_copy(const uint64_t *words)
{
	static struct stack_copy copy;
	const uint64_t *room;

	if (words[0] == PERF_SAMPLE_REGS_ABI_NONE)
		return (NULL);
	room = words + 1 + __builtin_popcountll(arch.user_registers);
	arch.decode_registers(
	    words + 1, words[0] == PERF_SAMPLE_REGS_ABI_64, &copy);
	copy.bytes = room + 1;
	copy.size = room[0] != 0 ? (uint32_t)room[1 + room[0] / 8] : 0;
	copy.truncated = copy.size != 0 && copy.size == room[0];
	return (&copy);
}

static bool
decode_sample(const struct sample_record *sample,
    const struct producer *producer, struct record *record)
{
	const uint64_t *rest = sample->rest;
	uint64_t data =
	    producer->sample_event->sampler->addresses ? *rest++ : 0;

	record->kind = PROTO_RECORD_SAMPLE;
	record->task = (struct task){ sample->ids.pid, sample->ids.tid };
	record->mode = mode_of(&sample->header);
	record->period = producer->period != 0 ? producer->period : *rest++;
	/* Of all that is asked for, the cgroup comes last. */
	record->cgroup = producer->sample_event->sampler->cgroup_ids ?
	    end_of(&sample->header)[-1] :
	    0;
	record->stack[0] = sample->address;
	record->depth = 1;
	record->kernel_depth = record->mode != PROTO_MODE_USER;
	record->details.given = (data != 0) << PROTO_DETAIL_DATA_ADDRESS;
	record->details.values[PROTO_DETAIL_DATA_ADDRESS] = data;
	if (producer->sample_event->sampler->callers) {
		decode_chain(rest + 1, rest[0], record);
		rest += 1 + rest[0];
	}
	if (code_is_ibs(&producer->sample_event->encoding.codes[0])) {
		uint32_t size = (uint32_t)rest[0];

		if (!arch.decode_raw((const uint32_t *)rest + 1, size, record))
			return (false);
		rest += (sizeof(size) + size) / sizeof(*rest);
	}
	if (producer->sample_event->sampler->copy_bytes != 0)
		record->copy = decode_copy(rest);
	return (true);
}

/* The trailer names the task that is leaving or arriving. */
static void
decode_switch(const struct perf_event_header *header, struct record *record)
{
	const struct trailer *trailer =
	    (const struct trailer *)end_of(header) - 1;

	record->kind = (header->misc & PERF_RECORD_MISC_SWITCH_OUT) != 0 ?
	    PROTO_RECORD_SWITCH_OUT :
	    PROTO_RECORD_SWITCH_IN;
	record->task = (struct task){ trailer->ids.pid, trailer->ids.tid };
	record->preempted =
	    (header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0;
}

/*
 * The record holds the group's size, a value and a count of losses for each
 * member, the register ABI, and the stack pointer.
 */
static bool
decode_kprobe(const struct sample_record *sample,
    const struct sample_event *sample_event, struct record *record)
{
	const uint64_t *values = sample->rest + 1;

	record->kind = sample_event->kprobe_kind;
	record->task = (struct task){ sample->ids.pid, sample->ids.tid };
	record->kprobe = (struct kprobe_record){ .address = sample->address,
		.stack_pointer = values[2 * sample->rest[0] + 1],
		.switches = values[0] };
	for (size_t i = 0; i < sample_event->ncounts; i++)
		record->kprobe.counts[i] = values[2 * (i + 1)];
	return (true);
}

static void
decode_map(const struct map_record *map, struct record *record)
{
	struct mapping *mapping = &record->mapping;

	*mapping = (struct mapping){ .address = map->address,
		.length = map->length,
		.offset = map->offset };
	if ((map->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) == 0) {
		mapping->major = map->major;
		mapping->minor = map->minor;
		mapping->inode = map->inode;
	} else if (map->build_id_size <= RECORD_BUILD_ID_MAX) {
		mapping->build_id_size = map->build_id_size;
		memcpy(mapping->build_id, map->build_id, RECORD_BUILD_ID_MAX);
	}
	strlcpy(record->name, map->path, sizeof(record->name));
}

bool
perf_record_decode_sideband(
    const struct perf_event_header *header, struct record *record)
{
	const struct map_record *map = (const void *)header;
	const struct comm_record *comm = (const void *)header;
	const struct task_record *task = (const void *)header;

	switch (header->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		record->kind = PROTO_RECORD_MAP;
		record->task = (struct task){ map->ids.pid, map->ids.tid };
		/* The tracker asks for MMAP, and needs only the task. */
		if (header->type == PERF_RECORD_MMAP2)
			decode_map(map, record);
		return (true);
	case PERF_RECORD_COMM:
		record->kind =
		    (header->misc & PERF_RECORD_MISC_COMM_EXEC) != 0 ?
		    PROTO_RECORD_EXEC :
		    PROTO_RECORD_COMM;
		record->task = (struct task){ comm->ids.pid, comm->ids.tid };
		strlcpy(record->name, comm->name, sizeof(record->name));
		return (true);
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		record->kind = header->type == PERF_RECORD_FORK ?
		    PROTO_RECORD_FORK :
		    PROTO_RECORD_EXIT;
		record->task = (struct task){ task->pid, task->tid };
		record->parent =
		    (struct task){ task->parent_pid, task->parent_tid };
		return (true);
	default:
		return (false);
	}
}

bool
perf_record_decode(const struct perf_event_header *header,
    const struct producer *producer, struct record *record)
{
	const struct sample_record *sample = (const void *)header;
	const struct dropped_record *dropped = (const void *)header;

	record->sample_event = producer->sample_event;
	switch (header->type) {
	case PERF_RECORD_SAMPLE:
		if (producer->sample_event->kprobe_kind != PROTO_RECORD_SAMPLE)
			return (decode_kprobe(
			    sample, producer->sample_event, record));
		return (decode_sample(sample, producer, record));
	case PERF_RECORD_LOST_SAMPLES:
		/* PEBS dropped these, and the event's own count lacks them. */
		producer->sample_event->lost += dropped->count;
		return (false);
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		decode_switch(header, record);
		return (true);
	case PERF_RECORD_THROTTLE:
		record->kind = PROTO_RECORD_THROTTLE;
		return (true);
	default:
		return (perf_record_decode_sideband(header, record));
	}
}
