#!/bin/bash
# usage: TPROF_BUILD=build tests/cpython/bench.sh [SECONDS [PYTHON]]
# Samples self_timed.py with tprof and py-spy, at a depth of 30 calls. For each it prints what the
# program lost, the largest error of a share, the impossible stacks, and the profiler's own CPU.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
tprof=${TPROF:-$(realpath "${TPROF_BUILD:-.}")/tprof}
spy=${TPROF_PEERS:-/opt/tprof-peers}/py-spy/bin/py-spy
seconds=${1:-10}
python=${2:-/usr/bin/python3}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# These take the rate and the pid, and leave folded stacks in `stacks`.
alone() { sleep "$seconds"; }
with_tprof() {
    "$tprof" export --engine "$1" -F "$2" -p "$3" -d "$seconds" --metric cpu --to folded -o stacks
}
with_spy() { "$spy" record "${@:1:$#-2}" -r "${*: -2:1}" -p "${*: -1}" -d "$seconds" -f raw -o stacks; }

# row TITLE COMMAND...
row() {
    local TIMEFORMAT='%U %S' error=- impossible=- lost cpu
    rm -f own stacks
    "$python" "$here/self_timed.py" "$seconds.2" 30 >own 2>/dev/null &
    sleep 0.1
    cpu=$({ time "${@:2}" $! &>log; } 2>&1) || cat log >&2
    wait
    [[ ! -f stacks ]] || read -r error impossible < <(awk -f "$here/judge.awk" own stacks 2>/dev/null)
    lost=$(awk '$1 == "lost" { print $2 }' own)
    printf '%-28s %7s %7s %12s %7.1f\n' "$1" "$lost" "$error" "$impossible" \
        "$(awk -v seconds="$seconds" '{ print 100 * ($1 + $2) / seconds }' <<<"$cpu")"
}

printf '%-28s %7s %7s %12s %7s\n' '' 'lost %' error 'impossible %' 'CPU %'
row 'not sampled' alone
for rate in 99 999; do
    row "tprof, $rate Hz" with_tprof auto "$rate"
    row "tprof --engine perf, $rate Hz" with_tprof perf "$rate"
    [[ -x $spy ]] || continue
    row "py-spy, $rate Hz" with_spy "$rate"
    row "py-spy --nonblocking, $rate Hz" with_spy --nonblocking "$rate"
done
