/*
 * Go, as a runtime. A parked goroutine is on no thread, so no snapshot of a thread shows it.
 * Instead the list of all goroutines is read at each poll, while the program runs, and each one
 * stands for the time since the last poll. Its stack ends in its state, as in "[chan receive]".
 */
#include "base/i18n.h"
#include "base/text.h"
#include "base/units.h"
#include "runtime/go/layout.h"
#include "runtime/peek.h"
#include "runtime/subsample.h"
#include "symbols/binary.h"

#include <sys/param.h>

#define LOADING_TIME (50 * NS_PER_MS) /* after which a program is surely relocated */

enum {
    MAX_SAMPLED = 1000, /* goroutines in one poll; of more, a fair sample is taken */
    MAX_STACK = 32 << 10,
    MAX_REASON = 64,
    MAX_FAILURES = 3, /* in a row; the first polls may come before the runtime has started */

    STATUS_RUNNABLE = 1,
    STATUS_RUNNING = 2,
    STATUS_SYSCALL = 3,
    STATUS_WAITING = 4,
    STATUS_COPYING_STACK = 8,
    STATUS_PREEMPTED = 9,
    STATUS_LEAKED = 10,
    STATUS_SCANNED = 0x1000, /* a bit beside the others */
};

struct go {
    struct mapping program; /* without its path */
    struct go_layout layout;
    bool has_layout;
    uint32_t failures;
    uint64_t draws;
    char reasons[UINT8_MAX + 1][MAX_REASON];
    char stack[MAX_STACK];
};

struct goroutine {
    uint64_t status, reason;
    uint64_t pc, sp, stack_end;
    uint64_t start; /* the function of its go statement */
};

static enum runtime_probe probe(struct target *target, void **state, struct error *error)
{
    const struct mapping *program = target_program(target);
    GElf_Shdr header;

    (void)error;
    if (!program || !image_find_section(binary_image(program->binary), ".go.buildinfo", &header))
        return RUNTIME_ABSENT;

    struct go *go = memory_zeroed(1, sizeof *go);
    go->program = (struct mapping){.binary = program->binary, .bias = program->bias};
    *state = go;
    return RUNTIME_FOUND;
}

/* One goroutine */

static bool read_goroutine(const struct go_layout *layout, const struct remote *remote, uint64_t g,
                           struct goroutine *goroutine)
{
    char bytes[GO_MAX_G];
    const struct span copy = {bytes, layout->g_size};
    const uint64_t *at = layout->at;

    if (!remote_read(remote, g, bytes, copy.length))
        return false;

    const uint64_t status = peek_copy(copy, at[G_STATUS], 4) & ~(uint64_t)STATUS_SCANNED;
    const bool is_in_call = status == STATUS_SYSCALL;
    *goroutine = (struct goroutine){
        .status = status,
        .reason = peek_copy(copy, at[G_WAIT_REASON], 1),
        .pc = peek_copy(copy, is_in_call ? at[G_SYSCALL_PC] : at[G_SCHED] + GO_SCHED_PC, ARCH_WORD),
        .sp = peek_copy(copy, is_in_call ? at[G_SYSCALL_SP] : at[G_SCHED] + GO_SCHED_SP, ARCH_WORD),
        .stack_end = peek_copy(copy, at[G_STACK] + GO_STACK_END, ARCH_WORD),
        .start = peek_copy(copy, at[G_START_PC], ARCH_WORD),
    };
    return true;
}

static const char *wait_reason(struct go *go, const struct remote *remote, uint64_t reason)
{
    char *text = go->reasons[reason];

    if (text[0] == '\0') {
        const uint64_t string = go->layout.wait_reasons + reason * 2 * ARCH_WORD;
        const uint64_t length = peek_word(remote, string + ARCH_WORD);

        if (length < MAX_REASON)
            peek_string(remote, peek_word(remote, string), text, length + 1);
    }
    return text[0] != '\0' && text_is_plain(span_of(text)) ? text : "waiting";
}

/* In the words of Go's own tracebacks. NULL for one that has ended or not begun. */
static const char *state_of(struct go *go, const struct remote *remote,
                            const struct goroutine *goroutine)
{
    switch (goroutine->status) {
    case STATUS_RUNNABLE:
    case STATUS_PREEMPTED:
        return "runnable";
    case STATUS_RUNNING:
    case STATUS_COPYING_STACK:
        return "running";
    case STATUS_SYSCALL:
        return "syscall";
    case STATUS_WAITING:
    case STATUS_LEAKED:
        return wait_reason(go, remote, goroutine->reason);
    default:
        return NULL;
    }
}

