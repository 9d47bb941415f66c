#!/bin/sh
# SPDX-License-Identifier: BSD-2-Clause
#
# usage: cc.sh argument ...
#
# Compiles or links for FreeBSD 14 with $ZIG.  Zig offers every link all the
# libraries of the base system, which FreeBSD's cc does not.  So a link fails
# here if it took one that its arguments do not name.

set -eu

"$ZIG" cc -target x86_64-freebsd.14.0 "$@"

output=
previous=
for word; do
	[ "$word" != -c ] || exit 0
	[ "$previous" != -o ] || output=$word
	previous=$word
done
[ -n "$output" ] || exit 0

status=0
for name in $(readelf -d "$output" |
    sed -n 's/.*(NEEDED).*\[lib\([a-z]*\)\.so\.[0-9]*\]$/\1/p'); do
	case $name in
	c) continue ;;
	thr) flag=-pthread ;;
	*) flag=-l$name ;;
	esac
	case " $* " in
	*" $flag "*) continue ;;
	esac
	echo "$output would not link on FreeBSD: it needs $flag" >&2
	status=1
done
[ "$status" -eq 0 ] || rm "$output"
exit "$status"
