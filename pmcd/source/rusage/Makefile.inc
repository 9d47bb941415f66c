DAEMON_SRCS+=	pmcd/source/rusage/attacher.c \
		pmcd/source/rusage/native.c \
		pmcd/source/rusage/sideband.c \
		pmcd/source/rusage/tracker.c
