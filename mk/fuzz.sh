#!/bin/sh
# SPDX-License-Identifier: BSD-2-Clause
#
# usage: fuzz.sh make jobs seconds [target ...]
#
# Builds the fuzz targets in build/fuzz, and runs each for so long.  With 0
# seconds, each has a fixed number of runs from a fixed seed.

set -eu

make=$1
jobs=$2
seconds=$3
shift 3
if [ $# -eq 0 ]; then
	# shellcheck disable=SC2046 # one word for each target
	set -- $(ls tests/fuzz/seeds)
fi
for target; do
	if [ ! -f "tests/fuzz/$target.c" ]; then
		echo "fuzz: there is no target called $target; they are:" >&2
		ls tests/fuzz/seeds >&2
		exit 2
	fi
done

export CFLAGS="-O1 -fno-omit-frame-pointer -fno-sanitize-recover=all \
-fsanitize=fuzzer-no-link,address,undefined"
unset MAKEFLAGS

echo "Building the fuzz targets."
sh mk/copy.sh fuzz
printf 'tests/fuzz/%s.fuzz\n' "$@" |
    (cd build/fuzz && xargs "$make" -s -j"$jobs" CC=clang)
printf '%s\n' "$@" |
    xargs -P "$jobs" -n 1 sh tests/fuzz/run.sh "$seconds" || exit 1
