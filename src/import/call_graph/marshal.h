/* As much of Python's marshal format as pstats files use; see Python/marshal.c in CPython. */
#ifndef TPROF_IMPORT_CALL_GRAPH_MARSHAL_H
#define TPROF_IMPORT_CALL_GRAPH_MARSHAL_H

#include "import/io/reader.h"

enum marshal_kind { MARSHAL_NUMBER, MARSHAL_STRING, MARSHAL_TUPLE, MARSHAL_DICT };

struct marshal_value {
    enum marshal_kind kind;
    string_id string;
    double number;
    uint32_t first, count; /* of its items; a dict's are keys and values in turn */
};

/* A zeroed one is empty. */
struct marshal {
    ARRAY(struct marshal_value) items;
    struct marshal_value root;
};

/*
 * Reads one value, whose strings go into the profile. Of a file that is cut short, the root keeps
 * its whole items, with a note. False, with the error, for damage.
 */
bool marshal_read(struct marshal *marshal, struct import *import);

static inline const struct marshal_value *
marshal_item(const struct marshal *marshal, const struct marshal_value *container, uint32_t index)
{
    return &marshal->items.items[container->first + index];
}

#endif
