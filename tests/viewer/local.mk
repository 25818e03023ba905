viewer_tests = tests/viewer/report.test tests/viewer/usage.test tests/viewer/screen.test tests/viewer/live.test
TESTS += $(viewer_tests)
EXTRA_DIST += $(viewer_tests)

if HAVE_CMOCKA
check_PROGRAMS += tests/viewer/analysis_test tests/viewer/views_test
TESTS += tests/viewer/analysis_test tests/viewer/views_test
tests_viewer_analysis_test_LDADD = $(UNIT_LIBS)
tests_viewer_views_test_LDADD = $(UNIT_LIBS)
endif
