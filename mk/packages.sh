#!/bin/sh
# SPDX-License-Identifier: BSD-2-Clause
#
# usage: packages.sh [-l | -n] set ...
#
# Installs whichever Debian packages of the named sets are missing.  This is
# the only list of them.  With -n it only names them, as it always does on
# FreeBSD, and with -l it lists the sets whole.

set -eu

packages_of()
{
	case $1 in
	build)
		echo gcc libc6-dev make pkgconf libbsd-dev libevent-dev \
		    libdw-dev libiberty-dev libjansson-dev liblzma-dev \
		    libpfm4-dev libzstd-dev zlib1g-dev
		;;
	unit)
		echo libcmocka-dev
		;;
	test)
		echo binutils curl dwz g++ libcmocka-dev libdebuginfod1 \
		    linux-perf lld locales python3 \
		    python3-jsonschema python3-pytest socat strace tmux time \
		    util-linux
		;;
	bench)
		echo duktape-dev e2fsprogs hyperfine libpapi-dev sqlite3 \
		    uftrace xz-utils
		;;
	fuzz)
		echo binutils clang libclang-rt-dev
		;;
	viewers)
		echo chromium golang-go prometheus
		# Node.js from elsewhere has an npm, and conflicts with Debian's.
		command -v npm >/dev/null || echo npm
		;;
	guest)
		echo binutils bzip2 dpkg-dev libelf1 libfdt-dev libglib2.0-dev \
		    libpixman-1-dev meson ninja-build python3-pytest-xdist \
		    xz-utils zlib1g-dev zstd
		;;
	arm64)
		echo device-tree-compiler gcc-aarch64-linux-gnu qemu-system-arm
		;;
	deb)
		echo build-essential debhelper dh-dkms
		;;
	service)
		echo dkms kmod lintian procps systemd zsh
		;;
	freebsd)
		echo binutils libck-dev libcmocka-dev
		;;
	lint)
		echo bmake clang clang-format clang-tidy libpapi-dev mandoc mypy \
		    shellcheck
		;;
	*)
		echo "packages.sh: there is no set called $1" >&2
		exit 2
		;;
	esac
}

freebsd_packages_of()
{
	case $1 in
	build) echo elfutils gnulibiberty jansson libevent zstd ;;
	unit) echo cmocka ;;
	*)
		echo "That target needs Debian.  On FreeBSD, run \"make check\"." >&2
		exit 1
		;;
	esac
}

# name_freebsd_packages set ...: and fails if any is missing.
name_freebsd_packages()
{
	missing=
	for set; do
		wanted=$(freebsd_packages_of "$set") || exit
		for package in $wanted; do
			pkg info -e "$package" </dev/null ||
			    missing="$missing $package"
		done
	done
	[ -n "$missing" ] || return 0
	echo "Some packages are missing.  Run this as root, and try again:" >&2
	echo "    pkg install$missing" >&2
	exit 1
}

is_installed()
{
	dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null |
	    grep -qx installed
}

apt_get()
{
	$sudo env DEBIAN_FRONTEND=noninteractive \
	    apt-get -qq -o DPkg::Lock::Timeout=120 "$@"
}

action=install
case ${1-} in
-l | -n)
	action=$1
	shift
	;;
esac

if [ "$(uname)" = FreeBSD ]; then
	name_freebsd_packages "$@"
	exit 0
fi

wanted=
for set; do
	wanted="$wanted $(packages_of "$set")"
done
if [ "$action" = -l ]; then
	echo "$wanted"
	exit 0
fi

if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
	echo "This system is not Debian, so nothing will be installed."
	echo "It needs its own equivalents of:$wanted"
	exit 0
fi

missing=
for package in $wanted; do
	is_installed "$package" || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

sudo=
[ "$(id -u)" -eq 0 ] || sudo=sudo
if [ "$action" = install ] &&
    { [ -z "$sudo" ] || command -v sudo >/dev/null; }; then
	echo "Installing the missing packages:$missing"
	# A source that cannot be reached need not be the one that has them.
	apt_get update || true
	# shellcheck disable=SC2086 # one word for each package
	apt_get install -y --no-install-recommends $missing && exit 0
fi
echo "Some packages are missing.  Run this as root, and try again:" >&2
echo "    apt-get update && apt-get install$missing" >&2
exit 1
