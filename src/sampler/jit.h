/* Finding and following the perf map of a process, which names its code that has no file. */
#ifndef TPROF_SAMPLER_JIT_H
#define TPROF_SAMPLER_JIT_H

#include <stdint.h>
#include <sys/types.h>

struct jit;

/* Learns what it needs of the process now, so that the rest works after the process is gone. */
struct jit *jit_new(pid_t pid, int root);
void jit_free(struct jit *jit);

/* The map's path, as the process sees it. */
const char *jit_path(const struct jit *jit);

/* The present name of the code at the address, or NULL. It lasts until the next call. */
const char *jit_name(struct jit *jit, uint64_t address);

#endif
