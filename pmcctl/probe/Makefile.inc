PROBE_SRCS=	pmcctl/probe/attach.c \
		pmcctl/probe/counters.c \
		pmcctl/probe/hooks.c \
		pmcctl/probe/os_${OS_DIR}.c \
		pmcctl/probe/ranges.c

# It is loaded into other people's programs, so it is compiled afresh with no
# sanitizer, and keeps its copy of libpmcd to itself.
pmcctl/pmcd-probe.so: ${PROBE_SRCS} pmcctl/probe/arena.h pmcctl/probe/probe.h \
    pmcctl/probe/probe.map libpmcd/libpmcd.a
	${COMPILE} ${BASE_LDFLAGS} ${LDFLAGS} -fno-sanitize=all -shared \
	    -ffunction-sections -Wl,--gc-sections \
	    -Wl,--version-script,pmcctl/probe/probe.map -o $@ ${PROBE_SRCS} \
	    ${LIBPMCD_OBJS:.o=.c} ${LIBPMCD_LIBS} -ldl ${OS_LIBS}

install-probe: pmcctl/pmcd-probe.so
	install -d "${DESTDIR}${LIBDIR}/pmcd"
	install -m 644 pmcctl/pmcd-probe.so "${DESTDIR}${LIBDIR}/pmcd"

SRCS+=		${PROBE_SRCS}
PRODUCTS+=	pmcctl/pmcd-probe.so
INSTALL_TARGETS+=	install-probe
