#!/usr/bin/env bash
# The benchmarks. Each part prints one table of doc/performance.md, which has the method.
# Usage: run.sh [load] [peers] [scale] [others] [keys] [trace] [sampler] [locks]
# A missed goal is marked in its row; it does not change the exit status.
set -euo pipefail
export LC_ALL=C TERM=xterm-256color TPROF_BUILD=${TPROF_BUILD:-$PWD}
PATH=$TPROF_BUILD:$TPROF_BUILD/tests/bench:$PATH:/usr/share/perl5/Devel/NYTProf
PATH+=:${TPROF_PEERS:-/opt/tprof-peers}/samply/bin

here=$(cd "$(dirname "$0")" && pwd)
parts=(load peers scale others keys trace sampler locks)
read -ra formats <<<"${BENCH_FORMATS:-folded folded-wide perf-script pprof trace-event perfetto xray}"
runs=${BENCH_RUNS:-5}
scratch=$(mktemp -d)
trap 'jobs -p | xargs -r kill 2>/dev/null || :; rm -rf "$scratch"' EXIT
cd "$scratch"

# Stacks for 140 MB. pprof holds the stacks of the folded file, and Perfetto counts events.
declare -A amount=([folded]=100000 [folded-wide]=100000 [perf-script]=42000 [pprof]=100000
    [trace-event]=27000 [perfetto]=1000000 [xray]=70000)
declare -A time_goal=([folded]=0.5 [folded-wide]=1.2 [perf-script]=0.8 [trace-event]=2.5)
declare -A memory_goal=([folded]=60)
declare -A peer_goal=([pprof]=5 [xray]=5)
declare -A peer=([folded]=flamegraph.pl [pprof]='go tool pprof -top' [xray]='llvm-xray stack')

# generate FORMAT COUNT
generate() {
    case $1 in
    folded-wide) make_profile folded "$2" wide ;;
    pprof) make_profile pprof "$2" | gzip -1 ;;
    perfetto) make_trace "$2" ;;
    *) make_profile "$1" "$2" ;;
    esac
}

# Makes the file named FORMAT, once, and lets it reach the disk before anything is timed.
prepare() {
    [[ ! -e $1 ]] || return 0
    generate "$1" "${amount[$1]}" >new
    mv new "$1"
    sync "$1"
}

# timed NAME COMMAND...: one more run for `best`.
timed() { measure "${@:2}" >>"$1.runs" 2>errors || { cat errors >&2 && false; }; }

# best NAME: sets wall, cpu and memory to those of the fastest run, and forgets the runs.
best() {
    read -r wall cpu memory < <(sort -g "$1.runs")
    rm "$1.runs"
}

# beside_md5sum FILE: the two take turns. Sets md5 and what `best` sets.
beside_md5sum() {
    for _ in $(seq "$runs"); do
        timed md5sum md5sum "$1"
        timed tprof tprof report "$1"
    done
    best md5sum
    md5=$wall
    best tprof
}

# ratio A B [DECIMALS]
ratio() { awk -v a="$1" -v b="$2" -v decimals="${3:-2}" 'BEGIN { printf "%." decimals "f", a / b }'; }
megabytes() { ratio "$1" 1e6 0; }
size_of() { megabytes "$(wc -c <"$1")"; }

# goal VALUE max|min [LIMIT]: the value, with its goal if it has one.
goal() {
    awk -v value="$1" -v kind="$2" -v limit="${3:-}" 'BEGIN {
        missed = kind == "max" ? value > limit + 0 : value < limit + 0
        print value (limit == "" ? "" : " (" kind " " limit (missed ? ", missed" : "") ")")
    }'
}

row() { printf '| %s ' "$@" && echo '|'; }

# table TITLE COLUMN...
table() {
    printf '\n## %s\n\n' "$1"
    shift
    row "$@"
    row "${@/*/---}"
}

