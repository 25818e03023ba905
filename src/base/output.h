/* A file that appears only when it is whole: written under a temporary name, then renamed. */
#ifndef TPROF_BASE_OUTPUT_H
#define TPROF_BASE_OUTPUT_H

#include "base/error.h"

#include <stdio.h>

struct output {
    FILE *stream;
    const char *path; /* as given */
    char *target;     /* with links resolved */
    char *temporary;  /* NULL for standard output, a pipe or a device, which are written in place */
};

/* `path` is borrowed; "-" is standard output. A file that is replaced keeps its mode. */
bool output_open(struct output *output, const char *path, struct error *error);

/* Keeps the file if it is `whole` and every write succeeded, and otherwise removes it. */
bool output_close(struct output *output, bool whole, struct error *error);

#endif
