#!/bin/sh
# SPDX-License-Identifier: BSD-2-Clause
#
# usage: lint.sh jobs
#
# Runs every linter, and fails at the end if any did.
# shellcheck disable=SC2317 # the functions are called through step

set -u

jobs=$1
failures=
unset MAKEFLAGS MFLAGS

# Products that are named like sources, and tests, which need no types.
exempt='\.so\.|\.mod\.c$|/(test_[^/]*|conftest|tests/e2e/.*)\.py$'

# step name command ...
step()
{
	name=$1
	shift
	echo "lint: $name"
	"$@" || failures="$failures, $name"
}

# on pattern command ...: runs it on the files whose paths match, if any do.
on()
{
	pattern=$1
	shift
	find . \( -path ./build -o -path ./.git \) -prune -o -type f -print |
	    grep -E "$pattern" | grep -Ev "$exempt" | sort | xargs -r "$@"
}

# Whether a cross-reference is found depends on what this machine has installed.
check_manuals()
{
	! on '\.[1-9]$' mandoc -Tlint 2>&1 |
	    grep -v -e 'referenced manual not found' -e 'outdated mandoc.db'
}

# strict_build make compiler
strict_build()
{
	sh mk/copy.sh "$2" && (
		cd "build/$2" &&
		    "$1" -s -j"$jobs" CC="$2" CFLAGS=-Werror test-programs
	)
}

step clang-format on '\.[ch]$' clang-format --dry-run -Werror
step shellcheck on '\.(sh|bash|postinst|prerm|postrm)$|^\./\.ci/run$' shellcheck
step mandoc check_manuals
step mypy on '\.py$' mypy --strict --cache-dir=build/mypy
step "gcc and GNU make" strict_build make gcc
step "clang and bmake" strict_build bmake clang
step layers make -s -C build/gcc layers
step "opening comments" on '^\./(pmcd|pmcctl|libpmcd|proto|kmod)/.*\.c$' \
    awk 'FNR == 3 && !/^\/\*/ { print FILENAME ": say what it is for"; bad = 1 }
	END { exit bad }'
step clang-tidy make -s tidy
step arm64 /usr/bin/python3 tests/guest/arm64.py

[ -z "$failures" ] && exit 0
echo "lint: FAILED: ${failures#, }"
exit 1
