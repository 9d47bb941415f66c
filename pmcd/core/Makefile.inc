DAEMON_SRCS+=	pmcd/core/cgroup_labels.c \
		pmcd/core/cgroup_pattern.c \
		pmcd/core/count.c \
		pmcd/core/counter_names.c \
		pmcd/core/coverage.c \
		pmcd/core/cpus.c \
		pmcd/core/estimate.c \
		pmcd/core/event_group.c \
		pmcd/core/event_list.c \
		pmcd/core/join.c \
		pmcd/core/packing.c \
		pmcd/core/place.c \
		pmcd/core/random.c \
		pmcd/core/remainder.c \
		pmcd/core/sampler.c \
		pmcd/core/scale.c \
		pmcd/core/schedule.c \
		pmcd/core/session.c \
		pmcd/core/source.c \
		pmcd/core/target.c
