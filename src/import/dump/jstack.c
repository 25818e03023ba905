/*
 * Java's thread dumps: those of jstack, jcmd's Thread.print and Thread.dump_to_file, SIGQUIT and
 * ThreadMXBean. Whatever else the log around them holds is passed over.
 */
#include "base/i18n.h"
#include "import/build/symbol.h"
#include "import/dump/thread_dump.h"

#define TITLE "Full thread dump "

enum { SEVERAL = INT32_MAX };

struct reader {
    struct thread_dump dump;
    struct map row_of_thread;  /* in this dump: one that comes again begins the next */
    struct map waiter_of_name; /* rows of this dump's threads that want a lock, or SEVERAL */
    int64_t contended;         /* the address that the JVM's report of a deadlock has last named */
    bool has_ended;            /* the dump has, but is held back for that report */
    bool in_synchronizers;     /* the list of locks under a thread's stack */
    bool in_object_wait;       /* it has let go of a monitor, which the dump may not name */
    bool last_frame_is_open;
};

static bool number_after(struct span line, const char *label, int64_t *number)
{
    const char *found = span_find(line, label);
    struct span rest = found ? span_between(found + strlen(label), span_end(line)) : span_of("");
    uint64_t value;

    if (!span_take_unsigned(&rest, span_take_prefix(&rest, "0x") ? 16 : 10, &value) ||
        value > INT64_MAX)
        return false;
    *number = (int64_t)value;
    return true;
}

/* `"NAME" #1 prio=5 tid=0x7f nid=0x1a2b STATUS`, `"NAME" Id=1 STATE` or `#1 "NAME" STATE`. */
static bool parse_heading(struct span line, struct span *name, int64_t *tid, struct span *rest)
{
    const char *close = span_find_last(line, '"');
    const char *owner = span_find(line, " owned by \"");

    *tid = NO_TASK;
    if (span_take_prefix(&line, "#") &&
        (!span_take_integer(&line, tid) || !span_take_prefix(&line, " ")))
        return false;
    if (owner && owner > line.data)
        close = span_find_last(span_between(line.data, owner), '"');
    /* A name may hold a line break. The thread is then known by the last line of it. */
    if (!close ||
        (!span_take_prefix(&line, "\"") &&
         !span_find(span_between(close, span_end(line)), " nid=")) ||
        close < line.data)
        return false;
    *name = span_between(line.data, close);
    *rest = span_between(close + 1, span_end(line));
    return *tid != NO_TASK || number_after(*rest, " nid=", tid) ||
           number_after(*rest, " Id=", tid) || number_after(*rest, " t@", tid) ||
           number_after(*rest, " #", tid) || span_find(*rest, " prio=");
}

static void read_state(struct reader *reader, struct span text)
{
    if (span_find(text, "RUNNABLE"))
        ARRAY_LAST(&reader->dump.threads).context.state = STATE_RUNNING;
    else if (span_find(text, "WAITING") || span_find(text, "BLOCKED"))
        thread_dump_wait(&reader->dump, span_find(text, "(sleeping)") ? WAIT_SLEEP : WAIT_RUNTIME,
                         span_of(""));
}

static void flush(struct reader *reader)
{
    thread_dump_flush(&reader->dump);
    map_free(&reader->row_of_thread);
    map_free(&reader->waiter_of_name);
    reader->has_ended = false;
}

static void begin_thread(struct reader *reader, struct span name, int64_t tid, struct span rest)
{
    struct thread_dump *dump = &reader->dump;
    struct profile *profile = dump->import->profile;
    const struct thread thread = {
        .pid = NO_TASK, .tid = tid, .name = profile_string(profile, name)};
    const uint64_t key = hash_pair(thread.name, (uint32_t)tid);

    if (reader->has_ended || map_get(&reader->row_of_thread, key) != NO_INDEX)
        flush(reader);
    *map_slot(&reader->row_of_thread, key) = dump->threads.count;
    thread_dump_begin(dump, &thread, 1);
    reader->in_synchronizers = reader->in_object_wait = false;
    read_state(reader, rest);
}

