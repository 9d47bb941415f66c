# One non-recursive Makefile for GNU make and bmake.  Each folder's
# Makefile.inc adds its own files to the lists that are set up here.

VERSION=	0.1.0

PREFIX?=	/usr/local
BINDIR?=	${PREFIX}/bin
SBINDIR?=	${PREFIX}/sbin
LIBDIR?=	${PREFIX}/lib
INCLUDEDIR?=	${PREFIX}/include
DATADIR?=	${PREFIX}/share
MANDIR?=	${DATADIR}/man
SYSCONFDIR?=	${PREFIX}/etc
PKG_CONFIG?=	pkg-config

# CPPFLAGS, CFLAGS and LDFLAGS are the user's.  What the build needs is here.
WARNINGS=	-Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes \
		-Wstrict-prototypes -Wvla -Wwrite-strings
BASE_CPPFLAGS=	-I. -Ipmcd -Ilibpmcd -DPMCD_VERSION='"${VERSION}"' \
		-DSBINDIR='"${SBINDIR}"' -DSYSCONFDIR='"${SYSCONFDIR}"' \
		-DDATADIR='"${DATADIR}"' -DLIBDIR='"${LIBDIR}"' \
		-DSTATEDIR='"${STATEDIR}"' ${OS_CPPFLAGS}
BASE_CFLAGS=	-std=gnu11 -O2 -g -fPIC ${WARNINGS}
BASE_LDFLAGS=	-Wl,--as-needed,-z,relro,-z,now,-z,noexecstack ${OS_LDFLAGS}
HARDENING=	-include mk/fortify.h -fstack-protector-strong \
		-fstack-clash-protection ${ARCH_HARDENING}
COMPILE=	${CC} ${BASE_CPPFLAGS} ${CPPFLAGS} ${BASE_CFLAGS} ${HARDENING} \
		${CFLAGS}
LINK=		${CC} ${CFLAGS} -pie ${BASE_LDFLAGS} ${LDFLAGS}
LINK_SHARED=	${CC} ${CFLAGS} -shared ${BASE_LDFLAGS} ${LDFLAGS}

all: prerequisites products

OS!=		uname -s
ARCH!=		sh mk/arch.sh ${CC}
include mk/${OS}.mk
include mk/${ARCH}.mk
include proto/Makefile.inc
include pmcd/Makefile.inc
include libpmcd/Makefile.inc
include pmcctl/Makefile.inc
include kmod/Makefile.inc
include rc.d/Makefile.inc
include tests/Makefile.inc
include mk/checks.mk
include mk/bench.mk
include mk/install.mk

.SUFFIXES: .c .o
.c.o:
	${COMPILE} -MMD -MP -c -o $@ $<

products: ${PRODUCTS}

clean:
	rm -f ${PRODUCTS} ${CLEANFILES} ${SRCS:.c=.o} ${SRCS:.c=.d}
	rm -rf build

.PHONY: all products clean

-include ${SRCS:.c=.d}
