/*
 * Where a Go program keeps its goroutines. Stripping removes the symbols, but not the description
 * of each type that the runtime itself needs. So the offsets come from that of runtime.g, and the
 * two variables are known by what they hold. No table of versions is needed.
 */
#ifndef TPROF_RUNTIME_GO_LAYOUT_H
#define TPROF_RUNTIME_GO_LAYOUT_H

#include "target/target.h"

/* Of a runtime.g. */
enum go_field {
    G_STACK,
    G_SCHED,
    G_SYSCALL_SP,
    G_SYSCALL_PC,
    G_STATUS,
    G_WAIT_REASON,
    G_START_PC,
    G_FIELD_COUNT,
};

enum {
    GO_MAX_G = 1024, /* its size, as far as it is read */

    /* The runtime's assembly code fixes these. */
    GO_STACK_END = 8,
    GO_SCHED_SP = 0,
    GO_SCHED_PC = 8,
    GO_SCHED_G = 16,
};

struct go_layout {
    uint64_t at[G_FIELD_COUNT];
    size_t g_size;
    uint64_t wait_reasons; /* runtime.waitReasonStrings */
    uint64_t goroutines;   /* runtime.allgs; zero until it is found */
};

/* A slice of pointers to goroutines. */
struct go_list {
    uint64_t items, count, capacity;
};

/* Finds all but the goroutines, in a loaded program. */
bool go_layout_find(struct go_layout *layout, const struct remote *remote,
                    const struct mapping *program);

/* False while the runtime has not started. */
bool go_layout_list(struct go_layout *layout, const struct remote *remote,
                    const struct mapping *program, struct go_list *list);

#endif
