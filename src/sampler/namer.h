/* From sites to frames, once each. It runs on a thread of its own, beside the collector. */
#ifndef TPROF_SAMPLER_NAMER_H
#define TPROF_SAMPLER_NAMER_H

#include "model/profile.h"
#include "sampler/unwind.h"

struct namer;

/* Names go into `profile`. The cache may be in use by the collector meanwhile. */
struct namer *namer_new(struct image_cache *cache, struct profile *profile);
void namer_free(struct namer *namer);

/*
 * The stack `caller` with the site's function and those inlined into it. Debug information is
 * read in the background; what is not ready by `deadline` (see units_now) gets its ELF name.
 */
stack_id namer_call(struct namer *namer, stack_id caller, site_id site, int64_t deadline);

/* The same for an address in the kernel. That is kept out of the profile, as it is a secret. */
stack_id namer_call_kernel(struct namer *namer, stack_id caller, uint64_t address);

#endif
