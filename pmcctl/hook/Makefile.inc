HOOK_SRCS=	pmcctl/hook/address_ranges.c \
		pmcctl/hook/attach.c \
		pmcctl/hook/entry_exit.c \
		pmcctl/hook/long_calls.c \
		pmcctl/hook/os_${OS_DIR}.c \
		pmcctl/hook/thread_counters.c

# It is loaded into other people's programs, so it is compiled afresh with no
# sanitizer, and keeps its copy of libpmcd to itself.
pmcctl/pmcd-probe.so: ${HOOK_SRCS} pmcctl/hook/arch.h \
    pmcctl/hook/trace_shm.h \
    pmcctl/hook/hook.h pmcctl/hook/exports.map libpmcd/libpmcd.a
	${COMPILE} ${BASE_LDFLAGS} ${LDFLAGS} -fno-sanitize=all -shared \
	    -ffunction-sections -Wl,--gc-sections \
	    -Wl,--version-script,pmcctl/hook/exports.map -o $@ ${HOOK_SRCS} \
	    ${LIBPMCD_OBJS:.o=.c} ${LIBPMCD_LIBS} -ldl ${OS_LIBS}

install-hook: pmcctl/pmcd-probe.so
	install -d "${DESTDIR}${LIBDIR}/pmcd"
	install -m 644 pmcctl/pmcd-probe.so "${DESTDIR}${LIBDIR}/pmcd"

SRCS+=		${HOOK_SRCS}
PRODUCTS+=	pmcctl/pmcd-probe.so
INSTALL_TARGETS+=	install-hook
