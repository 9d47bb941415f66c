DAEMON_SRCS+=	pmcd/access/access.c \
		pmcd/access/membership.c \
		pmcd/access/quota.c \
		pmcd/access/sample_cgroups.c \
		pmcd/access/sample_filter.c
