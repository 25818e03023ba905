/* The code that the processes of one sampler have run, and the sites seen in it. */
#ifndef TPROF_SAMPLER_IMAGE_CACHE_H
#define TPROF_SAMPLER_IMAGE_CACHE_H

#include "sampler/mappings.h"
#include "sampler/site.h"
#include "sampler/unwind.h"

/* The site that stands for every address outside the code. */
#define UNKNOWN_SITE 0U

/* The ELF file behind a mapping, or NULL. */
struct code *image_cache_file(struct image_cache *cache, const struct mapping *mapping, pid_t tid,
                              int root);

/* New code for whatever else the process runs. */
struct code *image_cache_jit(struct image_cache *cache, pid_t pid, int root);

/* The site at this address, examined if it is new. */
site_id image_cache_site_at(struct image_cache *cache, struct code *code, uint64_t address,
                            bool is_return);

/* Valid until the next site is added. */
const struct site *image_cache_site(const struct image_cache *cache, site_id site);

/* The only one of these functions that a thread other than the collector may call. */
struct site image_cache_copy_site(struct image_cache *cache, site_id site);

#endif
