DAEMON_SRCS+=	pmcd/events/arm64/catalogue.c \
		pmcd/events/arm64/core_events.c \
		pmcd/events/arm64/pmu_info.c
