/* The text of ftrace, which Trace Event files may hold too. */
#ifndef TPROF_IMPORT_FTRACE_H
#define TPROF_IMPORT_FTRACE_H

#include "import/io/reader.h"

bool ftrace_read(struct import *import);

#endif
