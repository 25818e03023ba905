# shellcheck shell=bash
# What the viewer's tests share. Source it after tap.sh.

export SERVER=$FIXTURES/viewer/server.folded BEFORE=$FIXTURES/viewer/before.folded

# Four seconds of perf script: "reader" 11 and 12 run throughout, and "writer" 13 in the last two.
write_timed_profile() {
    local tick
    for ((tick = 0; tick < 400; tick++)); do
        sample reader 11 "$tick" $((tick < 200 ? 0 : 1)) fetch decode
        ((tick % 2)) || sample reader 12 "$tick" 0 fetch
        ((tick < 200)) || sample writer 13 "$tick" 0 flush
    done >timed.perf
}

# sample COMM TID TICK WHICH LEAF...
sample() {
    local leaves=("${@:5}")
    printf '%s 10/%d %d.%02d0000: 10000000 cpu-clock:\n' "$1" "$2" $((100 + $3 / 100)) $(($3 % 100))
    printf '\t1000 %s (/bin/app)\n\t2000 main (/bin/app)\n\n' "${leaves[$4]}"
}

# report_json ARGUMENT...: into the file out.
report_json() {
    run tprof report --format json "$@"
    assert_status 0
}

# rows JQ_FILTER: one field of every row of out, on one line.
rows() { jq -r "[.rows[] | $1 | tostring] | join(\" \")" out; }
