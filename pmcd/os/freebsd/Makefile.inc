# The daemon's sources that are FreeBSD's alone.
DAEMON_SRCS+=	pmcd/os/freebsd/cgroup.c \
		pmcd/os/freebsd/descriptors.c \
		pmcd/os/freebsd/hotplug.c \
		pmcd/os/freebsd/kinfo.c \
		pmcd/os/freebsd/machine.c \
		pmcd/os/freebsd/memory.c \
		pmcd/os/freebsd/peer.c \
		pmcd/os/freebsd/privilege.c \
		pmcd/os/freebsd/process.c \
		pmcd/os/freebsd/process_scan.c \
		pmcd/os/freebsd/sysfs.c \
		pmcd/os/freebsd/task_cgroup.c
