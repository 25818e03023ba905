# shellcheck shell=bash
# shellcheck disable=SC2034 # the tests read the variables set here
# For the sampler's tests. Source it after tap.sh.

# The words that run a command as the test's user, and its copies of the programs.
AS=()
WORKLOAD=$PROGRAMS/workload

tprof() { "${AS[@]}" "$TPROF" "$@"; }

needs_root() { ((EUID == 0)) || skip "it needs root"; }

# From here on, tprof and its targets run as an ordinary user, who may not reach the build folder.
become_ordinary() {
    needs_sampler
    ((EUID == 0)) || return 0
    needs setpriv
    AS=(setpriv --reuid=65534 --regid=65534 --clear-groups)
    "${AS[@]}" true 2>/dev/null || skip "root cannot change its user here"
    cp "$TPROF" "$WORKLOAD" .
    chmod 777 .
    TPROF=$PWD/tprof
    WORKLOAD=$PWD/${WORKLOAD##*/}
}

# use_engine ENGINE: sets ENGINE, or skips the test where it is not allowed.
use_engine() {
    needs_sampler
    ENGINE=$1
    if [[ $ENGINE == perf ]] && ! tprof report --engine perf -- true >/dev/null 2>perf.err; then
        assert_has perf.err "use --engine ptrace"
        ! "${AS[@]}" perf record -N -e cpu-clock:u -o /dev/null true &>/dev/null ||
            fail "perf may, but tprof says:" "$(<perf.err)"
        skip "perf events are not allowed"
    fi
}

# for_engines "ENGINE..." NAME COMMAND...: one case for each engine.
for_engines() {
    local engine
    for engine in $1; do
        run_test "$2 ($engine)" with_engine "$engine" "${@:3}"
    done
}

with_engine() {
    use_engine "$1"
    "${@:2}"
}

# ordinarily COMMAND...
ordinarily() {
    become_ordinary
    use_engine "$ENGINE"
    "$@"
}

# start_target COMMAND...: sets TARGET once it is ready. It writes to target.out and target.err.
start_target() {
    spawn "${AS[@]}" "$@" >target.out 2>target.err
    TARGET=$SPAWNED
    eventually grep -q ready target.err
}

# record OPTION...: into the file `recording`. A launched workload's figures are left in `own`.
record() {
    tprof record --engine "${ENGINE:-auto}" -o recording "$@" 2>own || fail "$(cat own)"
}

# query JQ OPTION...: a value from the JSON report of the recording.
query() { tprof report --format json --threshold 0 "${@:2}" recording | jq -r "$1"; }

total() { query .total --metric "$@"; }

# time_in FUNCTION METRIC OPTION...
time_in() {
    query "[.rows[] | select(.name == \"$1\") | .total] | add // 0" --view functions --metric "${@:2}"
}

# time_in_state STATE OPTION...
time_in_state() { query "[.rows[].states.\"$1\"] | add // 0" --view threads --metric wall "${@:2}"; }

# own NAME: what the workload measured of itself.
own() { awk -v name="$1" '$1 == name { sum += $2 } END { printf "%.0f\n", sum }' own; }

percent() { awk -v part="$1" -v whole="$2" 'BEGIN { printf "%.2f\n", 100 * part / whole }'; }

# assert_share FUNCTION METRIC PERCENT TOLERANCE
assert_share() {
    (assert_near "$(percent "$(time_in "$1" "$2")" "$(total "$2")")" "$3" "$4") 2>miss && return
    tprof report --view functions --metric "$2" --top 12 recording
    echo "as the share of $1 in $2, $(<miss)"
    exit "$MISSED"
}

# assert_own_share FUNCTION TOLERANCE: of the CPU time, against what the workload measured.
assert_own_share() { assert_share "$1" cpu "$(percent "$(own "$1")" "$(total cpu)")" "$2"; }

# shell_cpu_time FILE: from the output of `times`.
shell_cpu_time() { tr ms '  ' <"$1" | awk '{ sum += $2 + $4 } END { printf "%.0f", sum * 1e9 }'; }

assert_cpu_total() { assert_near "$(percent "$(total cpu)" "$(own cpu)")" 100 3; }

status_of() { awk -v key="$2:" '$1 == key { print $2 }' "/proc/$1/status"; }
has_state() { [[ $(status_of "$1" State) == "$2" ]]; }
has_ended() { [[ ! -e /proc/$1 ]] || has_state "$1" Z; }
children_of() { cat "/proc/$1"/task/*/children; }
is_sampling() { grep -qx collector "/proc/$1"/task/*/comm; }

# start_tprof ARGUMENT...: sets SAMPLER and HELPER once it samples.
start_tprof() {
    spawn "${AS[@]}" "$TPROF" "$@"
    SAMPLER=$SPAWNED
    eventually is_sampling "$SAMPLER"
    read -r HELPER _ < <(children_of "$SAMPLER") || :
}
