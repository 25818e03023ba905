# shellcheck shell=bash
# The test harness. A script defines functions named test_*, and ends with run_tests.
# Each runs in a subshell under `set -e`, in an empty folder of its own. It fails after DEADLINE
# seconds, and no process that it started outlives it.
# Arguments to the script choose tests by name.

TESTS_DIR=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
TPROF_BUILD=${TPROF_BUILD:-$(dirname "$TESTS_DIR")}
export TPROF=${TPROF:-$TPROF_BUILD/tprof}
export FIXTURES=$TESTS_DIR/fixtures
export PROGRAMS=$TPROF_BUILD/tests/programs
export TPROF_PEERS=${TPROF_PEERS:-/opt/tprof-peers}
export LC_ALL=C.UTF-8
unset LANGUAGE NO_COLOR DEBUGINFOD_URLS COLUMNS LINES TMUX

# shellcheck source=deadline.sh
. "$TESTS_DIR/lib/deadline.sh"

readonly SKIPPED=77 MISSED=76
readonly CHOSEN_TESTS=("$@")

tprof() { "$TPROF" "$@"; }

fail() {
    printf '%s\n' "$@" >&2
    exit 1
}

# skip REASON
skip() {
    printf '%s' "$*" >"$SCRATCH/.skipped"
    exit "$SKIPPED"
}

# needs PROGRAM...
needs() {
    local program
    for program; do
        command -v "$program" >/dev/null || skip "$program is not installed"
    done
}

# needs_peer NAME: an interpreter or other program that `./bootstrap tools` put in $TPROF_PEERS/NAME.
needs_peer() { [[ -d $TPROF_PEERS/$1 ]] || skip "$1 is not in TPROF_PEERS; ./bootstrap tools installs it with micromamba"; }

needs_corpus() { [[ -d ${TPROF_CORPUS:-} ]] || skip "TPROF_CORPUS is not set"; }
needs_sampler() { grep -q 'define HAVE_SAMPLER' "$TPROF_BUILD/config.h" || skip "built without the sampler"; }

# at_exit COMMAND...: runs when the test ends, however it ends; the latest first.
at_exit() { CLEANUP="$(printf '%q ' "$@") >/dev/null 2>&1 || :; $CLEANUP"; }

# start_of PID: sets STARTED to its start time, or fails if it is gone.
start_of() {
    local stat fields
    read -r stat 2>/dev/null <"/proc/$1/stat" || return
    read -ra fields <<<"${stat##*) }"
    STARTED=${fields[19]}
}

# signal_same SIGNAL PID STARTED
signal_same() { start_of "$2" && [[ $STARTED == "$3" ]] && kill "-$1" "$2"; }

# signal_at_exit SIGNAL PID: not if that has ended, since its pid may be another test's by then.
signal_at_exit() { ! start_of "$2" || at_exit signal_same "$1" "$2" "$STARTED"; }

# spawn COMMAND...: starts it in the background, sets SPAWNED and kills it when the test ends.
spawn() {
    "$@" &
    SPAWNED=$!
    signal_at_exit KILL "$SPAWNED"
}

# run COMMAND...: keeps its output in the files out and err, and its exit status in STATUS.
run() {
    STATUS=0
    "$@" >out 2>err || STATUS=$?
}

# eventually COMMAND...: polls until it succeeds. The deadline only bounds a failure.
eventually() {
    local deadline=$((SECONDS + ${TPROF_TEST_PATIENCE:-60}))
    until "$@" >/dev/null 2>&1; do
        ((SECONDS < deadline)) || "$@" || fail "never came true: $*"
        sleep 0.02
    done
}

# assert_equal ACTUAL EXPECTED
assert_equal() { [[ $1 == "$2" ]] || fail "expected:" "$2" "but got:" "$1"; }

assert_status() { ((STATUS == $1)) || fail "exit status $STATUS, not $1:" "$(cat err)"; }

