/*
 * Which stacks a process's new memory is due to. Some of its page faults are sampled, and each
 * stands for the pages around its address that are in memory now, up to the next sample's. So a
 * page counts once however often it was mapped, and not at all once it is given back. Many more
 * faults are seen by their address alone, which tells when a sample's page has been used anew.
 */
#ifndef TPROF_SAMPLER_MEMORY_GROWTH_H
#define TPROF_SAMPLER_MEMORY_GROWTH_H

#include "base/map.h"

#include <stdbool.h>

enum {
    GROWTH_ADDRESS_PERIOD = 8, /* one fault in so many is seen by its address */
    GROWTH_THREADS = 16,
};

/* Addresses and sizes are in pages. */
struct page_fault {
    uint64_t page;    /* the first that it mapped */
    uint32_t size;    /* more than one for a huge page */
    uint32_t period;  /* how many faults it was chosen from */
    uint32_t toucher; /* the caller's number for its stack and thread */
    uint32_t spell;   /* the caller's number for its time */
    bool is_vague;    /* its stack lacks a script's frames, so its neighbours are a better guide */

    /* The caller leaves these zero. */
    bool is_doubted;      /* it is vague, or has been touched anew */
    bool is_beside_touch; /* a later one, between the last two counts */
    int8_t run;     /* the pages that its thread touched just before; negative if they lie above */
    uint32_t order; /* its place among all the addresses and faults seen */
    uint32_t adopted; /* the periods of the vague ones that it has superseded */
    uint32_t pages;   /* what it stood for at the last count */
};

/* A zeroed one is empty. */
struct growth {
    ARRAY(struct page_fault) faults;
    uint32_t addresses;
    struct map last_touch; /* since the last count: by page, the order of its latest address */
    struct trail {
        uint64_t earlier, latest;
    } trails[GROWTH_THREADS]; /* the last two addresses, by thread */
    uint32_t new_faults;      /* since the last count */
    int64_t pages;            /* that they stand for in all */
};

enum page_state { PAGE_ABSENT, PAGE_ANONYMOUS, PAGE_OF_FILE, PAGE_UNREADABLE };

struct page_reader {
    /* `until` says how far the pages after this one will be asked for. */
    enum page_state (*read)(void *context, uint64_t page, uint64_t until);
    /* Is told of each change in what a toucher's faults stand for. */
    void (*change)(void *context, uint32_t toucher, int64_t pages);
    void *context;
    uint32_t page_size;
};

void growth_add(struct growth *growth, uint32_t thread, struct page_fault fault);
void growth_touch(struct growth *growth, uint32_t thread, uint64_t page);
void growth_free(struct growth *growth);

/*
 * Counts again. If the pages cannot be read, as when the process has ended, the last count stays,
 * but pages still go to those who have touched them anew.
 */
void growth_count(struct growth *growth, const struct page_reader *reader);

/* Whether a fault of that spell stood for any page at the last count. */
bool growth_has_spell(const struct growth *growth, uint32_t spell);

/* Gives back what the faults of that spell stand for, and older ones among its last touches. */
void growth_drop_spell(struct growth *growth, uint32_t spell, const struct page_reader *reader);

/* Gives everything back. */
void growth_clear(struct growth *growth, const struct page_reader *reader);

#endif
