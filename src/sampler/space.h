/* A process's address space: its mappings, and the ELF files behind them. */
#ifndef TPROF_SAMPLER_SPACE_H
#define TPROF_SAMPLER_SPACE_H

#include "base/buffer.h"

#include <sys/types.h>

/* Shares open ELF files among the processes of one sampler. */
struct image_cache;

struct image_cache *image_cache_new(void);
void image_cache_free(struct image_cache *cache);

struct space;

/* A process that is gone gives an empty space. Spaces belong to the collector thread. */
struct space *space_open(struct image_cache *cache, pid_t pid);
void space_close(struct space *space);

/*
 * Looks for exec, dlopen and dlclose, through a living thread. Call it a few times a second;
 * the unwinder also does so when it meets an address that it does not know.
 */
void space_refresh(struct space *space, pid_t tid);

/* Appends "variable" or "variable+0x28" if the address is inside a static object. */
bool space_name_data(struct space *space, uint64_t address, struct buffer *name);

/* The rest is for the unwinder. */

struct mapping;

struct image_cache *space_cache(const struct space *space);

/* Says which thread the look-ups that follow are for. */
void space_visit(struct space *space, pid_t tid);

/*
 * The mapping at the address, with its code and bias, or NULL; valid until the next call. If code
 * `is_expected` there, a miss has the mappings read again.
 */
const struct mapping *space_find(struct space *space, uint64_t address, bool is_expected);

#endif
