PROGRAM_SRCS=	tests/programs/faults.c \
		tests/programs/noperf.c \
		tests/programs/split.c \
		tests/programs/tasks.c \
		tests/programs/workload.c

# Never sanitized: shadow memory would add page faults to the known ones.
${PROGRAM_SRCS:.c=}: ${PROGRAM_SRCS}
	${COMPILE} ${LDFLAGS} -fno-sanitize=all -fno-omit-frame-pointer \
	    -o $@ $@.c ${OS_LIBS} -pthread

SRCS+=		${PROGRAM_SRCS}
TEST_PROGRAMS+=	${PROGRAM_SRCS:.c=}

tests/programs/traced: tests/programs/traced.c
	${COMPILE} ${LDFLAGS} -fno-sanitize=all -finstrument-functions \
	    -o $@ tests/programs/traced.c ${OS_LIBS} -pthread

SRCS+=		tests/programs/traced.c
TEST_PROGRAMS+=	tests/programs/traced

# For smoke.sh.  The second is linked as a traced program must be on FreeBSD.
SMOKE_PROGRAMS=	tests/programs/toucher tests/programs/toucher-traced

tests/programs/toucher: tests/programs/toucher.c
	${COMPILE} ${LDFLAGS} -fno-sanitize=all -o $@ tests/programs/toucher.c

tests/programs/toucher-traced: tests/programs/toucher.c pmcctl/${EMPTY_HOOKS}
	${COMPILE} ${LDFLAGS} -fno-sanitize=all -finstrument-functions -o $@ \
	    tests/programs/toucher.c pmcctl/${EMPTY_HOOKS} \
	    -Wl,-rpath,'$$ORIGIN/../../pmcctl'

SRCS+=		tests/programs/toucher.c

# The tests compile this themselves, in several ways.
SRCS+=		tests/programs/stacks.c

# It makes up the machine's topology, as it does the counts.
tests/programs/formulas: tests/programs/formulas.o pmcd/daemon.a
	${LINK} -Wl,--wrap=machine_topology -o $@ tests/programs/formulas.o \
	    pmcd/daemon.a ${DAEMON_LIBS}

SRCS+=		tests/programs/formulas.c
TEST_PROGRAMS+=	tests/programs/formulas
