/*
 * PHP 7.4 and later, as a runtime. Its calls are a chain of frames from a field of the exported
 * executor_globals, and those of its built-in functions are among them. So the whole chain goes
 * inside the innermost native call of the executor, and the native frames outside that are hidden.
 */
#include "base/i18n.h"
#include "runtime/peek.h"
#include "runtime/php/functions.h"
#include "runtime/runtime.h"

#include <sys/param.h>

/* Facts of PHP 7.4 to 8.5. */
enum {
    OLDEST_API = 20190902,
    NEWEST_API = 20250925,
    TABLE_BUCKETS = 16,
    MODULE_API = 4,

    FRAME_INSTRUCTION = 0,
    FRAME_FUNCTION = 24,
    FRAME_PREVIOUS = 48,
    FRAME_HEADER = 56,
    INSTRUCTION_LINE = 24,
    INSTRUCTION_SIZE = 32,
    STACK_PAGE = 256 << 10,
    FIBER_STACK_PAGE = 16 << 10,
};

enum {
    PAGE = 4096,
    GLOBALS_WORDS = 128, /* among which the current frame is */
    MAX_FRAMES = 4096,
    MAX_READS = 512,
    MAX_JUMP = 1 << 20, /* in bytes of instructions */
    FAILURES_TO_NOTE = 20,
};

struct php {
    uint64_t globals;
    uint64_t
        current; /* the address of the pointer to the innermost frame; zero until it is found */
    const struct binary *interpreter;
    uint64_t executor; /* execute_ex, in the interpreter's file */
    struct php_functions functions;
    uint32_t failures;
};

/* A capture is a run of these, innermost first. */
struct php_frame {
    uint64_t function, instruction, previous;
};

static enum runtime_probe probe(struct target *target, void **state, struct error *error)
{
    const struct mapping *file = target_program(target);

    if (!target_export(file, "zend_execute"))
        file = target_library(target, "libphp");
    if (!target_export(file, "zend_execute"))
        return RUNTIME_ABSENT;

    /* Every module has the version of the engine's interface. */
    const struct remote *remote = &target->remote;
    const uint64_t buckets =
        peek_word(remote, target_export(file, "module_registry") + TABLE_BUCKETS);
    const uint64_t api = peek(remote, peek_word(remote, buckets) + MODULE_API, 4);
    const uint64_t globals = target_export(file, "executor_globals");

    if (globals && api == 0)
        return RUNTIME_STARTING;
    if (!globals || api < OLDEST_API || api > NEWEST_API) {
        error_format(error, _("This PHP is unknown to tprof, so only native frames are shown; "
                              "PHP 7.4 to 8.5 without thread safety (NTS) would help"));
        return RUNTIME_UNREADABLE;
    }

    struct php *php = memory_zeroed(1, sizeof *php);
    *php = (struct php){globals, .interpreter = file->binary,
                        .executor = target_export(file, "execute_ex") - file->bias};
    *state = php;
    return RUNTIME_FOUND;
}

static void free_php(void *state)
{
    struct php *php = state;

    php_functions_free(&php->functions);
    free(php);
}

/* Capturing */

/*
 * Its offset differs between versions, but it always follows the top, the end and the start of a
 * page of the stack, and the size of such pages. They are set with the first request.
 */
static uint64_t find_current(const struct remote *remote, uint64_t globals)
{
    uint64_t words[GLOBALS_WORDS] = {0};

    remote_copy(remote, globals, words, sizeof words);
    for (size_t i = 0; i + 4 < COUNT_OF(words); i++)
        if (words[i + 2] != 0 && words[i + 2] < words[i] && words[i] <= words[i + 1] &&
            (words[i + 3] == STACK_PAGE || words[i + 3] == FIBER_STACK_PAGE))
            return globals + (i + 4) * sizeof *words;
    return 0;
}

static bool plan(void *state, struct target *target, struct runtime_thread *thread,
                 struct runtime_plan *out)
{
    struct php *php = state;

    if (thread->tid != target->pid)
        return false;
    if (php->current == 0)
        php->current = find_current(&target->remote, php->globals);
    out->words[0] = php->current;
    return php->current != 0;
}

/* A caller's frame mostly lies just below its callee's, so frames are read by the page. */
static void capture(const struct runtime_plan *from, const struct remote *remote,
                    struct buffer *bytes)
{
    char room[PAGE + FRAME_HEADER];
    struct span page = {room, 0};
    uint64_t start = 0, address = peek_word(remote, from->words[0]);

    for (uint32_t count = 0, reads = 0; address != 0 && count < MAX_FRAMES; count++) {
        if (span_skip(page, address - start).length < FRAME_HEADER && reads++ < MAX_READS) {
            start = address - address % PAGE;
            page.length = remote_copy(remote, start, room, sizeof room);
        }

        const struct span header = span_skip(page, address - start);
        const struct php_frame frame = {peek_copy(header, FRAME_FUNCTION, ARCH_WORD),
                                        peek_copy(header, FRAME_INSTRUCTION, ARCH_WORD),
                                        peek_copy(header, FRAME_PREVIOUS, ARCH_WORD)};
        if (header.length < FRAME_HEADER)
            break;
        buffer_add(bytes, (struct span){(const char *)&frame, sizeof frame});
        address = frame.previous;
    }
}

