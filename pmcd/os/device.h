/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The module's device, which the simulator replaces.  Failure is -1 or NULL,
 * with errno.
 */

#ifndef PMCD_OS_DEVICE_H
#define PMCD_OS_DEVICE_H

#include <sys/types.h>

/* The descriptor polls readable when the module has something to report. */
int device_open(void);
void device_close(int fd);
int device_ioctl(int fd, unsigned long request, void *);
void *device_map(int fd, size_t, off_t);
void device_unmap(void *, size_t);

#endif
