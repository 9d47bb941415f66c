DAEMON_SRCS+=	pmcd/base/config.c \
		pmcd/base/config_file.c \
		pmcd/base/fault.c \
		pmcd/base/line.c \
		pmcd/base/log.c \
		pmcd/base/thread.c
