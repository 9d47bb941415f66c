# The hook is a library of its own.
PMCCTL_COMMON!=	ls pmcctl/*.c pmcctl/*/*.c | grep -v -e /hook/ -e /os_ \
		-e /arch_
PMCCTL_SRCS=	${PMCCTL_COMMON} pmcctl/base/os_${OS_DIR}.c \
		pmcctl/base/os_cpus_${OS_DIR}.c \
		pmcctl/base/os_files_${OS_DIR}.c ${PROTO_EVENT_SRCS} \
		pmcctl/base/os_tasks_${OS_DIR}.c \
		pmcctl/explain/os_threads_${OS_DIR}.c \
		pmcctl/selftest/arch_${ARCH}.c pmcctl/unwind/arch_${ARCH}.c

PMCCTL_LIBS=	-ldw -lelf -levent_core -levent_extra -liberty -llzma -lm -lz \
		-lzstd

# libpmcd is linked statically, so that pmcctl runs from a checkout.
pmcctl/pmcctl: ${PMCCTL_SRCS:.c=.o} libpmcd/libpmcd.a
	${CC} ${CFLAGS} ${PMCCTL_PIE} ${BASE_LDFLAGS} ${LDFLAGS} -o $@ \
	    ${PMCCTL_SRCS:.c=.o} libpmcd/libpmcd.a ${LIBPMCD_LIBS} \
	    ${PMCCTL_LIBS} ${OS_LIBS}

# The link is in a folder of its own, so that it never hides the real perf.
# In the usual layout it is relative, and so also works below DESTDIR.
PERFDIR?=	${PREFIX}/libexec/pmcd-perf

install-pmcctl: pmcctl/pmcctl
	install -d "${DESTDIR}${BINDIR}" "${DESTDIR}${MANDIR}/man1" \
	    "${DESTDIR}${MANDIR}/man5" "${DESTDIR}${PERFDIR}"
	install -m 755 pmcctl/pmcctl "${DESTDIR}${BINDIR}"
	to="${BINDIR}"; \
	[ "$$to:${PERFDIR}" != "${PREFIX}/bin:${PREFIX}/libexec/pmcd-perf" ] || \
	    to=../../bin; \
	ln -sf "$$to/pmcctl" "${DESTDIR}${PERFDIR}/perf"
	install -m 644 pmcctl/pmcctl.1 "${DESTDIR}${MANDIR}/man1"
	install -m 644 pmcctl/pmcd.data.5 "${DESTDIR}${MANDIR}/man5"

SRCS+=		${PMCCTL_SRCS}
PRODUCTS+=	pmcctl/pmcctl
INSTALL_TARGETS+=	install-pmcctl

include pmcctl/hook/Makefile.inc
