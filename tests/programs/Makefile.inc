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

# The tests compile this themselves, in several ways.
SRCS+=		tests/programs/stacks.c

# It makes up the machine's topology, as it does the counts.
tests/programs/formulas: tests/programs/formulas.o pmcd/daemon.a
	${LINK} -Wl,--wrap=machine_topology -o $@ tests/programs/formulas.o \
	    pmcd/daemon.a ${DAEMON_LIBS}

SRCS+=		tests/programs/formulas.c
TEST_PROGRAMS+=	tests/programs/formulas