/* Java calls a thread runnable while it sleeps in one of its own native methods. */
static void note_native_wait(struct reader *reader, struct span name)
{
    static const struct {
        const char *start;
        enum wait_kind kind;
    } methods[] = {
        {"accept", WAIT_LISTENER},    {"socketAccept", WAIT_LISTENER},
        {"socketRead", WAIT_SOCKET},  {"epollWait", WAIT_POLL},
        {"poll", WAIT_POLL},          {"waitForProcess", WAIT_CHILD},
        {"waitForRef", WAIT_RUNTIME}, {"wait", WAIT_POLL},
    };
    const char *dot = span_find_last(name, '.');

    if (!dot || ARRAY_LAST(&reader->dump.threads).context.state != STATE_RUNNING)
        return;
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        if (span_starts_with(span_between(dot + 1, span_end(name)), methods[i].start)) {
            thread_dump_wait(&reader->dump, methods[i].kind, span_of(""));
            return;
        }
    }
}

/*
 * Leaves out a loader and a module, as in "app//App.run" and "java.base@21/java.lang.Thread.run".
 */
static struct span without_module(struct span text)
{
    /* A hidden class has a slash and a number in its own name. */
    for (struct span rest = text, before; span_take_until(&rest, '/', &before); text = rest)
        if (rest.length > 0 && is_digit(rest.data[0]))
            break;
    return text;
}

/* "at java.lang.Thread.run(java.base@21/Thread.java:1583)". Kotlin's names may hold blanks. */
static bool parse_frame(struct span text, struct span *name, struct span *place)
{
    const bool has_at = span_take_prefix(&text, "at ");
    const char *open = memchr(text.data, '(', text.length);

    if (!open || !span_ends_with(text, ")"))
        return false;
    *name = without_module(span_between(text.data, open));
    *place = span_basename(span_between(open + 1, span_end(text) - 1));
    return span_find(*name, ".") && (has_at || !span_find(*name, " "));
}

static bool add_frame(struct reader *reader, struct span name, struct span place)
{
    struct frame_info info = {.name = name, .kind = FRAME_SCRIPT};
    struct span file;

    if (!symbol_split_place(place, &file, &info.line))
        file = span_of("");
    if (reader->dump.frames.count == reader->dump.carrier_frames &&
        span_is(place, "Native Method")) {
        note_native_wait(reader, name);
        reader->in_object_wait = span_starts_with(name, "java.lang.Object.wait");
    }
    return thread_dump_add_caller(&reader->dump, info, file);
}

/* "<0x76ab62208> (a java.lang.Object)", or "java.lang.Object@4d4b3120" with or without <>. */
static bool parse_object(struct span text, uint64_t *address, struct span *type)
{
    const char *at = span_find_last(text, '@'), *open = span_find(text, "<"),
               *kind = span_find(text, "(a ");

    if (open && kind && kind > open) {
        struct span digits = span_between(open + 1, kind);
        *type = span_between(kind + strlen("(a "), span_end(text));
        span_take_suffix(type, ")");
        span_take_prefix(&digits, "0x");
        return span_take_unsigned(&digits, 16, address);
    }
    if (!at)
        return false;

    struct span digits = span_between(at + 1, span_end(text));
    const char *blank = span_find_last(span_between(text.data, at), ' ');
    *type = span_between(blank ? blank + 1 : text.data, at);
    span_take_prefix(type, "<");
    return span_take_unsigned(&digits, 16, address);
}

/* What a thread parks on is a lock only where its class says so. */
static enum lock_kind kind_of_blocker(struct span type)
{
    if (span_find(type, "ReentrantLock$"))
        return LOCK_MUTEX;
    if (span_find(type, "ReadWriteLock$") || span_ends_with(type, "StampedLock"))
        return LOCK_RWLOCK;
    return span_find(type, "Semaphore$") ? LOCK_SEMAPHORE : LOCK_CONDITION;
}

static void read_lock(struct reader *reader, struct span text)
{
    struct thread_dump *dump = &reader->dump;
    struct span type;
    uint64_t address;

    if (!parse_object(text, &address, &type))
        return;
    if (reader->in_synchronizers || span_starts_with(text, "locked "))
        thread_dump_hold_lock(dump, address, reader->in_synchronizers || !reader->in_object_wait);
    else if (span_starts_with(text, "waiting on ") || span_starts_with(text, "parking "))
        thread_dump_want_lock(dump, address, kind_of_blocker(type), type);
    else if (span_starts_with(text, "waiting to ") || span_starts_with(text, "blocked on "))
        thread_dump_want_lock(dump, address, LOCK_MUTEX, type);
}

