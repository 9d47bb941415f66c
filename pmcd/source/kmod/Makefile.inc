DAEMON_SRCS+=	pmcd/source/kmod/books.c \
		pmcd/source/kmod/cohort.c \
		pmcd/source/kmod/commit.c \
		pmcd/source/kmod/demand.c \
		pmcd/source/kmod/journal.c \
		pmcd/source/kmod/layout.c \
		pmcd/source/kmod/lease.c \
		pmcd/source/kmod/ledger.c \
		pmcd/source/kmod/module.c \
		pmcd/source/kmod/outlet.c \
		pmcd/source/kmod/pins.c \
		pmcd/source/kmod/plan.c \
		pmcd/source/kmod/ring.c \
		pmcd/source/kmod/rota.c \
		pmcd/source/kmod/slot.c \
		pmcd/source/kmod/source.c \
		pmcd/source/kmod/turns.c \
		pmcd/source/kmod/uncore.c \
		pmcd/source/kmod/view.c
