# The targets that may install packages.  Each builds in a second make, since
# this one asked pkg-config for its flags before the packages were there.

JOBS!=		getconf _NPROCESSORS_ONLN 2>/dev/null || getconf NPROCESSORS_ONLN
SUBMAKE=	${MAKE} -s -j${JOBS}

demo:
	@sh mk/packages.sh build
	@echo "Building pmcd."
	@${SUBMAKE} all
	@sh mk/demo.sh

check:
	@sh mk/packages.sh ${PACKAGES_${SUITE}}
	@echo "Building pmcd and its tests."
	@${SUBMAKE} test-programs
	@${MAKE} -s run-tests

check-sanitize:
	@sh mk/packages.sh build test
	@sh mk/sanitize.sh ${MAKE} ${JOBS} test-programs run-tests

SOAK_SECONDS?=	600

soak:
	@sh mk/packages.sh build test
	@SOAK_SECONDS=${SOAK_SECONDS} \
	    sh mk/sanitize.sh ${MAKE} ${JOBS} soak-programs run-soak
	@${SUBMAKE} bench-fairness

soak-programs: products tests/inject/inject.so tests/programs/workload \
    tests/sim/pmcd-sim

run-soak:
	@/usr/bin/python3 -m pytest -q -s -rs -p no:cacheprovider \
	    tests/e2e/faults/test_soak.py

include tests/fuzz/Makefile.inc
FUZZ_SECONDS?=	600

check-fuzz:
	@${MAKE} -s fuzz FUZZ_SECONDS=0

fuzz:
	@sh mk/packages.sh build fuzz
	@sh mk/fuzz.sh ${MAKE} ${JOBS} ${FUZZ_SECONDS} ${FUZZERS}

check-freebsd:
	@sh mk/packages.sh build freebsd
	@sh mk/freebsd/check.sh ${MAKE} ${JOBS}

lint:
	@sh mk/packages.sh build test fuzz lint arm64
	@sh mk/lint.sh ${JOBS}

# SRCS is exactly the files that are compiled with these flags.
tidy:
	@printf '%s\n' ${SRCS} | xargs -P ${JOBS} -I FILE \
	    clang-tidy --quiet FILE -- ${BASE_CPPFLAGS} ${BASE_CFLAGS} \
	    ${TIDY_FLAGS} -fno-caret-diagnostics

LAYERED_OBJS=	pmcd/main.o ${DAEMON_SRCS:.c=.o} ${PMCCTL_SRCS:.c=.o}

layers: ${LAYERED_OBJS}
	@/usr/bin/python3 mk/layers.py ${LAYERED_OBJS}

# Plain "make" installs nothing; it says what is missing.
prerequisites:
	@${COMPILE} -fsyntax-only -x c mk/prerequisites.h || \
	    { sh mk/packages.sh -n build; exit 1; }

.PHONY: check-fuzz fuzz
.PHONY: demo check check-freebsd check-sanitize lint tidy prerequisites
.PHONY: layers
.PHONY: soak soak-programs run-soak
