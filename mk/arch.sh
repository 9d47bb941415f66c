#!/bin/sh
# SPDX-License-Identifier: BSD-2-Clause
#
# usage: arch.sh compiler [option ...]
#
# Prints the architecture that a compiler builds for, as the folders name it.
# If the compiler is yet to be installed, that is this machine's.

machine=$("$@" -dumpmachine 2>/dev/null) || machine=$(uname -m)
case $machine in
x86_64* | amd64*)
	echo x86
	;;
aarch64-* | aarch64 | arm64*)
	echo arm64
	;;
*)
	echo "pmcd is for x86-64 and arm64, and $* builds for $machine" >&2
	echo unsupported-architecture
	;;
esac
