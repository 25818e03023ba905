/*
 * What the dumps of Java and Go have in common: each thread is one sample, with its state, the lock
 * that it wants and who holds that. Set `import` and zero the rest.
 */
#ifndef TPROF_IMPORT_DUMP_THREAD_DUMP_H
#define TPROF_IMPORT_DUMP_THREAD_DUMP_H

#include "base/map.h"
#include "import/build/text_index.h"
#include "import/io/reader.h"

struct dumped_thread {
    struct thread row;
    thread_id id; /* NO_THREAD until it has ended, and for good if it has no frames */
    struct context context;
    uint32_t count; /* how many threads have this stack */
    stack_id stack;
    uint32_t visited_from; /* in the search for deadlocks: a row plus one, or zero */
};

/* A frame that waits for the end of its thread, while its slot comes from memory. */
struct dumped_caller {
    uint64_t hash;
    uint32_t row; /* of `frames` */
    struct frame_info info;
    size_t file_length; /* its name and its file are in `texts` */
};

struct thread_dump {
    struct import *import;
    ARRAY(struct dumped_thread) threads; /* of this dump; the last may be open */
    struct index_list frames;            /* of the open thread, the innermost first */
    uint32_t carrier_frames;             /* so many of the first are callers of the rest */
    struct map holder_of_address;        /* rows of `threads` */
    struct text_index frame_of_text;
    ARRAY(struct dumped_caller) callers;
    struct buffer texts;
    bool is_open, is_truncated;
    struct buffer plain;  /* the line being read */
    struct buffer prefix; /* what a log has put before the dump's first line */
};

/* The next line, without its colours. */
bool thread_dump_line(struct thread_dump *dump, struct span *line);

/* A log may put a prefix of one shape before every line, or only before the first. */
void thread_dump_set_prefix(struct thread_dump *dump, struct span prefix);
struct span thread_dump_without_prefix(const struct thread_dump *dump, struct span line);

/* Ends the open thread, and opens this one. One that gets no frames is no sample. */
struct dumped_thread *thread_dump_begin(struct thread_dump *dump, const struct thread *thread,
                                        uint32_t count);
void thread_dump_end(struct thread_dump *dump);

/* These are about the open thread. `file` replaces that of `info`. False past the limit of depth.
 */
bool thread_dump_add_caller(struct thread_dump *dump, struct frame_info info, struct span file);
void thread_dump_wait(struct thread_dump *dump, enum wait_kind kind, struct span name);
void thread_dump_want_lock(struct thread_dump *dump, uint64_t address, enum lock_kind kind,
                           struct span name);

/* A claim that is not certain gives way to any other thread's. */
void thread_dump_hold_lock(struct thread_dump *dump, uint64_t address, bool is_certain);

/* Whether some thread waits for a lock that no thread is yet known to hold. */
bool thread_dump_lacks_holder(const struct thread_dump *dump);

/* Adds the threads so far to the profile. Those that follow are of another moment. */
void thread_dump_flush(struct thread_dump *dump);

/* Flushes and frees. A thread whose last line is cut short is left out. */
void thread_dump_finish(struct thread_dump *dump, bool is_cut_short);

#endif
