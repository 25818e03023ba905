if HAVE_CMOCKA
check_PROGRAMS += tests/export/recording_test
TESTS += tests/export/recording_test
tests_export_recording_test_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir)/tests $(CMOCKA_CFLAGS)
tests_export_recording_test_LDADD = $(UNIT_LIBS)
endif

EXPORT_TESTS = tests/export/formats.test tests/export/record.test tests/export/svg.test
TESTS += $(EXPORT_TESTS)
EXTRA_DIST += $(EXPORT_TESTS) tests/export/svg_scenarios.js

if HAVE_SAMPLER
check_DATA += tests/programs/recorded
CLEANFILES += tests/programs/recorded
tests/programs/recorded: tests/programs/recorded.c
	$(AM_V_CCLD)$(MKDIR_P) tests/programs && $(TARGET_CC) -O1 -g -o $@ $(top_srcdir)/$@.c
endif
