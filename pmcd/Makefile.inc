DAEMON_SRCS=	pmcd/daemon.c \
		pmcd/notify.c \
		pmcd/serve.c
DAEMON_LIBS=	-levent_core -ljansson -lm -pthread ${OS_LIBS}

include pmcd/method/Makefile.inc
include pmcd/session/Makefile.inc
include pmcd/rpc/Makefile.inc
include pmcd/access/Makefile.inc
include pmcd/source/Makefile.inc
include pmcd/metrics/Makefile.inc
include pmcd/events/Makefile.inc
include pmcd/${ARCH}/Makefile.inc
include pmcd/os/Makefile.inc
include pmcd/core/Makefile.inc
include pmcd/base/Makefile.inc

# All but main(), so that the tests link the code that ships.  The members
# are appended, not replaced, since files in different folders share names.
pmcd/daemon.a: ${DAEMON_SRCS:.c=.o} ${PROTO_OBJS}
	rm -f $@
	${AR} qcs $@ ${DAEMON_SRCS:.c=.o} ${PROTO_OBJS}

pmcd/pmcd: pmcd/main.o pmcd/daemon.a
	${LINK} -o $@ pmcd/main.o pmcd/daemon.a ${DAEMON_LIBS}

install-pmcd: pmcd/pmcd
	install -d ${DESTDIR}${SBINDIR} ${DESTDIR}${SYSCONFDIR} \
	    ${DESTDIR}${MANDIR}/man5 ${DESTDIR}${MANDIR}/man8
	install -m 755 pmcd/pmcd ${DESTDIR}${SBINDIR}
	install -m 644 pmcd/pmcd.conf.sample ${DESTDIR}${SYSCONFDIR}
	install -m 644 pmcd/pmcd.conf.5 ${DESTDIR}${MANDIR}/man5
	install -m 644 pmcd/pmcd.8 ${DESTDIR}${MANDIR}/man8

SRCS+=		${DAEMON_SRCS} pmcd/main.c
PRODUCTS+=	pmcd/pmcd
CLEANFILES+=	pmcd/daemon.a
INSTALL_TARGETS+=	install-pmcd
