LOCALBASE?=	/usr/local
OS_CPPFLAGS=	-I${LOCALBASE}/include
OS_LDFLAGS=	-L${LOCALBASE}/lib
OS_LIBS=	-lutil
OS_DIR=		freebsd
NATIVE_SOURCE=	rusage
STATEDIR=	/var/db/pmcd
PKGCONFIGDIR?=	${PREFIX}/libdata/pkgconfig

# The module goes where kldload(8) looks, and not where Linux would have it.
MODULE=
KMODDIR?=	/boot/modules
install-kld:
	[ ! -f kmod/pmcd.ko ] || { install -d "${DESTDIR}${KMODDIR}" && \
	    install -m 444 kmod/pmcd.ko "${DESTDIR}${KMODDIR}"; }

INSTALL_TARGETS+=	install-kld install-empty-hooks
