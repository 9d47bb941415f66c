DAEMON_SRCS+=	pmcd/events/breakpoint.c \
		pmcd/events/core_types.c \
		pmcd/events/data_file.c \
		pmcd/events/event.c \
		pmcd/events/filter.c \
		pmcd/events/generic_names.c \
		pmcd/events/libpfm_load.c \
		pmcd/events/modifiers.c \
		pmcd/events/period.c \
		pmcd/events/resolver.c \
		pmcd/events/search.c \
		pmcd/events/software.c \
		pmcd/events/string_list.c \
		pmcd/events/syntax.c \
		pmcd/events/sysfs.c \
		pmcd/events/sysfs_cache.c \
		pmcd/events/sysfs_format.c \
		pmcd/events/sysfs_pmu.c \
		pmcd/events/tracepoint.c \
		pmcd/events/vendor/check.c \
		pmcd/events/vendor/entry.c \
		pmcd/events/vendor/event_file.c \
		pmcd/events/vendor/files.c \
		pmcd/events/vendor/maps.c \
		pmcd/events/vendor/uncore.c \
		pmcd/events/walk.c \
		${PROTO_EVENT_SRCS}

include pmcd/events/${ARCH}/Makefile.inc

install-events:
	install -d "${DESTDIR}${MANDIR}/man7"
	install -m 644 pmcd/events/pmcd-events.7 "${DESTDIR}${MANDIR}/man7"

INSTALL_TARGETS+=	install-events
