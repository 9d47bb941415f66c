DAEMON_SRCS+=	pmcd/rpc/buf.c \
		pmcd/rpc/conn.c \
		pmcd/rpc/fair_queue.c \
		pmcd/rpc/fdpass.c \
		pmcd/rpc/frame.c \
		pmcd/rpc/health.c \
		pmcd/rpc/listen.c \
		pmcd/rpc/rpc.c
