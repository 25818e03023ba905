/*
 * Go's goroutines, as a panic, SIGQUIT or the profile with debug=2 lists them:
 *
 *     goroutine 18 [sync.Mutex.Lock, 2 minutes]:
 *     sync.(*Mutex).lockSlow(0xc0000a4010)
 *             /go/src/sync/mutex.go:171 +0x165
 *
 * With debug=1, equal stacks come once, under "COUNT @ ADDRESSES", with a line for each frame.
 */
#include "base/i18n.h"
#include "import/build/symbol.h"
#include "import/dump/thread_dump.h"

struct reader {
    struct thread_dump dump;
    struct buffer call;   /* the line of a function, which waits for that of its place */
    bool follows_rule;    /* the last line with text was "-----" */
    bool is_other_thread; /* in what a further thread adds under GOTRACEBACK=crash */
    bool is_counted;      /* within a profile with debug=1 */
};

/*
 * Gives what comes before "goroutine", and the state. Newer versions may put "gp=0x..." between,
 * and labels in braces, within the brackets or after them.
 */
static bool parse_heading(struct span line, struct span *prefix, int64_t *id, struct span *state)
{
    const char *word = span_ends_with(line, "]:") || span_ends_with(line, "}:")
                           ? span_find(line, "goroutine ")
                           : NULL;
    struct span before;

    if (!word)
        return false;
    *prefix = span_between(line.data, word);
    line = span_between(word + strlen("goroutine "), span_end(line));
    if (!span_take_integer(&line, id) || *id < 0 || !span_take_until(&line, '[', &before) ||
        !span_take_until(&line, ']', state))
        return false;

    const char *labels = span_find(*state, " labels:");
    line = *state = span_between(state->data, labels ? labels : span_end(*state));
    span_take_until(&line, ',', state);
    return true;
}

static bool starts_counted_profile(struct span line)
{
    return span_starts_with(line, "goroutine profile: total ") ||
           span_starts_with(line, "goroutineleak profile: total ") ||
           span_starts_with(line, "threadcreate profile: total ");
}

static void begin_goroutine(struct reader *reader, int64_t id, struct span state)
{
    struct thread_dump *dump = &reader->dump;
    const struct thread thread = {.pid = NO_TASK,
                                  .tid = id,
                                  .name =
                                      profile_string(dump->import->profile, span_of("goroutine"))};

    /* No lock has a known holder, so a goroutine need not wait for the others. */
    thread_dump_flush(dump);
    struct context *context = &thread_dump_begin(dump, &thread, 1)->context;
    if (span_starts_with(state, "running"))
        context->state = STATE_RUNNING;
    else if (span_starts_with(state, "runnable") || span_starts_with(state, "preempted"))
        context->state = STATE_RUNNABLE;
    else if (span_starts_with(state, "sleep"))
        thread_dump_wait(dump, WAIT_SLEEP, state);
    else if (span_starts_with(state, "syscall"))
        thread_dump_wait(dump, WAIT_OTHER, state);
    else
        thread_dump_wait(dump, span_starts_with(state, "IO wait") ? WAIT_POLL : WAIT_RUNTIME,
                         state);
}

/* The receiver of these methods is the lock, unless a question mark says that it is stale. */
static void find_lock(struct thread_dump *dump, struct span name, struct span arguments)
{
    static const struct {
        const char *method, *type;
        enum lock_kind kind;
    } methods[] = {
        {"sync.(*Mutex).lockSlow", "sync.Mutex", LOCK_MUTEX},
        {"sync.(*RWMutex).Lock", "sync.RWMutex", LOCK_RWLOCK},
        {"sync.(*RWMutex).RLock", "sync.RWMutex", LOCK_RWLOCK},
        {"sync.(*Cond).Wait", "sync.Cond", LOCK_CONDITION},
    };
    const struct context *context = &ARRAY_LAST(&dump->threads).context;
    uint64_t address;

    if (context->state != STATE_SLEEPING || context->lock != NO_LOCK ||
        !span_take_prefix(&arguments, "(0x") || !span_take_unsigned(&arguments, 16, &address) ||
        span_starts_with(arguments, "?"))
        return;
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        if (span_ends_with(name, methods[i].method))
            thread_dump_want_lock(dump, address, methods[i].kind, span_of(methods[i].type));
}

/* "FILE:LINE +0x165 fp=0x..." */
static bool parse_place(struct span text, struct span *file, uint32_t *line)
{
    const char *offset = span_find(text, " +0x"), *registers = span_find(text, " fp=");

    text = span_between(text.data, offset ? offset : registers ? registers : span_end(text));
    return symbol_split_place(text, file, line);
}

