#!/bin/sh
# SPDX-License-Identifier: BSD-2-Clause
#
# Measures a real command while a second client shares its counters.  The
# daemon has a temporary socket, and nothing outlasts the script.

set -eu

# FreeBSD counts only the clocks on whole CPUs.
events=cpu-clock
[ "$(uname)" = FreeBSD ] || events=$events,page-faults

work=$(mktemp -d /tmp/pmcd-demo.XXXXXX)
export PMCD_CONTROL="$work/pmcd.sock"
PATH=$PWD/pmcd:$PWD/pmcctl:$PATH

finish()
{
	[ ! -s "$work/pmcd.pid" ] || kill "$(cat "$work/pmcd.pid")"
	rm -rf "$work"
}
trap finish EXIT
trap 'exit 130' INT TERM HUP

say()
{
	printf '\n'
	printf '# %s\n' "$@"
}

# Shows a command line, and runs it.
show()
{
	printf '$ %s\n' "$1"
	eval "$1" 2>&1
}

# Whether the daemon can count that target.  If not, $refusal says why.
can_count()
{
	refusal=$(pmcctl stat --require counted -e "$events" "$@" true 2>&1)
}

# The real command: sorting a million numbers as text.
cd "$work"
seq 1000000 >numbers
job="sort -r -o sorted numbers"

say "Start a daemon on a temporary socket."
show "pmcd -f /dev/null -o state-dir=$work -P $work/pmcd.pid -s $PMCD_CONTROL"
show "pmcctl info"

if ! can_count --; then
	say "The kernel lets this daemon count nothing:" "$refusal" \
	    "To see the rest, run \"make demo\" as root."
	exit 0
fi

say "Measure a command, from its exec to its exit."
show "pmcctl stat -- $job"

if can_count -a --; then
	first=-a
	second="-a --"
	say "One client starts to watch every CPU, as a monitoring agent would."
else
	first="-p $$"
	second=--
	say "Only counters on CPUs and cgroups are shared, and this daemon may" \
	    "not have those:" "$refusal" \
	    "So one client watches this script, on counters of its own." \
	    "To see clients share, run \"make demo\" as root."
fi
show "pmcctl start agent -e $events $first"

say "A second client measures the command with the same events.  While it" \
    "does, \"pmcctl counters\" shows who holds each counter."
show "pmcctl stat -e $events $second sh -c '$job; pmcctl counters'"

say "The first client still has its own totals, from its own start."
show "pmcctl read agent"
