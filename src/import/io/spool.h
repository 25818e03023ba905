/* For a format whose parts refer to each other by offset, and so must be read from a file. */
#ifndef TPROF_IMPORT_IO_SPOOL_H
#define TPROF_IMPORT_IO_SPOOL_H

#include "import/io/reader.h"

/*
 * A descriptor, for the caller to close, at the start of a file that has all of the input; or -1.
 * A pipe or a compressed file is copied to $TMPDIR, under no name and with holes for its zeroes.
 * Nothing of the input may have been consumed.
 */
int spool_open(struct import *import);

#endif
