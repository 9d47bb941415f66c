/* SPDX-License-Identifier: BSD-2-Clause */

#include <asm/perf_regs.h>
#include <string.h>
#include <time.h>

#include "source/perf/record.h"
#include "x86/ibs.h"

/* A sample starts with these, and other records end with them, id last. */
#define COMMON (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

struct ids {
	int32_t pid, tid;
};

struct trailer {
	struct ids ids;
	uint64_t time, id;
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

struct dropped_record {
	struct perf_event_header header;
	uint64_t count;
};

/* Asked for their period, software events would sample at every event. */
void
perf_record_sample(
    struct perf_event_attr *attr, const struct sample_event *sample_event)
{
	attr->freq = sample_event->rate.frequency != 0;
	attr->sample_period = attr->freq ? sample_event->rate.frequency :
					   sample_event->rate.period;
	attr->sample_type = COMMON | PERF_SAMPLE_IP |
	    (attr->freq ? PERF_SAMPLE_PERIOD : 0) |
	    (sample_event->sampler->callers ? PERF_SAMPLE_CALLCHAIN : 0);
	if (code_is_ibs(&sample_event->encoding.codes[0]))
		attr->sample_type |= PERF_SAMPLE_RAW;
	attr->exclude_callchain_kernel = !sample_event->sampler->kernel;
	attr->read_format |= PERF_FORMAT_LOST;
	attr->sample_id_all = 1;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
}

void
perf_record_hook(struct perf_event_attr *attr)
{
	attr->sample_period = 1;
	attr->sample_type =
	    COMMON | PERF_SAMPLE_IP | PERF_SAMPLE_READ | PERF_SAMPLE_REGS_INTR;
	attr->sample_regs_intr = 1 << PERF_REG_X86_SP;
	attr->sample_id_all = 1;
}

struct perf_event_attr
perf_record_trail(void)
{
	struct perf_event_attr attr = perf_ring_event();

	attr.sample_type = COMMON;
	attr.read_format |= PERF_FORMAT_LOST;
	attr.mmap = attr.mmap2 = attr.build_id = 1;
	attr.comm = attr.comm_exec = attr.task = 1;
	return (attr);
}

static const struct trailer *
trailer_of(const struct perf_event_header *header)
{
	return ((const struct trailer *)(const void *)((const char *)header +
		    header->size) -
	    1);
}

uint64_t
perf_record_id(const struct perf_event_header *header)
{
	const struct sample_record *sample = (const void *)header;

	return (header->type == PERF_RECORD_SAMPLE ? sample->id :
						     trailer_of(header)->id);
}

uint64_t
perf_record_time(const struct perf_event_header *header)
{
	const struct sample_record *sample = (const void *)header;

	return (header->type == PERF_RECORD_SAMPLE ? sample->time :
						     trailer_of(header)->time);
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
 * The user's comes last, so a marker in it is only litter from their stack.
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

/* After its size, the raw data has the CPU's abilities and then registers. */
static bool
decode_ibs(const uint64_t *raw, struct record *record)
{
	uint64_t words[IBS_WORDS] = { 0 };
	size_t size = (uint32_t)raw[0] - sizeof(uint32_t);

	memcpy(words, raw + 1, size < sizeof(words) ? size : sizeof(words));
	return (ibs_take(x86_host(), words, record));
}

static bool
decode_sample(const struct sample_record *sample, const struct writer *writer,
    struct record *record)
{
	const uint64_t *rest = sample->rest;

	record->kind = PROTO_RECORD_SAMPLE;
	record->task = (struct task){ sample->ids.pid, sample->ids.tid };
	record->mode = mode_of(&sample->header);
	record->period = writer->period != 0 ? writer->period : *rest++;
	record->stack[0] = sample->address;
	record->depth = 1;
	record->kernel_depth = record->mode != PROTO_MODE_USER;
	record->details.given = 0;
	if (writer->sample_event->sampler->callers) {
		decode_chain(rest + 1, rest[0], record);
		rest += 1 + rest[0];
	}
	return (!code_is_ibs(&writer->sample_event->encoding.codes[0]) ||
	    decode_ibs(rest, record));
}

/* The group's size, a value and a loss for each member, an ABI, a register. */
static bool
decode_hit(const struct sample_record *sample,
    const struct sample_event *sample_event, struct record *record)
{
	const uint64_t *values = sample->rest + 1;

	record->kind = sample_event->hook;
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

	record->kind = PROTO_RECORD_MAP;
	record->task = (struct task){ map->ids.pid, map->ids.tid };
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
perf_record_decode(const struct perf_event_header *header,
    const struct writer *writer, struct record *record)
{
	const struct comm_record *comm = (const void *)header;
	const struct task_record *task = (const void *)header;
	const struct dropped_record *dropped = (const void *)header;

	record->sample_event = writer->sample_event;
	switch (header->type) {
	case PERF_RECORD_SAMPLE:
		if (writer->sample_event->hook != PROTO_RECORD_SAMPLE)
			return (decode_hit((const void *)header,
			    writer->sample_event, record));
		return (decode_sample((const void *)header, writer, record));
	case PERF_RECORD_MMAP2:
		decode_map((const void *)header, record);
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
	case PERF_RECORD_LOST_SAMPLES:
		/* PEBS dropped these, and the event's own count lacks them. */
		writer->sample_event->lost += dropped->count;
		return (false);
	case PERF_RECORD_THROTTLE:
		record->kind = PROTO_RECORD_THROTTLE;
		return (true);
	default:
		return (false);
	}
}
