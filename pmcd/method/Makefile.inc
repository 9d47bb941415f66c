DAEMON_SRCS+=	pmcd/method/counters.c \
		pmcd/method/events.c \
		pmcd/method/focus.c \
		pmcd/method/info.c \
		pmcd/method/pmu.c \
		pmcd/method/pmu_${ARCH}.c \
		pmcd/method/read.c \
		pmcd/method/sampling.c \
		pmcd/method/self.c \
		pmcd/method/session.c \
		pmcd/method/session_list.c \
		pmcd/method/table.c \
		pmcd/method/trace.c
