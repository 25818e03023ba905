#!/bin/bash
# What sampling costs the target and tprof. doc/performance.md explains the method.
# usage: sampler.sh [target] [switching] [brief] [faults] [own] [processes] [churn]
# churn takes BENCH_MINUTES (10), and runs only when it is named.
# BENCH_SECONDS is the length of a run, and BENCH_ROUNDS the number of runs for each median.
set -eu
export LC_ALL=C PATH=$PATH:/usr/sbin

build=${TPROF_BUILD:-.}
tprof=$build/tprof
programs=$build/tests/programs
seconds=${BENCH_SECONDS:-1}
rounds=${BENCH_ROUNDS:-15}
user_only=
((EUID == 0)) || user_only=:u
scratch=$(mktemp -d)
trap 'jobs -p | xargs -r kill 2>/dev/null; rm -rf "$scratch"' EXIT

# Prints the lower quartile, the median and the upper quartile.
quartiles() {
    sort -n | awk '{ value[NR] = $1 } END {
        if (NR) print value[int((NR + 3) / 4)], value[int((NR + 1) / 2)], value[int((3 * NR + 3) / 4)] }'
}

median() { quartiles | cut -d ' ' -f 2; }

# start PROGRAM ARGUMENT...: sets target once it is ready.
start() {
    : >"$scratch/err"
    "$programs/$1" "${@:2}" >"$scratch/out" 2>"$scratch/err" &
    target=$!
    until grep -q ready "$scratch/err"; do
        sleep 0.05
    done
}

# watch TOOL RATE: becomes a tool that samples the target until it ends.
watch() {
    case $1 in
    nothing) ;;
    perf-record)
        exec perf record -q -e "cpu-clock$user_only" --call-graph dwarf -F "$2" -o "$scratch/data" -p "$target"
        ;;
    eu-stack)
        while [[ ! -s $scratch/out ]]; do
            eu-stack -p "$target" || :
            sleep "$(awk -v rate="$2" 'BEGIN { print 1 / rate }')"
        done
        ;;
    *) exec "$tprof" record --engine "${1#tprof-}" -F "$2" -o "$scratch/data" -p "$target" ;;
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

# Targets that switch often

finish() {
    kill "$@" 2>/dev/null || :
    wait "$@" 2>/dev/null || :
}

# Each of these sets target, which runs on the first CPU, and client.
serve_ping_pong() {
    start workload ping-pong
    taskset -a -p -c 0 "$target" >/dev/null
    client=$target
}

# serve_redis [CLIENT_CPU]
serve_redis() {
    taskset -c 0 redis-server --port "$port" --bind 127.0.0.1 --save '' --dir "$scratch" >/dev/null &
    target=$!
    sleep 1
    taskset -c "${1:-1}" timeout 900 redis-benchmark -p "$port" -c 1 -n 1000000000 -t get -q >/dev/null &
    client=$!
}

# No request waits for another CPU to wake, which hides the sampler's cost in a virtual machine.
serve_redis_shared() { serve_redis 0; }

serve_nginx() {
    local kind
    head -c 1000 /dev/zero >"$scratch/page"
    {
        echo "daemon off; master_process off; pid $scratch/pid; events {} http { access_log off;"
        for kind in client_body proxy fastcgi uwsgi scgi; do
            echo "${kind}_temp_path $scratch;"
        done
        echo "server { listen 127.0.0.1:$port; root $scratch; } }"
    } >"$scratch/nginx.conf"
    taskset -c 0 nginx -e stderr -c "$scratch/nginx.conf" &
    target=$!
    sleep 1
    taskset -c 1 wrk -t 1 -c 10 -d 900 "http://127.0.0.1:$port/page" >/dev/null &
    client=$!
}

# The time, the target's CPU time, and its writes, of which each request has the same number.
read_progress() {
    awk -v now="$EPOCHREALTIME" '/^syscw/ { writes = $2 } /^[0-9]/ { cpu += $1 }
        END { printf "%s %.0f %.0f\n", now, cpu, writes }' "/proc/$target"/task/*/schedstat "/proc/$target/io"
}

# request_cost TOOL: CPU time and real time for each write.
request_cost() {
    (watch "$1" 99) >/dev/null 2>&1 &
    local watcher=$! before
    sleep 0.4
    before=$(read_progress)
    sleep "$seconds"
    echo "$before $(read_progress)" | awk '{ print ($5 - $2) / ($6 - $3), ($4 - $1) * 1e9 / ($6 - $3) }'
    [[ $1 == nothing ]] || kill -0 "$watcher" || { echo "$1 failed" >&2 && exit 1; }
    finish "$watcher"
}

# Each run is set against the unwatched one of its round, since the machine's speed drifts.
cost_to_switching() {
    local port=${BENCH_PORT:-16399} tools=(tprof-auto tprof-perf tprof-ptrace perf-record) kind tool round alone column
    printf '%-13s %-14s %-26s %s\n' target tool "more CPU a request" "more time a request (quartiles)"
    for kind in ping_pong redis redis_shared nginx; do
        if [[ $kind != ping_pong ]] && ! command -v "${kind/redis*/redis-server}" >/dev/null; then
            echo "$kind is not installed"
            continue
        fi
        "serve_$kind"
        for ((round = 0; round < rounds; round++)); do
            alone=$(request_cost nothing)
            for tool in "${tools[@]}"; do
                echo "$alone $(request_cost "$tool")" |
                    awk '{ print 100 * ($3 / $1 - 1), 100 * ($4 / $2 - 1) }' >>"$scratch/$kind.$tool"
            done
        done
        finish "$client" "$target"
        for tool in "${tools[@]}"; do
            printf '%-13s %-14s' "${kind/_/-}" "$tool"
            for column in 1 2; do
                cut -d ' ' -f "$column" "$scratch/$kind.$tool" | quartiles |
                    awk '{ printf " %-26s", sprintf("%.1f%% (%.1f to %.1f)", $2, $1, $3) }'
            done
            echo
        done
    done
}

