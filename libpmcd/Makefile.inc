LIBPMCD_SRCS=	libpmcd/call.c \
		libpmcd/connection.c \
		libpmcd/copies.c \
		libpmcd/count.c \
		libpmcd/error.c \
		libpmcd/implicit_conn.c \
		libpmcd/io.c \
		libpmcd/json.c \
		libpmcd/message.c \
		libpmcd/os_${OS_DIR}.c \
		libpmcd/reading.c \
		libpmcd/records.c \
		libpmcd/region.c \
		libpmcd/region_shm.c \
		libpmcd/region_tree.c \
		libpmcd/scan.c \
		libpmcd/self.c \
		libpmcd/self_read.c \
		libpmcd/session.c \
		libpmcd/snapshot.c \
		libpmcd/spec.c \
		libpmcd/stream.c
LIBPMCD_OBJS=	${LIBPMCD_SRCS:.c=.o} ${PROTO_OBJS}
LIBPMCD_LIBS=	-ljansson -lm -pthread
LIBPMCD_SONAME=	libpmcd.so.0

PKGCONFIGDIR?=	${LIBDIR}/pkgconfig
EXAMPLESDIR?=	${DATADIR}/examples/pmcd

libpmcd/libpmcd.a: ${LIBPMCD_OBJS}
	rm -f $@
	${AR} rcs $@ ${LIBPMCD_OBJS}

# It is never unloaded, as a thread that used regions calls it when it ends.
libpmcd/${LIBPMCD_SONAME}: ${LIBPMCD_OBJS} libpmcd/libpmcd.map
	${LINK_SHARED} -Wl,-soname,${LIBPMCD_SONAME} -Wl,-z,nodelete \
	    -Wl,--version-script,libpmcd/libpmcd.map -o $@ \
	    ${LIBPMCD_OBJS} ${LIBPMCD_LIBS}

libpmcd/libpmcd.so: libpmcd/${LIBPMCD_SONAME}
	ln -sf ${LIBPMCD_SONAME} $@

libpmcd/example: libpmcd/example.o libpmcd/libpmcd.a
	${LINK} -o $@ libpmcd/example.o libpmcd/libpmcd.a ${LIBPMCD_LIBS}

libpmcd/example_regions: libpmcd/example_regions.o libpmcd/libpmcd.a
	${LINK} -o $@ libpmcd/example_regions.o libpmcd/libpmcd.a \
	    ${LIBPMCD_LIBS}

# libpmcd.pc is written here, as PREFIX may differ from the build's.
install-libpmcd: libpmcd/libpmcd.a libpmcd/${LIBPMCD_SONAME}
	install -d "${DESTDIR}${INCLUDEDIR}" "${DESTDIR}${LIBDIR}" \
	    "${DESTDIR}${PKGCONFIGDIR}" "${DESTDIR}${MANDIR}/man3" \
	    "${DESTDIR}${EXAMPLESDIR}"
	install -m 644 libpmcd/pmcd.h "${DESTDIR}${INCLUDEDIR}"
	install -m 644 libpmcd/libpmcd.a libpmcd/${LIBPMCD_SONAME} \
	    "${DESTDIR}${LIBDIR}"
	ln -sf ${LIBPMCD_SONAME} "${DESTDIR}${LIBDIR}/libpmcd.so"
	sed -e 's|@PREFIX@|${PREFIX}|' -e 's|@LIBDIR@|${LIBDIR}|' \
	    -e 's|@INCLUDEDIR@|${INCLUDEDIR}|' -e 's|@VERSION@|${VERSION}|' \
	    libpmcd/libpmcd.pc.in >"${DESTDIR}${PKGCONFIGDIR}/libpmcd.pc"
	chmod 644 "${DESTDIR}${PKGCONFIGDIR}/libpmcd.pc"
	install -m 644 libpmcd/pmcd.3 "${DESTDIR}${MANDIR}/man3"
	ln -sf pmcd.3 "${DESTDIR}${MANDIR}/man3/libpmcd.3"
	install -m 644 libpmcd/example.c libpmcd/example_regions.c \
	    "${DESTDIR}${EXAMPLESDIR}"

SRCS+=		${LIBPMCD_SRCS} libpmcd/example.c libpmcd/example_regions.c
PRODUCTS+=	libpmcd/libpmcd.a libpmcd/${LIBPMCD_SONAME} libpmcd/libpmcd.so \
		libpmcd/example libpmcd/example_regions
UNIT_ARCHIVES+=	libpmcd/libpmcd.a
INSTALL_TARGETS+=	install-libpmcd

tests/programs/libuser: tests/programs/libuser.o libpmcd/libpmcd.a
	${LINK} -o $@ tests/programs/libuser.o libpmcd/libpmcd.a ${LIBPMCD_LIBS}

SRCS+=		tests/programs/libuser.c
TEST_PROGRAMS+=	tests/programs/libuser

tests/programs/inside: tests/programs/inside.o libpmcd/libpmcd.a
	${LINK} -o $@ tests/programs/inside.o libpmcd/libpmcd.a ${LIBPMCD_LIBS}

SRCS+=		tests/programs/inside.c
TEST_PROGRAMS+=	tests/programs/inside

tests/programs/poller: tests/programs/poller.o libpmcd/libpmcd.a
	${LINK} -o $@ tests/programs/poller.o libpmcd/libpmcd.a ${LIBPMCD_LIBS}

SRCS+=		tests/programs/poller.c
TEST_PROGRAMS+=	tests/programs/poller

tests/programs/copier: tests/programs/copier.o libpmcd/libpmcd.a
	${LINK} -o $@ tests/programs/copier.o libpmcd/libpmcd.a ${LIBPMCD_LIBS}

SRCS+=		tests/programs/copier.c
TEST_PROGRAMS+=	tests/programs/copier
