# shellcheck shell=bash
# Helpers for the tests of locks.

# count_calls COMMAND...: records it with --locks into calls.pb.gz, keeping out, err and STATUS as
# `run` does, and reports that into locks.json.
count_calls() {
    needs_sampler
    needs jq
    rm -f calls.pb.gz
    run tprof record --locks -o calls.pb.gz -- "$@"
    locks_json calls.pb.gz
}

# locks_json SOURCE [OPTION...]
locks_json() { tprof report --view locks --format json "$@" >locks.json; }

# assert_calls FUNCTION CALLS [BLOCKED FAILED]
assert_calls() {
    local fields=.calls
    (($# == 2)) || fields='.calls, .blocked, .failed'
    assert_equal \
        "$(jq -r --arg f "$1" ".calls[] | select(.function == \$f) | [\$f, $fields] | join(\" \")" locks.json)" \
        "$*"
}

# assert_lock NAME JQ_CONDITION: there is one such lock, and this is true of it.
assert_lock() {
    assert_json locks.json "[.rows[] | select(.name == \"$1\")] | length == 1 and (.[0] | $2)"
}

# play SCENE [PROGRAM]: starts a scene of lock_scenes, and sets SPAWNED.
play() {
    needs_sampler
    needs jq
    spawn "${2:-$PROGRAMS/lock_scenes}" "$1" >scene.out
    eventually grep -q ready scene.out
}

# watch_until JQ_CONDITION: records SPAWNED into scene.pb.gz until its locks.json is like this.
watch_until() {
    "$TPROF" record -p "$SPAWNED" -o scene.pb.gz 2>record.err &
    local recorder=$!
    signal_at_exit KILL "$recorder"
    eventually recording_shows "$1"
    kill -TERM "$recorder"
    wait "$recorder" || fail "the recorder failed:" "$(<record.err)"
    locks_json scene.pb.gz
}

recording_shows() { locks_json scene.pb.gz && jq -e "$1" locks.json; }

# tid_of NAME: of a thread of SPAWNED.
tid_of() { grep -lx "$1" "/proc/$SPAWNED"/task/*/comm | cut -d/ -f5; }
