/* A source file that a profile names, read into lines. */
#ifndef TPROF_VIEWS_CODE_SOURCE_FILE_H
#define TPROF_VIEWS_CODE_SOURCE_FILE_H

#include "model/profile.h"
#include "views/draw/display.h"

struct source_file {
    struct buffer text;
    ARRAY(struct span) lines; /* empty if the file was not found */
};

/*
 * Looks under the display's source_dir, if any, for ever shorter ends of the path, and then at the
 * path itself, first as a live process sees it. Others may have chosen that path, so only a regular
 * file is opened, with the rights of those who own the profile's file and its processes. Returns a
 * descriptor, or -1.
 */
int source_file_open(const struct profile *profile, const char *path,
                     const struct display *display);

/* Reads such a file, if it is of a sane size. */
void source_file_read(struct source_file *file, const struct profile *profile, const char *path,
                      const struct display *display);
void source_file_free(struct source_file *file);

#endif
