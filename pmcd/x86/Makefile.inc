DAEMON_SRCS+=	pmcd/x86/amd.c \
		pmcd/x86/arch.c \
		pmcd/x86/describe.c \
		pmcd/x86/detect.c \
		pmcd/x86/encode.c \
		pmcd/x86/ibs.c \
		pmcd/x86/intel.c \
		pmcd/x86/program.c \
		pmcd/x86/user_registers.c
