BSD_CPPFLAGS!=	${PKG_CONFIG} --cflags libbsd-overlay 2>/dev/null || true
OS_CPPFLAGS=	-D_GNU_SOURCE -DLIBBSD_NETBSD_VIS ${BSD_CPPFLAGS}
OS_LIBS=	-lbsd
OS_DIR=		linux
NATIVE_SOURCE=	perf
PMCCTL_PIE=	-pie
STATEDIR=	/var/lib/pmcd
