# `make check-guest` runs these on Debian's kernel under QEMU, each in a guest of its own. That takes
# minutes, and is how a cross build is tested.
KERNEL_TESTS = tests/guest/machine.test tests/guest/permissions.test
EXTRA_DIST += $(KERNEL_TESTS) tests/guest/init.sh tests/guest/run

if HOST_AARCH64
GUEST_TESTS = tests/release/upgrade.test
else
GUEST_TESTS = $(KERNEL_TESTS)
endif

.PHONY: check-guest
check-guest:
	$(MAKE) $(AM_MAKEFLAGS) check-am TESTS='$(GUEST_TESTS)' \
		TEST_LOG_COMPILER=$(srcdir)/tests/guest/run LOG_COMPILER=$(srcdir)/tests/guest/run

check_DATA += tests/programs/spinner
CLEANFILES += tests/programs/spinner
tests/programs/spinner: tests/programs/spinner.c
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(TARGET_CC) -O1 -g -o $@ $(srcdir)/$@.c
