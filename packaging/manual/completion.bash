# Bash completion for oatrace.
#
# The build appends the table _oatrace_words. For each command, "COMMAND options" lists the options, "COMMAND OPTION"
# says what may follow one that takes a value, and "COMMAND first" and "COMMAND later" what its operands may be. Each
# entry is FILE, COMMAND, a list of words, or = and the key of another entry.
declare -gA _oatrace_words

# _oatrace_offer ENTRY TYPED
_oatrace_offer() {
	case $1 in
	=*) _oatrace_offer "${_oatrace_words[${1#=}]-}" "$2" ;;
	FILE) compopt -o default ;;
	COMMAND) mapfile -t COMPREPLY < <(compgen -c -- "$2") && compopt -o default ;;
	*) mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2") ;;
	esac
	if [[ ${#COMPREPLY[@]} == 1 && ${COMPREPLY[0]} == *= ]]; then compopt -o nospace; fi
}

_oatrace() {
	local typed=$2 command=${COMP_WORDS[1]} place=first option='' has_options=yes word i
	COMPREPLY=()

	if ((COMP_CWORD == 1)); then
		_oatrace_offer "${_oatrace_words[commands]} help --help --version" "$typed"
		return
	elif [[ $command == help ]]; then
		if ((COMP_CWORD == 2)); then _oatrace_offer "${_oatrace_words[commands]}" "$typed"; fi
		return
	fi

	for ((i = 2; i < COMP_CWORD; i++)); do
		word=${COMP_WORDS[i]}
		if [[ $word == [=:@] ]]; then
			# Bash splits words at these, so what follows belongs to what came before.
			option=${option:-unknown}
		elif [[ $option ]]; then
			option=
		elif [[ $has_options && $word == -- ]]; then
			has_options=
		elif [[ $has_options && $word == -?* ]]; then
			option=${_oatrace_words["$command $word"]+$word}
		elif [[ ${_oatrace_words["$command first"]-} != COMMAND ]]; then
			place=later
		elif declare -F _command_offset >/dev/null; then
			_command_offset "$i"
			return
		else
			_oatrace_offer FILE "$typed"
			return
		fi
	done

	if [[ ! $option && $has_options && $typed == -* ]]; then place=options; fi
	_oatrace_offer "${_oatrace_words["$command ${option:-$place}"]-}" "$typed"
}

complete -F _oatrace oatrace
