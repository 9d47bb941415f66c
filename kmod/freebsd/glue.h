/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/* What the files of the FreeBSD glue share. */

#ifndef PMCD_KMOD_FREEBSD_GLUE_H
#define PMCD_KMOD_FREEBSD_GLUE_H

#include "../os.h"

/* The kernel's headers build on one another, in this order. */
/* clang-format off */
#include <sys/kernel.h>
#include <sys/lock.h>
#include <sys/malloc.h>
#include <sys/mutex.h>
#include <sys/proc.h>
#include <sys/sx.h>
/* clang-format on */

MALLOC_DECLARE(M_PMCD);

/* Brings up every CPU, and takes the performance interrupt. */
int pmk_machine_init(void);
void pmk_machine_exit(void);

/*
 * Within an NMI, pmk_os_now() must have been told so.  It is then accurate only
 * from the start to the stop, which may sleep.
 */
int pmk_clock_init(void);
void pmk_clock_start(void);
void pmk_clock_stop(void);
void pmk_clock_note_nmi(bool inside);

struct pmk_frame pmk_frame_of(struct trapframe *);

/* pmk_os_wake() works from the first of these to the second. */
int pmk_waker_init(void);
void pmk_waker_exit(void);

/* Removal is EBUSY while the device or a view is open. */
int pmk_device_init(void);
int pmk_device_exit(void);
bool pmk_views_open(void);

/* Takes a reference to a ring's object.  It must not run beside pmk_ioctl(). */
struct vm_object *pmk_ring_object(const void *memory);

/* Frees what pmk_os_free_atomic() could not. */
void pmk_memory_sweep(void);

/* Takes hwpmc's hook in the scheduler.  EBUSY if hwpmc has it. */
int pmk_tasks_init(void);
void pmk_tasks_exit(void);

#endif
