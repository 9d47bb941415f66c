# usage.c is portable, and is built everywhere so that its unit tests run.
DAEMON_SRCS+=	pmcd/source/backend.c \
		pmcd/source/counter_map.c \
		pmcd/source/rusage/usage.c

include pmcd/source/kmod/Makefile.inc
include pmcd/source/${NATIVE_SOURCE}/Makefile.inc
