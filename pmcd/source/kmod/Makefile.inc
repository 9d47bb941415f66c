KMOD_SOURCE_x86=	pmcd/source/kmod/abilities.c \
		pmcd/source/kmod/bindings.c \
		pmcd/source/kmod/collect.c \
		pmcd/source/kmod/commit.c \
		pmcd/source/kmod/contexts.c \
		pmcd/source/kmod/device.c \
		pmcd/source/kmod/fit.c \
		pmcd/source/kmod/sampling.c \
		pmcd/source/kmod/slots.c \
		pmcd/source/kmod/source.c \
		pmcd/source/kmod/tables.c \
		pmcd/source/kmod/totals.c \
		pmcd/source/kmod/uncore.c
KMOD_SOURCE_arm64=	pmcd/source/kmod/absent.c

DAEMON_SRCS+=	${KMOD_SOURCE_${ARCH}}
