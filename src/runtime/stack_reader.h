/*
 * All that a sampler or a reader of files needs to get stacks: it unwinds a snapshot, merges the
 * frames of the process's runtimes, and gives a stack of the raw profile.
 *
 *     stack_reader_plan(process, &thread, &plan);
 *     capture_take(&plan, &remote, &registers, &bytes);      while the thread stands still
 *     capture_parse(&span, &snapshot);
 *     stack = stack_reader_read(process, &thread, &snapshot).stack;
 *
 * One thread uses all of this. Another may name the stacks: namer_new(reader->raw_frames, ...).
 */
#ifndef TPROF_RUNTIME_STACK_READER_H
#define TPROF_RUNTIME_STACK_READER_H

#include "runtime/capture.h"

/* Shared by all processes. Others may read the first fields. */
struct stack_reader {
    struct profile *raw;
    struct file_cache *files;
    struct raw_frames *raw_frames;
    struct locations locations;
    struct unwound unwound; /* of the last snapshot */

    struct index_list frame_of_location; /* by location and of_interpreter: plus one, or zero */
    struct merged_frames frames, spare;
    uint32_t programs; /* how many have been run */
    bool has_noted_shortage;
};

/* One process. Tell its target of mappings and of its end, but use stack_process_exec. */
struct stack_process {
    struct target *target;

    struct stack_reader *reader;
    uint32_t program; /* changes with exec */
    uint32_t probed_files;
    bool must_probe;
    struct runtime_instance {
        enum runtime_probe probe;
        void *state;
        uint32_t source; /* among the raw frames', plus one; zero until it has deferred a frame */
    } runtimes[MAX_RUNTIMES];
    bool has_noted_unreadable;
};

/* One thread. Set the tid and zero the rest; there is nothing to free. */
struct stack_thread {
    pid_t tid;
    uint32_t program;
    struct stack_copy copy;
    struct runtime_thread runtimes[MAX_RUNTIMES];
};

struct stack_result {
    stack_id stack; /* under [truncated] unless it is whole */
    enum unwind_result result;
    size_t used;       /* how many bytes of the stack the unwinder needed */
    bool read_beyond;  /* more was read of a thread at rest, so check again that it has not run */
    bool will_improve; /* the copy was too short, but the thread's next plan goes further */
    bool has_moved_on; /* the stack is of a later moment, so add no kernel frames to it */
};

/* Stacks and notes go into `raw`. Free the processes and the namer before the reader. */
struct stack_reader *stack_reader_new(struct profile *raw);
void stack_reader_free(struct stack_reader *reader);

/* Takes the target, which is of reader->files. */
struct stack_process *stack_process_new(struct stack_reader *reader, struct target *target);
void stack_process_free(struct stack_process *process);

/* The process runs another program. Its threads start afresh by themselves. */
void stack_process_exec(struct stack_process *process);

/* Stacks */

void stack_reader_plan(struct stack_process *process, struct stack_thread *thread,
                       struct capture_plan *plan);

struct stack_result stack_reader_read(struct stack_process *process, struct stack_thread *thread,
                                      const struct snapshot *snapshot);

/* The same for the addresses of a call chain, innermost first, that the kernel has followed. */
stack_id stack_reader_read_chain(struct stack_process *process, struct stack_thread *thread,
                                 const uint64_t *chain, uint32_t count);

/* `caller` with a frame at this address of the kernel. */
stack_id stack_reader_call_kernel(struct stack_reader *reader, stack_id caller, uint64_t address);

/* The symbol, as the linker spells it, of a native frame of the last snapshot; or an empty span. */
struct span stack_reader_symbol(const struct stack_reader *reader, uint32_t depth);

/* What the runtimes know; see runtime.h. These are cheap where there is none. */

bool stack_process_prefers_stop(struct stack_process *process);

bool stack_process_thread_name(struct stack_process *process, struct stack_thread *thread,
                               struct buffer *name);
bool stack_process_wait(struct stack_process *process, struct stack_thread *thread,
                        const struct system_call *call, struct runtime_wait *wait);
void stack_process_poll(struct stack_process *process, thread_id thread, int64_t now,
                        int64_t period);

#endif
