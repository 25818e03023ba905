bin_PROGRAMS += tprof
tprof_LDADD = $(TPROF_LIBS)
tprof_DEPENDENCIES = libtprof.a
tprof_SOURCES = src/cli/main.c
tprof_SOURCES += src/cli/choices.c src/cli/choices.h
tprof_SOURCES += src/cli/files.c src/cli/files.h
tprof_SOURCES += src/cli/help.c src/cli/help.h
tprof_SOURCES += src/cli/message.c src/cli/message.h
tprof_SOURCES += src/cli/option_table.c src/cli/option_table.h
tprof_SOURCES += src/cli/options.c src/cli/options.h
tprof_SOURCES += src/cli/parser.c src/cli/parser.h
tprof_SOURCES += src/cli/run.c src/cli/run.h
tprof_SOURCES += src/cli/flight_loop.h src/cli/process_list.h src/cli/sampling.h
if HAVE_SAMPLER
tprof_SOURCES += src/cli/flight_loop.c
tprof_SOURCES += src/cli/process_list.c
tprof_SOURCES += src/cli/sampling.c
tprof_SOURCES += src/cli/sampling_end.c src/cli/sampling_end.h
else
tprof_SOURCES += src/cli/no_sampler.c
endif
