/* The table of formats. */
#ifndef TPROF_IMPORT_FORMATS_H
#define TPROF_IMPORT_FORMATS_H

#include "import/io/reader.h"

/* The row of the table of formats, or NULL past the last. */
const struct format *formats_at(size_t index);
const struct format *formats_named(const char *name);

/* The likeliest format, or NULL. */
const struct format *formats_detect(struct span head, enum likeness *likeness);

#endif
