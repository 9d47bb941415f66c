DAEMON_SRCS+=	pmcd/os/device.c \
		pmcd/os/${OS_DIR}/system.c

include pmcd/os/${OS_DIR}/Makefile.inc
