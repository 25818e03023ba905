/*
 * A tree of numbered nodes and timed samples of them, as V8 and Trace Event files have it.
 * Nodes, links and samples may come in any order. A zeroed struct is empty.
 */
#ifndef TPROF_IMPORT_BUILD_SAMPLED_H
#define TPROF_IMPORT_BUILD_SAMPLED_H

#include "import/io/reader.h"

enum sampled_role {
    SAMPLED_CALL,
    SAMPLED_ROOT,      /* stands above every stack, and is in none */
    SAMPLED_IDLE,      /* its time is not CPU time */
    SAMPLED_INTERRUPT, /* comes without a stack, and goes on top of the sample before */
};

/* So many of a node's samples were at this frame's line; which of them is not known. */
struct sampled_line {
    int64_t hits;
    frame_id frame;
};

struct sampled_node {
    int64_t id;
    frame_id frame;
    enum sampled_role role;
    uint32_t first_line, line_count;
};

struct sampled_link {
    int64_t child, parent;
};

/* It lasts until the thread's next sample. */
struct sampled_hit {
    int64_t time, node;
    thread_id thread;
    uint32_t observations; /* zero for one that only ends the sample before */
    uint32_t order;        /* for sampled_finish to break ties with */
};

struct sampled {
    ARRAY(struct sampled_node) nodes;
    ARRAY(struct sampled_line) lines;
    ARRAY(struct sampled_link) links;
    ARRAY(struct sampled_hit) hits;
    bool untimed; /* the times only give each sample its length */
};

/*
 * Adds the samples to the profile, with the metrics cpu, samples and `elapsed`, which has the idle
 * time too. False past the limit of depth.
 */
bool sampled_finish(struct sampled *sampled, struct import *import, const char *elapsed);

void sampled_free(struct sampled *sampled);

#endif
