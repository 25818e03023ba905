/*
 * The recordings that only perf itself can decode: an installed `perf script` turns them into text.
 */
#ifndef TPROF_IMPORT_PERF_DATA_PERF_TOOL_H
#define TPROF_IMPORT_PERF_DATA_PERF_TOOL_H

#include "import/io/reader.h"

/* `recording` is a file at its start. `content` says, translated, what needs perf. */
bool perf_tool_read(struct import *import, int recording, bool is_stream, const char *content);

#endif
