release_tests = tests/release/completion.test tests/release/design.test tests/release/install.test
release_tests += tests/release/german.test tests/release/harness.test tests/release/manual.test tests/release/upgrade.test
TESTS += $(release_tests)
EXTRA_DIST += $(release_tests) tests/release/include_order.sh tests/release/package.test tests/release/0.1
EXTRA_DIST += tests/release/deb.test tests/release/static.test
