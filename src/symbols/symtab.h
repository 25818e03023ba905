/* The functions and variables of an ELF file, by address. A zeroed table is empty. */
#ifndef TPROF_SYMBOLS_SYMTAB_H
#define TPROF_SYMBOLS_SYMTAB_H

#include "symbols/image.h"

enum symbol_kind { SYMBOL_FUNCTION, SYMBOL_VARIABLE, SYMBOL_KIND_COUNT };

struct symbol {
    uint64_t start, size;
    uint32_t name;    /* an offset into the table's names */
    uint32_t file;    /* the same for a static one's source file, or zero */
    uint8_t binding;  /* STB_GLOBAL and so on */
    bool is_label;    /* it has no size of its own, and reaches to the next symbol at most */
    bool is_obsolete; /* an old version, kept for programs that were linked against it */
};

struct symbol_list {
    struct symbol *items;
    uint32_t count, capacity;
};

struct symtab {
    struct symbol_list of[SYMBOL_KIND_COUNT];
    struct buffer names;
};

/* Adds the file's symbols, dynamic symbols, MiniDebugInfo and PLT stubs. */
void symtab_add_image(struct symtab *table, const struct image *image);

/*
 * Call it after adding and before finding. Of several names for one address the best known stays.
 */
void symtab_sort(struct symtab *table);

void symtab_free(struct symtab *table);

/* The symbol that covers the address, or NULL. */
const struct symbol *symtab_find(const struct symtab *table, enum symbol_kind kind,
                                 uint64_t address);

/* Appends "variable" or "variable+0x28", demangled, if a variable covers the address. */
bool symtab_name_variable(const struct symtab *table, uint64_t address, struct buffer *name);

/* The address of a dynamic symbol that the file defines, or zero. It needs no table. */
uint64_t symtab_find_export(const struct image *image, const char *name);

/* As the linker spells it; see demangle.h. */
static inline struct span symtab_name(const struct symtab *table, const struct symbol *symbol)
{
    return span_of(buffer_text(&table->names) + symbol->name);
}

#endif
