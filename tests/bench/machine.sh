#!/bin/bash
# What `tprof --all` and `perf top` cost on one machine. They sample everything, so this runs in the
# guest, whose processor is emulated: only the ratio means anything.
set -euo pipefail
[[ -n ${TPROF_IN_GUEST:-} ]] || exec "$(dirname "$0")/../guest/run" "$0"

readonly LENGTH=10 IDLE=100 ROUNDS=3
TIMEFORMAT='%U %S'

# cpu_of COMMAND...: the seconds that it and its children use.
cpu_of() { { time "$@" >/dev/null 2>&1; } 2>&1 | awk '{ print $1 + $2 }'; }

# perf top ends at the key q.
perf_top() { { sleep "$LENGTH" && echo q; } | perf top --stdio -F 99 -e cpu-clock --call-graph dwarf; }

"$TPROF_BUILD/tests/programs/spinner" &
for ((count = 0; count < IDLE; count++)); do
    sleep 3600 &
done

echo "CPU seconds in $LENGTH s, with one busy and $IDLE idle processes, at 99 Hz with stacks"
for ((round = 0; round < ROUNDS; round++)); do
    ours=$(cpu_of "$TPROF_BUILD/tprof" report --all -d "$LENGTH")
    theirs=$(cpu_of perf_top)
    awk -v ours="$ours" -v theirs="$theirs" \
        'BEGIN { printf "tprof --all %.2f, perf top %.2f, ratio %.2f\n", ours, theirs, ours / theirs }'
done
