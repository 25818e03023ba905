/* Writes a sampler's feed as a streamed pprof file, on a thread of its own. */
#ifndef TPROF_EXPORT_RECORDER_H
#define TPROF_EXPORT_RECORDER_H

#include "base/output.h"
#include "model/feed.h"

#define RECORDING_EXTENSION ".pb.gz"

struct recorder;

/* "PREFIX-DATE-TIME-PID", then `suffix` and a recording's ending. The caller frees it. */
char *recorder_new_name(const char *prefix, const char *suffix);

/* Takes over a published output, and flushes to it once a second until the feed closes. */
struct recorder *recorder_new(const struct output *output, struct feed *feed, struct error *error);

/* Readable once the recorder has ended: its feed was closed, or a write failed. */
int recorder_descriptor(const struct recorder *recorder);

/* Waits for that end and frees the recorder. False if a write failed; what was flushed stays. */
bool recorder_finish(struct recorder *recorder, struct error *error);

#endif
