/*
 * A tree of numbered nodes and timed samples of them, as V8 and Trace Event files have it.
 * Nodes, links and samples may come in any order. A zeroed struct is empty.
 */
#ifndef TPROF_IMPORT_BUILD_SAMPLE_TREE_H
#define TPROF_IMPORT_BUILD_SAMPLE_TREE_H

#include "import/io/reader.h"

enum sample_tree_role {
    NODE_CALL,
    NODE_ROOT,      /* stands above every stack, and is in none */
    NODE_IDLE,      /* its time is not CPU time */
    NODE_INTERRUPT, /* comes without a stack, and goes on top of the sample before */
};

/* So many of a node's samples were at this frame's line; which of them is not known. */
struct sample_tree_line {
    int64_t hits;
    frame_id frame;
};

struct sample_tree_node {
    int64_t id;
    int64_t size; /* the bytes that it holds itself, in a profile of the heap */
    frame_id frame;
    enum sample_tree_role role;
    uint32_t first_line, line_count;
};

struct sample_tree_link {
    int64_t child, parent;
};

/* It lasts until the thread's next sample. */
struct sample_tree_hit {
    int64_t time, node;
    thread_id thread;
    uint32_t observations; /* zero for one that only ends the sample before */
    uint32_t order;        /* for sample_tree_finish to break ties with */
};

struct sample_tree {
    ARRAY(struct sample_tree_node) nodes;
    ARRAY(struct sample_tree_line) lines;
    ARRAY(struct sample_tree_link) links;
    ARRAY(struct sample_tree_hit) hits;
    bool untimed; /* the times only give each sample its length */
};

/*
 * Adds the samples to the profile, with the metrics cpu, samples and `elapsed`, which has the idle
 * time too. False past the limit of depth.
 */
bool sample_tree_finish(struct sample_tree *tree, struct import *import, const char *elapsed);

/* For a tree without samples: adds one for the size of each node. False as above. */
bool sample_tree_add_sizes(struct sample_tree *tree, struct import *import, metric_id metric);

void sample_tree_free(struct sample_tree *tree);

#endif
