/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/* What the files of the Linux glue share.  Errors here are negative. */

#ifndef PMCD_KMOD_LINUX_GLUE_H
#define PMCD_KMOD_LINUX_GLUE_H

#define pr_fmt(format) "pmcd: " format

#include <linux/kernel.h>
#include <linux/sched.h>

#include "../os.h"
#include "compat.h"

int pmk_device_init(void);
void pmk_device_exit(void);

/* Waits for the last pmk_os_wake() to finish. */
void pmk_device_quiesce(void);

/* Fills in the current task's ids, in the opener's namespace.  At any level. */
void pmk_device_identify(struct pmk_frame *);

/* Describes what an NMI interrupted, except for the ids. */
struct pmk_frame pmk_frame_of(struct pt_regs *);

/*
 * Probes are slow to set and to remove, so these wait for the first open.  They
 * do nothing at later ones.  Where a probe cannot be had they do without it.
 */
void pmk_profiler_init(void);
void pmk_profiler_exit(void);
void pmk_shutdown_init(void);
void pmk_shutdown_exit(void);
bool pmk_going_down(void);

int pmk_tasks_init(void);
void pmk_tasks_exit(void);

#endif
