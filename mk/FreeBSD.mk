LOCALBASE?=	/usr/local
OS_CPPFLAGS=	-I${LOCALBASE}/include
OS_LDFLAGS=	-L${LOCALBASE}/lib
OS_LIBS=	-lutil
OS_DIR=		freebsd
NATIVE_SOURCE=	rusage
STATEDIR=	/var/db/pmcd
PKGCONFIGDIR?=	${PREFIX}/libdata/pkgconfig

# The port's libiberty is an archive of code that is not position-independent.
PMCCTL_PIE=

# The module goes where kldload(8) looks, and not where Linux would have it.
MODULE=
KLD?=		kmod/pmcd.ko
KMODDIR?=	/boot/modules
install-kld:
	[ ! -f "${KLD}" ] || { install -d "${DESTDIR}${KMODDIR}" && \
	    install -m 444 "${KLD}" "${DESTDIR}${KMODDIR}"; }

INSTALL_TARGETS+=	install-kld install-empty-hooks
