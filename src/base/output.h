/*
 * Where results are written. A file is replaced, never written through: a new one is made under a
 * temporary name and renamed, so that it is tprof's own and the old one survives a failure. Pipes,
 * devices and the likes of /dev/stdout are written in place.
 *
 * Another user cannot steer the output: their symbolic link at the path is replaced, one on the
 * way to it must lead to a folder of theirs, and their named pipe is refused.
 */
#ifndef TPROF_BASE_OUTPUT_H
#define TPROF_BASE_OUTPUT_H

#include "base/error.h"

#include <stdio.h>

struct output {
    FILE *stream;
    const char *path; /* as given */
    int folder;       /* of the file, or -1 */
    char *name;       /* within that folder */
    char *temporary;  /* its name until it is published; NULL after that, and if written in place */
};

/*
 * `path` is borrowed; "-" is standard output. The umask limits the mode, and so does that of a file
 * of one's own that is replaced.
 */
bool output_open(struct output *output, const char *path, struct error *error);

/* Whether it could be opened, for an output that is written only after long work. */
bool output_check(const char *path, struct error *error);

/* Gives the file its name now, so that it can be read as it grows. It then stays in any case. */
bool output_publish(struct output *output, struct error *error);

/* Publishes the file if it is `whole` and every write succeeded, and otherwise removes it. */
bool output_close(struct output *output, bool whole, struct error *error);

/* Sets the message for a write that failed with this errno, and is false. */
bool output_fail(const struct output *output, int cause, struct error *error);

/* Whether the path is "-" or another name for the same pipe, file or device. */
bool output_is_stdout(const char *path);

#endif
