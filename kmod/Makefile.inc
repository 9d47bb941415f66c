# The module's core as a library, for the tests that run it in a process.
KMOD_SRCS!=	ls kmod/core/*.c

kmod/core.a: ${KMOD_SRCS:.c=.o}
	rm -f $@
	${AR} rcs $@ ${KMOD_SRCS:.c=.o}

# The kernel builds in a copy, as its objects have the same names as those.
KERNEL!=	uname -r
KDIR?=		/lib/modules/${KERNEL}/build

kmod: kmod-${OS_DIR}

kmod-linux:
	@test ${ARCH} = x86 || { echo "the module is only for x86-64;" \
	    "pmcd counts through perf here" >&2; exit 1; }
	@test -f "${KDIR}/Makefile" || { \
	    echo "no kernel headers in ${KDIR}: install" \
		"linux-headers-${KERNEL}, or set KDIR" >&2; exit 1; }
	mkdir -p build/kmod
	(cd kmod && tar cf - Kbuild *.h core/*.[ch] linux/*.[ch] | \
	    tar xf - -C ../build/kmod)
	MAKEFLAGS= make -C "${KDIR}" M="$$PWD/build/kmod" \
	    CONFIG_DEBUG_INFO_BTF_MODULES= modules
	cp build/kmod/pmcd.ko kmod/pmcd.ko

SYSDIR?=	/usr/src/sys

kmod-freebsd:
	@test -f "${SYSDIR}/conf/kmod.mk" || { \
	    echo "no kernel sources in ${SYSDIR}: unpack src.txz of this" \
		"release (freebsd-version -k) in /, or set SYSDIR" >&2; exit 1; }
	mkdir -p build/kmod
	(cd kmod && tar cf - Makefile *.h core/*.[ch] freebsd/*.[ch] | \
	    tar xf - -C ../build/kmod)
	MAKEFLAGS= make -C build/kmod SYSDIR="${SYSDIR}"
	cp build/kmod/pmcd.ko kmod/pmcd.ko

install-kmod-manual:
	install -d ${DESTDIR}${MANDIR}/man4
	install -m 644 kmod/pmcd.4 ${DESTDIR}${MANDIR}/man4

SRCS+=		${KMOD_SRCS}
CLEANFILES+=	kmod/core.a kmod/pmcd.ko
INSTALL_TARGETS+=	install-kmod-manual
.PHONY: kmod kmod-linux kmod-freebsd
