/*
 * CPython 3.9 and later, as a runtime. It is found by the symbols that it exports, so stripping
 * does not matter. A snapshot copies the thread's frames (frames.c), which become a list of calls
 * (calls.c) with names and lines (code.c), and are put among the native frames (interleave.c).
 */
#include "base/i18n.h"
#include "runtime/cpython/instruction_pointer.h"
#include "runtime/cpython/interleave.h"
#include "runtime/cpython/tasks.h"
#include "runtime/cpython/threads.h"

#define EVALUATOR "_PyEval_EvalFrameDefault"

enum {
    FINAL_RELEASE = 0xf0,
    MAX_TRAMPOLINE_PLACES = 1 << 16,
    FAILURES_TO_NOTE = 20, /* in a row */
};

struct python {
    struct python_heap heap;
    struct python_threads threads;
    struct python_codes codes;
    struct python_interleaver interleaver;
    struct python_tasks tasks;
    struct python_calls calls;
    struct python_pointer_places places;
    struct python_hints hints[32];
    struct map trampolines; /* where the return address is at each pc in generated code, or zero */
    uint32_t failures;
    uint32_t files_seen; /* target->files_mapped, when glibc was last sought */
    bool has_read_a_stack, has_noted;
};

_Static_assert(sizeof(struct python_request) <= sizeof(struct runtime_plan), "a plan is too small");

/* Finding the interpreter */

/* The files in which its symbols are. A program may hold copies of the library's variables. */
struct files {
    const struct mapping *program, *interpreter;
};

static uint64_t find_export(struct files files, const char *name)
{
    const uint64_t address = target_export(files.program, name);

    return address ? address : target_export(files.interpreter, name);
}

static bool is_interpreter(const struct mapping *mapping)
{
    return target_export(mapping, "PyEval_EvalFrameEx") != 0 &&
           target_export(mapping, "Py_GetVersion") != 0;
}

/* libpython3.so, which may be there too, is an empty shell. */
static const struct mapping *find_library(struct target *target)
{
    for (uint32_t i = 0; i < target->mappings.count; i++) {
        struct mapping *mapping = &target->mappings.items[i];

        if (span_starts_with(span_basename(span_of(mapping->path)), "libpython") &&
            target_resolve(target, mapping) && is_interpreter(mapping))
            return mapping;
    }
    return NULL;
}

/* As sys.hexversion. Before 3.11 only the functions that each version added tell; zero if older. */
static uint32_t find_version(const struct remote *remote, struct files files)
{
    const uint64_t variable = find_export(files, "Py_Version");
    const uint32_t minor = find_export(files, "Py_NewRef")         ? 10
                           : find_export(files, "PyFrame_GetCode") ? 9
                                                                   : 0;

    if (variable)
        return (uint32_t)peek(remote, variable, sizeof(uint32_t));
    return minor ? 3 << 24 | minor << 16 | FINAL_RELEASE : 0;
}

/* The loader may not have got as far as the interpreter's data. */
static bool is_loaded(const struct remote *remote, struct files files)
{
    const uint64_t type = find_export(files, "PyType_Type");
    uint64_t words[4] = {0};

    remote_copy(remote, type, words, sizeof words);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (words[i] == type)
            return true;
    return false;
}

static void explain(enum layout_result result, uint32_t version, struct error *error)
{
    if (result == LAYOUT_NONSENSE)
        error_format(error, _("Python's table of offsets makes no sense, so only native frames are "
                              "shown; an unmodified build of CPython would help"));
    else if (version == 0)
        error_format(error,
                     _("This Python is older than 3.9, so only native frames are shown; "
                       "running the program with Python 3.9 to 3.%u would help"),
                     python_layout_newest());
    else
        error_format(error,
                     _("Python %u.%u (%#x) is unknown to this tprof, so only native frames "
                       "are shown; a newer tprof, or a release of Python 3.9 to 3.%u, would help"),
                     version >> 24, version >> 16 & 0xff, version, python_layout_newest());
}