bench_load() {
    table Loading Input 'File, MB' 'md5sum, s' 'tprof, s' 'CPU, s' 'Time ÷ md5sum' 'Memory, MB'
    for format in "${formats[@]}"; do
        prepare "$format"
        beside_md5sum "$format"
        row "$format" "$(size_of "$format")" "$(ratio "$md5" 1)" "$(ratio "$wall" 1)" \
            "$(ratio "$cpu" 1)" "$(goal "$(ratio "$wall" "$md5")" max "${time_goal[$format]:-}")" \
            "$(goal "$(megabytes "$memory")" max "${memory_goal[$format]:-}")"
    done
}

# beside_perf_tools FILE SCRIPT: records the script. perf ends it once the file is large enough.
beside_perf_tools() {
    { # The shell would report the signal by which perf ends.
        perf record -q -e cpu-clock -F 5000 --call-graph dwarf --max-size 150M -o "$1" -- \
            bash -c "$2" "$here/../../src" || :
    } &>/dev/null
    if [[ ! -s $1 ]]; then
        row "$1" 'perf record' 'not available' '' '' ''
        return
    fi
    sync "$1"
    beside_peer "$1" 'perf script --no-inline -i' "$runs" 4
    beside_peer "$1" 'samply import --save-only -o samply.json' "$runs" 1
}

# beside_peer FILE COMMAND RUNS [GOAL]
beside_peer() {
    local command peer_wall peer_memory
    read -ra command <<<"$2"
    for _ in $(seq "$3"); do
        if ! command -v "${command[0]}" >/dev/null || ! timed peer "${command[@]}" "$1"; then
            rm -f peer.runs
            row "$1" "$2" 'not available' '' '' ''
            return
        fi
    done
    best peer
    peer_wall=$wall peer_memory=$memory
    beside_md5sum "$1"
    row "$1" "$2" "$(ratio "$peer_wall" 1)" "$(ratio "$wall" 1)" \
        "$(goal "$(ratio "$peer_wall" "$wall" 1)" min "${4:-}")" "$(ratio "$peer_memory" "$memory" 1)"
}

bench_peers() {
    table 'Other tools' Input Tool 'Tool, s' 'tprof, s' 'Time ÷ tprof' 'Memory ÷ tprof'
    for format in "${formats[@]}"; do
        [[ ${peer[$format]:-} ]] || continue
        prepare "$format"
        beside_peer "$format" "${peer[$format]}" 1 "${peer_goal[$format]:-}"
    done
    # shellcheck disable=SC2016 # the inner shell expands it
    beside_perf_tools gcc.data \
        'for file in "$0"/*/*.c; do gcc -O2 -c -o /dev/null -include "$TPROF_BUILD/config.h" -I"$0" "$file"; done'
    prepare folded
    beside_perf_tools tprof.data 'for _ in {1..100}; do tprof report folded; done'
}

# The small file takes turns with the large one.
bench_scale() {
    local count small_wall small_memory
    table 'Ten times the size' Input 'File, MB' 'tprof, s' 'Memory, MB' 'Time grows' 'Memory grows'
    for format in "${formats[@]}"; do
        count=${amount[$format]}
        generate "$format" "$count" >small
        generate "$format" $((count * 10)) >large
        sync small large
        for _ in 1 2; do
            timed small tprof report small
            timed large tprof report large
        done
        best small
        small_wall=$wall small_memory=$memory
        best large
        row "$format" "$(size_of large)" "$(ratio "$wall" 1)" "$(megabytes "$memory")" \
            "$(goal "$(ratio "$wall" "$small_wall" 1)" max 12)" \
            "$(goal "$(ratio "$memory" "$small_memory" 1)" max 11)"
        rm small large
    done
}

# grows TITLE ARGUMENT...: a row for one command on the files small and large; the faster of two runs.
grows() {
    local small_wall
    for _ in 1 2; do
        timed small tprof "${@:2}" small
        timed large tprof "${@:2}" large
    done
    best small
    small_wall=$wall
    best large
    row "$1" "${*:2}" "$(size_of large)" "$(ratio "$wall" 1)" "$(megabytes "$memory")" \
        "$(goal "$(ratio "$wall" "$small_wall" 1)" max 12)"
}

