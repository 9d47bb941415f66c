# The daemon's sources that are Linux's alone.
DAEMON_SRCS+=	pmcd/os/linux/census.c \
		pmcd/os/linux/cgroup.c \
		pmcd/os/linux/cgroup_find.c \
		pmcd/os/linux/closer.c \
		pmcd/os/linux/loans.c \
		pmcd/os/linux/machine.c \
		pmcd/os/linux/memory.c \
		pmcd/os/linux/namespace.c \
		pmcd/os/linux/native.c \
		pmcd/os/linux/peer.c \
		pmcd/os/linux/perf_call.c \
		pmcd/os/linux/perf_ring.c \
		pmcd/os/linux/privilege.c \
		pmcd/os/linux/process.c \
		pmcd/os/linux/procfs.c \
		pmcd/os/linux/sideband.c \
		pmcd/os/linux/watch.c

DAEMON_SRCS+=	pmcd/source/perf.c \
		pmcd/source/perf_grant.c \
		pmcd/source/perf_group.c \
		pmcd/source/perf_lane.c \
		pmcd/source/perf_outlet.c \
		pmcd/source/perf_pins.c \
		pmcd/source/perf_record.c \
		pmcd/source/perf_tally.c \
		pmcd/source/perf_tracer.c
