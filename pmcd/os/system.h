/* SPDX-License-Identifier: BSD-2-Clause */

/* What the operating system has, and its words for what root must do. */

#ifndef PMCD_OS_SYSTEM_H
#define PMCD_OS_SYSTEM_H

#include <stdbool.h>

extern const struct os_system {
	const char *name;
	bool has_perf;

	/* Whether it counts the page faults of user and kernel mode apart. */
	bool splits_software_events;

	/* The group's name follows each of the first two. */
	const char *add_group, *join_group, *join_group_user;

	const char *free_shared_memory;
	const char *module_needs; /* for root to be allowed to open it */
} os_system;

#endif
