/*
 * make_trace EVENTS [SEED] > FILE: a Perfetto trace of a busy machine, the same for each seed.
 * Its events are compact switches and wakings, blocked reasons and nested markers.
 */
#include "base/protobuf.h"
#include "lib/random.h"

#include <stdio.h>

enum {
    CPUS = 8,
    THREADS = 256,
    FIRST_TID = 1000,
    MOST_DEPTH = 12,
    NAMES_AT_DEPTH = 2,
    SYMBOLS = 40
};
enum { BUNDLE_EVENTS = 2000 };
enum state { RUNNABLE, SLEEPING, UNINTERRUPTIBLE, RUNNING };

struct thread {
    enum state state;
    unsigned depth;
};

/* The packed columns of a bundle, by their field numbers. */
enum column {
    SWITCH_TIME = 1,
    SWITCH_STATE = 2,
    SWITCH_TID = 3,
    SWITCH_NAME = 6,
    WAKING_TIME = 7,
    WAKING_TID = 8,
    WAKING_NAME = 11,
    COLUMN_END,
};

struct cpu {
    struct thread *running; /* NULL while it is idle */
    struct buffer events, columns[COLUMN_END];
    uint64_t last[COLUMN_END];
    unsigned count;
};

struct machine {
    uint64_t seed, now, events;
    struct thread threads[THREADS];
    struct cpu cpus[CPUS];
    struct buffer text, inner, outer; /* for whichever message is being made */
};

/* Writes machine->outer as a packet. */
static void write_packet(struct machine *machine)
{
    protobuf_add_number(&machine->outer, 10, 1);
    protobuf_add_message(&machine->inner, 1, &machine->outer);
    fwrite(machine->inner.data, 1, machine->inner.length, stdout);
    buffer_clear(&machine->inner);
}

static void add_text(struct machine *machine, struct buffer *out, uint32_t number,
                     const char *prefix, unsigned suffix)
{
    buffer_printf(&machine->text, "%s%u", prefix, suffix);
    protobuf_add_message(out, number, &machine->text);
}

static void write_preamble(struct machine *machine)
{
    struct buffer entry = {0};

    for (unsigned i = 0; i < THREADS; i++) {
        protobuf_add_number(&entry, 1, FIRST_TID + i);
        add_text(machine, &entry, 2, "worker-", i);
        protobuf_add_number(&entry, 3, FIRST_TID);
        protobuf_add_message(&machine->inner, 2, &entry);
    }
    protobuf_add_message(&machine->outer, 2, &machine->inner);
    for (unsigned symbol = 1; symbol <= SYMBOLS; symbol++) {
        protobuf_add_number(&entry, 1, symbol);
        add_text(machine, &entry, 2, "wait_on_", symbol);
        protobuf_add_message(&machine->inner, 26, &entry);
    }
    protobuf_add_message(&machine->outer, 12, &machine->inner);
    write_packet(machine);
    buffer_free(&entry);
}

static void write_bundle(struct machine *machine, struct cpu *cpu)
{
    protobuf_add_bytes(&machine->inner, 5, span_of("worker"));
    for (enum column column = SWITCH_TIME; column < COLUMN_END; column++) {
        if (cpu->columns[column].length > 0)
            protobuf_add_message(&machine->inner, column, &cpu->columns[column]);
        cpu->last[column] = 0;
    }
    protobuf_add_number(&cpu->events, 1, (uint64_t)(cpu - machine->cpus));
    protobuf_add_message(&cpu->events, 4, &machine->inner);
    protobuf_add_message(&machine->outer, 1, &cpu->events);
    write_packet(machine);
    cpu->count = 0;
}

static uint64_t tid_of(const struct machine *machine, const struct thread *thread)
{
    return thread ? FIRST_TID + (uint64_t)(thread - machine->threads) : 0;
}

static void count_event(struct machine *machine, struct cpu *cpu)
{
    machine->events++;
    machine->now += 1 + random_below(&machine->seed, 4000);
    cpu->count++;
}

static void add_time(struct machine *machine, struct cpu *cpu, enum column column)
{
    count_event(machine, cpu);
    protobuf_add_varint(&cpu->columns[column], machine->now - cpu->last[column]);
    cpu->last[column] = machine->now;
}

