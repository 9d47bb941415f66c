PROTO_SRCS=	proto/journal.c \
		proto/json.c \
		proto/record.c \
		proto/text.c \
		proto/units.c \
		proto/value.c
PROTO_OBJS=	${PROTO_SRCS:.c=.o}

# The daemon and pmcctl need these, and the library does not.
PROTO_EVENT_SRCS=	proto/event_folder.c \
		proto/event_map.c

SRCS+=		${PROTO_SRCS}
