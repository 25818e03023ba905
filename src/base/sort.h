/* Sorting events by time, which traces give nearly in order: as a few runs, or not at all. */
#ifndef TPROF_BASE_SORT_H
#define TPROF_BASE_SORT_H

#include "base/array.h"

/* Sorts an ARRAY of structs whose first member is an int64_t. Equal ones keep their order. */
#define SORT_BY_TIME(array) sort_by_time((array)->items, (array)->count, sizeof *(array)->items)

void sort_by_time(void *items, uint32_t count, size_t size);

#endif
