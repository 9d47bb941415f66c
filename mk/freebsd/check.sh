#!/bin/sh
# SPDX-License-Identifier: BSD-2-Clause
#
# usage: check.sh make jobs
#
# Cross-compiles the programs, the library, the module and the tests for FreeBSD
# 14, with warnings as errors.  Zig supplies the compiler, FreeBSD's headers and the
# symbols of its C library.  Set ZIG to use a copy of your own.

set -eu

make=$1
jobs=$2
version=0.15.2
cache=${XDG_CACHE_HOME:-$HOME/.cache}/pmcd
ports=$PWD/build/freebsd-ports
unset MAKEFLAGS MFLAGS

find_zig()
{
	[ -z "${ZIG-}" ] || return 0
	ZIG=$cache/zig-$version/bin/zig
	[ ! -x "$ZIG" ] || return 0
	if ! command -v micromamba >/dev/null; then
		echo "check-freebsd: SKIPPED: it needs Zig $version for FreeBSD's" \
		    "headers.  Install micromamba, which then fetches it, or" \
		    "install Zig and set ZIG to its path."
		exit 0
	fi
	echo "Fetching Zig $version into $cache (600 MB)."
	micromamba create -q -y -p "$cache/zig-$version" -c conda-forge \
	    "zig=$version" >/dev/null
}

# make_library name: an empty library with the symbols on standard input.
make_library()
{
	awk '{ print ".globl " $1 "\n" $1 ":" }' >"$ports/$1.s"
	"$ZIG" cc -target x86_64-freebsd.14.0 -shared \
	    -o "$ports/lib/lib$1.so" "$ports/$1.s"
}

# Stands in for /usr/local: this machine's headers of the ports, and libraries
# that have the names of their symbols.  So the linker allows no other to be
# missing.
make_ports()
{
	rm -rf "$ports"
	mkdir -p "$ports/include" "$ports/lib"
	for name in cmocka.h dwarf.h elfutils event2 jansson.h jansson_config.h \
	    libelf.h libiberty lzma lzma.h zconf.h zlib.h zstd.h; do
		cp -R "/usr/include/$name" "$ports/include"
	done
	# elfutils expects these two of glibc's.
	printf '%s\n' '#include <elf.h>' 'typedef Elf64_Half Elf64_Section;' \
	    'typedef Elf64_Auxinfo Elf64_auxv_t;' |
	    cat - /usr/include/gelf.h >"$ports/include/gelf.h"
	for name in cmocka dw elf event_core event_extra jansson lzma z zstd; do
		nm -D --defined-only "$(cc -print-file-name="lib$name.so")" |
		    awk '$2 == "T" { sub(/@.*/, ""); print $3 }' | sort -u |
		    make_library "$name"
	done
	# Like the port's, this archive has addresses that a PIE cannot hold.
	for name in cplus_demangle_v3_callback rust_demangle_callback; do
		printf '.globl %s\n%s: movl $%s, %%eax\n' "$name" "$name" "$name"
	done >"$ports/iberty.s"
	"$ZIG" cc -target x86_64-freebsd.14.0 -c -o "$ports/iberty.o" \
	    "$ports/iberty.s"
	ar rcs "$ports/lib/libiberty.a" "$ports/iberty.o"
}

# kernel_cc argument ...
kernel_cc()
{
	"$ZIG" clang -target x86_64-unknown-freebsd14.0 -std=gnu99 -nostdinc \
	    -isystem "$headers/x86_64-freebsd-none" \
	    -isystem "$headers/generic-freebsd" -isystem "$ports/kernel" \
	    -D_KERNEL -DKLD_MODULE -DSMP -D__FreeBSD_version=1402000 \
	    -ffreestanding -mcmodel=kernel -mno-red-zone -mno-sse -msoft-float \
	    -O2 -Wall -Wextra -Wcast-qual -Wmissing-prototypes -Wpointer-arith \
	    -Wredundant-decls -Wstrict-prototypes -Wundef -Werror -c "$@"
}

build_module()
{
	headers=$("$ZIG" env | sed -n 's/.*lib_dir[^"]*"\([^"]*\)".*/\1/p')
	headers=$headers/libc/include
	mkdir -p "$ports/kernel" module
	# The kernel's build generates the first two, and bundles the others.
	touch "$ports/kernel/bus_if.h" "$ports/kernel/device_if.h"
	cp -R /usr/include/ck_*.h /usr/include/gcc "$ports/kernel"
	for source in kmod/core/*.c kmod/freebsd/*.c; do
		kernel_cc -o "module/$(basename "$source" .c).o" "$source"
	done
	kernel_cc -include mk/freebsd/15.h -o /dev/null kmod/freebsd/machine.c
	"$ZIG" ld.lld -r -o module/pmcd.ko module/*.o
	if nm -u module/pmcd.ko | grep -E ' (pmk_|__atomic|__[a-z]*ti3)'; then
		echo "check-freebsd: FAILED: the module lacks the symbols above"
		exit 1
	fi
}

# Shows that cc.sh, with this Zig, notices a library that is not named.
check_linker()
{
	echo 'double cbrt(double); int main(int n, char **v) { return cbrt(n); }' \
	    >"$ports/libm.c"
	set -- sh mk/freebsd/cc.sh -w -fno-sanitize=undefined \
	    -o "$ports/libm" "$ports/libm.c"
	"$@" -lm && ! "$@" 2>/dev/null && return
	echo "check-freebsd: FAILED: it cannot tell whether a link needs -lm"
	exit 1
}

find_zig
ZIG_GLOBAL_CACHE_DIR=$cache/zig-cache
ZIG_LOCAL_CACHE_DIR=$ZIG_GLOBAL_CACHE_DIR
export ZIG ZIG_GLOBAL_CACHE_DIR ZIG_LOCAL_CACHE_DIR

echo "Cross-compiling for FreeBSD 14."
sh mk/copy.sh freebsd
make_ports
check_linker
cd build/freebsd
"$make" -s -k -j"$jobs" OS=FreeBSD LOCALBASE="$ports" \
    CC="sh mk/freebsd/cc.sh" \
    CFLAGS="-Werror -O0 -g0 -fno-sanitize=undefined" \
    LDFLAGS=-Wl,-z,defs test-programs
build_module
echo "check-freebsd: the programs, library, module and tests build; none was run"
