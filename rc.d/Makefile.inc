# The name of the service and of its process.  Empty, no service is installed.
SERVICE?=	pmcd

# service(8) and systemd look in these, whatever the prefix.
INITDIR?=	/etc/init.d
UNITDIR?=	/usr/local/lib/systemd/system
RCDIR?=		${SYSCONFDIR}/rc.d

# fill mode template file
FILL=		fill() { install -d "${DESTDIR}$${3%/*}" && \
		    sed -e 's|@SERVICE@|${SERVICE}|g' \
		    -e 's|@BINDIR@|${BINDIR}|g' -e 's|@SBINDIR@|${SBINDIR}|g' \
		    -e 's|@SYSCONFDIR@|${SYSCONFDIR}|g' $$2 >"${DESTDIR}$$3" && \
		    chmod $$1 "${DESTDIR}$$3"; }; fill

install-service: install-pmcd
	[ -z "${SERVICE}" ] || ${MAKE} -s install-service-${OS}
	[ -e "${DESTDIR}${SBINDIR}/${SERVICE}" ] || \
	    ln -s pmcd "${DESTDIR}${SBINDIR}/${SERVICE}"

install-service-Linux:
	${FILL} 755 rc.d/sysv.sh "${INITDIR}/${SERVICE}"
	${FILL} 644 rc.d/pmcd.service "${UNITDIR}/${SERVICE}.service"
	${FILL} 644 rc.d/export.service "${UNITDIR}/${SERVICE}-export.service"
	${FILL} 644 rc.d/record.service "${UNITDIR}/${SERVICE}-record.service"

install-service-FreeBSD:
	${FILL} 755 rc.d/freebsd.sh "${RCDIR}/${SERVICE}"

INSTALL_TARGETS+=	install-service
.PHONY: install-service-Linux install-service-FreeBSD
