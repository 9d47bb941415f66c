# Each tests/fuzz/NAME.c is a libFuzzer target, which mk/fuzz.sh builds as
# NAME.fuzz in an instrumented copy of the tree.
FUZZ_SRCS!=	ls tests/fuzz/*.c
FUZZ_SUPPORT!=	ls tests/fuzz/support/*.c
FUZZ_DIR=	tests/fuzz/support

FUZZ_PARSER=	${FUZZ_DIR}/events.o ${FUZZ_DIR}/log.o pmcd/daemon.a
FUZZ_DAEMON=	${FUZZ_DIR}/daemon.o ${FUZZ_DIR}/json.o ${FUZZ_DIR}/kernel.o \
		tests/sim/seam.o ${FUZZ_PARSER} ${SIM_ARCHIVES}
FUZZ_PMCCTL=	${FUZZ_DIR}/pmcctl.o ${FUZZ_DIR}/report.o tests/fuzz/pmcctl.a \
		libpmcd/libpmcd.a

# What each is linked with.
WITH_config.fuzz=	${FUZZ_PARSER}
WITH_cpus.fuzz=		${FUZZ_PARSER}
WITH_event.fuzz=	${FUZZ_PARSER}
WITH_event_file.fuzz=	${FUZZ_DIR}/json.o ${FUZZ_PARSER}
WITH_ioctl.fuzz=	${FUZZ_DIR}/module.o ${SIM_ARCHIVES} ${PROTO_OBJS}
WITH_json.fuzz=		${PROTO_OBJS}
WITH_metric_file.fuzz=	${FUZZ_PARSER}
WITH_profile.fuzz=	${FUZZ_DIR}/records.o ${FUZZ_PMCCTL}
WITH_program.fuzz=	${FUZZ_PMCCTL}
WITH_reply.fuzz=	${FUZZ_DIR}/json.o ${FUZZ_PMCCTL}
WITH_request.fuzz=	${FUZZ_DAEMON}
WITH_scrape.fuzz=	${FUZZ_DIR}/json.o ${FUZZ_PMCCTL}
WITH_state.fuzz=	${FUZZ_DAEMON}
WITH_trace.fuzz=	${FUZZ_DIR}/records.o ${FUZZ_PMCCTL}
WITH_unwind.fuzz=	${FUZZ_PMCCTL}

tests/fuzz/pmcctl.a: ${PMCCTL_SRCS:.c=.o}
	rm -f $@
	${AR} qcs $@ ${PMCCTL_SRCS:.c=.o}

# The linker is told of each function that a file replaces with WRAP().
.SUFFIXES: .o .fuzz
.o.fuzz:
	${LINK} -fsanitize=fuzzer -o $@ $< ${FUZZ_DIR}/fuzz.o ${WITH_${@F}} \
	    $$(nm $< ${WITH_${@F}} | sed -n 's/.* __wrap_/-Wl,--wrap=/p') \
	    ${DAEMON_LIBS} ${PMCCTL_LIBS}
${FUZZ_SRCS:.c=.fuzz}: ${FUZZ_SUPPORT:.c=.o} ${FUZZ_DAEMON} ${FUZZ_PMCCTL}
.SECONDARY: ${FUZZ_SRCS:.c=.o}

SRCS+=		${FUZZ_SRCS} ${FUZZ_SUPPORT}
CLEANFILES+=	${FUZZ_SRCS:.c=.fuzz} tests/fuzz/pmcctl.a
