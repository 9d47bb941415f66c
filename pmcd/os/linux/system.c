/* SPDX-License-Identifier: BSD-2-Clause */

/* Describes Linux. */

#include "os/system.h"

const struct os_system os_system = {
	.name = "Linux",
	.has_perf = true,
	.splits_software_events = true,
	.add_group = "groupadd",
	.join_group = "usermod -aG",
	.join_group_user = "USER",
	.free_shared_memory = "make room in /dev/shm",
	.module_needs = "a kernel that is not locked down",
};
