if HAVE_SAMPLER
noinst_PROGRAMS += tprof-demo
tprof_demo_SOURCES = src/demo/demo.c
tprof_demo_CFLAGS = $(AM_CFLAGS) -fno-optimize-sibling-calls
endif