# Every reader goes through the tree, and the folded files through each view and export too.
bench_others() {
    local input kind name
    table 'Other inputs' Input Command 'File, MB' 'tprof, s' 'Memory, MB' 'Time grows'
    for input in sorted-folded:10000 deep-folded:500 names-folded:100000 callgrind:10000 pstats:10000 \
        jstack:5000 goroutines:5000 firefox:20000 heapprofile:10000 heaptrack:10000 jfr:10000; do
        kind=${input%:*}
        "$here/make_input.py" "$kind" "${input#*:}" >small
        "$here/make_input.py" "$kind" "${input#*:}0" >large
        sync small large
        grows "$kind" report
        [[ $kind != heaptrack ]] || grows "$kind" report --view chart
        [[ $kind != callgrind ]] || grows "$kind" export -o - --to trace-event
        if [[ $kind == *folded ]]; then
            for name in flame functions callers stacks modules; do
                grows "$kind" report --view "$name"
            done
            for name in folded svg pprof speedscope calltree trace-event; do
                grows "$kind" export -o - --to "$name"
            done
        fi
        rm small large
    done
}

# time_keys TITLE KEYS_BEFORE KEYS TIME_GOAL [BYTES_GOAL]: the best of three sessions.
time_keys() {
    local seconds bytes
    for _ in 1 2 3; do
        keys "before=$2" "timed=$3" -- tprof view folded | sed -n 's/^timed //p'
    done | sort -g >answers
    read -r seconds bytes <answers
    row "$1" "$(ratio "$seconds" 1e-3 1)" "$(goal "$(ratio "$seconds" "$md5" 3)" max "$4")" \
        "$(goal "$bytes" max "${5:-}")"
}

bench_keys() {
    local view bytes demo
    prepare folded
    beside_md5sum folded
    table Keys Keys 'Slowest, ms' 'Time ÷ md5sum' 'Most bytes'
    time_keys 'Move in the tree' 1 jjjjjjkkk 0.05 600
    time_keys 'Move in the icicle' 2 jjjjjjlhk 0.05 600
    time_keys 'Move in functions' 3 jjjjjjkkk 0.05 600
    time_keys 'Move in callers' 4 jjjjjjkkk 0.05 600
    time_keys 'Move in stacks' 5 jjjjjjkkk 0.05 600
    time_keys 'Change the view' j 234561 0.2
    time_keys 'Search as you type' j $'/Class12\rnn' 0.2
    time_keys Focus jj f 0.2
    time_keys Exclude jj x 0.2
    time_keys Hide jj m 0.2
    time_keys 'Fold recursion' jj r 0.2
    time_keys 'Hide, in functions' 3jj m 0.2
    has_sampler || return 0
    table 'A live view' View 'Bytes a second'
    tprof-demo &
    demo=$!
    for view in tree flame threads; do
        read -r _ _ bytes < <(keys live -- tprof view --view "$view" -p "$demo")
        row "$view" "$(goal "$bytes" max 4000)"
    done
    kill "$demo"
}

bench_trace() {
    local view events=10000000
    generate perfetto $events >trace
    table 'Ten million trace events' View 'tprof, s' 'Memory, MB' 'Bytes an event'
    for view in states slices; do
        for _ in 1 2; do
            timed tprof tprof report --view "$view" --top 20 trace
        done
        best tprof
        row "$view" "$(ratio "$wall" 1)" "$(megabytes "$memory")" "$(ratio "$memory" $events 0)"
    done
}

has_sampler() { [[ -x $TPROF_BUILD/tprof-demo ]]; }

# script TITLE SCRIPT
script() {
    printf '\n## %s\n\n' "$1"
    if has_sampler; then
        echo '```'
        "$here/$2" || echo "$2 ended with status $?"
        echo '```'
    else
        echo 'This build has no sampler.'
    fi
}

bench_sampler() { script 'The cost of sampling' sampler.sh; }
bench_locks() { script 'The cost of counting locks' locks.sh; }

(($#)) || set -- "${parts[@]}"
for part; do
    [[ " ${parts[*]} " == *" $part "* ]] || { echo "The parts are: ${parts[*]}" >&2 && exit 2; }
done
echo "$(nproc) CPUs:$(sed -n '/^model name/{s/.*://p;q}' /proc/cpuinfo), $(uname -srm)"
for part; do
    "bench_$part"
done
