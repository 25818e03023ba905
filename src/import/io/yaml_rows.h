/* YAML read as a table: each mapping is a row, and its scalar members are the cells. */
#ifndef TPROF_IMPORT_IO_YAML_ROWS_H
#define TPROF_IMPORT_IO_YAML_ROWS_H

#include "import/io/reader.h"

enum { YAML_ROWS_MAX_COLUMNS = 12 };

struct yaml_row {
    struct span cells[YAML_ROWS_MAX_COLUMNS]; /* by column; `data` is NULL where there is none */
    uint64_t line;
};

struct yaml_table {
    const char *const *columns; /* the keys that matter */
    size_t column_count;
    /* Gets each mapping that has any of them, in the order in which they end. */
    void (*take_row)(void *context, const struct yaml_row *row);
    void *context;
};

/* Reads the whole input. False, with the error, for damage; a cut is noted. */
bool yaml_rows_read(struct import *import, const struct yaml_table *table);

/* A whole cell as a decimal or, after "0x", a hexadecimal number. */
bool yaml_rows_number(struct span cell, uint64_t *value);

#endif
