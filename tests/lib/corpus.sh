# shellcheck shell=bash
# Comparing what tprof reads with folded stacks that are known to be right.

# folded_of ARGUMENT...: the sorted export. Messages go to the file err.
folded_of() {
    tprof export --to folded "$@" >exported 2>err || fail "cannot export $*:" "$(cat err)"
    LC_ALL=C sort exported
}

# assert_same_lines MESSAGE: the files expected and actual are equal.
assert_same_lines() {
    cmp -s expected actual || fail "$1:" "$(diff expected actual | cut -c1-400 | head -n 20)"
}

# assert_folded ARGUMENT... <<EXPECTED: the export is these lines, in any order.
assert_folded() {
    LC_ALL=C sort >expected
    folded_of "$@" >actual
    assert_same_lines "$* does not give the expected stacks"
}

# respell SED_SCRIPT [FACTOR]: edits each frame of folded stacks, scales weights and adds up
# the stacks that became equal.
respell() {
    awk '{ weight = $NF; sub(/ [^ ]*$/, ""); gsub(/;/, "\n"); print; print ";" weight }' |
        sed -E -e '/^;/b' -e "$1" |
        awk -v factor="${2:-1}" '
            !/^;/ { stack = stack ";" $0; next }
            { sum[substr(stack, 2)] += substr($0, 2) * factor; stack = "" }
            END { for (stack in sum) printf "%s %.3f\n", stack, sum[stack] }' | LC_ALL=C sort
}

# assert_agrees REFERENCE SED_SCRIPT FACTOR ARGUMENT...: the export equals the reference, once the
# script has edited the frames of both and the reference's weights are scaled.
assert_agrees() {
    local reference=$1 script=$2 factor=$3
    shift 3
    respell "$script" "$factor" <"$reference" >expected
    folded_of "$@" >whole
    respell "$script" <whole >actual
    [[ -s expected ]] || fail "$reference is empty"
    assert_same_lines "$* differs from $reference"
}

# report_of ARGUMENT...: every row as JSON, in the file out.
report_of() {
    run tprof report --format json --threshold 0 "$@"
    assert_status 0
}

# assert_refused TEXT ARGUMENT...: one message with this text, and exit status 1.
assert_refused() {
    run tprof report "${@:2}"
    assert_status 1
    assert_has err "$1"
    assert_equal "$(wc -l <err)" 1
}

# assert_functions FILE "NAME SELF"... [-- OPTION...]: all of its functions, in any order.
assert_functions() {
    local file=$1 expected=()
    while (($# > 1)); do
        shift
        [[ $1 != -- ]] || break
        expected+=("$1")
    done
    report_of "$file" --view functions "${@:2}"
    assert_equal "$(jq -r '.rows[] | "\(.name) \(.self)"' out | sort)" "$(printf '%s\n' "${expected[@]}" | sort)"
}
