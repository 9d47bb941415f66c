# INSTALL_TARGETS copy files below DESTDIR and check nothing, which suits a
# package.  "make install" runs them into a scratch folder, for mk/install.sh.

BASHDIR?=	${DATADIR}/bash-completion/completions
ZSHDIR?=	${DATADIR}/zsh/site-functions
DOCSDIR?=	${DATADIR}/doc/pmcd
INSTALLER=	DESTDIR="${DESTDIR}" DATADIR="${DATADIR}" SERVICE="${SERVICE}" \
		SYSCONFDIR="${SYSCONFDIR}" STATEDIR="${STATEDIR}" \
		MAKE="${MAKE}" sh mk/install.sh

install: all
	@${INSTALLER} install

uninstall:
	@${INSTALLER} uninstall

DOC_PAGES=	README.md CHANGELOG.md docs/*.md proto/protocol.md
DOC_FILES=	docs/*.svg proto/schema.json proto/snapshot.h

install-docs:
	install -d "${DESTDIR}${DOCSDIR}" "${DESTDIR}${EXAMPLESDIR}/prometheus" \
	    "${DESTDIR}${MANDIR}/man5"
	install -m 644 ${DOC_PAGES} ${DOC_FILES} "${DESTDIR}${DOCSDIR}"
	for page in ${DOC_PAGES}; do \
	    sh mk/install_page.sh $$page "${DOCSDIR}" "${EXAMPLESDIR}" \
		${DOC_PAGES} ${DOC_FILES} \
		>"${DESTDIR}${DOCSDIR}/$$(basename $$page)" || exit; \
	done
	install -m 644 docs/prometheus/* "${DESTDIR}${EXAMPLESDIR}/prometheus"
	install -m 644 pmcd/pmcd.session.5 "${DESTDIR}${MANDIR}/man5"

install-completion:
	install -d "${DESTDIR}${BASHDIR}" "${DESTDIR}${ZSHDIR}"
	install -m 644 pmcctl/completion.bash "${DESTDIR}${BASHDIR}/pmcctl"
	install -m 644 pmcctl/completion.zsh "${DESTDIR}${ZSHDIR}/_pmcctl"

# Only after "make kmod", and for the kernel that it was built for.
MODULE?=	kmod/pmcd.ko
install-module:
	[ ! -f "${MODULE}" ] || install -D -m 644 "${MODULE}" \
	    "${DESTDIR}/lib/modules/$$(tr '\0' '\n' <"${MODULE}" | \
	    sed -n 's/^vermagic=\([^ ]*\).*/\1/p')/extra/pmcd.ko"

INSTALL_TARGETS+=	install-docs install-completion install-module
install-files: ${INSTALL_TARGETS}

deb:
	@sh mk/packages.sh build deb
	@sh mk/deb.sh ${VERSION}

check-packages:
	@sh mk/packages.sh build test guest deb service
	@${SUBMAKE} all tests/programs/workload
	@sh mk/check.sh tests/service

.PHONY: install uninstall install-files ${INSTALL_TARGETS} deb check-packages
