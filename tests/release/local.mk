release_tests = tests/release/completion.test tests/release/design.test tests/release/install.test
release_tests += tests/release/german.test tests/release/harness.test tests/release/manual.test
TESTS += $(release_tests)
EXTRA_DIST += $(release_tests) tests/release/include_order.sh tests/release/package.test
