if HAVE_CMOCKA
check_PROGRAMS += tests/analysis/base_test tests/analysis/comparison_test tests/analysis/model_test
TESTS += tests/analysis/base_test tests/analysis/comparison_test tests/analysis/model_test
tests_analysis_base_test_CPPFLAGS = $(AM_CPPFLAGS) $(CMOCKA_CFLAGS)
tests_analysis_base_test_LDADD = $(UNIT_LIBS)
tests_analysis_comparison_test_SOURCES = tests/analysis/comparison_test.c tests/analysis/example.h
tests_analysis_comparison_test_CPPFLAGS = $(AM_CPPFLAGS) $(CMOCKA_CFLAGS)
tests_analysis_comparison_test_LDADD = $(UNIT_LIBS)
tests_analysis_model_test_SOURCES = tests/analysis/model_test.c tests/analysis/example.h
tests_analysis_model_test_CPPFLAGS = $(AM_CPPFLAGS) $(CMOCKA_CFLAGS)
tests_analysis_model_test_LDADD = $(UNIT_LIBS)
endif

TESTS += tests/analysis/merge.test
EXTRA_DIST += tests/analysis/merge.test
