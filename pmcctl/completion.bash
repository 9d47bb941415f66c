# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=bash
#
# Commands, options and what they take all come from "pmcctl help".

# _pmcctl_offer prefix: the lines of standard input that go on from the word.
_pmcctl_offer()
{
	local line

	while IFS= read -r line; do
		[[ $1$line == "$word"* ]] &&
		    COMPREPLY+=("$1$(printf %q "$line")")
	done
}

# _pmcctl_names key argument ...: that member of what pmcctl prints as JSON.
_pmcctl_names()
{
	"$program" "${socket[@]}" "${@:2}" --json 2>/dev/null |
	    grep -o "\"$1\": *\"[^\"\\]*\"" | cut -d '"' -f 4
}

# _pmcctl_values what: offers values for a word of the help, such as EVENTS.
_pmcctl_values()
{
	local before=${word%"${word##*[,\{]}"}

	case $1 in
	EVENTS) _pmcctl_offer "$before" < <(_pmcctl_names name events) ;;
	METRICS)
		_pmcctl_offer "$before" < <(_pmcctl_names name events --metrics)
		;;
	SESSION) _pmcctl_offer '' < <(_pmcctl_names name list) ;;
	FUNCTION | \[FUNCTION\])
		_pmcctl_offer '' < <(_pmcctl_names function report "${input[@]}")
		;;
	COMMAND)
		_pmcctl_offer '' < <("$program" help |
		    awk '/^  [a-z]/ { print $1 }')
		;;
	*\|*) _pmcctl_offer '' <<<"${1//|/$'\n'}" ;;
	esac
}

# _pmcctl_argument option: what the help says that it takes, if anything.
_pmcctl_argument()
{
	sed -nE "s/^  (-., |    )--[a-z-]+ ([^ ]+) .*/\2 &/p" <<<"$help" |
	    awk -v option="$1" '$2 == option "," || $2 == option ||
		$3 == option { print $1; exit }'
}

_pmcctl()
{
	local program=$1 word=$2 socket=() input=() command='' help takes='' i

	help=$("$program" help help 2>/dev/null)
	for ((i = 1; i < COMP_CWORD; i++)); do
		if [[ $takes ]]; then
			[[ ${COMP_WORDS[i]} == = ]] && continue
			[[ ${COMP_WORDS[i - 1]} =~ ^(-s|--socket)$ ]] &&
			    socket=(-s "${COMP_WORDS[i]}")
			[[ ${COMP_WORDS[i - 1]} =~ ^(-i|--input)$ &&
			    -f ${COMP_WORDS[i]} ]] && input=(-i "${COMP_WORDS[i]}")
			takes=
		elif [[ ${COMP_WORDS[i]} == -* ]]; then
			takes=$(_pmcctl_argument "${COMP_WORDS[i]}")
		elif [[ ! $command ]]; then
			command=${COMP_WORDS[i]}
			help=$("$program" help "$command" 2>/dev/null)
		elif [[ $help == *'command ...'* ]]; then
			# The rest is the measured command's own.
			declare -F _command_offset >/dev/null &&
			    _command_offset "$i"
			return
		fi
	done

	if [[ $takes ]]; then
		_pmcctl_values "$takes"
	elif [[ $word == -* ]]; then
		_pmcctl_offer '' < <(grep -oE '^  (-., |    )--[a-z-]+' \
		    <<<"$help" | cut -c 7-)
	else
		takes=${help%%$'\n'*}
		case ${takes#*\[options\] } in
		\[command\]) _pmcctl_values COMMAND ;;
		*command\ ...*) _pmcctl_offer '' < <(compgen -c -- "$word") ;;
		NAME*) _pmcctl_values SESSION ;;
		*) _pmcctl_values "${takes##* }" ;;
		esac
	fi
}

complete -o default -F _pmcctl pmcctl
