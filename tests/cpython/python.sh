# shellcheck shell=bash
# shellcheck disable=SC2034 # the tests read the variables set here
# For the tests of Python. Source it after tap.sh and sampler.sh.

HERE=$TESTS_DIR/cpython
PEERS=(python39 python310 python311 python312 python313 python313t python314 python314t)

# use_python debian|PEER: sets PYTHON. Debian's is stripped.
use_python() {
    needs_sampler
    needs /usr/bin/python3 jq
    PYTHON=/usr/bin/python3
    [[ $1 != debian ]] || return 0
    needs_peer "$1"
    PYTHON=$TPROF_PEERS/$1/bin/python3
}

# for_pythons "debian|PEER..." NAME COMMAND...: one case for each.
for_pythons() {
    local python
    for python in $1; do
        run_test "$2 ($python)" with_python "$python" "${@:3}"
    done
}

with_python() {
    use_python "$1"
    "${@:2}"
}

start_scene() { start_target "$PYTHON" "$HERE/scenes.py" "$@"; }

# folded OPTION...: the recording's stacks in the file `stacks`, without marks of inlining and owners.
folded() { tprof export recording --to folded "$@" | sed -E 's/_\[i\]| \([^;]*\)//g' >stacks; }

# shows REGEX OPTION...: samples the target, a little longer each time; true if a stack matches.
shows() {
    TENTHS=$((${TENTHS:-0} < 20 ? ${TENTHS:-0} + 1 : 20))
    record -p "$TARGET" -d "$((TENTHS / 10)).$((TENTHS % 10))" -F 499
    folded "${@:2}"
    grep -qE -- "$1" stacks || { cut -c -400 stacks own && false; }
}
