# The daemon's sources that are FreeBSD's alone.
DAEMON_SRCS+=	pmcd/os/freebsd/census.c \
		pmcd/os/freebsd/cgroup.c \
		pmcd/os/freebsd/kinfo.c \
		pmcd/os/freebsd/machine.c \
		pmcd/os/freebsd/memory.c \
		pmcd/os/freebsd/native.c \
		pmcd/os/freebsd/peer.c \
		pmcd/os/freebsd/privilege.c \
		pmcd/os/freebsd/process.c \
		pmcd/os/freebsd/trail.c \
		pmcd/os/freebsd/watch.c
