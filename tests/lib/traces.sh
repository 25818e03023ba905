# shellcheck shell=bash
# Helpers for the tests of time in state.

# encode < TEXT > PROTOBUF: see tests/traces/encode.c.
encode() { "$TPROF_BUILD/tests/traces/encode"; }

# view VIEW FILE [OPTION...]: leaves the JSON in the file out, and any notes in err.
view() {
    run tprof report --format json --view "$@"
    assert_status 0
}

# assert_rows FIELDS ROW...: out has just these rows, in this order, as "a b c".
assert_rows() {
    assert_equal "$(jq -r ".rows[] | [$1] | map(tostring) | join(\" \")" out)" \
        "$(printf '%s\n' "${@:2}")"
}

# Every fixture but the legacy one tells the same story in its own way.
assert_story() {
    view slices "$1"
    assert_rows '.name, .depth, .ts, .slice_dur, .state, .io_wait, .blocked_function, .dur' \
        'outer 0 10000100000 2000000 S null null 700000' \
        'outer 0 10000100000 2000000 Running null null 550000' \
        'outer 0 10000100000 2000000 D 1 folio_wait_bit 400000' \
        'outer 0 10000100000 2000000 R+ null null 200000' \
        'outer 0 10000100000 2000000 R null null 150000' \
        'read file 1 10000200000 700000 D 1 folio_wait_bit 400000' \
        'read file 1 10000200000 700000 Running null null 200000' \
        'read file 1 10000200000 700000 R null null 100000'
    assert_json out 'all(.rows[]; .tid == 101 and .pid == 100 and .thread_name == "app main")'
    assert_json out '.notes == {}'
}

# assert_thread FILE TID STATES: the thread's time by state, as a JSON object.
assert_thread() {
    view threads "$1" --thread "$2"
    assert_json out "[.rows[].states] == [$3]"
}
