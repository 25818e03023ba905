/*
 * The most significant digit goes first. Each item has an entry with one word of its keys: a
 * number, or eight bytes of a text. Groups of entries are divided until their words are equal,
 * and then take the next word. The items move once, at the end.
 */
#include "base/radix_sort.h"

#include <endian.h>
#include <sys/param.h>

enum { MOST_INSERTED = 24, MOST_DIGIT_BITS = 11, BATCH = 32 };

struct entry {
    uint64_t word;
    uint32_t item;
    bool text_goes_on;
};

/* Entries that tie in all before this word. */
struct group {
    uint32_t begin, end;
    unsigned key;
    bool has_words;
    size_t offset; /* in the key's text */
};

struct sorter {
    char *items;
    size_t size;
    uint32_t wanted;
    const struct sort_order *order;
    struct entry *entries, *spare;
    ARRAY(struct group) pending;
};

static char *item_at(const struct sorter *sorter, uint32_t item)
{
    return sorter->items + item * sorter->size;
}

static void queue(struct sorter *sorter, struct group group, uint32_t begin, uint32_t end)
{
    group.begin = begin;
    group.end = end;
    if (end - begin > 1 && begin < sorter->wanted)
        ARRAY_PUSH(&sorter->pending, group);
}

/* The entries have equal words. */
static void queue_for_next_word(struct sorter *sorter, struct group group, uint32_t begin,
                                uint32_t end)
{
    const bool goes_on = sorter->entries[begin].text_goes_on;

    group.has_words = false;
    group.key += !goes_on;
    group.offset = goes_on ? group.offset + sizeof(uint64_t) : 0;
    if (group.key < sorter->order->key_count)
        queue(sorter, group, begin, end);
}

static uint64_t word_of_text(const char *text, size_t length)
{
    uint64_t word = 0;

    if (length >= sizeof word)
        memcpy(&word, text, sizeof word);
    else
        memcpy(&word, text, length);
    return be64toh(word);
}

/* Texts lie anywhere, so a batch of them is fetched before the first is read. */
static void take_words(struct sorter *sorter, struct group group)
{
    const struct sort_order *order = sorter->order;
    struct sort_key keys[BATCH];

    for (uint32_t begin = group.begin, count; begin < group.end; begin += count) {
        struct entry *entries = sorter->entries + begin;
        count = MIN(group.end - begin, BATCH);
        for (uint32_t i = 0; i < count; i++) {
            keys[i] = order->key_of(item_at(sorter, entries[i].item), group.key, order->context);
            if (keys[i].text)
                memory_prefetch(keys[i].text + group.offset);
            if (group.end - (begin + i) > BATCH)
                memory_prefetch(item_at(sorter, entries[i + BATCH].item));
        }
        for (uint32_t i = 0; i < count; i++) {
            const size_t length = keys[i].number - group.offset;
            entries[i].text_goes_on = keys[i].text && length >= sizeof(uint64_t);
            entries[i].word =
                keys[i].text ? word_of_text(keys[i].text + group.offset, length) : keys[i].number;
        }
    }
}

static void divide_by_insertion(struct sorter *sorter, struct group group)
{
    struct entry *entries = sorter->entries;

    for (uint32_t i = group.begin + 1; i < group.end; i++) {
        const struct entry entry = entries[i];
        uint32_t hole = i;
        for (; hole > group.begin && entries[hole - 1].word > entry.word; hole--)
            entries[hole] = entries[hole - 1];
        entries[hole] = entry;
    }
    for (uint32_t begin = group.begin, end = begin; begin < group.end; begin = end) {
        while (end < group.end && entries[end].word == entries[begin].word)
            end++;
        queue_for_next_word(sorter, group, begin, end);
    }
}

static int bit_length(uint64_t number)
{
    return 64 - __builtin_clzll(number);
}

/* The digit is the top of a word's distance from the least, so shared bits cost nothing. */
static void divide_by_digit(struct sorter *sorter, struct group group)
{
    struct entry *entries = sorter->entries + group.begin;
    const uint32_t count = group.end - group.begin;
    uint64_t least = UINT64_MAX, most = 0;

    for (uint32_t i = 0; i < count; i++) {
        least = MIN(least, entries[i].word);
        most = MAX(most, entries[i].word);
    }
    if (least == most) {
        queue_for_next_word(sorter, group, group.begin, group.end);
        return;
    }

    const int shift = MAX(bit_length(most - least) - MIN(bit_length(count), MOST_DIGIT_BITS), 0);
    const size_t digits = ((most - least) >> shift) + 1;
    uint32_t places[(1 << MOST_DIGIT_BITS) + 1]; /* by digit, where its next entry goes */

    memset(places, 0, (digits + 1) * sizeof *places);
    for (uint32_t i = 0; i < count; i++)
        places[((entries[i].word - least) >> shift) + 1]++;
    for (size_t digit = 1; digit < digits; digit++)
        places[digit] += places[digit - 1];

    /* Entries that would land beyond the wanted ones are dropped. */
    size_t kept = 0;
    while (kept < digits && group.begin + places[kept] < sorter->wanted)
        kept++;
    for (uint32_t i = 0; i < count; i++) {
        const size_t digit = (entries[i].word - least) >> shift;
        if (digit < kept)
            sorter->spare[places[digit]++] = entries[i];
    }
    memcpy(entries, sorter->spare, places[kept - 1] * sizeof *entries);
    for (size_t digit = 0; digit < kept; digit++)
        queue(sorter, group, group.begin + (digit ? places[digit - 1] : 0),
              group.begin + places[digit]);
}

/* Moves the items that are not wanted to the end. */
static void put_others_last(const struct sorter *sorter, uint32_t count)
{
    bool *is_wanted = memory_zeroed(count, sizeof *is_wanted);

    for (uint32_t i = 0; i < sorter->wanted; i++)
        is_wanted[sorter->entries[i].item] = true;
    for (uint32_t item = count, place = count; item-- > 0;)
        if (!is_wanted[item] && --place != item)
            memcpy(item_at(sorter, place), item_at(sorter, item), sorter->size);
    free(is_wanted);
}

void radix_sort(void *items, uint32_t count, size_t size, uint32_t wanted,
                const struct sort_order *order)
{
    if (count < 2)
        return;

    char *sorted = memory_resize(NULL, count, MAX(size, sizeof(struct entry)));
    struct sorter sorter = {.items = items,
                            .size = size,
                            .wanted = MIN(wanted, count),
                            .order = order,
                            .entries = memory_resize(NULL, count, sizeof(struct entry)),
                            .spare = (struct entry *)sorted};

    for (uint32_t i = 0; i < count; i++)
        sorter.entries[i] = (struct entry){.item = i};
    for (queue(&sorter, (struct group){0}, 0, count); sorter.pending.count > 0;) {
        struct group group = sorter.pending.items[--sorter.pending.count];
        if (!group.has_words)
            take_words(&sorter, group);
        group.has_words = true;
        if (group.end - group.begin <= MOST_INSERTED)
            divide_by_insertion(&sorter, group);
        else
            divide_by_digit(&sorter, group);
    }
    for (uint32_t i = 0; i < sorter.wanted; i++) {
        if (sorter.wanted - i > BATCH)
            memory_prefetch(item_at(&sorter, sorter.entries[i + BATCH].item));
        memcpy(sorted + i * size, item_at(&sorter, sorter.entries[i].item), size);
    }
    if (sorter.wanted < count)
        put_others_last(&sorter, count);
    memcpy(items, sorted, sorter.wanted * size);
    ARRAY_FREE(&sorter.pending);
    free(sorter.entries);
    free(sorted);
}
