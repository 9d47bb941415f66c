#!/bin/sh
# SPDX-License-Identifier: BSD-2-Clause
### BEGIN INIT INFO
# Provides:          @SERVICE@
# Required-Start:    $remote_fs $syslog
# Required-Stop:     $remote_fs $syslog
# Default-Start:     2 3 4 5
# Default-Stop:      0 1 6
# Short-Description: CPU performance counter daemon
# Description:       Shares out the CPU's performance counters; see pmcd(8).
### END INIT INFO

PATH=/usr/sbin:/usr/bin:/sbin:/bin
name=@SERVICE@
daemon=@SBINDIR@/@SERVICE@
config=@SYSCONFDIR@/pmcd.conf
pidfile=/var/run/pmcd/pmcd.pid

# Where systemd runs, this hands the request to it.
# shellcheck source=/dev/null
[ -r /lib/lsb/init-functions ] && . /lib/lsb/init-functions

# Sets pid.  A pid may have been reused and another program is called pmcd, so
# the process must be running our file, or the one that an upgrade replaced.
is_running()
{
	pid=$(cat "$pidfile" 2>/dev/null)
	case $pid in
	'' | *[!0-9]*) return 1 ;;
	esac
	file=$(readlink -f "$daemon")
	case $(readlink "/proc/$pid/exe" 2>/dev/null) in
	"$file" | "$file (deleted)") return 0 ;;
	?*) return 1 ;;
	esac
	# Only root may read that link.
	[ "$(tr '\0' '\n' 2>/dev/null <"/proc/$pid/cmdline" | head -n 1)" = \
	    "$daemon" ]
}

# The daemon gives up the right to do this.
load_module()
{
	[ -e /dev/pmcd ] || why=$(modprobe pmcd 2>&1) ||
	    echo "Starting without the pmcd module, so any hardware events" \
		"come from perf (${why#*FATAL: })."
}

start()
{
	if is_running; then
		echo "$name is already running, as process $pid."
		return 0
	fi
	load_module
	"$daemon" -f "$config" -P "$pidfile" && echo "Started $name."
}

# end signal tenths: sends it, and waits that long for the daemon to go.
end()
{
	kill -s "$1" "$pid" || return 1
	left=$2
	while is_running; do
		[ $((left -= 1)) -gt 0 ] || return 1
		sleep 0.1
	done
}

stop()
{
	if ! is_running; then
		echo "$name is not running."
	elif end TERM 300 || end KILL 50; then
		echo "Stopped $name."
	else
		echo "Cannot stop $name, which is process $pid." >&2
		return 1
	fi
}

# A mistake in the file should reach the terminal, and leave the daemon be.
check_config()
{
	"$daemon" -n -f "$config" || return 6
}

reload()
{
	if ! is_running; then
		echo "$name is not running." >&2
		return 7
	fi
	check_config && kill -s HUP "$pid" && echo "Reloaded $name."
}

status()
{
	if is_running; then
		echo "$name is running, as process $pid."
	elif [ -e "$pidfile" ]; then
		echo "$name is not running, but left $pidfile."
		return 1
	else
		echo "$name is not running."
		return 3
	fi
}

# This script stays when the package is removed and not purged.
[ -x "$daemon" ] || [ "${1-}" = status ] || exit 0

if [ "${1-status}" != status ] && [ "$(id -u)" -ne 0 ]; then
	echo "Only root may control $name." >&2
	exit 4
fi

case ${1-} in
start) start ;;
stop) stop ;;
restart) check_config && stop && start ;;
try-restart) ! is_running || { check_config && stop && start; } ;;
reload | force-reload) reload ;;
status) status ;;
*)
	echo "usage: service $name start|stop|restart|try-restart|reload|status" >&2
	exit 2
	;;
esac
