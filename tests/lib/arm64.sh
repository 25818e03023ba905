# shellcheck shell=bash
# For scripts that run chosen cases of the others in one arm64 guest, where the whole suite would
# take an hour. Outside a guest, sourcing this restarts the script inside one.

TESTS_DIR=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
[[ -n ${TPROF_IN_GUEST:-} ]] || exec "$TESTS_DIR/guest/run" "$0"

export TPROF_TEST_DEADLINE=600 TPROF_TEST_PATIENCE=300 TPROF_TEST_ROUNDS=4
count=0

mkdir /tmp/bin
ln -s "$TESTS_DIR/guest/cached_cc.sh" /tmp/bin/cc
PATH=/tmp/bin:$PATH

# insist WHAT COMMAND...: something that the guest is there for.
insist() { "${@:2}" || { echo "Bail out! the guest lacks $1" && exit 1; }; }

# part PROGRAM [CASE...]: its results join this script's. Each CASE must choose at least one.
part() {
    local line results=0 planned=none
    while IFS= read -r line; do
        if [[ $line =~ ^(not )?ok\ [0-9]+\ -\ (.*) ]]; then
            results=$((results + 1))
            echo "${BASH_REMATCH[1]}ok $((++count)) - ${1##*/}: ${BASH_REMATCH[2]}"
        elif [[ $line == 1..* ]]; then
            planned=${line#1..}
        else
            echo "$line"
        fi
    done < <("$@" 2>&1)
    [[ $planned == "$results" ]] && ((results > 0 && results >= $# - 1)) ||
        echo "not ok $((++count)) - ${1##*/} ran all that was chosen"
    echo "# $SECONDS s so far"
}

cases() { part "$TESTS_DIR/$1" "${@:2}"; }
unit() { part "$TPROF_BUILD/tests/$1"; }
end_parts() { echo "1..$count"; }
