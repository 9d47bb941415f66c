ARCH_HARDENING=	-mbranch-protection=standard
