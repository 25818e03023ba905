/* From a raw profile to a named one. It may run on a thread of its own, beside the unwinder. */
#ifndef TPROF_UNWIND_NAMER_H
#define TPROF_UNWIND_NAMER_H

#include "unwind/raw_frames.h"

struct namer;

/* `raw` has the tables of the profile that the raw frames were added to, or is a copy by a feed. */
struct namer *namer_new(struct raw_frames *frames, const struct profile *raw,
                        struct profile *named);
void namer_free(struct namer *namer);

/*
 * Appends all that the raw profile now holds to the named one, as merger_copy_all does. Debug
 * information is read in the background; what is not ready by `deadline` (see units_now) gets
 * its ELF name. Addresses in the kernel are left out, as they are a secret.
 */
void namer_copy_all(struct namer *namer, int64_t deadline);

/* Starts to look up, in the background, what namer_stack will need of the raw frames so far. */
void namer_prepare(struct namer *namer);

/* The named stack for one raw stack, for a reader of files. It waits for debug information. */
stack_id namer_stack(struct namer *namer, stack_id raw);

/* "[libc.so.6+0x1a40]" for a function without a symbol, or "[libc.so.6]" if its start is zero. */
char *namer_name_of_module(struct span path, uint64_t function);

#endif
