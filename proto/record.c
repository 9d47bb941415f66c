/* SPDX-License-Identifier: BSD-2-Clause */

/* Names the kinds of record, the modes and the details, as on the wire. */

#include "proto/record.h"

const char *const proto_kinds[PROTO_KINDS] = {
	[PROTO_RECORD_SAMPLE] = "sample",
	[PROTO_RECORD_MAP] = "map",
	[PROTO_RECORD_COMM] = "comm",
	[PROTO_RECORD_EXEC] = "exec",
	[PROTO_RECORD_FORK] = "fork",
	[PROTO_RECORD_EXIT] = "exit",
	[PROTO_RECORD_LOST] = "lost",
	[PROTO_RECORD_THROTTLE] = "throttle",
	[PROTO_RECORD_CALL] = "call",
	[PROTO_RECORD_RETURN] = "return",
	[PROTO_RECORD_SWITCH_OUT] = "switch-out",
	[PROTO_RECORD_SWITCH_IN] = "switch-in",
	[PROTO_RECORD_CGROUP] = "cgroup",
};

const char *const proto_modes[PROTO_MODES] = {
	[PROTO_MODE_USER] = "user",
	[PROTO_MODE_KERNEL] = "kernel",
	[PROTO_MODE_HYPERVISOR] = "hypervisor",
	[PROTO_MODE_GUEST] = "guest",
};

const char *const proto_details[PROTO_DETAILS] = {
	[PROTO_DETAIL_FLAGS] = "flags",
	[PROTO_DETAIL_LATENCY] = "latency",
	[PROTO_DETAIL_MISS_LATENCY] = "miss_latency",
	[PROTO_DETAIL_DATA_ADDRESS] = "data_address",
	[PROTO_DETAIL_BRANCH_TARGET] = "branch_target",
};
