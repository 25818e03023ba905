/* Finding the separate file that holds what was stripped from a program or a library. */
#ifndef TPROF_SYMBOLS_DEBUG_FILE_H
#define TPROF_SYMBOLS_DEBUG_FILE_H

#include "symbols/image.h"

/* Searches by build id and by debuglink, in `root` (see root.h) and in tprof's own. Or NULL. */
struct image *debug_file_find(const struct image *image, int root);

/* Whether the user has named debuginfod servers, and the image can be asked for. */
bool debug_file_may_download(const struct image *image);

/* Takes as long as the servers do. NULL if none has the file. */
struct image *debug_file_download(const struct image *image);

#endif
