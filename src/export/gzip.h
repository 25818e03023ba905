/* A gzip stream onto a FILE, which remembers a failed write. */
#ifndef TPROF_EXPORT_GZIP_H
#define TPROF_EXPORT_GZIP_H

#include "base/span.h"

#include <stdio.h>

struct gzip;

enum gzip_mode {
    GZIP_MORE,  /* may hold bytes back */
    GZIP_FLUSH, /* all so far reaches the file, and can be read without what follows */
    GZIP_END,
};

struct gzip *gzip_new(FILE *out);
void gzip_write(struct gzip *gzip, struct span bytes, enum gzip_mode mode);
void gzip_free(struct gzip *gzip);

#endif
