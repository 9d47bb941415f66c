DAEMON_SRCS+=	pmcd/rpc/buf.c \
		pmcd/rpc/conn.c \
		pmcd/rpc/fair_queue.c \
		pmcd/rpc/fdpass.c \
		pmcd/rpc/frame.c \
		pmcd/rpc/json_writer.c \
		pmcd/rpc/listen.c \
		pmcd/rpc/params.c \
		pmcd/rpc/read_time.c \
		pmcd/rpc/rpc.c
