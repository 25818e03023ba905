#!/bin/bash
# What sampling costs the target and tprof. doc/sampling.md explains the method.
# usage: sampler.sh [target] [own]
# BENCH_SECONDS is the length of a run, and BENCH_ROUNDS the number of runs for each median.
set -eu
export LC_ALL=C

build=${TPROF_BUILD:-.}
tprof=$build/tprof
programs=$build/tests/programs
seconds=${BENCH_SECONDS:-1}
rounds=${BENCH_ROUNDS:-15}
scratch=$(mktemp -d)
trap 'jobs -p | xargs -r kill 2>/dev/null; rm -rf "$scratch"' EXIT

# Prints the lower quartile, the median and the upper quartile.
quartiles() {
    sort -n | awk '{ value[NR] = $1 } END {
        if (NR) print value[int((NR + 3) / 4)], value[int((NR + 1) / 2)], value[int((3 * NR + 3) / 4)] }'
}

median() { quartiles | cut -d ' ' -f 2; }

mean() { awk '{ sum += $1 } END { printf "%.2f\n", sum / NR }'; }

# start PROGRAM ARGUMENT...: sets target once it is ready.
start() {
    : >"$scratch/err"
    "$programs/$1" "${@:2}" >"$scratch/out" 2>"$scratch/err" &
    target=$!
    until grep -q ready "$scratch/err"; do
        sleep 0.05
    done
}

# watch TOOL RATE: samples the target until it ends.
watch() {
    case $1 in
    nothing) ;;
    perf-record)
        perf record -q -e cpu-clock --call-graph dwarf -F "$2" -o "$scratch/data" -p "$target"
        ;;
    eu-stack)
        while [[ ! -s $scratch/out ]]; do
            eu-stack -p "$target" || :
            sleep "$(awk -v rate="$2" 'BEGIN { print 1 / rate }')"
        done
        ;;
    *) "$tprof" record --engine "${1#tprof-}" -F "$2" -o "$scratch/data" -p "$target" ;;
    esac
}

# time_lost TOOL RATE: in percent; nothing if the tool fails.
time_lost() {
    start stopwatch "$seconds"
    watch "$1" "$2" >/dev/null 2>&1 &
    local watcher=$!
    sleep 1
    kill -USR1 "$target"
    wait "$target"
    ! wait "$watcher" || cat "$scratch/out"
}

# The tools take turns, so that a change in the machine's load meets them all.
cost_to_target() {
    local cases=(nothing:0) rate tool case round
    for rate in 999 99; do
        for tool in tprof-auto tprof-perf tprof-ptrace perf-record; do
            cases+=("$tool:$rate")
        done
    done
    ! command -v eu-stack >/dev/null || cases+=(eu-stack:99)
    for ((round = 0; round < rounds; round++)); do
        for case in "${cases[@]}"; do
            time_lost "${case%:*}" "${case#*:}" >>"$scratch/$case"
        done
    done

    local unwatched
    unwatched=$(median <"$scratch/nothing:0")
    printf '%-14s %6s  %s\n' tool Hz "time that the target loses, beyond $unwatched% unwatched (quartiles)"
    for case in "${cases[@]:1}"; do
        printf '%-14s %6s  ' "${case%:*}" "${case#*:}"
        quartiles <"$scratch/$case" | awk -v base="$unwatched" '
            { printf "%.2f%%  (%.2f to %.2f)\n", $2 - base, $1 - base, $3 - base }
            END { if (!NR) print "not available" }'
    done
}

# cpu_time PID: of its threads and its children's, in nanoseconds.
cpu_time() {
    local pid
    for pid in "$1" $(cat "/proc/$1"/task/*/children); do
        cat "/proc/$pid"/task/*/schedstat
    done | awk '{ sum += $1 } END { printf "%.0f\n", sum }'
}

# own_shares ENGINE: in percent of a core, once the attach is over; a line for each round.
own_shares() {
    "$tprof" record --engine "$1" -o "$scratch/data" -p "$target" 2>/dev/null &
    local sampler=$! before round
    sleep 2
    for ((round = 0; round < rounds; round++)); do
        before=$(cpu_time "$sampler")
        sleep "$seconds"
        awk -v used=$(($(cpu_time "$sampler") - before)) -v seconds="$seconds" \
            'BEGIN { printf "%.2f\n", used / seconds / 1e7 }'
    done
    kill "$sampler"
    wait "$sampler"
}

cost_to_tprof() {
    local mode engine
    printf '%-14s %6s  %s\n' "1000 threads" engine "tprof's own CPU, of one core"
    for mode in idle one-busy; do
        start workload "$mode" 1000
        for engine in auto ptrace; do
            own_shares "$engine" >"$scratch/shares"
            printf '%-14s %6s  %s%%\n' "$mode" "$engine" "$(mean <"$scratch/shares")"
        done
        kill "$target"
        wait "$target" 2>/dev/null || :
    done
}

(($#)) || set -- target own
for part; do
    case $part in
    target) cost_to_target ;;
    own) cost_to_tprof ;;
    *) echo "usage: $0 [target] [own]" >&2 && exit 2 ;;
    esac
done
