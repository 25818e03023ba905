# shellcheck shell=bash
# Completion for bash. `tprof --complete` knows the options, views and formats.

# _tprof_offer COMPGEN_ARGUMENT...
_tprof_offer() { mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@"); }

_tprof() {
    local program=${1/#\~\//$HOME/} typed=$2 word before=() pids

    # Bash splits --view=flame at the sign.
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ $word == = ]] || before+=("$word")
    done

    COMPREPLY=()
    while read -r word; do
        case $word in
        :files) compopt -o filenames && _tprof_offer -f -- "$typed" ;;
        :folders) compopt -o filenames && _tprof_offer -d -- "$typed" ;;
        :commands) compopt -o filenames && _tprof_offer -c -- "$typed" ;;
        :pids) pids=(/proc/[0-9]*) && _tprof_offer -W "${pids[*]#/proc/}" -- "$typed" ;;
        -*) [[ $typed != -* ]] || _tprof_offer -W "$word" -- "$typed" ;;
        *) _tprof_offer -W "$word" -- "$typed" ;;
        esac
    done < <("$program" --complete "${before[@]}" 2>/dev/null)
}

complete -F _tprof tprof
