# shellcheck shell=bash
# Bounds a test's time, and ends the processes that it leaves. Sourcing this restarts the script as
# a subreaper, so that even a daemon stays among its descendants, where it can be found.

[[ ${TPROF_SUBREAPER:-} == "$$" ]] || TPROF_SUBREAPER=$$ exec "$TPROF_BUILD/tests/lib/subreaper" "$BASH" "$0" "$@"

# In seconds. A script of slow cases sets its own.
DEADLINE=${TPROF_TEST_DEADLINE:-180}
readonly TIMED_OUT=124

# deadline_descendants SPARED: the script's live descendants, less the caller and the trees of the SPARED pids.
deadline_descendants() {
    local self=$BASHPID
    ps -e -o pid=,ppid=,stat= | awk -v root=$$ -v spared="$self $1" '
        function descend(pid,    count, list) {
            for (count = split(children[pid], list); count > 0; count--)
                if (!(list[count] in skipped)) {
                    print list[count]
                    descend(list[count])
                }
        }
        # A zombie with threads, "Zl", still runs.
        $3 !~ /^Z[^l]*$/ { children[$2] = children[$2] " " $1 }
        END {
            for (count = split(spared, list); count > 0; count--)
                skipped[list[count]]
            descend(root)
        }'
}

# deadline_signal SIGNAL SPARED: fails if there are none.
deadline_signal() {
    local pids
    pids=$(deadline_descendants "$2")
    [[ -n $pids ]] || return
    # shellcheck disable=SC2086 # a list
    kill "-$1" $pids 2>/dev/null || :
}

# deadline_watch SPARED REPORT: acts unless its input ends in time. SIGTERM lets the test clean up first.
deadline_watch() {
    local spared="$1 $BASHPID"
    read -r -t "$DEADLINE"
    (($? > 128)) || return 0
    {
        echo "no result after $DEADLINE s; these processes were ended:"
        ps -ww --forest -o pid,stat,time,wchan:20,args -p "$(deadline_descendants "$spared" | paste -sd,)"
    } >"$2" 2>&1
    deadline_signal TERM "$spared"
    read -r -t 3
    (($? <= 128)) || deadline_signal KILL "$spared"
}

# with_deadline COMMAND...: gives its status, or TIMED_OUT and a report on standard error. The
# command stays in the foreground, since a background job would ignore SIGINT.
with_deadline() {
    local spared report pipe status round
    spared=$(pgrep -P $$)
    report=$(mktemp)
    exec {pipe}> >(deadline_watch "$spared" "$report")
    "$@" {pipe}>&-
    status=$?
    exec {pipe}>&-
    # One may fork meanwhile, and one in the kernel may never die.
    for ((round = 0; round < 100; round++)); do
        deadline_signal KILL "$spared" || break
    done
    [[ ! -s $report ]] || status=$TIMED_OUT
    cat "$report" >&2
    rm -f "$report"
    return "$status"
}
