# shellcheck shell=bash
# For the tests of Java and Node. Source it after sampler.sh.

# fold_stacks OPTION...: the recording's stacks, into the file `stacks`.
fold_stacks() { tprof export recording --to folded "$@" >stacks; }

# sample_until MILLISECONDS OPTION...: records TARGET, for longer each time, until the threads that
# the options choose have been sampled on a CPU for so long. Their stacks are left in `stacks`.
sample_until() {
    local seconds
    for seconds in 0.5 2 8 32; do
        record -p "$TARGET" -F 999 -d $seconds
        fold_stacks --metric cpu "${@:2}" || continue
        (($(total samples "${@:2}") >= $1 / 2)) || continue
        awk -v wanted="$1" '!/\[unsampled\]/ { all += $NF } END { exit all < wanted * 1e6 }' stacks && return
    done
    fail "the target has had too little of a CPU"
}

# sleeps_in TEXT OPTION...: whether a short recording of TARGET has such a stack off the CPU.
sleeps_in() {
    record -p "$TARGET" -d 0.2
    fold_stacks --metric offcpu "${@:2}"
    grep -qF -- "$1" stacks
}

# share_of REGEX [WHOLE_REGEX]: the percentage of the sampled stacks that match.
share_of() {
    PART=$1 WHOLE=${2:-.} awk '/\[unsampled\]/ { next }
        $0 ~ ENVIRON["WHOLE"] { whole += $NF; if ($0 ~ ENVIRON["PART"]) part += $NF }
        END { printf "%.2f\n", 100 * part / whole }' stacks
}

# calls_among REGEX: "CALLER>CALLEE" for the functions that match, leaving out those in between.
calls_among() {
    sed -E 's/ [0-9]+$//; s/_\[.\]//g' stacks | NAMES=$1 awk -F';' '{
        caller = ""
        for (i = 1; i <= NF; i++) {
            if ($i == "[unknown]") caller = ""
            if ($i !~ ENVIRON["NAMES"]) continue
            if (caller != "") print caller ">" $i
            caller = $i
        }
    }' | sort -u
}

# line_of FILE MARK
line_of() { grep -n "// mark:$2\\b" "$1" | cut -d: -f1; }

# assert_line FUNCTION FILE MARK OPTION...: the function's heaviest line is the marked one.
assert_line() {
    tprof report recording --format json --view source --function "$1" --metric cpu "${@:4}" >source.json
    assert_json source.json "(.rows | max_by(.total) | .line == $(line_of "$2" "$3") and (.text | contains(\"mark:$3\")))"
}

# assert_survives_damage FUNCTION: TARGET's stacks, of which one has this function, are read many
# times through memory that is damaged at random.
assert_survives_damage() {
    "$TPROF_BUILD/tests/hotspot/damager" "$TARGET" "$1" 30
}

# build_impostor NAME C_CODE: a program that exports what the code defines, and sleeps.
build_impostor() {
    cc -x c -rdynamic -o "$1" - <<EOF
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
$2
int main(void)
{
    mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    fputs("ready\n", stderr);
    pause();
}
EOF
}
