DAEMON_SRCS+=	pmcd/arm64/arch.c \
		pmcd/arm64/detect.c \
		pmcd/arm64/parts.c
