# shellcheck shell=bash
# What the tests of installing share. Source it after tap.sh.

# These run make themselves, perhaps from under `make check`.
unset MAKEFLAGS MAKELEVEL MFLAGS DESTDIR

# quietly COMMAND...: shows its output only if it fails.
quietly() { "$@" >"$SCRATCH/.quiet" 2>&1 || fail "failed: $*" "$(tail -n 40 "$SCRATCH/.quiet")"; }

assert_views() {
    printf 'main;parse 3\nmain;draw 1\n' >small.folded
    run "$1" report small.folded
    assert_status 0
    assert_matches out '75\.0%.*parse'
}

assert_attaches() {
    spawn sleep 600
    eventually grep -q '(sleep) S' "/proc/$SPAWNED/stat"
    run "$1" export -p "$SPAWNED" -d 0.3 --metric wall --to folded
    assert_status 0
    assert_has out nanosleep
}

# assert_counts_locks TPROF PREFIX: with the library that is under the prefix.
assert_counts_locks() {
    needs cc jq
    cc -pthread -x c -o locker - <<'END'
#include <pthread.h>
#include <stdlib.h>
int main(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    for (int i = 0; i < 1234; i++)
        pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex);
    return system("grep libtprof-locks /proc/$PPID/maps >library");
}
END
    run "$1" report --locks --view locks --format json -- ./locker
    assert_status 0
    assert_json out '.calls[] | select(.function == "pthread_mutex_lock") | .calls == 1234'
    assert_has library "$2/"
}

# What `make uninstall` may leave is empty folders that other packages share.
assert_nothing_left() { assert_equal "$(find "$1" -mindepth 1 \( ! -type d -o -name '*tprof*' \))" ''; }
