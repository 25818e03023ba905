# shellcheck shell=bash
# Profiles of extreme shapes, written to standard output.

# bounded ARGUMENT...: `run tprof` within 2 GB and some CPU time, which only bounds a failure.
# A sanitizer's shadow memory does not fit, so there only the time is bounded.
bounded() {
    local limits=(-t 60 -v 2000000)
    ! grep -q __asan_init "$TPROF" || limits=(-t 120)
    run bash -c "ulimit ${limits[*]} && exec \"\$@\"" - "$TPROF" "$@"
}

# each COUNT FORMAT [EXPRESSION...]: awk's printf, for i from 1 to COUNT.
each() {
    local IFS=,
    awk -v n="$1" -v format="$2" "BEGIN { for (i = 1; i <= n; i++) printf format${3:+, ${*:3}} }"
}

XRAY_HEADER='header: { version: 3, type: 0, cycle-frequency: 1000000000 }\nrecords:\n'
XRAY_RECORD='  - { func-id: %d, thread: %d, kind: function-%s, tsc: %d }\n'
MARKER='app-%d [000] .... %.6f: tracing_mark_write: %s\n'

# deep_stack FORMAT DEPTH NAME: one stack, where NAME is "i" for distinct functions, or 1 for one.
# In a trace these are nested calls, each with some time of its own.
deep_stack() {
    local n=$2 name=$3
    case $1 in
    folded) each "$n" 'f%d;' "$name" && echo 'leaf 1' ;;
    perf-script) echo 'app 1 1.0: 1 cycles:' && each "$n" '\t10 f%d (app)\n' "$name" && echo ;;
    bcc) each "$n" '    f%d\n' "$name" && printf '    -   app (1)\n        1\n\n' ;;
    bpftrace) echo '@[' && each "$n" '    f%d+1\n' "$name" && echo ']: 1' ;;
    dtrace) echo && each "$n" '              app`f%d+0x1\n' "$name" && echo '                1' ;;
    gdb) each "$n" '#%d  0x0000000000000010 in f%d ()\n' i-1 "$name" ;;
    pprof | speedscope | svg) deep_stack folded "$n" "$name" | tprof export - --to "$1" ;;
    cpuprofile)
        printf '{"nodes":['
        each "$n" '{"id":%d,"callFrame":{"functionName":"f%d"},"children":[%d]},\n' i "$name" i+1
        printf '{"id":%d,"callFrame":{"functionName":"leaf"}}],' $((n + 1))
        printf '"startTime":0,"samples":[%d,1],"timeDeltas":[1,1]}' $((n + 1))
        ;;
    trace-event)
        echo '[' && each "$n" '{"ph":"X","pid":1,"tid":1,"ts":%d,"dur":%d,"name":"f%d"},\n' \
            i '2 * (n - i) + 1' "$name"
        echo ']'
        ;;
    xray-yaml)
        each 1 "$XRAY_HEADER" && each "$n" "$XRAY_RECORD" "$name" 1 '"enter"' i
        each "$n" "$XRAY_RECORD" "${name/i/n + 1 - i}" 1 '"exit"' n+i
        ;;
    ftrace)
        each "$n" "$MARKER" 1 'i / 1e6' "\"B|1|f\" $name" && each "$n" "$MARKER" 1 '(n + i) / 1e6' '"E"'
        ;;
    perfetto)
        {
            each "$n" '1{ 10:1 8:%d 11{ 9:1 11:5 23:"f%d" } }\n' i "$name"
            each "$n" '1{ 10:1 8:%d 11{ 9:2 11:5 } }\n' n+i
        } | "$TPROF_BUILD/tests/traces/encode"
        ;;
    esac
}

# wide_tree COUNT: one function with that many callees.
wide_tree() { each "$1" 'main;f%d %d\n' i 'i % 7 + 1'; }

# many_threads COUNT: each of them runs for a moment, inside a slice.
many_threads() {
    local switch='app-%d [000] .... %.6f: sched_switch: prev_comm=app prev_pid=%d prev_prio=120'
    switch+=' prev_state=S ==> next_comm=app next_pid=%d next_prio=120\n'
    each "$1" "$MARKER$MARKER$switch" i '3 * i / 1e6' '"B|1|f1"' i '(3 * i + 1) / 1e6' '"E"' \
        i '(3 * i + 2) / 1e6' i i+1
}
