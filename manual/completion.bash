# shellcheck shell=bash
# Completion of xlact and xlactd, for bash-completion. The program says what fits.

# Sets `plain` to a word without its quoting, and `quote` to the quote that it leaves open.
# Nothing in it is expanded.
_xlact_unquote() {
    local i c
    plain='' quote=''
    for ((i = 0; i < ${#1}; i++)); do
        c=${1:i:1}
        if [[ $c == "$quote" ]]; then
            quote=''
        elif [[ -z $quote && $c == [\'\"] ]]; then
            quote=$c
        elif [[ $c == \\ && (-z $quote || ($quote == \" && ${1:i+1:1} == [\$\`\"\\])) ]]; then
            ((++i))
            plain+=${1:i:1}
        else
            plain+=$c
        fi
    done
}

# Offers text as text, where the quote $2 is open. $3 is what follows it.
_xlact_offer() {
    local i c text=''
    for ((i = 0; i < ${#1}; i++)); do
        c=${1:i:1}
        case $2$c in
        \'\') text+="'\\''" ;;
        \"!) text+='"\!"' ;;
        \"[\$\`\"\\]) text+=\\$c ;;
        [\'\"]? | [[:alnum:]_=:,./@%+-]) text+=$c ;;
        *) text+=\\$c ;;
        esac
    done
    # Readline closes the quote only if the text does not end in one.
    [[ -n $2 && $text == *"$2" ]] && text+=$2
    COMPREPLY+=("$text")
}

# bash-completion counts words as readline splits them, at '=' and ':' too.
_xlact_command() {
    local before offset=0 IFS=''
    before=${words[*]:0:cword + 1 - $1}
    while [[ -n $before ]] && ((offset < COMP_CWORD)); do
        before=${before:${#COMP_WORDS[offset++]}}
    done
    IFS=$' \t\n'
    _command_offset $offset
}

_xlact() {
    # shellcheck disable=SC2034
    local cur prev words cword
    _init_completion -n =: || return

    local word plain quote line=() answers
    for word in "${words[@]:0:cword}" "$cur"; do
        _xlact_unquote "$word"
        line+=("$plain")
    done
    mapfile -t answers < <("${line[0]/#\~\//$HOME/}" --complete "${line[@]:1}" 2>/dev/null)

    # Readline replaces only $2: what follows the open quote, or else the last '=' or ':'.
    local open=$quote whole=$cur
    _xlact_unquote "${cur%"$2"}"
    local kept=${#plain} files='' answer
    for answer in "${answers[@]}"; do
        case $answer in
        $'\tcommand '*)
            _xlact_command "${answer#* }"
            return
            ;;
        $'\tfiles '*) files=${answer#* } ;;
        $'\tgroups '*) mapfile -t COMPREPLY < <(compgen -g -- "${line[-1]:${answer#* }}") ;;
        *)
            word=${answer%%$'\t'*}
            _xlact_offer "${word:kept}" "$open"
            ;;
        esac
    done

    # Readline quotes all of a reply that has files in it, or none of it.
    if [[ -n $files ]]; then
        local quoted=("${COMPREPLY[@]}")
        COMPREPLY=() cur=${whole:files}
        _filedir
        if ((${#COMPREPLY[@]})); then
            for word in "${quoted[@]}"; do
                [[ $word == *[\\\'\"]* || $word == *= ]] || COMPREPLY+=("$word")
            done
            return
        fi
        compopt +o filenames
        COMPREPLY=("${quoted[@]}")
    fi
    [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace
}

complete -F _xlact xlact xlactd
