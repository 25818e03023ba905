TESTS += tests/traces/xray.test
EXTRA_DIST += tests/traces/xray.test
