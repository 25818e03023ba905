#!/bin/bash
# The arm64 guest's cc, where compiling takes longer than the rest of a case. What the same
# arguments have made once is copied. GUEST_CFLAGS are added.
set -e

output=a.out
for ((i = 1; i < $#; i++)); do
    [[ ${!i} != -o ]] || output=${*:i+1:1}
done
kept=/tmp/bin/made-$(cksum <<<"$*" | tr ' ' -)
[[ ! -e $kept ]] || exec cp "$kept" "$output"
# shellcheck disable=SC2086 # a list
gcc ${GUEST_CFLAGS:-} "$@"
cp "$output" "$kept"
