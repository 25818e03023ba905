/* The text of `perf script`. */
#ifndef TPROF_IMPORT_PERF_SCRIPT_PERF_SCRIPT_H
#define TPROF_IMPORT_PERF_SCRIPT_PERF_SCRIPT_H

#include "import/io/reader.h"

bool perf_script_read(struct import *import);

#endif
