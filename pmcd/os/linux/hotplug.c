/* SPDX-License-Identifier: BSD-2-Clause */

/* Learns of CPU hotplug from Linux's uevents and from sysfs. */

#include <sys/socket.h>
#include <sys/stat.h>

#include <linux/filter.h>
#include <linux/netlink.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/hotplug.h"
#include "proto/value.h"

#define ONLINE "online@/devices/system/cpu/cpu"
#define KERNEL_GROUP 1

/* The filter passes only messages that start with "onli". */
int
hotplug_open(void)
{
	static struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0x6f6e6c69, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	struct sock_fprog filter = { nitems(code), code };
	struct sockaddr_nl address = { .nl_family = AF_NETLINK,
		.nl_groups = KERNEL_GROUP };
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC,
	    NETLINK_KOBJECT_UEVENT);

	if (fd == -1 ||
	    (setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter,
		 sizeof(filter)) == 0 &&
		bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0))
		return (fd);
	close(fd);
	return (-1);
}

void
hotplug_read(int fd, struct cpus *cpus)
{
	char text[128];
	ssize_t len;

	for (int n = 0;
	     n < CPUS_MAX && (len = recv(fd, text, sizeof(text) - 1, 0)) > 0;
	     n++) {
		unsigned long cpu;

		text[len] = '\0';
		if (strncmp(text, ONLINE, strlen(ONLINE)) == 0 &&
		    (cpu = strtoul(text + strlen(ONLINE), NULL, 10)) < CPUS_MAX)
			cpus_add(cpus, (int)cpu);
	}
}

/* The kernel removes this folder at each offlining, and makes a new one. */
uint64_t
hotplug_life(int cpu)
{
	char path[64];
	struct stat st;

	snprintf(
	    path, sizeof(path), "/sys/devices/system/cpu/cpu%d/topology", cpu);
	return (stat(path, &st) == 0 ? st.st_ino : 0);
}