/* Without -l, only the JVM's report of a deadlock tells who holds a lock of java.util.concurrent.
 */
static void read_deadlock_report(struct reader *reader, struct span text)
{
    struct thread_dump *dump = &reader->dump;

    if (span_starts_with(text, "waiting ")) {
        if (!number_after(text, "ownable synchronizer ", &reader->contended))
            reader->contended = 0;
    } else if (span_take_prefix(&text, "which is held by \"") && span_take_suffix(&text, "\"")) {
        const uint32_t row =
            map_get(&reader->waiter_of_name, profile_string(dump->import->profile, text));

        if (row < SEVERAL && reader->contended != 0)
            *map_slot(&dump->holder_of_address, (uint64_t)reader->contended) = row;
    } else if (span_starts_with(text, "Found ") && span_ends_with(text, ".")) {
        flush(reader);
    }
}

static void end_dump(struct reader *reader)
{
    struct thread_dump *dump = &reader->dump;

    thread_dump_end(dump);
    if (!thread_dump_lacks_holder(dump)) {
        flush(reader);
        return;
    }
    reader->has_ended = true;
    for (uint32_t row = 0; row < dump->threads.count; row++) {
        if (dump->threads.items[row].context.lock == NO_LOCK)
            continue;

        uint32_t *waiter = map_slot(&reader->waiter_of_name, dump->threads.items[row].row.name);
        *waiter = *waiter == NO_INDEX ? row : SEVERAL;
    }
}

static bool read_line(struct reader *reader, struct span line)
{
    struct thread_dump *dump = &reader->dump;
    struct span text = span_trim_start(line), name, rest;
    int64_t tid;

    if (parse_heading(line, &name, &tid, &rest)) {
        begin_thread(reader, name, tid, rest);
    } else if (reader->has_ended) {
        read_deadlock_report(reader, text);
    } else if (span_starts_with(line, "JNI global ref")) {
        end_dump(reader);
    } else if (!dump->is_open || text.length == 0) {
        return true;
    } else if (span_take_prefix(&text, "java.lang.Thread.State: ")) {
        read_state(reader, text);
    } else if (span_take_prefix(&text, "- ")) {
        read_lock(reader, span_trim_start(text));
    } else if (span_starts_with(text, "Mounted virtual thread ")) {
        dump->carrier_frames = dump->frames.count;
    } else if (span_find(text, "synchronizers") && !span_starts_with(text, "at ")) {
        reader->in_synchronizers = true;
    } else if (span_is(text, "...")) {
        dump->is_truncated = true;
    } else if (text.length == line.length) {
        thread_dump_end(dump);
    } else {
        reader->last_frame_is_open = !parse_frame(text, &name, &rest);
        return reader->last_frame_is_open || add_frame(reader, name, rest);
    }
    return true;
}

static bool read_jstack(struct import *import)
{
    struct reader reader = {.dump.import = import};
    bool sound = true;

    for (struct span line; sound && thread_dump_line(&reader.dump, &line);) {
        const char *title = span_find(line, TITLE);

        if (title)
            thread_dump_set_prefix(&reader.dump, span_between(line.data, title));
        reader.last_frame_is_open = false;
        sound = read_line(&reader, thread_dump_without_prefix(&reader.dump, line));
    }
    thread_dump_finish(&reader.dump,
                       reader.last_frame_is_open && input_line_is_open(import->input));
    map_free(&reader.row_of_thread);
    map_free(&reader.waiter_of_name);
    return sound;
}

static enum likeness detect_jstack(struct span head)
{
    struct span name, rest;
    bool after_heading = false;
    int64_t tid;

    for (struct span line; reader_take_line(&head, &line);) {
        const struct span text = span_trim_start(line);
        if (span_find(line, TITLE) && span_ends_with(line, ":"))
            return LIKENESS_CERTAIN;
        if (after_heading &&
            (span_starts_with(text, "java.lang.Thread.State: ") || parse_frame(text, &name, &rest)))
            return LIKENESS_CERTAIN;
        after_heading = parse_heading(line, &name, &tid, &rest);
    }
    return LIKENESS_NONE;
}

const struct format jstack_format = {
    .name = "jstack",
    .description = N_("Java's thread dumps, from jstack, jcmd or a log"),
    .detect = detect_jstack,
    .read = read_jstack,
};