static struct python *make_python(struct target *target, struct files files,
                                  const struct python_layout *layout)
{
    struct python *python = memory_zeroed(1, sizeof *python);
    const bool is_launcher =
        files.program && span_starts_with(span_basename(span_of(files.program->path)), "python");

    python->heap = (struct python_heap){
        .remote = &target->remote,
        .layout = *layout,
        .runtime = find_export(files, "_PyRuntime"),
        .code_type = find_export(files, "PyCode_Type"),
        .function_type = find_export(files, "PyFunction_Type"),
        .coroutine_type = find_export(files, "PyCoro_Type"),
        .generator_type = find_export(files, "PyGen_Type"),
        .async_generator_type = find_export(files, "PyAsyncGen_Type"),
    };
    python->threads.heap = &python->heap;
    python->tasks.codes = &python->codes;
    python->codes.heap = &python->heap;
    python->interleaver = (struct python_interleaver){
        .codes = &python->codes,
        .interpreter = files.interpreter->binary,
        .launcher = is_launcher ? files.program->binary : NULL,
        .evaluator = target_export(files.interpreter, EVALUATOR) - files.interpreter->bias,
    };
    return python;
}

static enum runtime_probe probe(struct target *target, void **state, struct error *error)
{
    const struct mapping *program = target_program(target);
    const struct files files = {program, is_interpreter(program) ? program : find_library(target)};
    struct python_layout layout;

    if (!files.interpreter)
        return RUNTIME_ABSENT;
    if (!is_loaded(&target->remote, files))
        return RUNTIME_STARTING;

    const uint32_t version = find_version(&target->remote, files);
    const uint64_t runtime = find_export(files, "_PyRuntime");
    const enum layout_result result =
        python_layout_find(&layout, version, &target->remote, runtime);

    if (result != LAYOUT_FOUND) {
        explain(result, version, error);
        return RUNTIME_UNREADABLE;
    }
    *state = make_python(target, files, &layout);
    return RUNTIME_FOUND;
}

static void free_python(void *state)
{
    struct python *python = state;

    python_threads_free(&python->threads);
    python_codes_free(&python->codes);
    python_interleaver_free(&python->interleaver);
    ARRAY_FREE(&python->calls);
    python_pointer_places_free(&python->places);
    map_free(&python->trampolines);
    free(python);
}

/* Stacks */

/* Threads may share them, since a wrong hint costs only time. */
static struct python_hints *hints_of(struct python *python, const struct runtime_thread *thread)
{
    return &python->hints[(uint32_t)thread->tid % COUNT_OF(python->hints)];
}

/* Python may have been found before the loader had mapped the C library. */
static void find_glibc(struct python *python, struct target *target)
{
    if (python->threads.glibc_tid != 0 || python->files_seen == target->files_mapped)
        return;
    python->files_seen = target->files_mapped;
    if (target_library(target, "libc.so.6") || target_library(target, "libc-2."))
        python->threads.glibc_tid = target->arch->glibc_tid;
}

static bool plan(void *state, struct target *target, struct runtime_thread *thread,
                 struct runtime_plan *out)
{
    struct python *python = state;
    struct python_request request = {
        .layout = python->heap.layout,
        .hints = *hints_of(python, thread),
    };

    find_glibc(python, target);
    if (!python_threads_find(&python->threads, thread, &request.thread))
        return false;
    memcpy(out, &request, sizeof request);
    return true;
}

static void capture(const struct runtime_plan *from, const struct remote *remote,
                    struct buffer *bytes)
{
    struct python_request request;

    memcpy(&request, from, sizeof request);
    python_capture(&request, remote, bytes);
}

/*
 * The trampolines of -X perf keep a frame pointer, except those with this code. Returns how
 * far above the stack pointer the return address ends, or zero if the pc is not in one of those.
 */
static uint32_t trampoline_frame_size(const struct remote *remote, uint64_t pc)
{
    /* sub $8,%rsp; call *%rcx; add $8,%rsp; ret */
    static const char code[] = "\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3";
    static const struct {
        uint8_t offset, size;
    } places[] = {{6, 16}, {4, 16}, {0, 8}, {10, 8}};
    char bytes[sizeof code - 1];

    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (remote_read(remote, pc - places[i].offset, bytes, sizeof bytes) &&
            memcmp(bytes, code, sizeof bytes) == 0)
            return places[i].size;
    return 0;
}

static enum step step(void *state, const struct merge *merge, struct registers *registers,
                      bool is_interrupted, struct word_reader stack)
{
    struct python *python = state;
    const uint64_t pc = registers->value[REGISTER_PC];

    (void)merge;
    (void)is_interrupted;
    if (python->heap.layout.build.minor < 12)
        return STEP_DECLINED;
    if (python->trampolines.entries.count == MAX_TRAMPOLINE_PLACES)
        map_free(&python->trampolines);

    uint32_t *size = map_slot(&python->trampolines, pc);
    if (*size == NO_INDEX)
        *size = trampoline_frame_size(python->heap.remote, pc);
    if (*size == 0)
        return STEP_DECLINED;
    registers->value[REGISTER_SP] += *size;
    return stack.read(stack.context, registers->value[REGISTER_SP] - ARCH_WORD,
                      &registers->value[REGISTER_PC])
               ? STEP_DONE
               : STEP_NEEDS_MEMORY;
}

