# These boot Debian's kernel under QEMU, which takes minutes: `make check-guest`.
GUEST_TESTS = tests/guest/machine.test tests/guest/permissions.test
EXTRA_DIST += $(GUEST_TESTS) tests/guest/init.sh tests/guest/run

if HAVE_SAMPLER
check_DATA += tests/programs/spinner
CLEANFILES += tests/programs/spinner
tests/programs/spinner: tests/programs/spinner.c
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(TARGET_CC) -O1 -g -o $@ $(srcdir)/$@.c

.PHONY: check-guest
check-guest:
	$(MAKE) $(AM_MAKEFLAGS) check-am TESTS='$(GUEST_TESTS)'
endif
