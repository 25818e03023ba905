# shellcheck shell=bash
# For the tests of JSON and XRay input.
# shellcheck source=tests/lib/corpus.sh
. "$TESTS_DIR/lib/corpus.sh"

# assert_stacks_are FILE LINE...: in sorted order.
assert_stacks_are() { assert_equal "$(folded_of "$1")" "$(printf '%s\n' "${@:2}")"; }

# assert_notes_are FILE JSON
assert_notes_are() { assert_equal "$(tprof report --format json "$1" 2>err | jq -c .notes)" "$2"; }

# repeated COUNT CHARACTER
repeated() { head -c "$1" /dev/zero | tr '\0' "$2"; }
