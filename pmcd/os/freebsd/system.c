/* SPDX-License-Identifier: BSD-2-Clause */

/* Describes FreeBSD. */

#include "os/system.h"

const struct os_system os_system = {
	.name = "FreeBSD",
	.add_group = "pw groupadd",
	.join_group = "pw groupmod",
	.join_group_user = "-m USER",
	.free_shared_memory = "free some of what \"posixshmcontrol ls\" lists",
	.module_needs = "a securelevel of 0 or less, outside any jail",
};
