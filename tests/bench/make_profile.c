/*
 * make_profile FORMAT STACKS [wide] > FILE: a large profile, the same on every run.
 *
 * A stack is 20 to 60 frames deep. It begins as a random earlier one does and ends in about twelve
 * random functions. With "wide" it shares three frames at most. The stacks come in random order.
 */
#include "base/protobuf.h"
#include "lib/random.h"

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

enum { FUNCTIONS = 38000, MODULES = 20, THREADS = 8, FIRST_TID = 1000, FUNCTION_BYTES = 512 };
enum { LEAST_DEPTH = 20, MOST_DEPTH = 60, MOST_FRESH = 15, MOST_WIDE_SHARED = 3 };
enum { MOST_WEIGHT = 99, PERIOD_NS = 250000 };

struct stack {
    uint16_t depth;
    uint16_t functions[MOST_DEPTH]; /* outermost first */
};

struct maker {
    uint64_t seed, now;
    struct buffer names[FUNCTIONS];
    struct stack *stacks;
    uint32_t count;
};

static void make_names(struct maker *maker)
{
    for (unsigned i = 0; i < FUNCTIONS; i++) {
        buffer_printf(&maker->names[i], "ns%u::Class%u::", i % 97, i % 1013);
        for (uint32_t left = 8 + random_below(&maker->seed, 21); left > 0; left--)
            buffer_add_byte(&maker->names[i], (char)('a' + random_below(&maker->seed, 26)));
    }
}

static void make_stacks(struct maker *maker, bool wide)
{
    uint64_t *seed = &maker->seed;

    maker->stacks = memory_zeroed(maker->count, sizeof *maker->stacks);
    for (uint32_t i = 0; i < maker->count; i++) {
        const uint32_t depth = LEAST_DEPTH + random_below(seed, MOST_DEPTH - LEAST_DEPTH + 1);
        const uint32_t shared = wide ? random_below(seed, MOST_WIDE_SHARED + 1)
                                     : depth - 1 - random_below(seed, MOST_FRESH);
        struct stack stack = maker->stacks[random_below(seed, i)];

        for (stack.depth = (uint16_t)MIN(stack.depth, shared); stack.depth < depth; stack.depth++)
            stack.functions[stack.depth] = (uint16_t)random_below(seed, FUNCTIONS);

        const uint32_t place = random_below(seed, i + 1);
        maker->stacks[i] = maker->stacks[place];
        maker->stacks[place] = stack;
    }
}

static void put(const struct buffer *bytes)
{
    fwrite_unlocked(bytes->data, 1, bytes->length, stdout);
}

static void write_folded(struct maker *maker)
{
    for (const struct stack *stack = maker->stacks; stack < maker->stacks + maker->count; stack++) {
        for (unsigned level = 0; level < stack->depth; level++) {
            put(&maker->names[stack->functions[level]]);
            putchar_unlocked(level + 1 < stack->depth ? ';' : ' ');
        }
        printf("%u\n", 1 + random_below(&maker->seed, MOST_WEIGHT));
    }
}

/* The innermost frame is anywhere in its function; a caller's place depends on its callee. */
static void write_perf_script(struct maker *maker)
{
    for (uint32_t i = 0; i < maker->count; i++) {
        const struct stack *stack = &maker->stacks[i];
        const uint64_t micros = (uint64_t)(i + 1) * PERIOD_NS / 1000;
        unsigned offset = random_below(&maker->seed, FUNCTION_BYTES);

        printf("server %5u [%03u] %" PRIu64 ".%06" PRIu64 ": %10d cpu-clock: \n",
               FIRST_TID + i % THREADS, i % THREADS, micros / 1000000, micros % 1000000, PERIOD_NS);
        for (unsigned level = stack->depth; level-- > 0;) {
            const unsigned function = stack->functions[level];
            printf("\t    7f00%08x %s+0x%x (/usr/lib/libpart%u.so)\n",
                   function * FUNCTION_BYTES + offset, maker->names[function].data, offset,
                   function % MODULES);
            offset = function % FUNCTION_BYTES;
        }
        putchar('\n');
    }
}

/* Writes `message` as a field of the profile, and clears it. */
static void put_field(uint32_t number, struct buffer *message)
{
    struct buffer field = {0};

    protobuf_add_message(&field, number, message);
    put(&field);
    buffer_free(&field);
}

