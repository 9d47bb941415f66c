/* SPDX-License-Identifier: BSD-2-Clause */

/* What each operating system does in its own way. */

#ifndef LIBPMCD_OS_H
#define LIBPMCD_OS_H

#include "pmcd.h"
#include "proto/region_shm.h"

/* Returns the calling thread's id, for use as a session's target. */
pid_t libpmcd_os_thread(void);

/* Returns the user at the other end of a socket, or -1. */
uid_t libpmcd_os_peer(int fd);

/* Maps the page that lets rdpmc read a perf event, or returns NULL. */
const void *libpmcd_os_map(int fd);
void libpmcd_os_unmap(const void *page);

/*
 * Updates an earlier total, or zeros, for an event of the calling thread; or
 * returns false if it is off its counter just now.  Where the kernel does not
 * publish its clock, the two times are those of the last switch; their
 * difference is right all the same.
 */
bool libpmcd_os_rdpmc(const void *page, struct pmcd_total *);

/* Maps the region table of the nearest ancestor with one, or returns NULL. */
struct region_shm *libpmcd_os_find_region_shm(void);

#endif
