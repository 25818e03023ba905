EXTRA_DIST += tests/bench/locks.sh