/* Function N has the id N + 1, and one location with the same id. */
static void write_pprof(struct maker *maker)
{
    enum { SAMPLE_TYPE = 1, SAMPLE = 2, LOCATION = 4, FUNCTION = 5, STRING = 6 };
    static const char *const first_strings[] = {"", "cpu", "nanoseconds"};
    struct buffer message = {0}, inner = {0};

    protobuf_add_number(&message, 1, 1);
    protobuf_add_number(&message, 2, 2);
    put_field(SAMPLE_TYPE, &message);
    for (uint32_t i = 0; i < maker->count; i++) {
        for (unsigned level = maker->stacks[i].depth; level-- > 0;)
            protobuf_add_varint(&inner, maker->stacks[i].functions[level] + 1U);
        protobuf_add_message(&message, 1, &inner);
        protobuf_add_number(&message, 2,
                            (1 + (uint64_t)random_below(&maker->seed, MOST_WEIGHT)) * PERIOD_NS);
        put_field(SAMPLE, &message);
    }
    for (uint64_t id = 1; id <= FUNCTIONS; id++) {
        protobuf_add_number(&message, 1, id);
        protobuf_add_number(&message, 3, id * FUNCTION_BYTES);
        protobuf_add_number(&inner, 1, id);
        protobuf_add_message(&message, 4, &inner);
        put_field(LOCATION, &message);
        protobuf_add_number(&message, 1, id);
        protobuf_add_number(&message, 2, COUNT_OF(first_strings) + id - 1);
        put_field(FUNCTION, &message);
    }
    for (size_t i = 0; i < COUNT_OF(first_strings) + FUNCTIONS; i++) {
        buffer_add_text(&message, i < COUNT_OF(first_strings)
                                      ? first_strings[i]
                                      : maker->names[i - COUNT_OF(first_strings)].data);
        put_field(STRING, &message);
    }
    buffer_free(&message);
    buffer_free(&inner);
}

typedef void event_writer(const struct maker *maker, unsigned tid, unsigned function, bool is_exit);

/* The exits and entries that take a thread from one stack to another. */
static void move(struct maker *maker, unsigned tid, const struct stack *from,
                 const struct stack *to, event_writer *write_event)
{
    unsigned shared = 0;

    while (shared < MIN(from->depth, to->depth) && from->functions[shared] == to->functions[shared])
        shared++;
    for (unsigned level = from->depth; level-- > shared; maker->now++)
        write_event(maker, tid, from->functions[level], true);
    for (unsigned level = shared; level < to->depth; level++, maker->now++)
        write_event(maker, tid, to->functions[level], false);
    maker->now += random_below(&maker->seed, MOST_WEIGHT);
}

/* The threads take the stacks in turn, and end with none. */
static void write_calls(struct maker *maker, event_writer *write_event)
{
    static const struct stack none;

    for (uint32_t i = 0; i < maker->count + THREADS; i++)
        move(maker, FIRST_TID + i % THREADS, i < THREADS ? &none : &maker->stacks[i - THREADS],
             i < maker->count ? &maker->stacks[i] : &none, write_event);
}

static void write_json_event(const struct maker *maker, unsigned tid, unsigned function,
                             bool is_exit)
{
    printf(",\n{\"name\":\"%s\",\"ph\":\"%c\",\"ts\":%" PRIu64 ",\"pid\":%d,\"tid\":%u}",
           maker->names[function].data, is_exit ? 'E' : 'B', maker->now, FIRST_TID, tid);
}

static void write_trace_event(struct maker *maker)
{
    printf("{\"traceEvents\":[\n"
           "{\"name\":\"process_name\",\"ph\":\"M\",\"pid\":%d,\"args\":{\"name\":\"server\"}}",
           FIRST_TID);
    write_calls(maker, write_json_event);
    puts("\n]}");
}

/* A record of basic mode, as four words: kind and function, time, tid and pid, padding. */
static void write_xray_event(const struct maker *maker, unsigned tid, unsigned function,
                             bool is_exit)
{
    const uint64_t record[4] = {htole64((uint64_t)(function + 1) << 32 | (uint64_t)is_exit << 24),
                                htole64(maker->now), htole64((uint64_t)FIRST_TID << 32 | tid)};

    fwrite_unlocked(record, sizeof record, 1, stdout);
}

static void write_xray(struct maker *maker)
{
    const uint64_t version = 3, steady_clock = 3, ticks_per_second = 1000000;
    const uint64_t header[4] = {htole64(steady_clock << 32 | version), htole64(ticks_per_second)};

    fwrite(header, sizeof header, 1, stdout);
    write_calls(maker, write_xray_event);
}

static const struct writer {
    const char *format;
    void (*write)(struct maker *maker);
} writers[] = {
    {"folded", write_folded}, {"perf-script", write_perf_script},
    {"pprof", write_pprof},   {"trace-event", write_trace_event},
    {"xray", write_xray},
};

static const struct writer *writer_of(const char *format)
{
    for (size_t i = 0; i < COUNT_OF(writers); i++)
        if (strcmp(writers[i].format, format) == 0)
            return &writers[i];
    return NULL;
}

int main(int argc, char **argv)
{
    const bool wide = argc == 4 && strcmp(argv[3], "wide") == 0;
    const struct writer *writer = argc == 3 || wide ? writer_of(argv[1]) : NULL;
    struct span digits = span_of(writer ? argv[2] : "");
    uint64_t count;

    if (!writer || !span_take_unsigned(&digits, 10, &count) || digits.length || count > INT32_MAX) {
        fputs("usage: make_profile folded|perf-script|pprof|trace-event|xray STACKS [wide]\n",
              stderr);
        return 2;
    }

    struct maker *maker = memory_zeroed(1, sizeof *maker);
    maker->seed = maker->now = 1;
    maker->count = (uint32_t)count;
    make_names(maker);
    make_stacks(maker, wide);
    writer->write(maker);
    for (unsigned i = 0; i < FUNCTIONS; i++)
        buffer_free(&maker->names[i]);
    free(maker->stacks);
    free(maker);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
