/* From a snapshot and a target to the frames on the thread's stack. */
#ifndef TPROF_UNWIND_UNWIND_H
#define TPROF_UNWIND_UNWIND_H

#include "unwind/unwound.h"

/* Replaces the contents of *out, whose list the caller frees in the end. `stepper` may be NULL. */
void unwind(struct locations *locations, struct target *target, const struct snapshot *snapshot,
            const struct stepper *stepper, struct unwound *out);

/* The registers of one of those frames, as far as they are known. It steps through no JIT code. */
bool unwind_registers(struct locations *locations, struct target *target,
                      const struct snapshot *snapshot, uint32_t depth, struct registers *registers);

/* Frames from return addresses that are already known. They have no range of the stack. */
void unwind_chain(struct locations *locations, struct target *target, const uint64_t *chain,
                  uint32_t count, struct unwound *out);

#endif
