#!/bin/sh
# SPDX-License-Identifier: BSD-2-Clause
#
# usage: install.sh install | uninstall
#
# The Makefile's variables come in the environment.  Everything that is made is
# noted in a list, as "file PATH", "folder PATH", "service NAME" or "group
# NAME", and nothing else is ever replaced or removed.

set -eu
umask 022
PATH=$PATH:/usr/sbin:/sbin

list=$DESTDIR$DATADIR/pmcd/installed
config=$DESTDIR$SYSCONFDIR/pmcd.conf

# Whether this is the running system, and may be changed.
is_live()
{
	[ -z "$DESTDIR" ] && [ "$(id -u)" -eq 0 ]
}

has()
{
	command -v "$1" >/dev/null
}

exists()
{
	[ -e "$1" ] || [ -L "$1" ]
}

# noted kind
noted()
{
	[ ! -f "$list" ] || sed -n "s/^$1 //p" "$list"
}

# note kind name
note()
{
	noted "$1" | grep -qxF "$2" || echo "$1 $2" >>"$list"
}

# Reads paths, and prints "package: path" for each that a package owns.
owners()
{
	if [ -n "$DESTDIR" ]; then
		cat >/dev/null
	elif has dpkg-query; then
		# It is slow to start, and may know /usr/lib/x as /lib/x.
		sed 'p;s|^/usr/|/|' | xargs -d '\n' dpkg-query -S |
		    sed 'p;s|: /|: /usr/|'
	else
		while read -r path; do
			name=$(rpm -qf "$path") || name=$(pkg which -q "$path") ||
			    continue
			echo "$name: $path"
		done
	fi 2>/dev/null
}

# Reads paths, and prints a line about each that holds another's file.
foreign()
{
	paths=$(cat)
	owned=$(echo "$paths" | owners)
	echo "$paths" | while read -r path; do
		exists "$DESTDIR$path" || continue
		package=$(echo "$owned" |
		    awk -F ': ' -v path="$path" '$2 == path { print $1; exit }')
		if [ -n "$package" ]; then
			echo "$path belongs to the package $package"
		elif ! noted file | grep -qxF "$path"; then
			echo "$DESTDIR$path was not put there by make install"
		fi
	done
}

# staged find-argument ...
staged()
{
	(cd "$stage" && find . "$@") | sed -n 's|^\./|/|p' | sort
}

refuse_conflicts()
{
	conflicts=$({
		staged ! -type d
		# Our unit would hide these, or be hidden.
		for folder in /etc /usr/lib; do
			echo "$folder/systemd/system/$SERVICE.service"
		done
	} | sort -u | foreign)
	[ -n "$conflicts" ] || return 0
	cat >&2 <<-EOF
	$conflicts
	Nothing was installed.  Remove what is in the way, or choose another
	PREFIX.  Beside Performance Co-Pilot (pcp), name the service otherwise:
	    make install SERVICE=pmcd-cpu
	EOF
	exit 1
}

copy_files()
{
	made=$(staged -type d | while read -r path; do
		[ -d "$DESTDIR$path" ] || echo "folder $path"
	done)
	mkdir -p "${list%/*}"
	[ -z "$made" ] || echo "$made" >>"$list"
	staged ! -type d | while read -r path; do
		note file "$path"
		mkdir -p "$DESTDIR${path%/*}"
		# A new file, as the old one may be running.
		rm -f "$DESTDIR$path"
		cp -RP "$stage$path" "$DESTDIR$path"
	done
}

add_group()
{
	! getent group pmcd >/dev/null || return 0
	if has pw; then pw groupadd pmcd; else groupadd -r pmcd; fi
	note group pmcd
}

# refresh kernel ...: has the system notice what came or went.
refresh()
{
	[ "$(uname)" = Linux ] || return 0
	ldconfig
	[ ! -d /run/systemd/system ] || systemctl daemon-reload
	for kernel; do
		[ ! -d "/lib/modules/$kernel" ] || depmod "$kernel"
	done
}

kernels()
{
	noted file | sed -n 's|^/lib/modules/\([^/]*\)/.*|\1|p'
}

install_all()
{
	case $SERVICE in
	*[!a-zA-Z0-9_-]*)
		echo "SERVICE may hold only letters, digits, - and _" >&2
		exit 2
		;;
	esac
	system=
	if [ -z "$DESTDIR" ] && ! is_live; then
		echo "Leaving out the service and the module, which need root."
		SERVICE=
		system="MODULE= KLD="
	fi
	stage=$(mktemp -d)
	trap 'rm -rf "$stage"' EXIT
	trap 'exit 130' INT TERM
	# shellcheck disable=SC2086 # one word for each variable
	"$MAKE" -s install-files DESTDIR="$stage" SERVICE="$SERVICE" $system
	refuse_conflicts

	# A configuration that nobody edited follows the sample.
	! cmp -s "$config" "$config.sample" || rm "$config"
	copy_files
	exists "$config" || cp "$config.sample" "$config"
	is_live || return 0
	# shellcheck disable=SC2046 # one word for each kernel
	refresh $(kernels)
	[ -n "$SERVICE" ] || return 0
	add_group
	note service "$SERVICE"
	echo "Installed.  Start the daemon with: service $SERVICE start"
}

# Stops a service of ours, and keeps it from starting at boot.
retire()
{
	[ -z "$(echo "/etc/init.d/$1" | foreign)" ] || return 0
	if [ "$(uname)" = FreeBSD ]; then
		service "$1" onestop || true
		sysrc -ix pmcd_enable >/dev/null || true
	elif [ -d /run/systemd/system ]; then
		systemctl stop "$1-export" "$1-record" "$1"
	elif [ -x "/etc/init.d/$1" ]; then
		"/etc/init.d/$1" stop
	fi
	! has systemctl || systemctl -q disable "$1-export" "$1-record" "$1" ||
	    true
	! has update-rc.d || update-rc.d -f "$1" remove
	rm -rf "${STATEDIR:?}" /var/run/pmcd /var/run/pmcd-config
}

remove_files()
{
	if cmp -s "$config" "$config.sample"; then
		rm "$config"
	elif exists "$config"; then
		echo "Keeping $config, which was edited."
	fi
	taken=$(noted file | foreign)
	noted file | while read -r path; do
		echo "$taken" | grep -F "$path belongs" || rm -f "$DESTDIR$path"
	done
	folders=$(noted folder | sort -r)
	rm "$list"
	echo "$folders" | while read -r path; do
		[ -z "$path" ] || rmdir "$DESTDIR$path" 2>/dev/null || true
	done
}

uninstall_all()
{
	if [ ! -f "$list" ]; then
		echo "Nothing to remove: there is no $list." \
		    "Give the PREFIX and DESTDIR of the installation."
		return
	fi
	if ! is_live; then
		remove_files
		return
	fi
	for service in $(noted service); do
		retire "$service"
	done
	if [ -n "$(noted group)" ] && getent group pmcd >/dev/null; then
		if has pw; then pw groupdel pmcd; else groupdel pmcd; fi ||
		    echo "Keeping the group pmcd." >&2
	fi
	kernels=$(kernels)
	remove_files
	# shellcheck disable=SC2086 # one word for each kernel
	refresh $kernels
}

case $1 in
install) install_all ;;
uninstall) uninstall_all ;;
esac
