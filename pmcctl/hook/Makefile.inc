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

# Only FreeBSD needs it, and installs it.  It is built for the tests elsewhere.
EMPTY_HOOKS=	libpmcd-trace.so.0
pmcctl/${EMPTY_HOOKS}: pmcctl/hook/empty_hooks.c
	${COMPILE} ${BASE_LDFLAGS} ${LDFLAGS} -fno-sanitize=all -shared \
	    -Wl,-soname,${EMPTY_HOOKS} -o $@ pmcctl/hook/empty_hooks.c

install-empty-hooks: pmcctl/${EMPTY_HOOKS}
	install -d "${DESTDIR}${LIBDIR}"
	install -m 644 pmcctl/${EMPTY_HOOKS} "${DESTDIR}${LIBDIR}"
	ln -sf ${EMPTY_HOOKS} "${DESTDIR}${LIBDIR}/libpmcd-trace.so"

SRCS+=		${HOOK_SRCS} pmcctl/hook/empty_hooks.c
PRODUCTS+=	pmcctl/pmcd-probe.so pmcctl/${EMPTY_HOOKS}
INSTALL_TARGETS+=	install-hook