/* Adds machine->inner as an event of this kind. */
static void add_event(struct machine *machine, struct cpu *cpu, uint32_t kind)
{
    count_event(machine, cpu);
    protobuf_add_number(&machine->outer, 1, machine->now);
    protobuf_add_number(&machine->outer, 2, tid_of(machine, cpu->running));
    protobuf_add_message(&machine->outer, kind, &machine->inner);
    protobuf_add_message(&cpu->events, 2, &machine->outer);
}

static void mark(struct machine *machine, struct cpu *cpu)
{
    struct thread *thread = cpu->running;

    if (random_below(&machine->seed, MOST_DEPTH) >= thread->depth) {
        add_text(machine, &machine->inner, 2, "B|1000|step_",
                 thread->depth * NAMES_AT_DEPTH + random_below(&machine->seed, NAMES_AT_DEPTH));
        thread->depth++;
    } else {
        add_text(machine, &machine->inner, 2, "E|", FIRST_TID);
        thread->depth--;
    }
    add_event(machine, cpu, 3);
}

static void wake(struct machine *machine, struct cpu *cpu, struct thread *thread)
{
    add_time(machine, cpu, WAKING_TIME);
    protobuf_add_varint(&cpu->columns[WAKING_TID], tid_of(machine, thread));
    protobuf_add_varint(&cpu->columns[WAKING_NAME], 0);
    if (thread->state == UNINTERRUPTIBLE) {
        protobuf_add_number(&machine->inner, 1, tid_of(machine, thread));
        protobuf_add_number(&machine->inner, 2, 1 + random_below(&machine->seed, SYMBOLS));
        protobuf_add_number(&machine->inner, 3, random_below(&machine->seed, 2));
        add_event(machine, cpu, 18);
    }
    thread->state = RUNNABLE;
}

static void switch_to(struct machine *machine, struct cpu *cpu, struct thread *next)
{
    const enum state state = random_below(&machine->seed, RUNNING);

    add_time(machine, cpu, SWITCH_TIME);
    protobuf_add_varint(&cpu->columns[SWITCH_STATE], state);
    protobuf_add_varint(&cpu->columns[SWITCH_TID], tid_of(machine, next));
    protobuf_add_varint(&cpu->columns[SWITCH_NAME], 0);
    if (cpu->running)
        cpu->running->state = state;
    cpu->running = next;
    next->state = RUNNING;
}

static void step(struct machine *machine)
{
    struct cpu *cpu = &machine->cpus[random_below(&machine->seed, CPUS)];
    struct thread *other = &machine->threads[random_below(&machine->seed, THREADS)];

    if (cpu->running && random_below(&machine->seed, 3) == 0)
        mark(machine, cpu);
    else if (other->state == RUNNABLE)
        switch_to(machine, cpu, other);
    else if (other->state != RUNNING)
        wake(machine, cpu, other);
    if (cpu->count >= BUNDLE_EVENTS)
        write_bundle(machine, cpu);
}

static bool parse_count(const char *text, uint64_t *count)
{
    struct span rest = span_of(text);

    return span_take_unsigned(&rest, 10, count) && rest.length == 0;
}

int main(int argc, char **argv)
{
    struct machine machine = {.seed = 1};
    uint64_t wanted;

    if (argc < 2 || argc > 3 || !parse_count(argv[1], &wanted) ||
        (argc == 3 && !parse_count(argv[2], &machine.seed))) {
        fputs("usage: make_trace EVENTS [SEED] > FILE\n", stderr);
        return 2;
    }
    write_preamble(&machine);
    while (machine.events < wanted)
        step(&machine);
    for (struct cpu *cpu = machine.cpus; cpu < machine.cpus + CPUS; cpu++) {
        write_bundle(&machine, cpu);
        buffer_free(&cpu->events);
        for (enum column column = SWITCH_TIME; column < COLUMN_END; column++)
            buffer_free(&cpu->columns[column]);
    }
    buffer_free(&machine.text);
    buffer_free(&machine.inner);
    buffer_free(&machine.outer);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
