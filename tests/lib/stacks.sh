# shellcheck shell=bash
# For the tests of stacks and their names. Source it after sampler.sh.

SOURCES=$TESTS_DIR/programs/stacks

# The frames above main, whose names depend on the C library and on its debug file.
ABOVE_MAIN='_start(;[^;]+){1,3}'
export BELOW_INNER="$ABOVE_MAIN;main;outer;inner"

# compile COMPILER SOURCE FLAG...: makes ./program, unless the flags name another output.
compile() {
    needs "$1"
    "$1" -D_GNU_SOURCE -pthread -fno-optimize-sibling-calls -o program "$SOURCES/$2" "${@:3}"
}

build() {
    needs_sampler
    compile "$@"
}

# start_sleeper COMMAND...
start_sleeper() {
    start_target "$@"
    eventually has_state "$TARGET" S
}

# Namesakes are exported as "run (one.so)".
without_owners() { sed -E 's/ \([^ ;()]+\)(;|_\[| [0-9]+$)/\1/g'; }

# stacks_of METRIC: the recording's stacks, without the kernel's part, in the file `stacks`.
stacks_of() {
    tprof export --to folded --metric "$1" recording |
        sed -E '/^\[(unsampled|kernel)\]/d; s/;[^;]*_\[k\]//g' | without_owners >stacks
}

# sample_by METRIC: the stacks of TARGET. A crowded machine may need several tries to run it at all.
sample_by() {
    local seconds
    for seconds in 0.15 0.5 2 8; do
        record -p "$TARGET" -F 999 -d "$seconds"
        stacks_of "$1"
        [[ ! -s stacks ]] || return 0
    done
    fail "no stack was seen"
}

sample() { sample_by cpu; }

# assert_stacks REGEX: every stack is this, from its root to its leaf.
assert_stacks() {
    [[ -s stacks ]] || fail "there are no stacks"
    if grep -vE "^($1) [0-9]+\$" stacks >others; then
        fail "these are not $1:" "$(cut -c 1-600 others | head)"
    fi
}

# assert_a_stack REGEX: at least one stack is this.
assert_a_stack() { assert_matches stacks "^($1) [0-9]+\$"; }

# stays_in REGEX COMMAND...
stays_in() {
    start_target "${@:2}"
    sample
    assert_stacks "$1"
}

# address_of FUNCTION FILE
address_of() { printf '0x%x' "0x$(nm "$2" | awk -v name="$1" '$3 == name { print $1 }')"; }

needs_namespaces() {
    needs unshare
    "${AS[@]}" unshare --map-root-user --mount --pid --fork mount -t tmpfs none "$PWD" 2>/dev/null ||
        skip "namespaces are not allowed"
}
