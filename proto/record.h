/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The constants and names in session.records.  Each constant is a copy of one
 * in pmcd.h, and libpmcd/records.c asserts that the two are equal.
 */

#ifndef PROTO_RECORD_H
#define PROTO_RECORD_H

enum proto_record_kind {
	PROTO_RECORD_SAMPLE,
	PROTO_RECORD_MAP,
	PROTO_RECORD_COMM,
	PROTO_RECORD_EXEC,
	PROTO_RECORD_FORK,
	PROTO_RECORD_EXIT,
	PROTO_RECORD_LOST,
	PROTO_RECORD_THROTTLE,
	PROTO_RECORD_CALL, /* of a kernel function, after session.trace */
	PROTO_RECORD_RETURN,
	PROTO_RECORD_SWITCH_OUT,
	PROTO_RECORD_SWITCH_IN,
	PROTO_RECORD_CGROUP
};

#define PROTO_CALL_COUNTS 4

enum proto_mode {
	PROTO_MODE_USER,
	PROTO_MODE_KERNEL,
	PROTO_MODE_HYPERVISOR,
	PROTO_MODE_GUEST
};

/* What a sample from AMD's IBS reports besides its address. */
enum proto_detail {
	PROTO_DETAIL_FLAGS, /* PROTO_SAMPLE_* */
	PROTO_DETAIL_LATENCY,
	PROTO_DETAIL_MISS_LATENCY,
	PROTO_DETAIL_DATA_ADDRESS,
	PROTO_DETAIL_BRANCH_TARGET
};

#define PROTO_SAMPLE_LOAD 0x001U
#define PROTO_SAMPLE_STORE 0x002U
#define PROTO_SAMPLE_L1_MISS 0x004U
#define PROTO_SAMPLE_L2_MISS 0x008U
#define PROTO_SAMPLE_L3_MISS 0x010U
#define PROTO_SAMPLE_L1_TLB_MISS 0x020U
#define PROTO_SAMPLE_L2_TLB_MISS 0x040U
#define PROTO_SAMPLE_BRANCH 0x080U
#define PROTO_SAMPLE_TAKEN 0x100U
#define PROTO_SAMPLE_MISPREDICTED 0x200U
#define PROTO_SAMPLE_RETURN 0x400U
#define PROTO_SAMPLE_COMPLETED 0x800U

#define PROTO_RECORDS "session.records"

#define PROTO_KINDS (PROTO_RECORD_CGROUP + 1)
#define PROTO_MODES (PROTO_MODE_GUEST + 1)
#define PROTO_DETAILS (PROTO_DETAIL_BRANCH_TARGET + 1)

extern const char *const proto_kinds[PROTO_KINDS];
extern const char *const proto_modes[PROTO_MODES];
extern const char *const proto_details[PROTO_DETAILS];

#endif