/* Go's tracebacks leave out the collector's workers and their like, too. */
static bool is_runtimes_own(const struct go *go, const struct goroutine *goroutine)
{
    struct golang_function function;

    return golang_find(binary_golang(go->program.binary), goroutine->start - go->program.bias,
                       &function) &&
           span_starts_with(span_of(function.name), "runtime.") &&
           strcmp(function.name, "runtime.main") != 0 &&
           strcmp(function.name, "runtime.corostart") != 0;
}

/* One that is running, or ran while its stack was copied, has no stack to show. */
static stack_id read_stack(struct go *go, const struct runtime_poll *poll, uint64_t g,
                           struct goroutine *goroutine)
{
    const struct remote *remote = &poll->target->remote;
    struct snapshot snapshot = {.tid = remote->tid};
    struct goroutine after;

    if (goroutine->status == STATUS_RUNNING || goroutine->status == STATUS_COPYING_STACK)
        return EMPTY_STACK;
    snapshot.stack =
        (struct span){go->stack, remote_copy(remote, goroutine->sp, go->stack,
                                             MIN(goroutine->stack_end - goroutine->sp, MAX_STACK))};
    if (!read_goroutine(&go->layout, remote, g, &after) ||
        memcmp(&after, goroutine, sizeof after) != 0) {
        goroutine->status = STATUS_RUNNING;
        return EMPTY_STACK;
    }
    registers_set(&snapshot.registers, REGISTER_PC, goroutine->pc);
    registers_set(&snapshot.registers, REGISTER_SP, goroutine->sp);
    return poll->unwind(poll, &snapshot);
}

static void add_goroutine(struct go *go, const struct runtime_poll *poll, uint64_t g,
                          const struct subsample *subsample)
{
    const struct remote *remote = &poll->target->remote;
    struct profile *raw = poll->raw;
    struct goroutine goroutine;
    struct context context = {0};

    if (!read_goroutine(&go->layout, remote, g, &goroutine) || !state_of(go, remote, &goroutine) ||
        is_runtimes_own(go, &goroutine))
        return;

    const stack_id stack = read_stack(go, poll, g, &goroutine);
    const char *state = state_of(go, remote, &goroutine);
    char *leaf = memory_format("[%s]", state);

    if (goroutine.status == STATUS_WAITING || goroutine.status == STATUS_LEAKED)
        context.wait = profile_wait(
            raw, &(struct wait){WAIT_RUNTIME, .name = profile_string(raw, span_of(state))});
    subsample_add(subsample, poll, METRIC_GOROUTINES,
                  profile_call(raw, stack, span_of(leaf), FRAME_USER), &context);
    free(leaf);
}

/* All goroutines */

static bool find_list(struct go *go, const struct runtime_poll *poll, struct go_list *list)
{
    const struct remote *remote = &poll->target->remote;

    go->has_layout = go->has_layout || go_layout_find(&go->layout, remote, &go->program);
    if (go->has_layout && go_layout_list(&go->layout, remote, &go->program, list)) {
        go->failures = 0;
        return true;
    }
    if (peek_word(remote, binary_image(go->program.binary)->header.e_entry + go->program.bias) == 0)
        return false; /* it has ended */
    go->failures = go->has_layout || poll->period < LOADING_TIME ? go->failures + 1 : MAX_FAILURES;
    if (go->failures == MAX_FAILURES)
        notes_add(&poll->raw->notes, NOTE_REMARK, "%s",
                  _("Goroutines are not shown, since Go's list of them was not found; a build by "
                    "Go 1.18 or later that is not obfuscated, or a newer tprof, would help"));
    return false;
}

static void poll_goroutines(void *state, const struct runtime_poll *poll)
{
    struct go *go = state;
    struct go_list list;

    if (go->failures == MAX_FAILURES || poll->period <= 0 || !find_list(go, poll, &list))
        return;

    struct subsample subsample = {list.count, MAX_SAMPLED, .draws = &go->draws};
    while (subsample_next(&subsample))
        add_goroutine(go, poll,
                      peek_word(&poll->target->remote, list.items + subsample.index * ARCH_WORD),
                      &subsample);
}

const struct runtime go_runtime = {
    .probe = probe,
    .free = free,
    .poll = poll_goroutines,
};
