/*
 * The profile: flat tables addressed by 32-bit index. Rows are only ever appended, except that
 * samples may be cleared or merged, so an index stays valid while a pointer into a table does not.
 */
#ifndef TPROF_MODEL_PROFILE_H
#define TPROF_MODEL_PROFILE_H

#include "base/string_pool.h"
#include "base/trie.h"
#include "model/ids.h"
#include "model/locks.h"
#include "model/notes.h"
#include "model/state.h"

/* Functions that tprof makes up, for time that has no whole stack. */
#define NAME_TRUNCATED "[truncated]"
#define NAME_UNKNOWN "[unknown]"
#define NAME_UNSAMPLED "[unsampled]"

/* Stands in for the empty stack, so that its weight has a row and patterns can name it. */
#define NAME_NO_STACK "[no stack]"

/* Marks gcc's part of a function that seldom runs; see profile_match_functions. */
#define COLD_SUFFIX ".cold"

#define UNIT_NANOSECONDS "nanoseconds"
#define UNIT_BYTES "bytes"
#define UNIT_COUNT "count"
#define UNIT_TICKS "ticks"

/* The metrics of a source that knows scheduling states. */
#define METRIC_WALL "wall"
#define METRIC_CPU "cpu"
#define METRIC_OFFCPU "offcpu"
#define METRIC_RESIDENT "resident"
#define METRIC_GOROUTINES "goroutines"

enum { MAX_METRICS = 64, MAX_SCALE = 18 };

enum frame_kind {
    FRAME_USER,
    FRAME_KERNEL,
    FRAME_INLINED,
    FRAME_JIT,
    FRAME_THREAD, /* stands for a thread or a process at the root of a tree */
    FRAME_SCRIPT, /* of an interpreted language */
};

/*
 * A function is its name and its owner: its module and its source file, as far as they are known.
 * The kernel's functions, and threads, are apart from the program's.
 */
struct function {
    string_id name;
    string_id module_path, file; /* empty where unknown */
    frame_id first_frame;        /* speaks for the function's kind and place */
    function_id namesake;        /* the next function of this name, or NO_INDEX */
    /* Set by profile_match_functions: the name, or "name (owner)" where it has namesakes. */
    string_id qualified_name;
    /* Set by profile_show_owners: one of those two, and the owner in it, if any. */
    string_id display_name, owner_label;
};

struct module {
    uint64_t start, limit, file_offset; /* zero where unknown */
    string_id path, build_id;
};

struct frame {
    uint64_t address;       /* zero where unknown; inlined frames have their caller's */
    function_id function;   /* what it counts as; see profile_match_functions */
    function_id definition; /* the function as its source gave it */
    module_id module;
    string_id file; /* of its line */
    uint32_t line;
    string_id spelling;
    enum frame_kind kind;
    bool of_interpreter;
};

/* What a source knows of a frame. Only the name is needed. */
struct frame_info {
    struct span name;
    enum frame_kind kind;
    module_id module;
    string_id file;
    uint32_t line;
    uint64_t address;
    /*
     * The file that defines the function. A native function's lines can lie in several files, so
     * `file` stands in for this only in a frame without a module, of a script or of a JIT.
     */
    string_id defined_in;
    /* For folded stacks, all of it, as in "work (app.py:3)"; empty where name and kind say all. */
    string_id spelling;
    bool of_interpreter; /* a runtime's own frame in a script's stack, hidden without --native */
};

/*
 * A process is known by its pid, generation and side. A row without a pid is known by its name,
 * and may stand for many short-lived processes.
 */
struct process_row {
    int64_t pid;         /* NO_TASK where unknown */
    int64_t ppid;        /* zero where unknown */
    uint32_t generation; /* the earlier owners of the pid that the source has seen */
    uint32_t instances;  /* how many processes a shared row stands for; zero for any other */
    uint32_t uid;        /* with whose rights to read the files that it names; zero where unknown */
    string_id name;
    string_id command;         /* the command line or title, without what may be secret */
    string_id private_command; /* all of it, for the live screen; it is never written anywhere */
    bool named_after_thread;   /* the source gave no name, so `name` is that of its first thread */
    bool in_base;
};

