/* Formats that tprof knows of but does not read. Several could pass for one that it does. */
#ifndef TPROF_IMPORT_FOREIGN_H
#define TPROF_IMPORT_FOREIGN_H

#include "base/span.h"

struct foreign_format {
    const char *name;
    const char *command; /* converts it, or records the same in a format that tprof reads */
    bool converts;
    struct span magic;    /* what it starts with, or */
    const char *lines[2]; /* how some of its first lines start; "*" is "anywhere in the line" */
};

/* The format of a file that starts like this, or NULL. */
const struct foreign_format *foreign_detect(struct span head);

#endif