# assert_has FILE TEXT, assert_lacks FILE TEXT, assert_matches FILE REGEX
assert_has() { grep -qF -- "$2" "$1" || fail "$1 lacks '$2':" "$(head -n 60 "$1")"; }
assert_lacks() { ! grep -qF -- "$2" "$1" || fail "$1 has '$2':" "$(head -n 60 "$1")"; }
assert_matches() { grep -qE -- "$2" "$1" || fail "$1 does not match '$2':" "$(head -n 60 "$1")"; }

# assert_json FILE JQ_CONDITION
assert_json() { jq -en "input | ($2)" "$1" >/dev/null || fail "not true of $1: $2" "$(head -c 3000 "$1")"; }

# assert_near ACTUAL EXPECTED TOLERANCE
assert_near() {
    [[ -z ${TPROF_TEST_MARGINS:-} ]] ||
        printf '%s\t%s\t%s\t%s\t%s\n' "${0##*/}: $CASE" "${BASH_LINENO[*]:0:2}" "$@" >>"$TPROF_TEST_MARGINS"
    awk -v a="$1" -v b="$2" -v t="$3" 'BEGIN { exit !(a ~ /^-?[0-9.]/ && a - b <= t && b - a <= t) }' ||
        (fail "$1 is not within $3 of $2") || exit "$MISSED"
}

run_case() (
    CLEANUP=
    trap 'eval "$CLEANUP"' EXIT
    trap 'echo "failed at line $LINENO: $BASH_COMMAND" >&2' ERR
    set -eE
    cd "$SCRATCH"
    "$@"
)

# measure_case COMMAND...: gives the status of one run, whose files are left in SCRATCH.
measure_case() {
    local watch status
    SCRATCH=$(mktemp -d)
    chmod 755 "$SCRATCH"
    "$TPROF_BUILD/tests/lib/host_watch" >"$SCRATCH/.host" &
    watch=$!
    with_deadline run_case "$@" >"$SCRATCH/.log" 2>&1 </dev/null
    status=$?
    kill "$watch"
    wait "$watch"
    return "$status"
}

# Time that the hypervisor took is on a workload's clocks, but no profiler can watch it. The
# tightest tolerances are 2%, so a run that lost more than that shows nothing by missing one.
was_disturbed() {
    local lost elapsed
    read -r lost elapsed <"$SCRATCH/.host" && ((lost * 50 > elapsed)) &&
        echo "# the hypervisor took $lost ms of $elapsed, and $(tail -n 1 "$SCRATCH/.log")"
}

# run_test NAME COMMAND...: one case. Call it before run_tests for cases that come from a list.
run_test() {
    local name=$1 status run chosen wanted=$((${#CHOSEN_TESTS[@]} == 0))
    shift
    for chosen in "${CHOSEN_TESTS[@]}"; do
        [[ ${name// /_} == *"${chosen// /_}"* ]] && wanted=1
    done
    ((wanted)) || return 0

    CASE=$name
    for run in 1 2 3; do
        measure_case "$@"
        status=$?
        if ((status != MISSED)) || ! was_disturbed || ((run == 3)); then
            break
        fi
        rm -rf "$SCRATCH"
    done
    TEST_COUNT=$((${TEST_COUNT:-0} + 1))
    if ((status == 0)); then
        echo "ok $TEST_COUNT - $name"
    elif ((status == SKIPPED)) && [[ -f $SCRATCH/.skipped ]]; then
        echo "ok $TEST_COUNT - $name # SKIP $(<"$SCRATCH/.skipped")"
    else
        echo "not ok $TEST_COUNT - $name"
        sed 's/^/# /' "$SCRATCH/.log"
    fi
    rm -rf "$SCRATCH"
}

run_tests() {
    local function name
    while read -r function; do
        name=${function#test_}
        run_test "${name//_/ }" "$function"
    done < <(sed -n 's/^\(test_[A-Za-z0-9_]*\)().*/\1/p' "$0")
    echo "1..${TEST_COUNT:-0}"
}
