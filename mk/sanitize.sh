#!/bin/sh
# SPDX-License-Identifier: BSD-2-Clause
#
# usage: sanitize.sh make jobs programs tests
#
# Makes those two targets under ASan and UBSan, in build/sanitize.

set -eu

sh mk/copy.sh sanitize
cd build/sanitize

# Reports go to files, since a detached daemon has no stderr and a test may
# expect a command to fail.  The tests run programs as several users.
reports=$(mktemp -d)
trap 'rm -rf "$reports"' EXIT
trap 'exit 130' INT TERM
chmod 1733 "$reports"

# The leak checker can crash on the thread-local data of a dlopen'ed library.
export ASAN_OPTIONS="intercept_tls_get_addr=0:log_path=$reports/asan"
export UBSAN_OPTIONS="log_path=$reports/ubsan:print_stacktrace=1"
export CFLAGS="-O1 -fno-omit-frame-pointer -fsanitize=address,undefined \
-fno-sanitize-recover=all"
unset MAKEFLAGS

echo "Building pmcd and its tests with ASan and UBSan."
"$1" -s -j"$2" "$3"
status=0
"$1" -s "$4" PYTEST_DIRS=tests/e2e || status=$?
if [ -n "$(ls "$reports")" ]; then
	cat "$reports"/*
	echo "FAILED: the sanitizers made the reports above"
	status=1
fi
exit "$status"
