/* Finding the separate file that holds what was stripped from a program or a library. */
#ifndef TPROF_SYMBOLS_DEBUG_FILE_H
#define TPROF_SYMBOLS_DEBUG_FILE_H

#include "symbols/image.h"

/*
 * These search in the image's root and in tprof's own, with the rights of the image's owner, who
 * chose the names. They give NULL with errno if they find none.
 */

/* By build id and by debuglink. */
struct image *debug_file_find(const struct image *image);

/* The file into which dwz has moved what several share. It fails with ENODATA if none is needed. */
struct image *debug_file_find_supplement(const struct image *image);

/* Whether the user has named debuginfod servers, and the image can be asked for. */
bool debug_file_may_download(const struct image *image);

/* Whether the library that asks them can be loaded. */
bool debug_file_has_client(void);

/* Takes as long as the servers do. NULL if none has the file. */
struct image *debug_file_download(const struct image *image);

#endif
