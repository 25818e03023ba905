#include "symbols/kallsyms.h"

#include "symbols/demangle.h"
#include "symbols/ranges.h"
#include "symbols/symtab.h"

#include <stdio.h>

/* Symbols have no size, and code that is loaded later may lie anywhere after one. */
enum { LARGEST_FUNCTION = 64 << 10, LONGEST_LINE = 1024, BLOCK_BYTES = 32 << 10 };

static bool is_code(struct span type)
{
    return type.length == 1 && strchr("tTwW", type.data[0]);
}

/* The padding before a function has a symbol, but a call that ends the one before returns into it.
 */
static bool is_padding(struct span name)
{
    return span_starts_with(name, "__pfx_");
}

/* The first of several names is the one that the kernel prints. */
static void add_symbol(struct kallsyms *table, uint64_t start, struct span name)
{
    if (span_is(name, "_text"))
        table->text = start;
    else if (span_is(name, "_stext"))
        table->stext = start;
    if (is_padding(name) || (table->entries.count && ARRAY_LAST(&table->entries).start == start))
        return;
    ARRAY_PUSH(&table->entries, (struct kallsyms_entry){start, table->names.length});
    if (memchr(name.data, '.', name.length) || demangle_applies(name))
        demangle(&table->names, name);
    else
        buffer_add(&table->names, name);
    buffer_add_byte(&table->names, '\0');
}

static void sort(struct kallsyms *table)
{
    for (uint32_t i = 1; i < table->entries.count; i++) {
        if (table->entries.items[i].start < table->entries.items[i - 1].start) {
            RANGES_SORT(&table->entries);
            return;
        }
    }
}

/* Half of the lines are of padding or data, so the address is parsed last. */
static void read_line(struct kallsyms *table, struct span line)
{
    struct span address, type, name;
    uint64_t start;

    if (!span_take_until(&line, ' ', &address) || !span_take_word(&line, &type) || !is_code(type))
        return;
    name = span_trim_start(line);
    if (name.length > 0 && !is_padding(name) && span_take_unsigned(&address, 16, &start) &&
        start != 0)
        add_symbol(table, start, span_head(name, strcspn(name.data, " \t\r\n")));
}

void kallsyms_read(struct kallsyms *table, int descriptor)
{
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "r");
    char text[LONGEST_LINE], block[BLOCK_BYTES];

    if (file)
        setvbuf(file, block, _IOFBF, sizeof block);
    while (file && fgets_unlocked(text, sizeof text, file))
        read_line(table, span_of(text));
    if (file)
        fclose(file);
    sort(table);
}

void kallsyms_add_image(struct kallsyms *table, const struct image *vmlinux)
{
    struct symtab symbols = {0};
    const struct symbol_list *functions = &symbols.of[SYMBOL_FUNCTION];

    symtab_add_image(&symbols, vmlinux);
    for (uint32_t i = 0; i < functions->count; i++)
        add_symbol(table, functions->items[i].start, symtab_name(&symbols, &functions->items[i]));
    symtab_free(&symbols);
    sort(table);
}

uint64_t kallsyms_address(const struct kallsyms *table, const char *name)
{
    return strcmp(name, "_text") == 0    ? table->text
           : strcmp(name, "_stext") == 0 ? table->stext
                                         : 0;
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
    *table = (struct kallsyms){0};
}
