ARCH_HARDENING=	-fcf-protection
LINUX_MACHINE_SRCS=	pmcd/os/linux/machine_x86.c