static bool add_call(struct reader *reader, struct span place)
{
    struct thread_dump *dump = &reader->dump;
    const struct span call = buffer_span(&reader->call);
    const char *open = symbol_last_group(call);
    struct frame_info info = {0};
    struct span file;

    if (!open || !parse_place(place, &file, &info.line))
        return true;
    info.name = span_between(call.data, open);
    find_lock(dump, info.name, span_between(open, span_end(call)));

    const bool within_limits = thread_dump_add_caller(dump, info, file);
    buffer_clear(&reader->call);
    return within_limits;
}

/* "#  0x45d984  NAME+0x24  FILE:LINE", parted by tabs that a copy may have turned into spaces. */
static bool add_counted_frame(struct reader *reader, struct span line)
{
    struct span word, name, file;
    struct frame_info info = {0};

    if (!span_take_word(&line, &word) || !span_starts_with(word, "0x"))
        return true;
    if (span_take_word(&line, &name))
        info.name = symbol_without_offset(name);
    if (!parse_place(span_trim(line), &file, &info.line))
        file = span_of("");
    return thread_dump_add_caller(&reader->dump, info, file);
}

static bool read_counted_line(struct reader *reader, struct span line)
{
    uint64_t count;

    if (reader->dump.is_open && span_take_prefix(&line, "#"))
        return add_counted_frame(reader, line);
    thread_dump_flush(&reader->dump);
    if (span_take_unsigned(&line, 10, &count) && span_starts_with(line, " @") &&
        count <= UINT32_MAX)
        thread_dump_begin(&reader->dump, &(struct thread){.pid = NO_TASK, .tid = NO_TASK},
                          (uint32_t)count);
    return true;
}

/* In a crash each further thread prints a rule, the signal, and its own goroutines and its
 * registers. */
static void follow_crash(struct reader *reader, struct span line)
{
    if (span_starts_with(line, "SIG"))
        reader->is_other_thread = reader->follows_rule;
    else if (span_starts_with(line, "rip ") || span_starts_with(line, "pc ") ||
             span_starts_with(line, "panic: "))
        reader->is_other_thread = false;
    reader->follows_rule = span_is(line, "-----");
}

static bool read_line(struct reader *reader, struct span whole)
{
    struct thread_dump *dump = &reader->dump;
    const struct span line = thread_dump_without_prefix(dump, whole);
    struct span prefix, state;
    int64_t id;

    if (line.length > 0)
        follow_crash(reader, line);
    if (parse_heading(whole, &prefix, &id, &state)) {
        thread_dump_set_prefix(dump, prefix);
        if (reader->is_other_thread && span_starts_with(state, "syscall"))
            thread_dump_flush(dump); /* the first thread has listed it already */
        else
            begin_goroutine(reader, id, state);
        reader->is_counted = false;
    } else if (starts_counted_profile(whole)) {
        reader->is_counted = true;
        buffer_clear(&dump->prefix);
    } else if (reader->is_counted) {
        return read_counted_line(reader, line);
    } else if (!dump->is_open) {
        return true;
    } else if (line.length == 0 || span_starts_with(line, "created by ")) {
        thread_dump_flush(dump);
    } else if (is_blank(line.data[0])) {
        return add_call(reader, span_trim_start(line));
    } else if (span_is(line, "...additional frames elided...")) {
        dump->is_truncated = true;
    } else if (span_ends_with(line, " frames elided...")) {
        return thread_dump_add_caller(dump, (struct frame_info){.name = span_of(NAME_TRUNCATED)},
                                      span_of(""));
    } else {
        buffer_clear(&reader->call);
        buffer_add(&reader->call, line);
        return true;
    }
    buffer_clear(&reader->call);
    return true;
}

/* Unlike a message that follows the dump, such as "exit status 2". */
static bool begins_call(struct span text)
{
    span_take_until(&(struct span){text.data, text.length}, '(', &text);
    return text.length > 0 && !span_find(text, " ");
}

static bool read_goroutines(struct import *import)
{
    struct reader reader = {.dump.import = import};
    bool sound = true;

    for (struct span line; sound && thread_dump_line(&reader.dump, &line);)
        sound = read_line(&reader, line);
    thread_dump_finish(&reader.dump,
                       begins_call(buffer_span(&reader.call)) && input_line_is_open(import->input));
    buffer_free(&reader.call);
    return sound;
}

static enum likeness detect_goroutines(struct span head)
{
    struct span prefix, state;
    int64_t id;

    for (struct span line; reader_take_line(&head, &line);)
        if (starts_counted_profile(line) || parse_heading(line, &prefix, &id, &state))
            return LIKENESS_CERTAIN;
    return LIKENESS_NONE;
}

const struct format goroutines_format = {
    .name = "goroutines",
    .description = N_("Go's goroutine dumps and panics"),
    .detect = detect_goroutines,
    .read = read_goroutines,
};
