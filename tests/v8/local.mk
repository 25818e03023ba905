TESTS += tests/v8/node.test
EXTRA_DIST += tests/v8/node.test tests/v8/scenes.js
