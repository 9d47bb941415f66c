SIM_SRCS=	tests/sim/model/access.c \
		tests/sim/model/codes.c \
		tests/sim/model/count.c \
		tests/sim/model/cpuid.c \
		tests/sim/model/families.c \
		tests/sim/model/ibs.c \
		tests/sim/model/limits.c \
		tests/sim/model/machine.c \
		tests/sim/model/raise.c \
		tests/sim/model/registers.c \
		tests/sim/model/select.c \
		tests/sim/cpu.c \
		tests/sim/services.c \
		tests/sim/task.c
SIM_MAIN_SRCS=	tests/sim/command.c \
		tests/sim/control.c \
		tests/sim/loop.c \
		tests/sim/main.c \
		tests/sim/seam.c

# The model and the simulated kernel, which unit tests link too.  The kernel
# and the module's core call each other.
SIM_ARCHIVES=	tests/sim/sim.a kmod/core.a tests/sim/sim.a
tests/sim/sim.a: ${SIM_SRCS:.c=.o}
	rm -f $@
	${AR} rcs $@ ${SIM_SRCS:.c=.o}

tests/sim/pmcd-sim: ${SIM_MAIN_SRCS:.c=.o} pmcd/daemon.a ${SIM_ARCHIVES}
	${LINK} -o $@ ${SIM_MAIN_SRCS:.c=.o} pmcd/daemon.a ${SIM_ARCHIVES} \
	    ${DAEMON_LIBS} -Wl,--wrap=perf_call_open

UNIT_ARCHIVES+=	${SIM_ARCHIVES}
TEST_PROGRAMS+=	tests/sim/pmcd-sim
SRCS+=		${SIM_SRCS} ${SIM_MAIN_SRCS}
CLEANFILES+=	tests/sim/sim.a