/* A process's resident memory from this time until its next reading. */
struct resident_reading {
    int64_t time, bytes;
    process_id process;
};

struct thread {
    int64_t pid, tid; /* NO_TASK where unknown */
    string_id name;
    string_id process_name; /* for a source that gives no `process`; see profile_process_name */
    bool in_base;           /* its samples are the "before" of a comparison */
    process_id process;     /* give this or `pid`, and profile_thread finds the other */
    uint32_t generation;    /* the earlier owners of the tid that the source has seen */
    /* Its frames at the root of a tree, alone and with its namesakes; see profile_label_threads. */
    frame_id own_frame, shared_frame;
    frame_id process_frame; /* and that of its process; see profile_label_processes */
};

/* What a sleeper waits on. */
struct wait {
    enum wait_kind kind;
    string_id name; /* a path, the peer's ADDRESS:PORT, a pipe's other end... */
    bool idle;      /* it waits for work, not in the middle of any */
};

/* A label that tprof gives no meaning to, kept for export. A set is a chain of them. */
struct label {
    int64_t number; /* the value, where `text` is empty */
    string_id key, text, unit;
    label_id next;
};

/* What else is known of a sample. Few are distinct, so they are interned; zero is "unknown". */
struct context {
    enum thread_state state;
    enum io_wait io_wait;
    string_id blocked_function;
    lock_id lock;     /* what the thread waited on */
    thread_id holder; /* who held it meanwhile */
    stack_id holder_stack;
    label_id labels;
    wait_id wait;
    uint32_t run;       /* which of several merged profiles it is from */
    uint32_t throttled; /* 1 if it is runnable but its cgroup is over its CPU limit */
};

/* Its weights are spread evenly over [start, start + length), or lie at `start`. */
struct sample {
    int64_t start; /* in the profile's clock, never negative; NO_TIME where unknown */
    int64_t length;
    stack_id stack;
    thread_id thread;
    context_id context;
    uint32_t observations; /* how often a sampling source saw this; zero where unknown */
};

/* One call of a trace, with a start and an end. The last frame of its stack is its own. */
struct slice {
    int64_t start, length;
    stack_id stack;
    thread_id thread;
    uint32_t depth;
    bool terminal; /* it made no other call */
};

/* Which stretches a metric weighs by their length; see profile_add_stretch. */
enum measure { MEASURES_NONE, MEASURES_ALL, MEASURES_ON_CPU, MEASURES_OFF_CPU };

/*
 * A flow, such as time, is spread over each sample's length. A level, such as bytes in use, holds
 * at a moment: each weight changes it from the sample's start on. Only a level's weights may be
 * negative, to take back what the same stack, thread and context gained earlier.
 */
struct metric {
    string_id name, unit;
    enum measure measures;
    unsigned scale; /* weights are in units of 10^-scale */
    bool is_level;  /* set it before the first weight */
    int64_t total;
    bool one_sided;         /* only one side of a comparison measured it */
    int64_t released;       /* the size of the negative weights, which `total` is net of */
    ARRAY(int64_t) weights; /* by sample; read them with profile_weight */
};

/* Where a profile came from. */
struct origin {
    string_id title;  /* the command or the file */
    bool sampled;     /* tprof's own sampler made it */
    string_id engine; /* and with which engine */
    bool is_window;   /* it is a stretch of a longer run, not a command from start to end */
    int64_t pid;      /* zero where unknown */
    int64_t began_at; /* nanoseconds since the epoch; zero where unknown */
    uint32_t rate;    /* samples a second; zero where unknown */
    /* What made a flight recorder write it, such as "cpu>90", and when, in the profile's clock. */
    string_id event; /* empty where there is none */
    int64_t event_start, event_end;
};

struct profile {
    struct string_pool strings;
    ARRAY(struct function) functions;
    ARRAY(struct module) modules;
    ARRAY(struct frame) frames;
    struct trie stacks; /* keys are frames */
    ARRAY(struct process_row) processes;
    ARRAY(struct thread) threads;
    ARRAY(struct wait) waits;
    ARRAY(struct label) labels;
    ARRAY(struct context) contexts;
    ARRAY(struct sample) samples;
    ARRAY(struct slice) slices;
    ARRAY(struct resident_reading) readings; /* of each process, in the order of time */
    ARRAY(struct metric) metrics;
    struct lock_tables locks;
    struct notes notes;
    struct origin origin;

