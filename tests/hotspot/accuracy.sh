#!/bin/bash
# usage: tests/hotspot/accuracy.sh TPROF JDK_BIN [SECONDS [ENGINE]]
# The shares of a steady program's three parts in one run: as it times them, by tprof and by JFR.
set -euo pipefail

tprof=$(realpath "$1") bin=$2 seconds=${3:-60} engine=${4:-auto}
scenes=$(realpath "$(dirname "$0")/Scenes.java")
folder=$(mktemp -d)
cd "$folder"

"$bin/javac" -encoding UTF-8 -d . "$scenes"
"$bin/java" -cp . scenes.Scenes steady >own 2>ready &
java=$!
trap 'kill "$java"; rm -rf "$folder"' EXIT
until [[ -s ready ]]; do sleep 0.1; done

"$bin/jcmd" $java JFR.start name=peer settings=none '+jdk.ExecutionSample#enabled=true' \
    '+jdk.ExecutionSample#period=10ms' >/dev/null
first=$(($(wc -l <own) + 1))
"$tprof" record -p $java -F 199 -d "$seconds" --engine "$engine" -o recording 2>/dev/null
tail -n +$first own >timed
"$bin/jcmd" $java JFR.stop name=peer filename=peer.jfr >/dev/null

# shares TITLE: from lines that name a part and end in a weight.
shares() {
    awk -v title="$1" '
        match($0, /heavy|light|varied/) { part[substr($0, RSTART, RLENGTH)] += $NF; all += $NF }
        END {
            printf "%-8s heavy %.1f%%  light %.1f%%  varied %.1f%%\n", title,
                100 * part["heavy"] / all, 100 * part["light"] / all, 100 * part["varied"] / all
        }'
}

"$tprof" export recording --to folded --metric cpu --thread '^main$' >stacks 2>/dev/null
shares program <timed
shares tprof <stacks
"$bin/jfr" print --stack-depth 64 peer.jfr | grep -oE 'Scenes\.(heavy|light|varied)\(' | sed 's/$/ 1/' | shares JFR
awk '{ all += $NF } /^.truncated|.unknown/ { lost += $NF } END { printf "whole stacks %.2f%%\n", 100 - 100 * lost / all }' stacks
