#!/bin/bash
# Runs a cmocka program under the deadline. The case that hung is the one after the last result.
# shellcheck source=deadline.sh
. "$(dirname "$0")/deadline.sh"

with_deadline "$@"
status=$?
((status != TIMED_OUT)) || echo "Bail out! the next case of ${1##*/} did not end"
exit "$status"
