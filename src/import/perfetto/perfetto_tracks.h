/* The packets of a Perfetto trace that come from programs: track events and their descriptors. */
#ifndef TPROF_IMPORT_PERFETTO_PERFETTO_TRACKS_H
#define TPROF_IMPORT_PERFETTO_PERFETTO_TRACKS_H

#include "import/perfetto/perfetto_trace.h"

perfetto_reader perfetto_read_track_event, perfetto_read_track, perfetto_read_thread,
    perfetto_read_process;

/* Gives the tracks' events to the threads that they belong to. */
void perfetto_assign_tracks(struct perfetto *trace);

#endif
