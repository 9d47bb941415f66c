PROTO_SRCS=	proto/journal.c \
		proto/json.c \
		proto/record.c \
		proto/text.c \
		proto/units.c \
		proto/value.c
PROTO_OBJS=	${PROTO_SRCS:.c=.o}

SRCS+=		${PROTO_SRCS}
