#!/bin/sh
# SPDX-License-Identifier: BSD-2-Clause
#
# usage: run.sh seconds target
#
# Runs one target for mk/fuzz.sh.  Paths are absolute, as a target changes its
# working directory.

set -eu

seconds=$1
target=$2
here=$PWD/build/fuzz/tests/fuzz
found=$PWD/build/fuzz-found
log=$here/$target.log

# A few seconds' worth.
case $target in
cpus | json) runs=100000 ;;
config | ioctl | metric_file | profile | program | reply | trace) runs=15000 ;;
request) runs=1000 ;;
state) runs=3000 ;;
*) runs=6000 ;;
esac

if [ "$seconds" = 0 ]; then
	corpus=$here/corpus/$target
	set -- -seed=1 -runs="$runs" -reload=0
else
	corpus=$PWD/build/fuzz-corpus/$target
	set -- -max_total_time="$seconds"
fi
[ ! -f "$here/$target.dict" ] || set -- "$@" -dict="$here/$target.dict"
mkdir -p "$corpus" "$found"

# Addresses steer libFuzzer, so a seed repeats a run only if they are fixed.
fixed="setarch -R"
$fixed true 2>/dev/null || fixed=

export ASAN_OPTIONS=allow_addr2line=1
export UBSAN_OPTIONS=print_stacktrace=1
if $fixed "$here/$target.fuzz" "$@" -max_len=4096 -timeout=120 \
    -close_fd_mask=3 -artifact_prefix="$found/$target-" \
    "$corpus" "$here/seeds/$target" 2>"$log"; then
	awk -v target="$target" '$2 == "DONE" {
		print "fuzz: " target ": " substr($1, 2) " runs, " $4 " edges"
	}' "$log"
else
	grep -v '^#[0-9]' "$log"
	echo "fuzz: $target: FAILED; its input is in $found"
	exit 1
fi
