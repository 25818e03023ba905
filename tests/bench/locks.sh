#!/usr/bin/env bash
# What --locks costs a lock and unlock that never wait; doc/performance.md has the method.
# Usage: locks.sh [BUILD_FOLDER], after `make check`. It fails if a limit is passed.
set -euo pipefail
export LC_ALL=C

build=${1:-${TPROF_BUILD:-.}}
program=$build/tests/programs/lock_cost
cores=$(nproc)
many=$((cores < 2 ? 2 : cores > 256 ? 256 : cores))
status=0

# shellcheck disable=SC2317 # best calls it
counted() { "$build/tprof" record --locks -o /dev/null -- "$program" "$@" 2>/dev/null; }

# best COMMAND...: the least of five runs.
best() { for _ in 1 2 3 4 5; do "$@"; done | sort -g | sed -n 1p; }

# verdict TITLE BEFORE AFTER LIMIT
verdict() {
    awk -v title="$1" -v before="$2" -v after="$3" -v limit="$4" 'BEGIN {
        ratio = after / before
        printf "%-42s %7.2f %7.2f %6.2f  %s\n", title, before, after, ratio,
            (ratio < limit ? "under " : "OVER ") limit
        exit ratio >= limit
    }' || status=1
}

printf '%-42s %7s %7s %6s\n' 'nanoseconds a pair' bare counted ratio
verdict 'a process that has never had a thread' "$(best "$program" 0)" "$(best counted 0)" 3
bare_one=$(best "$program" 1) counted_one=$(best counted 1)
verdict 'one thread' "$bare_one" "$counted_one" 3
bare_many=$(best "$program" "$many") counted_many=$(best counted "$many")
verdict "$many threads, each with its own mutex" "$bare_many" "$counted_many" 3

growth() { awk -v one="$1" -v many="$2" 'BEGIN { print many / one }'; }
printf '\n%-42s %7s %7s %6s\n' 'added contention' bare counted ratio
verdict "cost with $many threads / cost with one" \
    "$(growth "$bare_one" "$bare_many")" "$(growth "$counted_one" "$counted_many")" 1.5
exit $status
