DAEMON_SRCS+=	pmcd/source/perf/attacher.c \
		pmcd/source/perf/core_types.c \
		pmcd/source/perf/deferred_close.c \
		pmcd/source/perf/evidence.c \
		pmcd/source/perf/fd_group.c \
		pmcd/source/perf/grant.c \
		pmcd/source/perf/instance.c \
		pmcd/source/perf/orphan.c \
		pmcd/source/perf/paced_close.c \
		pmcd/source/perf/pack.c \
		pmcd/source/perf/packer.c \
		pmcd/source/perf/pinned.c \
		pmcd/source/perf/proof.c \
		pmcd/source/perf/record.c \
		pmcd/source/perf/repack.c \
		pmcd/source/perf/ring.c \
		pmcd/source/perf/rotation.c \
		pmcd/source/perf/sampling.c \
		pmcd/source/perf/search.c \
		pmcd/source/perf/sideband.c \
		pmcd/source/perf/source.c \
		pmcd/source/perf/starvation.c \
		pmcd/source/perf/totals.c \
		pmcd/source/perf/tracer.c \
		pmcd/source/perf/tracker.c
