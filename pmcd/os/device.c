/* SPDX-License-Identifier: BSD-2-Clause */

/* Makes the system calls on the module's device, /dev/pmcd. */

#include <sys/ioctl.h>
#include <sys/mman.h>

#include <fcntl.h>
#include <stddef.h>
#include <unistd.h>

#include "os/device.h"

int
device_open(void)
{
	return (open("/dev/pmcd", O_RDWR | O_CLOEXEC));
}

void
device_close(int fd)
{
	close(fd);
}

int
device_ioctl(int fd, unsigned long request, void *arg)
{
	return (ioctl(fd, request, arg));
}

void *
device_map(int fd, size_t size, off_t offset)
{
	void *map =
	    mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);

	return (map == MAP_FAILED ? NULL : map);
}

void
device_unmap(void *map, size_t size)
{
	munmap(map, size);
}