    uint32_t stretches; /* the first samples, whose weights are not stored */
    metric_id default_metric;
    int64_t clock_hz;     /* of all times, and of UNIT_TICKS; 10^9 at first, zero where unknown */
    int64_t start, end;   /* around every time outside the base; NO_TIME while there is none */
    uint32_t last_run;    /* the highest of the contexts' */
    bool merged_window;   /* one of the profiles that were merged into it is a window */
    int64_t restarted_at; /* a feed brings it nothing from before this time */
    bool overflowed;      /* a total or a time passed 2^63: the profile must be refused */

    struct index_list function_of_name; /* by string: the first function plus one, or zero */
    struct hash_index function_index, module_index, frame_index, process_index, thread_index;
    struct hash_index wait_index, label_index, context_index;
    stack_id no_stack; /* NAME_NO_STACK alone, once an analysis has needed it */
    uint32_t labelled_threads, matched_frames;
    bool has_namesakes, has_interpreter_frames;
};

struct profile *profile_new(void);
void profile_free(struct profile *profile);

static inline string_id profile_string(struct profile *profile, struct span text)
{
    return string_pool_add(&profile->strings, text);
}

static inline struct span profile_span(const struct profile *profile, string_id string)
{
    return profile->strings.strings.items[string];
}

static inline const char *profile_text(const struct profile *profile, string_id string)
{
    return profile_span(profile, string).data;
}

/* Code: each of these returns the one row with these values, and adds it if it is new. */

module_id profile_module(struct profile *profile, const struct module *module);
module_id profile_module_named(struct profile *profile, struct span path);
frame_id profile_frame(struct profile *profile, const struct frame_info *info);

/* Another frame of the same function. The kind must not make it another function. */
frame_id profile_frame_at_line(struct profile *profile, frame_id other, uint32_t line,
                               enum frame_kind kind);

/*
 * Decides which namesakes are one function, and labels those that stay apart. A function whose
 * owner is partly unknown joins the only one that fits; the two sides of a comparison, which may
 * be of different builds, fall back to names. Every analysis begins with it.
 */
void profile_match_functions(struct profile *profile);

/*
 * Shows a function's owner only where its namesakes weigh enough to be mistaken for it. `weights`
 * has each stack's own, and is left with their totals.
 */
void profile_show_owners(struct profile *profile, double *weights);

static inline stack_id profile_stack(struct profile *profile, stack_id caller, frame_id frame)
{
    return trie_child(&profile->stacks, caller, frame);
}

/* Frames can be of one function only if they are of one realm: kernel, thread or user. */
static inline enum frame_kind frame_kind_realm(enum frame_kind kind)
{
    return kind == FRAME_KERNEL || kind == FRAME_THREAD ? kind : FRAME_USER;
}

/* How folded stacks and recordings mark a kind after the name, as in "schedule_[k]". */
const char *frame_kind_suffix(enum frame_kind kind);

/* The kind whose suffix ends the name, which loses it. */
enum frame_kind frame_kind_take_suffix(struct span *name);

/* The stack `caller` with a frame of which only the name is known. */
stack_id profile_call(struct profile *profile, stack_id caller, struct span name,
                      enum frame_kind kind);

/* The stack without the kernel's frames at its end. */
stack_id profile_outside_kernel(const struct profile *profile, stack_id stack);

static inline const struct frame *profile_leaf(const struct profile *profile, stack_id stack)
{
    return &profile->frames.items[profile->stacks.nodes.items[stack].key];
}

static inline const char *profile_function_name(const struct profile *profile, function_id function)
{
    return profile_text(profile, profile->functions.items[function].name);
}

/* The name to show: "run (server.py)" where another function is called "run" too. */
static inline struct span profile_display_name(const struct profile *profile, function_id function)
{
    return profile_span(profile, profile->functions.items[function].display_name);
}

static inline const struct frame *profile_function_frame(const struct profile *profile,
                                                         function_id function)
{
    return &profile->frames.items[profile->functions.items[function].first_frame];
}