/* Merging */

/* The executor's cold parts have no name, so any frame of the interpreter is the second best. */
static uint32_t executor_depth(const struct php *php, const struct merge *merge)
{
    uint32_t found = merge->frames.count;

    for (uint32_t depth = 0; depth < merge->frames.count; depth++) {
        if (merge_binary(merge, depth) != php->interpreter)
            continue;
        if (merge_location(merge, depth)->function == php->executor)
            return depth;
        found = MIN(found, depth);
    }
    return found;
}

static uint32_t line_at(const struct merge *merge, const struct php_function *function,
                        uint64_t instruction)
{
    const uint64_t line = peek(&merge->target->remote, instruction + INSTRUCTION_LINE, 4);

    return line >= function->first_line && line <= function->last_line ? (uint32_t)line : 0;
}

/* The executor keeps its instruction in a register, and saves it in the frame only now and then. */
static uint32_t innermost_line(const struct merge *merge, const struct php_function *function,
                               uint64_t saved)
{
    const struct registers *registers = &merge->snapshot->registers;
    const uint64_t usable = registers->known & merge->target->arch->preserved;
    uint32_t line = 0;

    for (unsigned number = MAX_REGISTERS; number-- > 0 && line == 0;) {
        const uint64_t distance = registers->value[number] - saved;

        if ((usable & REGISTER_BIT(number)) && distance % INSTRUCTION_SIZE == 0 &&
            distance + MAX_JUMP < 2 * MAX_JUMP)
            line = line_at(merge, function, registers->value[number]);
    }
    return line ? line : line_at(merge, function, saved);
}

/* Adds the captured frames to merge->spare. False if none of them makes sense. */
static bool add_calls(struct php *php, struct merge *merge, uint32_t depth)
{
    const struct span captured = merge->snapshot->runtime;
    const struct native_frame native =
        merge->frames.items[MIN(depth, merge->frames.count - 1)].native;
    struct php_frame frame = {0};
    bool has_function = false;

    for (size_t at = 0; at < captured.length; at += sizeof frame) {
        memcpy(&frame, captured.data + at, sizeof frame);

        const struct php_function *function =
            php_functions_find(&php->functions, &merge->target->remote, frame.function, merge->raw);
        struct frame_info info = {.name = span_of(NAME_UNKNOWN)};

        if (frame.function == 0 ||
            (function && profile_span(merge->raw, function->name).length == 0))
            continue;
        if (function)
            info = (struct frame_info){profile_span(merge->raw, function->name), FRAME_SCRIPT,
                                       .file = function->file, .defined_in = function->file};
        if (function && function->last_line != 0)
            info.line = at == 0 ? innermost_line(merge, function, frame.instruction)
                                : line_at(merge, function, frame.instruction);
        merge_add_named(merge, native, profile_frame(merge->raw, &info));
        has_function |= function != NULL;
    }
    if (has_function)
        merge->is_whole = frame.previous == 0;
    return has_function;
}

/* Code from the JIT compiler is left out, since it is that of the calls themselves. */
static void add_native(const struct php *php, struct merge *merge, uint32_t from, uint32_t to,
                       bool is_outside)
{
    for (uint32_t depth = from; depth < to; depth++) {
        struct merged_frame frame = merge->frames.items[depth];

        frame.of_interpreter = is_outside || merge_binary(merge, depth) == php->interpreter;
        if (frame.native.location != GENERATED_LOCATION)
            ARRAY_PUSH(&merge->spare, frame);
    }
}

/* A request may end just after a snapshot, so only a sleeper or a run of failures is noted. */
static void note_failure(struct php *php, const struct merge *merge)
{
    if ((++php->failures == FAILURES_TO_NOTE || snapshot_is_settled(merge->snapshot)) &&
        peek_word(&merge->target->remote, php->current) != 0)
        notes_add(&merge->raw->notes, NOTE_REMARK, "%s",
                  _("PHP's memory makes no sense to tprof, so some stacks have only native frames; "
                    "an unmodified build of PHP would help, unless an extension has damaged it"));
}

static void merge_frames(void *state, struct merge *merge)
{
    struct php *php = state;
    const uint32_t depth = executor_depth(php, merge);

    if (merge->snapshot->runtime.length == 0)
        return;
    if (!merge->snapshot->runtime_is_late)
        add_native(php, merge, 0, depth, false);
    if (!add_calls(php, merge, depth)) {
        note_failure(php, merge);
        return;
    }
    add_native(php, merge, depth, merge->frames.count, true);
    php->failures = 0;
    merge->has_moved_on = merge->snapshot->runtime_is_late;
    merge_swap(merge);
}

const struct runtime php_runtime = {
    .prefers_stop = true,
    .probe = probe,
    .free = free_php,
    .plan = plan,
    .capture = capture,
    .merge = merge_frames,
};
