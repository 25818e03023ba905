/* A source file that a profile names, read into lines. */
#ifndef TPROF_VIEWS_CODE_SOURCE_FILE_H
#define TPROF_VIEWS_CODE_SOURCE_FILE_H

#include "base/array.h"
#include "base/buffer.h"

struct source_file {
    struct buffer text;
    ARRAY(struct span) lines; /* empty if the file was not found */
};

/*
 * Looks under `folder`, if given, for ever shorter ends of the path, and then at the path itself.
 * The path comes from a profile, so only a regular file of a sane size is read.
 */
void source_file_read(struct source_file *file, const char *path, const char *folder);
void source_file_free(struct source_file *file);

#endif
