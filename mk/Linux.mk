BSD_CPPFLAGS!=	${PKG_CONFIG} --cflags libbsd-overlay 2>/dev/null || true
OS_CPPFLAGS=	-D_GNU_SOURCE -DLIBBSD_NETBSD_VIS ${BSD_CPPFLAGS}
OS_LIBS=	-lbsd
OS_DIR=		linux
NATIVE_SOURCE=	perf

# pmcctl needs only the demangler of the C++ run time.  The archive that comes
# with g++ costs nothing at start-up.  Without it, use the library that gcc needs.
DEMANGLE_LIBS!=	${CC} -print-file-name=libsupc++.a 2>/dev/null | grep / || \
		echo -l:libstdc++.so.6
