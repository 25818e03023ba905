/* A place in the code at which a thread was seen, or to which it will return. */
#ifndef TPROF_SAMPLER_SITE_H
#define TPROF_SAMPLER_SITE_H

#include "base/map.h"
#include "sampler/frame_table.h"
#include "sampler/jit.h"
#include "symbols/binary.h"

/* An ELF file, in all the processes that map it; or all the code of one process that has none. */
struct code {
    struct binary *binary; /* one of these two is NULL */
    struct jit *jit;

    /* Only the collector uses the rest. */
    struct map sites;
    struct frame_table *eh_frame, *debug_frame;
    bool has_read_eh_frame, has_read_debug_frame;
};

/* What a site's rule rests on. */
enum evidence {
    EVIDENCE_NONE,    /* a habit of compilers, to be checked against the caller */
    EVIDENCE_MACHINE, /* the instructions */
    EVIDENCE_TABLE,
};

struct site {
    struct code *code; /* NULL outside all mappings */
    uint64_t address;  /* in the file; for a return address, inside the call */
    uint64_t function; /* its start, or zero */
    struct rule rule;
    enum evidence evidence;
    bool is_provisional;       /* the symbols of a large file were still being read */
    struct frame_table *table; /* for RULE_EXPRESSION */
    struct arch_branch call;   /* the one that returns here */
};

/* Works out all about an address in the code, which is a return address or the next instruction. */
struct site site_examine(struct code *code, uint64_t address, bool is_return);

/* The start of the function that the code's .eh_frame has around the address, or zero. */
uint64_t site_tabled_function(struct code *code, uint64_t address);

/* What the instructions of a file say, from `start` up to `end`. */
struct arch_prologue site_prologue(const struct code *code, uint64_t start, uint64_t end);

/* The jump at an address in a file, if there is one. */
struct arch_branch site_jump(const struct code *code, uint64_t address);

#endif
