# shellcheck shell=bash
# For tests that change the kernel's settings or sample a whole machine. Source it after tap.sh:
# outside a guest it restarts the script inside one, so these never touch the real machine.

[[ -n ${TPROF_IN_GUEST:-} ]] || TPROF_BUILD=$TPROF_BUILD exec "$TESTS_DIR/guest/run" "$0" "${CHOSEN_TESTS[@]}"

grep -q 'define HAVE_SAMPLER' "$TPROF_BUILD/config.h" || { echo '1..0 # SKIP built without the sampler' && exit; }

readonly USER_ID=65534
readonly AS_USER=(setpriv "--reuid=$USER_ID" "--regid=$USER_ID" --clear-groups)

as_user() { "${AS_USER[@]}" "$@"; }

# set_sysctl NAME VALUE: until the case ends.
set_sysctl() {
    at_exit sysctl "$1=$(sysctl -n "$1")"
    sysctl -q "$1=$2"
}

is_named() { [[ $(<"/proc/$1/comm") == "$2" ]]; }

# start_spinner NAME [WORD...]: a busy process of that name, run by the WORDs. Sets TARGET.
start_spinner() {
    [[ -e $1 ]] || cp "$PROGRAMS/spinner" "$1"
    spawn "${@:2}" "./$1"
    TARGET=$SPAWNED
    eventually is_named "$TARGET" "$1"
}

# In folded stacks, where a function has its program's name if another program has it too.
readonly SPINNING=';main[^;]*;spin_in_place'

# assert_sampled COMMAND...: it prints a report in which the spinner has its whole stack. On a busy
# host the guest's tprof may get no turn in so short a time, while a refusal is the same at each try.
assert_sampled() {
    local _
    for _ in 1 2 3 4 5; do
        run "$@"
        assert_status 0
        ! grep -qE -- "$SPINNING" out || break
    done
    assert_matches out "$SPINNING"
}

# assert_refused TEXT COMMAND...: with one line that holds the text.
assert_refused() {
    run "${@:2}"
    assert_status 1
    assert_has err "$1"
    assert_equal "$(wc -l <err) $(wc -c <out)" '1 0'
}