# loop_time [TOOL...]: the seconds that a shell takes to run a thousand small programs.
loop_time() {
    # shellcheck disable=SC2016 # the inner shell expands it
    "$@" bash -c 'TIMEFORMAT=%3R; { time for _ in {1..1000}; do env true; done; } 2>"$0"' "$scratch/time" 2>/dev/null
    cat "$scratch/time"
}

cost_to_brief() {
    local round tool alone
    for ((round = 0; round < rounds; round++)); do
        alone=$(loop_time)
        for tool in auto ptrace; do
            echo "$alone $(loop_time "$tprof" record --engine "$tool" -o "$scratch/data" --)" >>"$scratch/brief.tprof-$tool"
        done
        echo "$alone $(loop_time perf record -q -N -e "cpu-clock$user_only" --call-graph dwarf -F 99 -o "$scratch/data")" \
            >>"$scratch/brief.perf-record"
    done
    for tool in tprof-auto tprof-ptrace perf-record; do
        awk '{ print 100 * ($2 / $1 - 1) }' "$scratch/brief.$tool" | quartiles |
            awk -v tool="$tool" '{ printf "a shell loop under %-13s %.1f%% more time (%.1f to %.1f)\n", tool, $2, $1, $3 }'
    done
}

# cost_of_faults KIB: with so much kept of every 2 MB.
# The machine's speed drifts, so an unwatched twin takes turns with the target on one CPU.
cost_of_faults() {
    local round twin
    taskset -c 0 "$programs/leaker" faults "$1" >"$scratch/twin" 2>/dev/null &
    twin=$!
    start leaker faults "$1"
    taskset -p -c 0 "$target" >/dev/null
    for ((round = 0; round < rounds; round++)); do
        sleep 0.1
        kill -USR1 "$target" "$twin"
        "$tprof" record --memory -d $((3 * seconds)) -o "$scratch/data" -p "$target" 2>/dev/null
        kill -USR1 "$target" "$twin"
    done
    sleep 0.1
    finish "$target" "$twin"
    paste "$scratch/out" "$scratch/twin" | awk 'NR % 2 == 0 { print 100 * ($1 / $2 - 1) }' | quartiles |
        awk -v kept="$1" -v rate="$(awk '{ print 1e9 / $1 }' "$scratch/twin" | median)" \
            '{ printf "--memory at %.0f faults a CPU second, keeping %d KiB of 2 MB: %.1f%% more CPU (%.1f to %.1f)\n", rate, kept, $2, $1, $3 }'
}

# tprof's own cost

# own_share OPTION...: in percent of a core over ten seconds, with its start and its helper.
own_share() {
    local TIMEFORMAT='%3U %3S'
    { time "$tprof" record -d 10 -o "$scratch/data" "$@" 2>/dev/null; } 2>&1 | awk '{ printf "%.2f", ($1 + $2) * 10 }'
}

cost_to_tprof() {
    local mode engine
    printf '%-14s %6s  %s\n' "1000 threads" engine "tprof's own CPU, of one core"
    for mode in idle one-busy; do
        start workload "$mode" 1000
        for engine in auto ptrace; do
            printf '%-14s %6s  %s%%\n' "$mode" "$engine" "$(own_share --engine "$engine" -p "$target")"
        done
        finish "$target"
    done
}

cost_of_processes() {
    local TIMEFORMAT=%2R
    start workload idle-processes 400
    echo "400 idle processes: $(own_share -p "$target")% of a core"
    finish "$target"
    start workload idle-processes 1000
    echo "1000 idle processes: a first report after $({ time "$tprof" report -d 0.125 -p "$target" &>/dev/null; } 2>&1) s"
    finish "$target"
}

memory_under_churn() {
    local minute sampler
    start workload churn 100
    "$tprof" report -p "$target" >/dev/null &
    sampler=$!
    for ((minute = 1; minute <= ${BENCH_MINUTES:-10}; minute++)); do
        sleep 60
        awk -v minute="$minute" -v descriptors="$(find "/proc/$sampler/fd" -mindepth 1 | wc -l)" \
            '/^VmRSS/ { printf "100 processes a second, minute %d: %.1f MB, %d descriptors\n", minute, $2 / 1024, descriptors }' \
            "/proc/$sampler/status"
    done
    finish "$sampler" "$target"
}

(($#)) || set -- target switching brief faults own processes
for part; do
    case $part in
    target) cost_to_target ;;
    switching) cost_to_switching ;;
    brief) cost_to_brief ;;
    faults) cost_of_faults 0 && cost_of_faults 16 ;;
    own) cost_to_tprof ;;
    processes) cost_of_processes ;;
    churn) memory_under_churn ;;
    *) echo "usage: $0 [target] [switching] [brief] [faults] [own] [processes] [churn]" >&2 && exit 2 ;;
    esac
done
