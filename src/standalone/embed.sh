#!/bin/sh
# Prints, as C, the files of the build machine that standalone.c serves.
set -eu

echo '#include <stddef.h>'

# The first is the default, and each comes before those whose names begin its own. The descriptions
# are in the form that $TERMINFO takes.
echo 'const char *const standalone_terminals[][2] = {'
for type in xterm-256color xterm tmux-256color tmux screen-256color screen linux vt220 vt100 dumb; do
    description=$(infocmp -0 -q -x -Q2 "$type")
    echo "{\"$type\", \"$description\"},"
done
echo '{0}};'

set -- /usr/lib/locale/C.[Uu]*/LC_CTYPE
bytes=$(od -An -v -tu1 "$1")
echo 'const unsigned char standalone_ctype[] = {'
echo "$bytes" | sed 's/[0-9][0-9]*/&,/g'
echo '};'
echo 'const size_t standalone_ctype_size = sizeof standalone_ctype;'
