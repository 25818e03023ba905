# shellcheck shell=bash
# Completion for bash. `tprof --complete` knows the options, views and formats.

# _tprof_offer COMPGEN_ARGUMENT...
_tprof_offer() { mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@"); }

# _tprof_processes TYPED: pids, or names once a letter is typed. A name is quoted, never expanded.
_tprof_processes() {
    local folder word
    for folder in /proc/[0-9]*; do
        word=${folder#/proc/}
        [[ $1 != [^0-9]* ]] || { read -r word <"$folder/comm"; } 2>/dev/null
        [[ $word != "$1"* ]] || printf -v "COMPREPLY[${#COMPREPLY[@]}]" %q "$word"
    done
}

_tprof() {
    local program=${1/#\~\//$HOME/} typed=$2 word before=()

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
        :pids) _tprof_processes "$typed" ;;
        :cgroups) compopt -o filenames && _tprof_offer -d -- "${typed:-/sys/fs/cgroup/}" ;;
        *'>') [[ $word != "$typed"* ]] || { compopt -o nospace && COMPREPLY+=("${word%>}\\>"); } ;;
        -*) [[ $typed != -* ]] || _tprof_offer -W "$word" -- "$typed" ;;
        *) _tprof_offer -W "$word" -- "$typed" ;;
        esac
    done < <("$program" --complete "${before[@]}" 2>/dev/null)
}

complete -F _tprof tprof
