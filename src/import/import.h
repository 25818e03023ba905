/* Reading a profile from a file or a pipe, whatever made it. */
#ifndef TPROF_IMPORT_IMPORT_H
#define TPROF_IMPORT_IMPORT_H

#include "import/io/options.h"

/*
 * Reads `path` ("-" is standard input) into a new, empty profile. What was skipped or mended is
 * in the profile's notes. An abandoned import is false with no message. The profile's title is
 * the file's name unless the file has a better one.
 */
bool import_file(struct profile *profile, const char *path, const struct import_options *options,
                 struct error *error);

/* The same from memory. */
bool import_memory(struct profile *profile, struct span bytes, const char *name,
                   const struct import_options *options, struct error *error);

/* The formats, for help and completion; NULL past the last. Descriptions are translated. */
const char *import_format_name(size_t index);
const char *import_format_description(size_t index);

#endif
