#compdef pmcctl
# SPDX-License-Identifier: BSD-2-Clause
#
# Commands, options and what they take all come from "pmcctl help".

# _pmcctl_names argument ...: offers the names in what pmcctl prints as JSON.
_pmcctl_names()
{
	local -a names
	local socket=${opt_args[-s]:-${opt_args[--socket]:-$first_socket}}

	names=(${(f)"$($program ${socket:+--socket=$socket} "$@" --json \
	    2>/dev/null | grep -o '"name": *"[^"\]*"' | cut -d '"' -f 4)"})
	compset -P '*[,{]'
	compadd -a names
}

# Offers the functions in the profile that the command line names.
_pmcctl_functions()
{
	local -a names
	local input=${opt_args[-i]:-${opt_args[--input]:-pmcd.data}}

	[[ -f $input ]] || return
	names=(${(f)"$($program report -i $input --json 2>/dev/null |
	    grep -o '"function": *"[^"\]*"' | cut -d '"' -f 4)"})
	compadd -a names
}

_pmcctl_commands()
{
	local -a lines

	lines=(${(M)${(f)"$($program help)"}:#  [a-z]*})
	lines=(${${lines#  }/ ##/:})
	_describe command lines
}

# _pmcctl_options help-line ...: adds each option to specs.
_pmcctl_options()
{
	local line argument text
	local -a match mbegin mend

	for line; do
		[[ $line == (#b)'  '(-?|'  ')??(--[^ ]##)' '([^ ]#)' '##(*) ]] ||
		    continue
		case $match[3] in
		'') argument= ;;
		EVENTS) argument=':event:{_pmcctl_names events}' ;;
		METRICS) argument=':metric:{_pmcctl_names events --metrics}' ;;
		FUNCTION) argument=':function:_pmcctl_functions' ;;
		PIDS) argument=':process:_sequence _pids' ;;
		*'|'*) argument=":value:(${match[3]//|/ })" ;;
		*) argument=":${(L)match[3]//:/ }:_files" ;;
		esac
		text="[${match[4]//(#m)[][]/\\$MATCH}]"
		specs+=("*$match[2]${argument:+=}$text$argument")
		[[ $match[1] == -? ]] &&
		    specs+=("*$match[1]${argument:+"+"}$text$argument")
	done
}

_pmcctl()
{
	setopt local_options extended_glob
	local program=${(Q)~words[1]} first_socket context state state_descr line
	local MATCH MBEGIN MEND
	local -a specs help
	local -A opt_args

	_pmcctl_options ${(f)"$($program help help)"}
	_arguments $specs ':command:_pmcctl_commands' '*:: :->rest' && return
	[[ $state == rest ]] || return
	first_socket=${opt_args[-s]:-$opt_args[--socket]}

	help=(${(f)"$($program help $words[1] 2>/dev/null)"})
	specs=()
	_pmcctl_options $help
	case ${help[1]#*\[options\] } in
	'[command]') specs+=(':command:_pmcctl_commands') ;;
	'[FUNCTION]') specs+=(':function:_pmcctl_functions') ;;
	*'command ...'*) specs+=('(-)*:::command:_normal') ;;
	NAME*) specs+=('*:session:{_pmcctl_names list}') ;;
	*'|'*) specs+=(":value:(${${help[1]##* }//|/ })") ;;
	*) specs+=('*:file:_files') ;;
	esac
	_arguments -s -S $specs
}

_pmcctl "$@"
