/* V8's CPU profiles, which are files of their own or lie in pieces within a trace. */
#ifndef TPROF_IMPORT_CHROME_CPUPROFILE_H
#define TPROF_IMPORT_CHROME_CPUPROFILE_H

#include "import/build/sample_tree.h"
#include "import/io/json.h"

struct cpuprofile_count {
    int64_t node, hits;
};

/* A zeroed one is empty. Times are in nanoseconds. */
struct cpuprofile {
    struct sample_tree tree;
    ARRAY(int64_t) samples;
    ARRAY(int64_t) deltas, timestamps;     /* a file has one of these, or neither */
    ARRAY(struct cpuprofile_count) counts; /* for one that has no samples */
    int64_t start, end;                    /* as if they were given in microseconds */
    int64_t start_seconds, end_seconds;    /* as if in seconds, as the oldest layout has them */
    bool is_nested;                        /* that layout */
};

/* Reads the members of the current object, and those of a `cpuProfile` or `profile` within it. */
void cpuprofile_parse(struct cpuprofile *cpuprofile, struct json *json, struct profile *profile);

/* Adds a later piece. */
void cpuprofile_append(struct cpuprofile *cpuprofile, const struct cpuprofile *piece);

/* Adds the samples to the profile; see sample_tree_finish. */
bool cpuprofile_finish(struct cpuprofile *cpuprofile, struct import *import, thread_id thread,
                       const char *elapsed);

void cpuprofile_free(struct cpuprofile *cpuprofile);

#endif
