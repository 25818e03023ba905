#!/bin/bash
# usage: tests/hotspot/fuzz.sh SECONDS COMMAND...
# Starts the command, stops it after two seconds, and fuzzes tprof's reading of its memory.
# The build is in build-fuzz/runtimes/, where an input that fails is left too.
set -euo pipefail

source_dir=$(cd "$(dirname "$0")/../.." && pwd)
build=$source_dir/build-fuzz/runtimes
sanitize='-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'

mkdir -p "$build"
[[ -f $build/Makefile ]] ||
    (cd "$build" && "$source_dir/configure" -q CC=clang CFLAGS="-O1 -gline-tables-only $sanitize")
make -s -C "$build" tests/hotspot/fuzzer

"${@:2}" >/dev/null &
export FUZZ_PID=$!
trap 'kill -KILL "$FUZZ_PID"' EXIT
sleep 2
"$build/tests/hotspot/fuzzer" -max_total_time="$1" -timeout=10 -max_len=512 -len_control=0 \
    -print_funcs=0 -artifact_prefix="$build/"
