#!/bin/sh
# SPDX-License-Identifier: BSD-2-Clause
#
# usage: check.sh suite ...
#
# Runs each suite, which is a program that prints TAP, as cmocka does, or a
# folder for pytest.  Ends with the totals.

set -u

# Debian's packages are for Debian's Python, whatever comes first in PATH.
[ -x /usr/bin/python3 ] && : "${PYTHON:=/usr/bin/python3}"

work=$(mktemp -d) || exit 1
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM

passed=0
failed=0
skipped=0

# tally status passed failed skipped
tally()
{
	passed=$((passed + $2))
	failed=$((failed + $3))
	skipped=$((skipped + $4))
	# A crash, a leak or an empty suite fails without naming a test.
	if [ "$3" -eq 0 ] && { [ "$1" -ne 0 ] || [ $(($2 + $4)) -eq 0 ]; }; then
		echo "$suite: FAILED with exit status $1"
		failed=$((failed + 1))
	fi
}

run_tap()
{
	CMOCKA_MESSAGE_OUTPUT=TAP "$suite" >"$work/log" 2>&1
	status=$?
	skips=$(grep -c '^\(not \)\{0,1\}ok .*# SKIP' "$work/log")
	grep -v '# SKIP' "$work/log" >"$work/run"
	passes=$(grep -c '^ok ' "$work/run")
	echo "$suite: $passes ok"
	# What is left is failures, skips and their reasons.
	grep -v -e '^ok [0-9]* - ' -e '^1\.\.[0-9]' -e '^# ok' "$work/log"
	tally "$status" "$passes" "$(grep -c '^not ok ' "$work/run")" "$skips"
}

# How many tests pytest's last line gives for an outcome.
outcomes()
{
	tail -n 1 "$work/log" | grep -o "[0-9][0-9]* $1" | grep -o '[0-9]*' ||
	    echo 0
}

run_pytest()
{
	# A guest uses one core, so two can run side by side.
	set -- "$suite"
	if [ "$suite" = tests/guest ] &&
	    "${PYTHON:-python3}" -c 'import xdist' 2>/dev/null; then
		set -- -n 2 --dist loadgroup "$suite"
	fi
	{
		"${PYTHON:-python3}" -m pytest -rfEs -p no:cacheprovider \
		    --no-header "$@" 2>&1
		echo $? >"$work/status"
	} | tee "$work/log"
	tally "$(cat "$work/status")" "$(outcomes passed)" \
	    $(($(outcomes failed) + $(outcomes error))) "$(outcomes skipped)"
}

for suite; do
	if [ -d "$suite" ]; then
		run_pytest
	else
		run_tap
	fi
done

echo "$passed passed, $failed failed, $skipped skipped"
[ "$failed" -eq 0 ]
