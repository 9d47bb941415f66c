/* SPDX-License-Identifier: BSD-2-Clause */

/* A sample, or something that happened to a task and explains samples. */

#ifndef PMCD_CORE_RECORD_H
#define PMCD_CORE_RECORD_H

#include <limits.h>

#include "core/target.h"
#include "proto/record.h"
#include "proto/stack_copy.h"

#define RECORD_DEPTH_MAX 256
#define RECORD_BUILD_ID_MAX 20

#define is_kernel_address(address) ((int64_t)(address) < 0)

struct mapping {
	uint64_t address, length, offset;
	uint32_t major, minor;
	uint64_t inode;
	uint8_t build_id_size; /* if it is not 0, the three above are 0 */
	uint8_t build_id[RECORD_BUILD_ID_MAX];
};

struct details {
	unsigned given; /* a bit for each enum proto_detail */
	uint64_t values[PROTO_DETAILS];
};

/* What a kprobe records of a kernel function's call or return. */
struct kprobe_record {
	uint64_t address, stack_pointer, switches;
	uint64_t counts[PROTO_CALL_COUNTS];
};

/* A thread's state in user mode, as in proto/stack_copy.h. */
struct stack_copy {
	enum proto_abi abi;
	bool truncated;
	uint64_t pc, sp, known;
	unsigned nregisters;
	uint64_t registers[PROTO_REGISTERS_MAX];
	const void *bytes;
	uint32_t size;
};

/* Where a copy is in the client's memory.  The length is 0 if it was lost. */
struct copy_place {
	uint64_t position, length;
};

/* Like pmcd.h's record, but only the members of its kind are set. */
struct record {
	enum proto_record_kind kind;
	int cpu;
	uint64_t time_ns;
	struct task task;
	struct task parent;
	struct sample_event *sample_event;
	uint64_t count;
	enum proto_mode mode;
	uint64_t period;
	uint64_t cgroup; /* a sample's, as the kernel numbers them; or 0 */
	unsigned depth, kernel_depth;
	const struct stack_copy
	    *copy; /* or NULL; the next record replaces it */
	struct copy_place place;
	bool preempted;
	struct details details;
	struct mapping mapping;
	union {
		uint64_t stack[RECORD_DEPTH_MAX];
		char name[PATH_MAX];
		struct kprobe_record kprobe;
	};
};

#endif
