# The whole suite is for Linux on x86-64.  Elsewhere "make check" runs the
# portable part, which needs no Python.
SUITE!=		[ ${OS}-${ARCH} = Linux-x86 ] && echo WHOLE || echo PORTABLE

# Each tests/unit/NAME.c is a cmocka program, built as tests/unit/NAME.t.
UNIT_SRCS_WHOLE!=	ls tests/unit/*.c
UNIT_SRCS_PORTABLE!=	ls tests/unit/*.c | \
			grep -v -e /event_ -e /metric_file -e /perf -e /x86_
UNIT_SRCS=	${UNIT_SRCS_${SUITE}}
UNIT_TESTS=	${UNIT_SRCS:.c=.t}
UNIT_ARCHIVES+=	pmcd/daemon.a

.SUFFIXES: .o .t
.o.t:
	${LINK} -o $@ $< ${UNIT_ARCHIVES} ${DAEMON_LIBS} -lcmocka -pthread
.SECONDARY: ${UNIT_SRCS:.c=.o}

# What "make check" gives to pytest, and the sets that it has mk/packages.sh
# install first.  A new suite adds to both.
PYTEST_DIRS+=	tests/e2e
CHECK_PACKAGES+=	build test

include tests/programs/Makefile.inc
include tests/inject/Makefile.inc
include tests/sim/Makefile.inc
include tests/guest/Makefile.inc
include tests/bench/Makefile.inc

# The simulation of pmcctl bench runs that command's own statistics.
BENCH_GATE_OBJS=	pmcctl/base/hash_table.o pmcctl/base/options.o \
		pmcctl/base/stats.o pmcctl/base/util.o pmcctl/bench/estimate.o \
		pmcctl/bench/judge.o pmcctl/bench/results.o
tests/unit/bench_gate.t: tests/unit/bench_gate.o ${BENCH_GATE_OBJS}
	${LINK} -o $@ tests/unit/bench_gate.o ${BENCH_GATE_OBJS} \
	    pmcd/daemon.a ${DAEMON_LIBS} -lcmocka -lm

# After the includes, which add archives.
${UNIT_TESTS}: ${UNIT_ARCHIVES}

PROGRAMS_WHOLE=		${TEST_PROGRAMS}
PYTEST_WHOLE=		${PYTEST_DIRS}
PACKAGES_WHOLE=		${CHECK_PACKAGES}
PACKAGES_PORTABLE=	build unit

test-programs: products ${UNIT_TESTS} ${SMOKE_PROGRAMS} ${PROGRAMS_${SUITE}}

run-tests: test-programs
	@sh mk/check.sh ${UNIT_TESTS} tests/smoke.sh ${PYTEST_${SUITE}}

SRCS+=		${UNIT_SRCS}
CLEANFILES+=	${UNIT_TESTS} ${SMOKE_PROGRAMS} ${TEST_PROGRAMS}
.PHONY: test-programs run-tests
