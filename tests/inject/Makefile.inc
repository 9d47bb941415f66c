INJECT_SRCS=	tests/inject/calls.c \
		tests/inject/heap.c \
		tests/inject/inject.c

# Never sanitized, as it stands in front of the sanitizer.
tests/inject/inject.so: ${INJECT_SRCS} tests/inject/inject.h
	${COMPILE} ${LDFLAGS} -fno-sanitize=all -fno-builtin -D_FORTIFY_SOURCE=0 \
	    -fno-omit-frame-pointer -shared -o $@ ${INJECT_SRCS}

tests/inject/library: tests/inject/library.o libpmcd/libpmcd.a
	${LINK} -o $@ tests/inject/library.o libpmcd/libpmcd.a ${LIBPMCD_LIBS}

SRCS+=		${INJECT_SRCS} tests/inject/library.c
TEST_PROGRAMS+=	tests/inject/inject.so tests/inject/library
