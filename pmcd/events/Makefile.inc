DAEMON_SRCS+=	pmcd/events/breakpoint.c \
		pmcd/events/builtin.c \
		pmcd/events/catalogue.c \
		pmcd/events/core.c \
		pmcd/events/event.c \
		pmcd/events/eventfile.c \
		pmcd/events/format.c \
		pmcd/events/generic.c \
		pmcd/events/ibs.c \
		pmcd/events/libpfm.c \
		pmcd/events/string_list.c \
		pmcd/events/p6.c \
		pmcd/events/perfmon.c \
		pmcd/events/period.c \
		pmcd/events/pfm.c \
		pmcd/events/x86/preview.c \
		pmcd/events/pmu.c \
		pmcd/events/query.c \
		pmcd/events/roster.c \
		pmcd/events/search.c \
		pmcd/events/select.c \
		pmcd/events/software.c \
		pmcd/events/syntax.c \
		pmcd/events/tracepoint.c \
		pmcd/events/tree.c

install-events:
	install -d "${DESTDIR}${MANDIR}/man7"
	install -m 644 pmcd/events/pmcd-events.7 "${DESTDIR}${MANDIR}/man7"

INSTALL_TARGETS+=	install-events
