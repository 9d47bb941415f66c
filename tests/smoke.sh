#!/bin/sh
# SPDX-License-Identifier: BSD-2-Clause
#
# Tries the built programs on this machine's kernel, with nothing but POSIX's
# utilities.  It runs from the top of the tree, as any user, and prints TAP.
# The daemon has a temporary socket, and nothing outlasts the script.
# shellcheck disable=SC2317 # the tests are called through a variable

set -u

PAGES=20000
STRAY=200 # faults that differ between two runs of a program

work=$(mktemp -d "${TMPDIR:-/tmp}/pmcd-smoke.XXXXXX") || exit 1
toucher=$PWD/tests/programs/toucher
PATH=$PWD/pmcd:$PWD/pmcctl:$PATH
export PMCD_CONTROL="$work/pmcd.sock"

# await command ...: for up to a minute.
await()
{
	tries=600
	until "$@"; do
		[ $((tries -= 1)) -gt 0 ] || return 1
		sleep 0.1 2>/dev/null || sleep 1
	done
}

start_daemon()
{
	pmcd -f /dev/null -o "state-dir=$work/state" -P "$work/pmcd.pid" \
	    -s "$PMCD_CONTROL" 3>&- 4<&-
}

stop_daemon()
{
	[ ! -s "$work/pmcd.pid" ] ||
	    { kill "$(cat "$work/pmcd.pid")" && await test ! -e "$work/pmcd.pid"; }
}

trap 'stop_daemon; rm -rf "$work"' EXIT
trap 'exit 130' INT TERM HUP

# column name: of the first row of the CSV on standard input.  The reason may
# hold commas, and the columns that are asked for come before it.
column()
{
	awk -F, -v name="$1" '
	    NR == 1 { for (i = 1; i <= NF; i++) if ($i == name) wanted = i }
	    NR == 2 { print $wanted }'
}

# count event argument ...: prints toucher's count, if that is exact.
count()
{
	event=$1
	shift
	pmcctl stat --csv --require exact -o "$work/csv" -e "$event" \
	    "$toucher" "$@" </dev/null >/dev/null && column value <"$work/csv"
}

# within least most value
within()
{
	echo "$3 should be from $1 to $2"
	[ "$3" -ge "$1" ] && [ "$3" -le "$2" ]
}

# Tests return 0 to pass, and 77 to be skipped for the reason that they print.

page_faults_are_the_pages_touched()
{
	few=$(count page-faults 1) && many=$(count page-faults $((PAGES + 1))) &&
	    within $((PAGES - STRAY)) $((PAGES + STRAY)) $((many - few))
}

# The event can include time that a hypervisor stole, so it has no upper bound.
task_clock_covers_the_cpu_time()
{
	ns=$(count task-clock 0 200) && echo "$ns ns for 200 ms" &&
	    [ "$ns" -ge 190000000 ]
}

# touch_more: has the toucher that is running go on, and waits for it.
touch_more()
{
	echo "$PAGES" >&3 && read -r _ <&4
}

read_session()
{
	pmcctl read --csv smoke >"$work/csv" && column value <"$work/csv"
}

session_across_restart()
{
	read -r _ <&4 && pmcctl start smoke -e page-faults -p "$1" &&
	    touch_more && before=$(read_session) &&
	    within "$PAGES" $((PAGES + STRAY)) "$before" &&
	    stop_daemon && start_daemon &&
	    touch_more && after=$(read_session) &&
	    within "$PAGES" $((PAGES + STRAY)) $((after - before)) &&
	    column state <"$work/csv" | grep -x partial && pmcctl delete smoke
}

a_named_session_outlasts_a_restart()
{
	mkfifo "$work/to" "$work/from" || return
	"$toucher" 1 <"$work/to" >"$work/from" &
	session_across_restart $! 3>"$work/to" 4<"$work/from"
	result=$?
	wait
	return "$result"
}

# The program runs alone too, on the empty functions of libpmcd-trace.
a_trace_has_every_call()
{
	"$toucher-traced" 1 </dev/null &&
	    printf '1\n1\n' | pmcctl trace -o "$work/trace" "$toucher-traced" 1 &&
	    pmcctl report --json "$work/trace" |
	    grep '"function":"touch"' | grep '"calls":"3"'
}

# Its hardware checks are skipped where there is no PMU, and it says so.
selftest_passes()
{
	pmcctl selftest
}

failed=0
number=0

# report status test
report()
{
	number=$((number + 1))
	case $1 in
	0) echo "ok $number - $2" ;;
	77) echo "ok $number - $2 # SKIP $(cat "$work/log")" ;;
	*)
		echo "not ok $number - $2"
		sed 's/^/# /' "$work/log"
		failed=1
		;;
	esac
}

# An ordinary user's daemon counts only what Linux would let that user count.
may_count()
{
	[ "$(id -u)" -ne 0 ] && [ "$(uname)" = Linux ] &&
	    [ "$(cat /proc/sys/kernel/perf_event_paranoid)" -gt 2 ] || return 0
	echo "kernel.perf_event_paranoid lets only root count"
	return 77
}

mkdir -m 700 "$work/state" && start_daemon || exit 1
for test in page_faults_are_the_pages_touched task_clock_covers_the_cpu_time \
    a_named_session_outlasts_a_restart a_trace_has_every_call \
    selftest_passes; do
	{ may_count && $test; } >"$work/log" 2>&1
	report $? "$test"
done
echo "1..$number"
exit $failed
