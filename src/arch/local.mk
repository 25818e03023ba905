libtprof_a_SOURCES += src/arch/disassembly.c src/arch/disassembly.h
libtprof_a_SOURCES += src/arch/arch.c src/arch/arch.h
libtprof_a_SOURCES += src/arch/call_names.c src/arch/host.h src/arch/vector.h
libtprof_a_SOURCES += src/arch/x86_64/x86_64.c src/arch/x86_64/registers.h
libtprof_a_SOURCES += src/arch/aarch64/aarch64.c src/arch/aarch64/registers.h

if HAVE_SAMPLER
if HOST_AARCH64
libtprof_a_SOURCES += src/arch/aarch64/ptrace.c
else
libtprof_a_SOURCES += src/arch/x86_64/ptrace.c
endif
endif

# __NR_syscalls and __NR_arch_specific_syscall are bounds, not calls.
CLEANFILES += src/arch/call_names.inc
src/arch/call_names.$(OBJEXT): src/arch/call_names.inc
src/arch/call_names.inc:
	$(AM_V_GEN)$(MKDIR_P) src/arch && echo '#include <sys/syscall.h>' | \
		$(CC) $(CPPFLAGS) -E -dM - | sed -n -e '/__NR_syscalls /d' -e '/__NR_arch_specific/d' \
		-e 's/^#define __NR_\([a-z0-9_]*\) .*/NAMED(\1)/p' | sort >$@.new && \
		test -s $@.new && mv $@.new $@
