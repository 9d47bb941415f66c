#!/bin/sh
# SPDX-License-Identifier: BSD-2-Clause

# PROVIDE: pmcd
# REQUIRE: DAEMON
# KEYWORD: nojail shutdown
#
# Settings for rc.conf(5):
#
# pmcd_enable	YES starts pmcd(8) at boot.
# pmcd_config	Its configuration file.
# pmcd_flags	Further arguments.

# shellcheck disable=SC2034 # rc.subr reads the variables
# shellcheck source=/dev/null
. /etc/rc.subr

name=pmcd
desc="CPU performance counter daemon"
rcvar=pmcd_enable

load_rc_config $name
: "${pmcd_enable:=NO}"
: "${pmcd_config:=@SYSCONFDIR@/pmcd.conf}"

command=@SBINDIR@/@SERVICE@
pidfile=/var/run/pmcd/pmcd.pid
command_args="-f $pmcd_config -P $pidfile"
required_files=$pmcd_config
extra_commands="configtest reload"
start_precmd=pmcd_load_module
configtest_cmd=pmcd_check_config
reload_precmd=pmcd_check_config
restart_precmd=pmcd_check_config

# Not required_modules, which would refuse to start without it.
pmcd_load_module()
{
	if [ -e /dev/pmcd ]; then
		return 0
	elif kldstat -q -m hwpmc; then
		why="hwpmc has the counters; run kldunload hwpmc, and restart pmcd"
	elif kldload pmcd; then
		return 0
	else
		why="it is not installed, or this machine has no PMU; see dmesg"
	fi
	warn "starting without the pmcd module, so with no hardware events: $why"
	return 0
}

pmcd_check_config()
{
	"$command" -n -f "$pmcd_config"
}

run_rc_command "$1"
