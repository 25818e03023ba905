# `make check-guest` runs these on Debian's kernel under QEMU, each in a guest of its own. That takes
# minutes, and is how a cross build is tested.
KERNEL_TESTS = tests/guest/machine.test tests/guest/permissions.test
ARM64_TESTS = tests/guest/arm64_pages.test tests/guest/arm64_safety.test tests/guest/arm64_pauth.test
EXTRA_DIST += $(KERNEL_TESTS) $(ARM64_TESTS) tests/guest/aarch64.test tests/guest/foreign.test \
	tests/guest/cached_cc.sh tests/guest/init.sh tests/guest/run

GO_TARGETS = tests/programs/go-parked tests/programs/go-shapes
CLEANFILES += $(GO_TARGETS)
tests/programs/go-parked: tests/go/parked.go
tests/programs/go-shapes: tests/programs/stacks/shapes.go
$(GO_TARGETS):
	$(AM_V_GEN)! command -v go >/dev/null || \
		GOARCH=arm64 CGO_ENABLED=0 GOFLAGS= go build -ldflags='-s -w' -o $@ $?

.PHONY: check-guest
if HOST_AARCH64
check-guest: $(GO_TARGETS)
	$(MAKE) $(AM_MAKEFLAGS) check-am TESTS='$(ARM64_TESTS)'
else
check-guest:
	$(MAKE) $(AM_MAKEFLAGS) check-am TESTS='$(KERNEL_TESTS)'
endif

check_DATA += tests/programs/spinner
CLEANFILES += tests/programs/spinner
tests/programs/spinner: tests/programs/spinner.c
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(TARGET_CC) -O1 -g -o $@ $(srcdir)/$@.c
