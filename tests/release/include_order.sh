#!/bin/bash
# Usage: include_order.sh SRC
# Prints each place where the sources under SRC break the design's layers, and fails if there is one.
set -euo pipefail
cd "$1"

# FOLDER: what it may include, besides itself and whatever those folders may.
export LAYERS='
base:
model: base
arch: base
symbols: arch
target: arch symbols
unwind: target model
runtime: unwind
import: runtime
sampler: runtime preload/counters.h
analysis: model arch symbols
views: analysis
report: views
export: views
tui: views export report
flight: export
cli: tui import sampler flight
standalone: base
preload:
demo:'

check_layers() {
    # shellcheck disable=SC2016 # the dollars are awk's
    find . -name '*.[ch]' -printf '%P\0' | sort -z | xargs -0 awk '
        BEGIN {
            rows = split(ENVIRON["LAYERS"], row, "\n")
            for (r = 2; r <= rows; r++) {
                count = split(row[r], word, /:? +|:$/)
                may[word[1]] = " " word[1] " "
                for (w = 2; w <= count; w++)
                    may[word[1]] = may[word[1]] word[w] " " (word[w] in may ? may[word[w]] : "")
            }
        }
        function folder_of(path) { sub(/\/.*/, "", path); return path }
        FNR == 1 {
            own = folder_of(FILENAME)
            if (!(own in may))
                print FILENAME ": " own " has no place in the order"
        }
        own in may && /^[ \t]*#[ \t]*include/ {
            split($0, part, /["<>]/)
            header = part[2]
            if (/include[ \t]*</ && !(folder_of(header) in may))
                next
            if (header ~ /\.\./ || !index(may[own], " " folder_of(header) " ") && !index(may[own], " " header " "))
                print FILENAME ":" FNR ": " own " may not include " header
        }'
}

# check_cycles WHAT SED_SCRIPT: the script turns each path of "FILE HEADER" into a WHAT.
check_cycles() {
    grep -rE --include='*.[ch]' '^# *include "' . | sed -E 's|^\./([^:]*):[^"]*"([^"]*)".*|\1 \2|' |
        sed -E "$2" | tsort 2>&1 >/dev/null |
        sed -e "s/.*contains a loop:/these $1 include each other:/" -e 's/^tsort:/ /' || :
}

# confine WHAT REGEX FILE_REGEX: only such files may have a line that matches.
confine() {
    grep -rnE --include='*.[ch]' -- "$2" . | cut -c3- | cut -d: -f1,2 | grep -vE "^($3):" |
        sed "s|\$|: $1 does not belong here|" || :
}

check_confinement() {
    confine curses 'include *<([a-z]+/)?(n?curses|term|panel)\.h>' 'tui/.*'
    # plt.c reads files of that machine on any host, and no_sampler.c only names it.
    confine x86-64 '[xX]86|amd64|user_regs_struct|\b(ARCH|REG)_R[0-9A-Z]{1,2}\b|\borig_rax\b|intrin\.h|__builtin_ia32' \
        'arch/.*|runtime/[^/]*/frames\.[ch]|runtime/(hotspot/hotspot|v8/v8)\.c|sampler/arch\.[ch]|symbols/plt\.[ch]|cli/no_sampler\.c'
}

faults=$(
    check_layers && check_confinement
    check_cycles folders 's|/[^/ ]*\.[ch]||g'
    check_cycles modules 's|\.[ch]\b||g'
)
[[ -z $faults ]] || { echo "$faults" && exit 1; }