/*
 * A running thread may be caught between two states, and a process may end at any time. So it
 * takes a sleeper in a call, or many failures in a row, to show that the memory is at fault.
 */
static void note_failure(struct python *python, struct merge *merge, bool has_copy)
{
    const bool is_certain =
        snapshot_is_settled(merge->snapshot) && (has_copy || !python->has_read_a_stack);

    if ((++python->failures == FAILURES_TO_NOTE || is_certain) && !python->has_noted &&
        peek_word(python->heap.remote, python->heap.code_type) != 0) {
        python->has_noted = true;
        notes_add(
            &merge->raw->notes, NOTE_REMARK, "%s",
            _("Python's memory makes no sense to tprof, so some of its frames are missing; "
              "an unmodified build of CPython would help, unless an extension has damaged it"));
    }
}

/* True if the calls now end where the snapshot shows that its event took place. */
static bool rewind_to_event(struct python *python, const struct merge *merge, uint32_t depth)
{
    struct python_calls *calls = &python->calls;
    struct python_position position;

    if (calls->count > 0 && ARRAY_LAST(calls).position.code)
        python_pointer_learn(&python->places, merge, depth, &ARRAY_LAST(calls));
    if (!merge->snapshot->is_of_event ||
        !python_pointer_find(&python->places, merge, depth, &python->codes, &position))
        return false;
    python_calls_rewind(calls, &position);
    return true;
}

static void merge_frames(void *state, struct merge *merge)
{
    struct python *python = state;
    struct python_calls *calls = &python->calls;
    struct python_copy copy;
    const bool has_copy = python_copy_parse(&copy, merge->snapshot->runtime);

    if (has_copy) {
        python_copy_hints(&copy, hints_of(python, merge->thread));
        python_calls_read(calls, &python->codes, &copy, merge->snapshot->runtime_is_late);
    }

    const uint32_t depth = python_evaluator_depth(&python->interleaver, merge);
    const bool is_rewound = has_copy && depth != NO_INDEX && rewind_to_event(python, merge, depth);

    if (!has_copy || calls->count == 0) {
        if (merge->snapshot->is_of_event)
            merge->has_moved_on = depth != NO_INDEX;
        else if ((has_copy || !merge->snapshot->runtime_is_late) && depth != NO_INDEX)
            note_failure(python, merge, has_copy);
        return;
    }
    if (calls->is_damaged && snapshot_is_settled(merge->snapshot))
        note_failure(python, merge, has_copy);
    else
        python->failures = 0;
    python->has_read_a_stack = true;

    const struct python_code *code = ARRAY_LAST(calls).position.code;
    if (code && merge->snapshot->at_rest)
        python_threads_note_sleep(merge->thread, merge->snapshot->registers.value[REGISTER_SP],
                                  buffer_span(&code->file), buffer_span(&code->name));
    python_interleave(&python->interleaver, calls, merge);
    merge->has_moved_on = merge->has_moved_on && !is_rewound;
}

/* Threads */

static bool thread_name(void *state, struct target *target, struct runtime_thread *thread,
                        struct buffer *name)
{
    struct python *python = state;

    find_glibc(python, target);
    return python_threads_name(&python->threads, thread, name);
}

static bool find_wait(void *state, struct target *target, struct runtime_thread *thread,
                      const struct system_call *call, struct runtime_wait *wait)
{
    struct python *python = state;

    find_glibc(python, target);
    return call->number >= 0 && python_threads_wait(&python->threads, thread, call, wait);
}

static void poll_tasks(void *state, const struct runtime_poll *poll)
{
    struct python *python = state;

    python_tasks_poll(&python->tasks, poll);
}

const struct runtime cpython_runtime = {
    .prefers_stop = true,
    .probe = probe,
    .free = free_python,
    .plan = plan,
    .capture = capture,
    .step = step,
    .merge = merge_frames,
    .thread_name = thread_name,
    .wait = find_wait,
    .poll = poll_tasks,
};