/*
 * Starts to fetch the function's name and frame. A sorted list has them all over memory, so call it
 * for up to PREFETCHED_FUNCTIONS rows in one loop, where the waits overlap, and then use them.
 */
enum { PREFETCHED_FUNCTIONS = 32 };
void profile_prefetch_function(const struct profile *profile, function_id function);

/* Whether the name only stands in for a missing symbol: "[unknown]", "0x7f00", "[libc.so+0x20]". */
bool profile_function_is_unnamed(const struct profile *profile, function_id function);

/* Processes and threads */

/*
 * The row of this process, added if it is new. Whatever else `process` knows replaces what the row
 * had, so this also renames one after an exec.
 */
process_id profile_process(struct profile *profile, const struct process_row *process);

/* The name that the source gave the thread's process; and that, or else its first thread's. */
string_id profile_process_name(const struct profile *profile, thread_id thread);
string_id profile_process_known_as(const struct profile *profile, thread_id thread);

/* Readings are cleared and merged like samples. One is needed only when the figure changes. */
void profile_add_reading(struct profile *profile, const struct resident_reading *reading);

/* The thread with this process, tid, generation, name and side, added if it is new. */
thread_id profile_thread(struct profile *profile, const struct thread *thread);
void profile_rename_thread(struct profile *profile, thread_id thread, string_id name);

/* Whether it is a comparison. */
bool profile_has_base(const struct profile *profile);

/* Brings own_frame and shared_frame up to date; a query by thread needs them. */
void profile_label_threads(struct profile *profile);

/* The same for process_frame, which with `shared` is one for all the processes of a name. */
void profile_label_processes(struct profile *profile, bool shared);

/* Samples */

wait_id profile_wait(struct profile *profile, const struct wait *wait);
label_id profile_label(struct profile *profile, const struct label *label);
context_id profile_context(struct profile *profile, const struct context *context);

/* The metric of this name, added if it is new; NO_INDEX past MAX_METRICS. */
metric_id profile_metric(struct profile *profile, struct span name, struct span unit);

/* The metric of this name, or NO_INDEX. */
metric_id profile_find_metric(const struct profile *profile, const char *name);

/* Raises a metric's decimal scale, up to MAX_SCALE, and its weights with it. */
void profile_rescale(struct profile *profile, metric_id metric, unsigned scale);

/* Lowers it, and rounds each weight. */
void profile_round(struct profile *profile, metric_id metric, unsigned scale);

/* Widens the profile's span of time. False, for good, if the stretch cannot be held. */
bool profile_cover(struct profile *profile, thread_id thread, int64_t start, int64_t length);

sample_id profile_add_sample(struct profile *profile, const struct sample *sample);
void profile_add_weight(struct profile *profile, sample_id sample, metric_id metric,
                        int64_t weight);
/*
 * Adds a sample that weighs its length in each metric that measures its state. A trace is all
 * such, and not storing their weights saves a quarter of its memory.
 */
void profile_add_stretch(struct profile *profile, const struct sample *sample);

/* Stores those weights after all, before samples or weights are changed in place. */
void profile_store_weights(struct profile *profile);

void profile_add_slice(struct profile *profile, const struct slice *slice);

/* Forgets samples, slices, readings and the span of time; every other table stays. */
void profile_clear_times(struct profile *profile);

/* The same, and lock counts too: all that a batch holds. */
void profile_clear_samples(struct profile *profile);

/*
 * Forgets what was before `time`, and cuts the samples that reach across it. The base, lock counts,
 * and the levels and readings as they then stood stay. Samples are renumbered.
 */
void profile_forget_before(struct profile *profile, int64_t time);

/* Begins a live profile afresh at this moment. The base and the levels stay. */
void profile_restart(struct profile *profile);

/* Leaves only the later side of a comparison. */
void profile_forget_base(struct profile *profile);

int64_t profile_stretch_weight(const struct profile *profile, sample_id sample, metric_id metric);

/* Negative only in a level. */
static inline int64_t profile_weight(const struct profile *profile, sample_id sample,
                                     metric_id metric)
{
    const struct metric *column = &profile->metrics.items[metric];

    if (sample < profile->stretches)
        return profile_stretch_weight(profile, sample, metric);
    return sample < column->weights.count ? column->weights.items[sample] : 0;
}

#endif
