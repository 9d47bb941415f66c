DAEMON_SRCS+=	pmcd/method/events.c \
		pmcd/method/hardware.c \
		pmcd/method/info.c \
		pmcd/method/listing.c \
		pmcd/method/metrics.c \
		pmcd/method/plan.c \
		pmcd/method/sampling.c \
		pmcd/method/self.c \
		pmcd/method/session.c \
		pmcd/method/table.c \
		pmcd/method/trace.c
