#include "symbols/kallsyms.h"

#include "symbols/ranges.h"

/* Symbols have no size, and code that is loaded later may lie anywhere after one. */
enum { LARGEST_FUNCTION = 64 << 10 };

static bool is_code(struct span type)
{
    return type.length == 1 && strchr("tTwW", type.data[0]);
}

/*
 * The first of several names is the one that the kernel prints. The padding before a function has
 * a symbol too, but a call at the very end of the function before returns into it.
 */
static void add_line(struct kallsyms *table, struct span line)
{
    struct kallsyms_entry entry = {.name = table->names.length};
    struct span type, name;

    if (!span_take_unsigned(&line, 16, &entry.start) || entry.start == 0 ||
        !span_take_word(&line, &type) || !is_code(type) || !span_take_word(&line, &name) ||
        span_starts_with(name, "__pfx_") ||
        (table->entries.count && ARRAY_LAST(&table->entries).start == entry.start))
        return;
    ARRAY_PUSH(&table->entries, entry);
    buffer_add(&table->names, name);
    buffer_add_byte(&table->names, '\0');
}

void kallsyms_parse(struct kallsyms *table, struct span text)
{
    for (struct span line; span_take_until(&text, '\n', &line);)
        add_line(table, line);
    RANGES_SORT(&table->entries);
}

const char *kallsyms_find(const struct kallsyms *table, uint64_t address)
{
    const uint32_t below = RANGES_UP_TO(&table->entries, address);
    const struct kallsyms_entry *entry = below ? &table->entries.items[below - 1] : NULL;

    return entry && address - entry->start < LARGEST_FUNCTION ? table->names.data + entry->name
                                                              : NULL;
}

void kallsyms_free(struct kallsyms *table)
{
    ARRAY_FREE(&table->entries);
    buffer_free(&table->names);
}
