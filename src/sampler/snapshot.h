/* One thread at one moment: what both engines, and a look at a sleeper, hand to the unwinder. */
#ifndef TPROF_SAMPLER_SNAPSHOT_H
#define TPROF_SAMPLER_SNAPSHOT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum { SNAPSHOT_REGISTERS = 17 };

struct snapshot {
    pid_t tid;
    uint64_t registers[SNAPSHOT_REGISTERS]; /* by DWARF number; see arch.h */
    uint32_t known;                         /* a bit for each; a sleeper has only sp and pc */
    const unsigned char *stack;             /* a copy of the memory from sp upwards */
    size_t stack_size;
    /* A second copy, from other_address upwards, for the stack below a handler on sigaltstack. */
    const unsigned char *other_stack;
    size_t other_size;
    uint64_t other_address;
    /* The thread is asleep, so more stack may be read from the process; the caller checks after. */
    bool at_rest;
};

#endif
