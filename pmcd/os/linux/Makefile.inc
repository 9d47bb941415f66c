# The daemon's sources that are Linux's alone.
DAEMON_SRCS+=	pmcd/os/linux/cgroup.c \
		pmcd/os/linux/cgroup_namespace.c \
		pmcd/os/linux/cgroup_root.c \
		pmcd/os/linux/cgroup_search.c \
		pmcd/os/linux/descriptors.c \
		pmcd/os/linux/hotplug.c \
		pmcd/os/linux/machine.c \
		pmcd/os/linux/memory.c \
		pmcd/os/linux/namespace.c \
		pmcd/os/linux/peer.c \
		pmcd/os/linux/perf_call.c \
		pmcd/os/linux/privilege.c \
		pmcd/os/linux/process.c \
		pmcd/os/linux/process_scan.c \
		pmcd/os/linux/procfs.c \
		pmcd/os/linux/sysfs.c \
		pmcd/os/linux/task_cgroup.c \
		${LINUX_MACHINE_SRCS}
