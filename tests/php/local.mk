TESTS += tests/php/stacks.test
EXTRA_DIST += tests/php/scenes.php tests/php/stacks.test
