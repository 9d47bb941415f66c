MUX_SRCS=	tests/bench/mux.c \
		tests/bench/replay.c \
		tests/bench/trace.c

tests/bench/mux: ${MUX_SRCS:.c=.o} pmcd/daemon.a
	${LINK} -o $@ ${MUX_SRCS:.c=.o} pmcd/daemon.a ${DAEMON_LIBS}

SRCS+=		${MUX_SRCS}
TEST_PROGRAMS+=	tests/bench/mux

tests/bench/calls: tests/bench/calls.c
	${COMPILE} ${LDFLAGS} -fno-sanitize=all -finstrument-functions \
	    -o $@ tests/bench/calls.c

SRCS+=		tests/bench/calls.c
TEST_PROGRAMS+=	tests/bench/calls

# Not among TEST_PROGRAMS, as only "make bench" needs PAPI.  Both libraries are
# the shared ones.
tests/bench/self: tests/bench/self.o libpmcd/libpmcd.so
	${LINK} -o $@ tests/bench/self.o -Llibpmcd -lpmcd -lpapi

SRCS+=		tests/bench/self.c
CLEANFILES+=	tests/bench/self

tests/bench/poll: tests/bench/poll.o
	${LINK} -o $@ tests/bench/poll.o ${OS_LIBS}

SRCS+=		tests/bench/poll.c
TEST_PROGRAMS+=	tests/bench/poll

tests/bench/snapshot: tests/bench/snapshot.o libpmcd/libpmcd.so
	${LINK} -o $@ tests/bench/snapshot.o -Llibpmcd -lpmcd

SRCS+=		tests/bench/snapshot.c
TEST_PROGRAMS+=	tests/bench/snapshot

tests/bench/flood: tests/bench/flood.o
	${LINK} -o $@ tests/bench/flood.o ${OS_LIBS}

SRCS+=		tests/bench/flood.c
TEST_PROGRAMS+=	tests/bench/flood

tests/bench/switcher: tests/bench/switcher.o
	${LINK} -o $@ tests/bench/switcher.o ${OS_LIBS}

SRCS+=		tests/bench/switcher.c
TEST_PROGRAMS+=	tests/bench/switcher
